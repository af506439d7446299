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
	return l.measuresRelease() && l.lastSize() > 0 && l.Spec.Replicas > l.lastSize()
}

// measuresRelease reports whether such an HPA measures a release's pods, or may have just done so.
func (l *Load) measuresRelease() bool {
	others := slices.ContainsFunc(l.All, func(rs *model.ReplicaSet) bool { return rs != l.Stable && rs.Desired > 0 })
	return l.World.Autoscaler != nil && l.World.Autoscaler.OnDeployment && (others || l.Release.Releasing())
}

// judgesHPA reports whether samples are needed to tell what such an HPA's readings mean.
func (l *Load) judgesHPA() bool {
	autoscaler := l.World.Autoscaler
	extra := slices.ContainsFunc(l.All, func(rs *model.ReplicaSet) bool { return rs != l.Stable && rs.Ready > 0 })
	return (l.suspectRise() || l.measuresRelease() && extra) && (autoscaler.Has(hpa.CPU) || autoscaler.Has(hpa.Shared) || autoscaler.TotalRatio > 0)
}

// hiddenRise returns the size for a rise in load that idle pods hide from the HPA, or zero. Take 10 active pods at
// twice their CPU target, and 10 preview pods with no traffic. Their average is on target, so the HPA does nothing.
func (l *Load) hiddenRise(replicas int32) int32 {
	if !l.judgesHPA() {
		return 0
	}
	var ready, cpu, load float64
	for _, rs := range l.All {
		ready, cpu = ready+float64(rs.Ready), cpu+l.readByTarget(rs).raw
	}
	for _, m := range l.World.Autoscaler.Metrics {
		switch {
		case !l.quiet() || ready <= float64(replicas):
		case m.Kind == hpa.CPU && l.sample().Fault == "":
			if l.tolerance().Within(cpu / ready) {
				load = max(load, l.servedCPU())
			}
		case m.Kind != hpa.Level && l.tolerance().Within(m.Ratio):
			load = max(load, m.Ratio*ready)
		}
	}
	if !l.exceeds(load, float64(replicas)) {
		return 0
	}
	return min(hpa.Pods(load), l.World.Autoscaler.Max)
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
	var desired float64
	for _, rs := range l.All {
		desired += float64(rs.Desired)
	}
	pods, ready := l.divisors()
	load := autoscaler.TotalRatio * float64(pods)
	for _, m := range autoscaler.Metrics {
		switch {
		case m.Kind == hpa.Level && l.tolerance().Above(m.Ratio):
			load = max(load, float64(asked)*float64(size)/max(desired, float64(size)))
		case m.Kind == hpa.CPU && l.sample().Fault == "":
			load = max(load, l.servedCPU())
		case m.Kind != hpa.Level:
			load = max(load, m.Ratio*float64(ready))
		}
	}
	if l.exceeds(load, float64(size)) {
		size = hpa.Pods(load)
	}
	return min(asked, max(size, autoscaler.Min))
}

// divisors returns the numbers of pods, and of ready pods, over which the HPA's ratios are averages. Its status does not say,
// and one pod too many would be taken for load. So unless they are sure, they are the fewest that the release may have had.
func (l *Load) divisors() (pods, ready int32) {
	now := l.sampleNow()
	if l.divisorsSure() {
		return now.AllPods, now.Ready
	}
	fewest := l.lastSize()
	if l.Spec.Unrouted() {
		_, unavailable := model.Pace(l.Spec.Canary.MaxSurge, l.Spec.Canary.MaxUnavailable, fewest)
		fewest -= unavailable
	}
	// Pods that were added for a reading must not be multiplied by it again.
	return min(now.AtReading.AllPods, fewest), min(now.AtReading.Ready, fewest)
}

// divisorsSure reports whether the HPA's readings are of the pods that there are now.
func (l *Load) divisorsSure() bool {
	now := l.sampleNow()
	changing := slices.ContainsFunc(l.All, func(rs *model.ReplicaSet) bool { return rs.Pods != rs.Desired || rs.Ready != rs.Desired })
	return now.At.Sub(now.Quiet) >= 2*l.World.WarmUp || !changing && now.AtReading == now.Probe && now.SteadyFor >= l.interval()
}

// sampleNow has the counts and times of a sample that was taken now, without its pods.
func (l *Load) sampleNow() *model.Sample {
	return model.NewSample(l.probe(), new(l.sample()), l.World.Now)
}

// RiseInDoubt reports whether the HPA asks for more than replicas, and it is too early to tell whether the load calls for that.
// A release then waits, because the pods that it would remove or send more traffic to may be overloaded. One that is
// aborted or promoted fully does not: getting away from a bad revision comes first.
func (l *Load) RiseInDoubt(replicas int32) bool {
	if !l.suspectRise() || replicas >= l.Spec.Replicas || !l.Release.Releasing() || l.Release.Status.PromoteFull {
		return false
	}
	averaged := l.World.Autoscaler.TotalRatio > 0
	for _, m := range l.World.Autoscaler.Metrics {
		switch {
		case m.Kind == hpa.Level || m.Ratio == 0:
		case m.Kind != hpa.CPU || l.sample().Fault != "":
			averaged = true
		case l.sample().Probe != l.probe() || l.servedCPU() == 0 && l.unmeasurable() == "":
			return true
		}
	}
	return averaged && !l.divisorsSure()
}

// servedCPU is how many pods the CPU of the traffic calls for, without start-up spikes and idle pods. It is zero until that is measured.
func (l *Load) servedCPU() float64 {
	if !l.readUnderSplit() || slices.ContainsFunc(l.All, l.changedSinceSample) {
		return 0
	}
	if l.Spec.BlueGreen != nil {
		return l.readByTarget(l.All.ByHash(l.Release.Status.BlueGreen.ActiveSelector)).total
	}
	if l.portion(l.Stable) == 0 {
		return l.readByTarget(l.Next).total
	}
	load, _, _ := l.demand()
	return load
}

// changedSinceSample reports whether a revision has another number of ready pods than the sample shows.
func (l *Load) changedSinceSample(rs *model.ReplicaSet) bool {
	var ready int32
	for _, pod := range l.sample().Pods {
		if pod.Owner == rs.UID && !pod.ReadySince.IsZero() {
			ready++
		}
	}
	return ready != rs.Ready
}

// showAll is Show for an HPA that measures all pods.
func (l *Load) showAll(replicas int32) Shown {
	conditions, asked := l.Release.Conditions(), l.Spec.Replicas
	if replicas < asked {
		const message = "The HPA counts the release's extra pods as load, so the revisions follow its rise only as far as the load accounts for it"
		return Shown{Conditions: conditions.With(l.World.Now, model.ConditionSizeHeld, corev1.ConditionTrue, model.ReasonExtraPodsMeasured, message)}
	}
	shown := Shown{Conditions: conditions.Without(model.ConditionSizeHeld)}
	// replicas is the higher once a revision that needs more pods has been promoted.
	if size := max(replicas, l.hiddenRise(replicas)); asked > 0 && size > asked {
		shown.Raise = size
	}
	return shown
}
