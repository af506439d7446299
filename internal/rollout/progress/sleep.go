package progress

import (
	"slices"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file keeps a lack of traffic from deciding the release of a workload that may sleep, in either direction.

// Asleep is true while Evenkeel keeps the workload at zero replicas.
func (r *Release) Asleep() bool { return r.facts.Sleep.Asleep && r.facts.Spec.Replicas == 0 }

// dormant is true for a release that has no pods until its workload wakes.
func (r *Release) dormant() bool {
	return r.Asleep() && r.Releasing() && !r.VerifiesAsleep() && !r.Status.PromoteFull
}

// takeUpSleep starts over the runs and pauses that would otherwise end while there is nothing to judge.
func (d draft) takeUpSleep() {
	if !d.Asleep() || !d.Releasing() || d.Status.PromoteFull {
		return
	}
	for _, kind := range model.RunKinds {
		run := d.Run(kind)
		if run == nil || run.Phase.Final() {
			continue
		}
		// A run from before the workload could sleep would take a lack of data for an error.
		if d.dormant() || !run.WaitsForData && !run.Created.After(d.facts.Sleep.Since) {
			// Status names the next run at once, so that the release is still seen to stand at this gate.
			want, _ := d.request(kind)
			d.setRun(kind, &model.Run{Name: d.freeRunName(want.Gate, nil)})
			d.RecordFirst = true
		}
	}
	if d.pauseAwaitsPods() {
		d.endPause(v1alpha1.PauseReasonCanaryPauseStep)
		d.endPause(v1alpha1.PauseReasonBlueGreenPause)
	}
}

// pauseAwaitsPods is true if a pause at this point would end by itself, while there are no pods to watch during it.
func (r *Release) pauseAwaitsPods() bool {
	if !r.dormant() {
		return false
	}
	if step := r.Step(); step != nil && step.Pause != nil {
		_, timed := model.PauseLength(step.Pause)
		return timed
	}
	blueGreen := r.facts.Spec.BlueGreen
	return blueGreen != nil && ptr.Deref(blueGreen.AutoPromotionEnabled, true)
}

// Startable leaves out the kinds of run that would judge a revision before it has got its pods back after a sleep.
func Startable(r *Release, kinds []model.RunKind, placement Placement, nextServes bool) []model.RunKind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind model.RunKind) bool {
		return r.facts.Sleep.Possible && (kind == model.StepRun && !placement.Done || kind == model.PostRun && !nextServes)
	})
}

// backgroundGate keeps a canary at its weight while its background analysis has nothing to go by. Steps that give it
// no more traffic may go on. So may a canary that has none yet, as it could never be measured.
func (r *Release) backgroundGate() gate {
	run, steps := r.Run(model.BackgroundRun), r.Steps()
	following := steps.All[len(steps.Begun()):]
	raises := len(following) == 0 || following[0].SetWeight != nil
	switch {
	case run == nil || !run.WaitsForData || run.Phase.Final() || !raises || r.StepWeight() == 0:
		return open
	case run.NoData:
		return closed(Wait{For: ForTraffic, Run: run.Kind, Name: run.Name})
	case run.Unmeasured:
		return closed(Wait{For: ForMeasurement, Run: run.Kind, Name: run.Name})
	}
	return open
}
