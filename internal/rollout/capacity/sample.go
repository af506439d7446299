package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// reading is the CPU that a revision uses, in units of what a metric allows one pod.
type reading struct {
	// each is the average of the pods that have warmed up. It is known if there are any.
	each  float64
	known bool
	// total counts no starting pod for more than each, and raw counts them as they are.
	total, raw float64
	// settled is true when all of its pods have warmed up.
	settled bool
}

// cores is the metric by which a reading is in cores.
var cores = hpa.Metric{Kind: hpa.CPU, Cores: 1}

func (l *Load) read(rs *model.ReplicaSet, metric hpa.Metric) (r reading) {
	var warm int32
	var starting []float64
	for _, pod := range l.sample().Pods {
		use, measured := hpa.UseOf(pod.CPU, metric.Container)
		if pod.Owner != rs.UID || !measured || pod.ReadySince.IsZero() {
			continue
		}
		allowed := metric.Allows(use)
		if allowed == 0 {
			return reading{}
		}
		used := use.Used / allowed
		if r.raw += used; pod.From.Before(pod.ReadySince.Add(l.World.WarmUp)) {
			starting = append(starting, used)
		} else {
			warm, r.total = warm+1, r.total+used
		}
	}
	if warm > 0 {
		r.each, r.known, r.settled = r.total/float64(warm), true, warm == rs.Desired && len(starting) == 0
	}
	for _, used := range starting {
		r.total += min(used, r.each)
	}
	return r
}

// readByTarget is read by whichever of the HPA's CPU metrics asks for most pods.
func (l *Load) readByTarget(rs *model.ReplicaSet) (worst reading) {
	for _, metric := range ptr.Deref(l.World.Autoscaler, hpa.Autoscaler{}).Metrics {
		if metric.Kind == hpa.CPU {
			if r := l.read(rs, metric); !worst.known || r.total > worst.total {
				worst = r
			}
		}
	}
	return worst
}

// interval is the time between samples.
func (l *Load) interval() time.Duration {
	return min(max(l.World.WarmUp/3, time.Second), 15*time.Second)
}

// sample is the latest one, or an empty one if that is out of date.
func (l *Load) sample() model.Sample {
	if l.World.Sample == nil || l.World.Now.Sub(l.World.Sample.At) > 3*l.interval() {
		return model.Sample{}
	}
	return *l.World.Sample
}

// splitName stands for the split of traffic that status records. Waking changes it too, as earlier readings are of no traffic.
func (l *Load) splitName() string {
	w := ptr.Deref(l.Release.Status.Canary.Weights, v1alpha1.TrafficWeights{})
	return fmt.Sprint(cmp.Or(l.Next.Hash, l.Release.Status.CurrentPodHash), w.Canary, w.Stable, l.Release.Asleep())
}

// readUnderSplit reports whether every reading was taken wholly under the present split of traffic.
func (l *Load) readUnderSplit() bool {
	s := l.sample()
	return s.Split == l.splitName() && s.Fault == "" &&
		!slices.ContainsFunc(s.Pods, func(pod model.PodSample) bool {
			return !pod.From.IsZero() && pod.From.Before(s.Since.Add(l.interval()))
		})
}

// unmeasurable says why no reading of CPU is to be expected, if none is.
func (l *Load) unmeasurable() string {
	switch s := l.sample(); {
	case s.Fault != "":
		return s.Fault
	case s.Split == l.splitName() && l.World.Now.Sub(s.Since) > hpa.StaleUsage+2*l.World.WarmUp:
		return "metrics.k8s.io has no readings for the pods"
	}
	return ""
}

// Sampling says whether the pods are to be looked at.
type Sampling struct {
	Probe model.Probe
	// Due is true if a sample is needed now. Otherwise Next is when one will be, or zero for never.
	Due  bool
	Next time.Time
}

// Sampling returns when to take the next sample.
func (l *Load) Sampling() Sampling {
	probe, last := l.probe(), l.World.Sample
	starting := ptr.Deref(l.Spec.Guards.AbortOnCrash, false) && l.Release.Releasing() && l.Next.Available < l.Next.Desired
	// A pod that crashes stalls its step, so there is no need to look for one while the release moves.
	stalled := l.Spec.Rollout.Condition(v1alpha1.ConditionProgressing).LastUpdateTime.Add(l.interval())
	switch measures := probe.CPU || probe.Ready > 0; {
	case !measures && !starting:
		return Sampling{}
	case !measures && l.World.Now.Before(stalled):
		return Sampling{Probe: probe, Next: stalled}
	case last == nil || last.Probe != probe || !l.World.Now.Before(last.At.Add(l.interval())):
		return Sampling{Probe: probe, Due: true}
	}
	return Sampling{Probe: probe, Next: last.At.Add(l.interval())}
}

// withSampling records how long the samples have been of the same traffic and pods, for the next leader to resume from.
func (l *Load) withSampling(conditions model.Conditions) model.Conditions {
	last := l.World.Sample
	if last == nil && !conditions.Has(model.ConditionPodsSampled) {
		return conditions
	}
	probe := l.probe()
	if !probe.CPU && probe.Ready == 0 {
		return conditions.Without(model.ConditionPodsSampled)
	}
	if last != nil && last.Split == probe.Split && last.Ready == probe.Ready {
		return conditions.WithSample(last)
	}
	if sameSplit, _ := conditions.Sampled(probe); sameSplit { // The next sample will tell.
		return conditions
	}
	return conditions.Without(model.ConditionPodsSampled)
}

func (l *Load) probe() model.Probe {
	want := model.Probe{Split: l.splitName()}
	// An HPA on a Deployment measures idle pods too, so this goes for a blue-green release, and for old pods that linger.
	if l.judgesHPA() {
		want.CPU = l.World.Autoscaler.Has(hpa.CPU) || l.Spec.Guards.MaxCostRatio > 0
		for _, rs := range l.All {
			want.AllPods, want.Ready = want.AllPods+rs.Pods, want.Ready+rs.Ready
		}
		want.Ratios = l.World.Autoscaler.TotalRatio
		for _, m := range l.World.Autoscaler.Metrics {
			if m.Kind != hpa.Level {
				want.Ratios += m.Ratio
			}
		}
		return want
	}
	if l.Spec.Canary == nil || len(l.carriers()) < 2 {
		return want
	}
	want.CPU = l.World.Autoscaler.Has(hpa.CPU) || l.Spec.Guards.MaxCostRatio > 0
	if l.World.Autoscaler.Has(hpa.Shared) || l.World.Autoscaler.Has(hpa.CPU) && l.sample().Fault != "" {
		want.Ready = l.Next.Ready + l.Stable.Ready
	}
	return want
}

// quiet reports whether pods and weights have been as they are for long enough that the HPA's own readings are of them.
func (l *Load) quiet() bool {
	s := l.sample()
	return s.Probe == l.probe() && s.At.Sub(s.Quiet) >= 2*l.World.WarmUp
}
