package view

import (
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"evenkeel.dev/evenkeel/internal/annotation"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// reading is a metric with the size that the HPA would derive from it alone.
type reading struct {
	Metric
	wants int32
	// near is true when the metric is close enough to its target for the HPA to leave things be.
	near bool
	// queried is false for the metrics that come from pods, whose names a query may share.
	queried bool
}

// read takes the size that is asked for, and the number of ready pods that the HPA measures.
func read(live *scaleplan.HPA, desired, measured int32) (readings []reading) {
	for _, spec := range live.Spec.Metrics {
		name, target := scaleplan.DescribeMetric(spec)
		r := reading{Metric: Metric{Name: name}, queried: spec.External != nil || spec.Object != nil}
		goal := autoscalingv2.MetricValueStatus{AverageUtilization: target.AverageUtilization, AverageValue: target.AverageValue, Value: target.Value}
		r.Target, r.TargetAmount = express(spec, target, goal)
		r.TargetText = r.TargetAmount + perPod(target)
		// An HPA keeps its last values while it rests or fails.
		if desired > 0 && measuring(live) {
			if value, text := express(spec, target, hpa.Current(live.Status, spec)); text != "" && r.Target > 0 {
				r.Current, r.CurrentAmount, r.CurrentText = &value, text, text+perPod(target)
				// A total is averaged over the replica count, and all else over the pods that were measured.
				over := measured
				if over == 0 || hpa.KindOf(spec) == hpa.Total {
					over = live.Status.CurrentReplicas
				}
				tolerance, ratio := hpa.ToleranceOf(live.Spec.Behavior), value/r.Target
				r.wants, r.near = tolerance.Desired(ratio, over, live.Status.CurrentReplicas), tolerance.Within(ratio)
			}
		}
		readings = append(readings, r)
	}
	return readings
}

// nameSource says where the value comes from, if the metric is one of the queries in settings, which may be nil.
func (r *reading) nameSource(settings *annotation.Autoscaling) {
	if settings == nil || !r.queried {
		return
	}
	for _, query := range settings.Queries {
		if query.Name == r.Name {
			r.Kind, r.Source = query.Kind, query.Source
		}
	}
}

func measuring(live *scaleplan.HPA) bool {
	for _, c := range live.Status.Conditions {
		if c.Type == autoscalingv2.ScalingActive {
			return c.Status == "True"
		}
	}
	return false
}

func perPod(target autoscalingv2.MetricTarget) string {
	if target.AverageUtilization == nil && target.AverageValue != nil {
		return " a pod"
	}
	return ""
}

// express returns the part of a value that the target is set on. The text is empty if it has none.
func express(spec autoscalingv2.MetricSpec, target autoscalingv2.MetricTarget, value autoscalingv2.MetricValueStatus) (float64, string) {
	switch {
	case target.AverageUtilization != nil:
		if value.AverageUtilization != nil {
			return float64(*value.AverageUtilization), fmt.Sprintf("%d%%", *value.AverageUtilization)
		}
	case target.AverageValue != nil:
		if value.AverageValue != nil {
			return value.AverageValue.AsApproximateFloat64() / scaleplan.Factor(spec), amount(spec, value.AverageValue)
		}
	case value.Value != nil:
		return value.Value.AsApproximateFloat64() / scaleplan.Factor(spec), amount(spec, value.Value)
	}
	return 0, ""
}

// amount writes CPU and memory in their usual units, and the rest as plain numbers, where Kubernetes would write 33334m.
func amount(spec autoscalingv2.MetricSpec, q *resource.Quantity) string {
	switch {
	case spec.Resource == nil && spec.ContainerResource == nil:
		return decimal(q.AsApproximateFloat64() / scaleplan.Factor(spec))
	case spec.Resource != nil && spec.Resource.Name == corev1.ResourceMemory,
		spec.ContainerResource != nil && spec.ContainerResource.Name == corev1.ResourceMemory:
		return decimal(q.AsApproximateFloat64()/(1<<20)) + "Mi"
	}
	return fmt.Sprintf("%dm", q.MilliValue())
}
