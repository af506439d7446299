package hpa

import (
	"slices"
	"strconv"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// KeyAsleep is the annotation on an HPA that holds the time at which Evenkeel chose to scale its target to zero.
const KeyAsleep = "status.evenkeel.dev/asleep"

// KeyWarmingUp is the annotation on an HPA whose maximum Evenkeel holds down while pods warm up. It holds the usual maximum.
const KeyWarmingUp = "status.evenkeel.dev/warmingUp"

// KeyFallback is the annotation on an HPA whose minimum is fallbackReplicas, while a value is unknown.
const KeyFallback = "status.evenkeel.dev/fallback"

// KeyWaits is the annotation on an HPA that says since when a wake or a scale-up has been waiting, and for what.
const KeyWaits = "status.evenkeel.dev/waits"

// Autoscaler is what a release needs to know of the HPA that scales its workload, whoever made that HPA.
type Autoscaler struct {
	Min, Max int32
	// Asleep is true when Evenkeel has scaled the workload to zero.
	Asleep bool
	// AsleepSince is when that was.
	AsleepSince time.Time
	// MaySleep is true if it is Evenkeel's, and its settings allow that. Digest cannot tell, and leaves it false.
	MaySleep bool
	// Metrics leaves out those of kind Total, which do not depend on the pods that are measured.
	Metrics   []Metric
	Tolerance Tolerance
	// TotalRatio is the highest Ratio among the metrics of kind Total.
	TotalRatio float64
	// OnDeployment is true if its target is a Deployment. It then measures all pods, whatever a Rollout's status says.
	OnDeployment bool
}

// Digest reduces an HPA to an Autoscaler.
func Digest(hpa *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	a := &Autoscaler{Min: 1, Max: hpa.Spec.MaxReplicas, Asleep: hpa.Annotations[KeyAsleep] != "", Tolerance: ToleranceOf(hpa.Spec.Behavior)}
	if usual, err := strconv.ParseInt(hpa.Annotations[KeyWarmingUp], 10, 32); err == nil {
		a.Max = max(a.Max, int32(usual))
	}
	a.AsleepSince, _ = time.Parse(time.RFC3339, hpa.Annotations[KeyAsleep]) // Unreadable is unknown.
	if hpa.Spec.MinReplicas != nil {
		a.Min = *hpa.Spec.MinReplicas
	}
	for _, spec := range hpa.Spec.Metrics {
		if metric, usable := newMetric(spec, Current(hpa.Status, spec)); usable && metric.Kind != Total {
			a.Metrics = append(a.Metrics, metric)
		} else {
			a.TotalRatio = max(a.TotalRatio, metric.Ratio)
		}
	}
	a.OnDeployment = hpa.Spec.ScaleTargetRef.Kind == "Deployment"
	return a
}

// Has reports whether the Autoscaler, which may be nil, has a metric of this kind.
func (a *Autoscaler) Has(kind MetricKind) bool {
	return a != nil && slices.ContainsFunc(a.Metrics, func(m Metric) bool { return m.Kind == kind })
}
