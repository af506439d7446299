package capacity

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// An HPA multiplies a metric's ratio by the number of pods that status.selector
// matches. While two revisions carry traffic no selector gives it the truth: all
// pods overstate whatever does not fall when pods are added, and the stable pods
// alone understate the load.
//
// So the HPA is shown all pods when that would not mislead it, and when load has
// really grown. Otherwise it is shown the stable pods. It then errs only
// downwards, and the Rollout holds its size until the HPA sees everything again.

// narrowed reports whether the recorded status hides from the HPA pods that carry traffic.
func (l *Load) narrowed() bool {
	w := l.Spec.Recorded().Canary.Weights
	return l.Spec.Canary != nil && l.Spec.Recorded().Selector == l.Spec.SelectorOf(l.Spec.Recorded().StableRS) &&
		(w == nil || w.Canary.Weight > 0 && w.Canary.PodTemplateHash != l.Spec.Recorded().StableRS)
}

// keptSize is the size that the release had, unless CPU is measured to have fallen and nothing else accounts for that size.
func (l *Load) keptSize() int32 {
	size := l.Stable.SizedFor
	load, known, settled := l.demand()
	exact := !l.World.Autoscaler.Has(hpa.CPU) && !l.World.Autoscaler.Has(hpa.Shared) && l.Stable.Desired == size && !l.Spec.Unrouted()
	switch {
	case exact: // The stable pods are as many as replicas, and each shows the whole level.
		return 0
	case !known || !settled || !l.fallsShort(load, float64(size)):
		return size
	case slices.ContainsFunc(l.World.Autoscaler.Metrics, func(m hpa.Metric) bool {
		return m.Kind != hpa.CPU && (m.Kind == hpa.Shared || m.Ratio == 0 || !l.tolerance().Below(m.Ratio))
	}):
		return size
	}
	return hpa.Pods(load)
}

// overlooked returns the size for a rise in load that the HPA cannot see, because
// over all the extra pods it averages out to the target. Otherwise it returns zero.
func (l *Load) overlooked(carriers []*model.ReplicaSet, replicas int32) int32 {
	var ready, raw float64
	for _, rs := range carriers {
		ready, raw = ready+float64(rs.Ready), raw+l.readByTarget(rs).raw
	}
	var load float64
	if demand, _, settled := l.demand(); settled && l.tolerance().Within(raw/ready) {
		load = demand
	}
	for _, m := range l.World.Autoscaler.Metrics {
		if m.Kind == hpa.Shared && !l.narrowed() && l.quiet() && l.tolerance().Within(m.Ratio) {
			load = max(load, m.Ratio*ready)
		}
	}
	if len(carriers) < 2 || !l.exceeds(load, float64(replicas)) {
		return 0
	}
	return min(hpa.Pods(load), l.World.Autoscaler.Max)
}

// Shown is what the HPA is shown of a Rollout.
type Shown struct {
	// Hashes are the revisions whose pods it measures, or nil for all.
	Hashes []string
	// Conditions are those of the release, with SizeHeld and PodsSampled brought up to date.
	Conditions model.Conditions
	// Raise, unless it is zero, is what spec.replicas must be raised to before the HPA is shown this.
	Raise int32
	// Wake is when this changes by itself, or zero.
	Wake time.Time
}

// Show chooses the pods that a canary's HPA measures. replicas is the size in force.
func (l *Load) Show(replicas int32) Shown {
	shown := l.choose(replicas)
	shown.Conditions = l.withSampling(shown.Conditions)
	return shown
}

func (l *Load) choose(replicas int32) Shown {
	now, conditions := l.World.Now, l.Release.Conditions()
	shown := Shown{Conditions: conditions.Without(model.ConditionSizeHeld)}
	if l.World.Autoscaler != nil && l.World.Autoscaler.OnDeployment {
		return l.showAll(replicas)
	}
	if l.World.Autoscaler == nil || l.Spec.Canary == nil {
		return shown
	}
	asked, carriers := l.Spec.Replicas, l.carriers()
	if len(carriers) > 1 && slices.Contains(carriers, l.Stable) && asked > 0 && !l.grown(replicas) && l.misleading(carriers, replicas) {
		const message = "The HPA measures only the stable pods, so the Rollout keeps its size if the HPA lowers spec.replicas"
		conditions = conditions.With(now, model.ConditionSizeHeld, corev1.ConditionTrue, model.ReasonStablePodsMeasured, message)
		return Shown{Hashes: []string{l.Stable.Hash}, Conditions: conditions}
	}
	idle := slices.ContainsFunc(l.All, func(rs *model.ReplicaSet) bool { return rs.Pods+rs.Desired > 0 && !slices.Contains(carriers, rs) })
	if l.Release.Status.Canary.Weights != nil && (idle || l.Release.Updating()) {
		for _, rs := range carriers {
			shown.Hashes = append(shown.Hashes, rs.Hash)
		}
	}
	// For a while after the HPA is shown all pods again, its readings lag and its stabilization
	// window is full of low recommendations, so it may lower spec.replicas once more.
	catchingUp := false
	if conditions.Has(model.ConditionSizeHeld) {
		const message = "The HPA measures all pods again, and the Rollout follows it down once its readings have caught up"
		conditions = conditions.With(now, model.ConditionSizeHeld, corev1.ConditionFalse, model.ReasonReadingsCatchingUp, message)
		end := conditions.Get(model.ConditionSizeHeld).LastTransitionTime.Add(max(3*l.World.WarmUp, 15*time.Second))
		if catchingUp = now.Before(end); catchingUp {
			shown.Conditions, shown.Wake = conditions, end
		}
	}
	size := max(asked, l.overlooked(carriers, replicas))
	if !catchingUp || l.narrowed() || l.Hot(l.Stable, asked) {
		size = max(size, replicas)
	}
	if asked > 0 && size > asked {
		shown.Raise = size
	}
	return shown
}

// grown reports whether the load has outgrown the Rollout, in a way that the stable pods alone would not show.
func (l *Load) grown(replicas int32) bool {
	enough := (1 + l.tolerance().Up) * float64(replicas)
	if load, known, _ := l.demand(); known && load > enough {
		return true
	}
	return slices.ContainsFunc(l.World.Autoscaler.Metrics, func(m hpa.Metric) bool {
		switch {
		case m.Kind == hpa.Level:
			return l.tolerance().Above(m.Ratio) && l.Stable.Desired < replicas
		case m.Kind == hpa.CPU && l.sample().Fault == "", !l.quiet():
			return false
		}
		// Its reading may date from before the selector last changed. Going back to all pods must not undo the reason for it.
		return m.Ratio*float64(l.Stable.Ready) > enough*l.portion(l.Stable) || !l.narrowed() && l.tolerance().Above(m.Ratio)
	})
}

// misleading reports whether an HPA that measured all these pods could change the size with no change in load.
func (l *Load) misleading(carriers []*model.ReplicaSet, replicas int32) bool {
	var size int32
	var raw float64
	settled := true
	for _, rs := range carriers {
		r := l.readByTarget(rs)
		size, raw, settled = size+rs.Desired, raw+r.raw, settled && r.settled
	}
	for _, m := range l.World.Autoscaler.Metrics {
		if m.Kind == hpa.Level && (m.Ratio == 0 && size > replicas || hpa.Pods(m.Ratio*float64(size)) > replicas) {
			return true
		}
	}
	if !l.World.Autoscaler.Has(hpa.CPU) || l.sample().Fault != "" {
		return false
	}
	// Extra pods take the average out of the HPA's tolerance, so that it acts on a load that it had let be.
	flat := !l.fallsShort(raw, float64(replicas))
	return !settled || flat && hpa.Pods(raw) != replicas
}
