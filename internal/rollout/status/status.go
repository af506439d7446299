// Package status completes a Rollout's status from what was observed and decided. It cannot plan a write.
package status

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/capacity"
	"evenkeel.dev/evenkeel/internal/rollout/config"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Input is all that status may depend on.
type Input struct {
	World *model.World
	Spec  *model.Spec
	model.Revisions
	Release *progress.Release
	// Replicas is how many pods it takes to carry all traffic.
	Replicas int32
	Failed   task.Failures
	// PluginFailed is true when a router plugin has failed to take the routing.
	PluginFailed bool
	// Stuck is true when the pod template has no ReplicaSet that could be made the newest.
	Stuck   bool
	Blocked Blocked
	Shown   capacity.Shown
	Config  config.Output
	// Pending is what the earlier stages wait for.
	Pending progress.Pending
}

// Blocked says which disruption budget stops a restart, and which keeps a StatefulSet's pod from changing its revision, if one does.
type Blocked struct{ Restart, Eviction string }

// Report is a status to record.
type Report struct {
	Status v1alpha1.RolloutStatus
	// Change says how Status differs from the one recorded.
	Change Change
	// Events are to be recorded, and Memory kept, once Status is recorded.
	Events []event.Event
	Memory model.Memory
	// AbortGround is set if Status is the first to have an abort.
	AbortGround progress.AbortGround
	// Wait is what keeps the Rollout from going on.
	Wait progress.Wait
	// Wake is how long the report holds if nothing changes. Zero is for ever.
	Wake time.Duration
}

// Change classifies a difference in status.
type Change int

// The kinds of change.
const (
	Unchanged Change = iota
	// Counts is a change that only follows pods as they come and go. Recording it can wait a moment.
	Counts
	// Decision is any other change.
	Decision
)

// Build returns the report for an input.
func Build(in Input) Report {
	c := counted{&in, count(&in)}
	progressing := c.progressing()
	conditions, events := c.conditions(progressing)

	s := c.status
	s.Conditions = conditions
	s.Phase, s.Message = c.phase(conditions)
	s.Duration = c.duration()
	report := Report{
		Status: s, Change: change(in.Spec.Recorded(), &s), Events: slices.Concat(in.Release.Events, events),
		Memory: model.Memory{Cost: in.Release.ReportedCost}, Wait: c.wait(),
		AbortGround: in.Release.AbortGround,
	}
	if in.Release.RecordFirst && report.Change == Counts {
		report.Change = Decision
	}
	if wake := in.Pending.AndWake(in.Config.Wake).AndWake(in.Shown.Wake).AndWake(progressing.deadline).Wake; !wake.IsZero() {
		report.Wake = wake.Sub(in.World.Now)
	}
	return report
}

// Waiting returns the report for a Rollout about which nothing can be decided yet. It only says so, where status is empty.
func Waiting(w *model.World, pending progress.Pending) Report {
	report := Report{Status: w.Rollout.Status, Wait: pending.Wait, Memory: w.Memory}
	if s := &report.Status; s.StableRS == "" && pending.Wait.For != progress.Nothing {
		s.Phase, s.Message = v1alpha1.RolloutPhaseProgressing, "waiting for "+pending.Wait.String()
		s.ObservedGeneration = strconv.FormatInt(w.Rollout.Generation, 10)
	}
	if !reflect.DeepEqual(&w.Rollout.Status, &report.Status) {
		report.Change = Decision
	}
	if !pending.Wake.IsZero() {
		report.Wake = pending.Wake.Sub(w.Now)
	}
	return report
}

// counted is an Input with the release's status, in which the pods have been counted.
type counted struct {
	*Input
	status v1alpha1.RolloutStatus
}

// count returns the release's status with the pod counts, and with what autoscalers are to measure.
func count(in *Input) v1alpha1.RolloutStatus {
	s, recorded := in.Release.Status, in.Spec.Recorded()
	s.ObservedGeneration, s.WorkloadObservedGeneration = strconv.FormatInt(in.Spec.Rollout.Generation, 10), in.Spec.WorkloadGeneration
	if s.ControllerPause = len(s.PauseConditions) > 0; !s.ControllerPause {
		s.PauseConditions = nil
	}
	s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.UpdatedReplicas = 0, 0, 0, in.Next.Pods
	for _, rs := range in.All {
		s.Replicas, s.ReadyReplicas, s.AvailableReplicas = s.Replicas+rs.Pods, s.ReadyReplicas+rs.Ready, s.AvailableReplicas+rs.Available
	}
	// An HPA takes this count for its own last recommendation, so a release's extra pods must not show in it.
	if s.HPAReplicas = s.Replicas; in.Release.Updating() || s.Replicas > s.UpdatedReplicas || in.Next.Surge > 0 {
		s.HPAReplicas = in.Replicas
	}

	measured := in.Shown.Hashes
	if blueGreen := in.Spec.BlueGreen; blueGreen != nil {
		if service := in.World.Service(blueGreen.ActiveService); service != nil && service.Hash != "" {
			s.BlueGreen.ActiveSelector = service.Hash
		}
		s.BlueGreen.PreviewSelector = ""
		if service := in.World.OwnService(blueGreen.PreviewService); service != nil {
			s.BlueGreen.PreviewSelector = service.Hash
		}
		if in.Release.Vacated() { // Its Services are unpinned, and these say what they will be pinned to.
			s.BlueGreen.ActiveSelector = s.StableRS
			if blueGreen.PreviewService != "" {
				s.BlueGreen.PreviewSelector = s.StableRS
			}
		}
		if active := in.All.ByHash(s.BlueGreen.ActiveSelector); active.Exists() {
			s.HPAReplicas, s.ReadyReplicas, s.AvailableReplicas = max(active.Pods-active.Surge, 0), active.Ready, active.Available
			measured = []string{active.Hash}
		}
	} else if in.Spec.Canary != nil {
		s.BlueGreen = v1alpha1.BlueGreenStatus{}
	}
	if s.Conditions = in.Shown.Conditions; in.Spec.Selector.Selector != nil {
		s.Selector = in.Spec.SelectorOf(measured...)
	}
	if in.Shown.Raise > 0 { // spec.replicas has yet to be raised, so the HPA must go on seeing what it did.
		s.Selector, s.Conditions = recorded.Selector, recorded.Conditions
	}
	return s
}

func (c *counted) wait() progress.Wait {
	r := c.Release
	switch hold := r.Hold(); {
	case c.Spec.Invalid():
		return progress.Wait{For: progress.ForHold, Hold: progress.HeldByInvalidSpec, Detail: c.Spec.Fault.Message}
	case c.settling():
		return c.Config.Wait
	case hold == progress.HeldByFreeze:
		return progress.Wait{For: progress.ForHold, Hold: hold, Detail: r.Conditions().Get(model.ConditionFrozen).Message}
	case hold == progress.HeldByGroup:
		return progress.Wait{For: progress.ForGroup, Detail: r.Conditions().Get(model.ConditionGroup).Message}
	case hold != progress.NotHeld:
		return progress.Wait{For: progress.ForHold, Hold: hold}
	case c.Spec.Rewiring && !r.Status.Abort:
		return progress.Wait{For: progress.ForRewiring}
	case c.Pending.Wait.ForData() && c.Next.Serving() == 0 && c.Next.Desired > 0: // Traffic is not what it lacks.
		return progress.WaitForPods(c.Next.Revision, c.Next.Desired, c.Next.Available)
	case c.Pending.Wait.For != progress.Nothing:
		return c.Pending.Wait
	case c.Stable.Exists() && !r.Releasing() && c.Stable.Serving() < c.Replicas:
		return progress.WaitForPods(c.Stable.Revision, c.Replicas, c.Stable.Available)
	case r.StandingIn():
		return progress.Wait{For: progress.ForStableTemplate}
	case r.Status.Abort:
		return progress.Wait{For: progress.ForRetry}
	}
	return progress.Wait{}
}

func change(before, after *v1alpha1.RolloutStatus) Change {
	if reflect.DeepEqual(before, after) {
		return Unchanged
	}
	rest := *after
	rest.Replicas, rest.UpdatedReplicas, rest.HPAReplicas = before.Replicas, before.UpdatedReplicas, before.HPAReplicas
	rest.ReadyReplicas, rest.AvailableReplicas, rest.Conditions = before.ReadyReplicas, before.AvailableReplicas, before.Conditions
	if after.Phase == v1alpha1.RolloutPhaseProgressing {
		rest.Message = before.Message
		if reflect.DeepEqual(before, &rest) {
			return Counts
		}
	}
	return Decision
}
