package capacity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// An HPA on a Deployment measures all of its pods, as that selector cannot be narrowed. Take 10 pods at 80% of a memory
// target. A blue-green release makes them 20, and the HPA asks for 16. Following it would make them 32, and so on.
// So while a release has extra pods, its size follows a rise only as far as the load accounts for it.

// suspectRise reports whether such an HPA may have raised replicas because of a release's pods.
func (l *Load) suspectRise() bool {
	others := slices.ContainsFunc(l.All, func(rs *model.ReplicaSet) bool { return rs != l.Stable && rs.Desired > 0 })
	autoscaler := l.World.Autoscaler
	return autoscaler != nil && autoscaler.OnDeployment && others && l.lastSize() > 0 && l.Spec.Replicas > l.lastSize()
}

// lastSize is the size that the revisions with pods were last given their shares of.
func (l *Load) lastSize() (size int32) {
	for _, rs := range l.All {
		if rs.Desired > 0 {
			size = max(size, rs.SizedFor)
		}
	}
	return size
}

// followed is spec.replicas, less any rise that only extra pods explain.
func (l *Load) followed() int32 {
	asked, size, autoscaler := l.Spec.Replicas, l.lastSize(), l.World.Autoscaler
	measures := autoscaler.TotalRatio > 0 || slices.ContainsFunc(autoscaler.Metrics, func(m hpa.Metric) bool { return m.Ratio > 0 })
	if !l.suspectRise() || !measures {
		return asked
	}
	var desired, pods, ready float64
	for _, rs := range l.All {
		desired, pods, ready = desired+float64(rs.Desired), pods+float64(rs.Pods), ready+float64(rs.Ready)
	}
	load := autoscaler.TotalRatio * pods
	for _, m := range autoscaler.Metrics {
		switch {
		case m.Kind == hpa.Level && l.tolerance().Above(m.Ratio):
			load = max(load, float64(asked)*float64(size)/max(desired, float64(size)))
		case m.Kind == hpa.CPU && l.sample().Fault == "":
			load = max(load, l.servedCPU())
		case m.Kind != hpa.Level:
			load = max(load, m.Ratio*ready)
		}
	}
	if l.exceeds(load, float64(size)) {
		size = hpa.Pods(load)
	}
	return min(asked, max(size, autoscaler.Min))
}

// servedCPU is how many pods the CPU of the traffic calls for, without start-up spikes and idle pods. It is zero until that is measured.
func (l *Load) servedCPU() float64 {
	if l.Spec.BlueGreen != nil {
		return l.readByTarget(l.All.ByHash(l.Release.Status.BlueGreen.ActiveSelector)).total
	}
	if l.portion(l.Stable) == 0 {
		return l.readByTarget(l.Next).total
	}
	load, _, _ := l.demand()
	return load
}

// showAll is Show for an HPA that measures all pods.
func (l *Load) showAll(replicas int32) Shown {
	conditions, asked := l.Release.Conditions(), l.Spec.Replicas
	if replicas < asked {
		const message = "The HPA counts the release's extra pods as load, so the revisions follow its rise only as far as the load accounts for it"
		return Shown{Conditions: conditions.With(l.World.Now, model.ConditionSizeHeld, corev1.ConditionTrue, "ExtraPodsMeasured", message)}
	}
	shown := Shown{Conditions: conditions.Without(model.ConditionSizeHeld)}
	if asked > 0 && replicas > asked { // A revision that needs more pods has been promoted.
		shown.Raise = replicas
	}
	return shown
}
