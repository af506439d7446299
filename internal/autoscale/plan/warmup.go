package plan

import (
	"cmp"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"evenkeel.dev/evenkeel/internal/hpa"
)

// An HPA takes the CPU that ready pods spend on starting for load, and adds pods that then do the same. So while any pod is
// younger than warmUp, the HPA's maximum is held down to what the older pods' CPU and the other metrics call for.
// Within that maximum the HPA still decides, by its own policies and windows.
const (
	// warmingInterval is how often pods are sampled while some warm up.
	warmingInterval = 2 * time.Second
	// changeInterval is the least time between the samples that a changing workload sets off.
	changeInterval = 200 * time.Millisecond
	// readingLag is how long metrics-server may take to have a reading that began after a given moment.
	readingLag = 90 * time.Second
)

// Warming is what a warm-up needs to remember.
type Warming struct {
	// size is the replica count, and sizeSince when that was first seen.
	size      int32
	sizeSince time.Time
	// blindSince is since when no pod has been warm.
	blindSince time.Time
}

// warmUpLimit returns the most replicas that the load calls for, or zero if the HPA may go by all its readings.
func (p *Plan) warmUpLimit(w World, previous earlier) int32 {
	replicas, warmUp, sample := *w.Replicas, p.Settings.WarmUp, w.Pods
	memory := &p.Memory.Warming
	if *memory = w.Memory.Warming; memory.size != replicas {
		memory.size, memory.sizeSince = replicas, w.Now
	}
	limited := previous.warmUpLimit > 0
	if sample == nil || sample.Outdated && !limited {
		p.sampleEvery(w, changeInterval)
	}
	if sample == nil {
		p.keepWait(previous, forWarmPod)
		return previous.warmUpLimit // Any limit is from before a restart.
	}
	if sample.Fault != "" && len(sample.Pods) == 0 {
		p.warn(ReasonMetricUnknown, "warmUp has no effect: "+sample.Fault)
		p.sampleEvery(w, time.Minute)
		return 0
	}

	warm, warming := splitByWarmth(sample, warmUp)
	if len(warm) > 0 || warming == 0 {
		memory.blindSince = time.Time{}
	} else {
		memory.blindSince = p.resume(previous, forWarmPod, cmp.Or(memory.blindSince, w.Now))
	}
	if warming == 0 {
		if limited && sample.Outdated {
			p.sampleEvery(w, changeInterval)
		}
		return 0
	}
	p.sampleEvery(w, warmingInterval)
	// Pods that restart under load never get warm, and must not keep the workload from growing.
	if len(warm) == 0 && w.Now.Sub(memory.blindSince) > warmUp+readingLag {
		return 0
	}
	limit := max(replicas, otherMetricsCallFor(sample.Autoscaler, replicas))
	// The settings say what the targets are, as the HPA may be yet to be made.
	wanted := hpa.Digest(&HPA{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{Metrics: p.Settings.Metrics, Behavior: p.Settings.Behavior}})
	for _, metric := range wanted.Metrics {
		if metric.Kind != hpa.CPU {
			continue
		}
		if load := memory.load(metric, warm, sample.Pods); wanted.Tolerance.Above(load / float64(replicas)) {
			limit = max(limit, hpa.Pods(load))
		}
	}
	return limit
}

// splitByWarmth returns the ready pods whose reading began after their warm-up, and counts those that are yet to have one.
func splitByWarmth(sample *Sample, warmUp time.Duration) (warm []Pod, warming int) {
	for _, pod := range sample.Pods {
		switch end := pod.Started.Add(warmUp); {
		case pod.From.Before(end) && sample.At.Before(end.Add(readingLag)):
			warming++
		case !pod.From.Before(end) && !pod.ReadySince.IsZero():
			warm = append(warm, pod)
		}
	}
	return warm, warming
}

// load returns how many pods at their target the traffic needs. Each ready pod is taken to get as much of it as a warm one.
func (m Warming) load(metric hpa.Metric, warm, all []Pod) float64 {
	var total, measured float64
	var sharers int32
	var sharedAt time.Time
	for _, pod := range warm {
		use, found := hpa.UseOf(pod.CPU, metric.Container)
		if !found || metric.Allows(use) == 0 {
			continue
		}
		// A reading from before a scale-up shows a load that fewer pods shared.
		if measured == 0 || !pod.From.Equal(sharedAt) {
			sharedAt, sharers = pod.From, m.sharers(pod.From, all)
		}
		// A surge pod soon takes the place of another, which is as likely to have shared the load.
		sharers = max(min(sharers, m.size), int32(len(warm))) //nolint:gosec // A count of pods.
		total, measured = total+use.Used/metric.Allows(use)*float64(sharers), measured+1
	}
	return total / max(measured, 1)
}

// sharers counts the pods that shared the load in a reading that began at some moment.
func (m Warming) sharers(sharedAt time.Time, all []Pod) (count int32) {
	for _, pod := range all {
		if !pod.ReadySince.IsZero() && (!pod.ReadySince.After(sharedAt) || m.sizeSince.Before(sharedAt)) {
			count++
		}
	}
	return count
}

// otherMetricsCallFor returns the size that the HPA's readings of all but CPU ask for. The Autoscaler may be nil.
func otherMetricsCallFor(a *hpa.Autoscaler, replicas int32) int32 {
	if a == nil {
		return 0
	}
	ratio := a.TotalRatio
	for _, metric := range a.Metrics {
		if metric.Kind != hpa.CPU {
			ratio = max(ratio, metric.Ratio)
		}
	}
	return a.Tolerance.Desired(ratio, replicas, replicas)
}
