package plan

import (
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"evenkeel.dev/evenkeel/internal/annotation"
)

// summary reads like "2 to 20 replicas (schedule day) on cpu at 70%".
func summary(settings *annotation.Autoscaling, s sizing) string {
	if settings.KeepsSize {
		return fmt.Sprintf("it records that the workload sleeps, and wakes to %d", s.min)
	}
	text := fmt.Sprintf("%d to %d replicas", s.min, s.max)
	if s.min == s.max {
		text = fmt.Sprintf("fixed at %d", s.min)
	}
	if s.why != "" {
		text += " (" + s.why + ")"
	}
	var metrics []string
	for _, metric := range settings.Metrics {
		name, target := DescribeMetric(metric)
		metrics = append(metrics, name+" at "+DescribeTarget(target))
	}
	for _, query := range settings.Queries {
		metrics = append(metrics, query.Name+" at "+DescribeTarget(query.Target))
	}
	if len(metrics) > 0 {
		text += " on " + strings.Join(metrics, ", ")
	}
	return text
}

// DescribeMetric returns a metric's name as users know it, and its target.
func DescribeMetric(m autoscalingv2.MetricSpec) (string, autoscalingv2.MetricTarget) {
	named := func(id autoscalingv2.MetricIdentifier) string {
		if (id.Name == ServedMetric || id.Name == AdapterMetric) && id.Selector != nil {
			return id.Selector.MatchLabels[LabelQuery]
		}
		return id.Name
	}
	switch {
	case m.Resource != nil:
		return string(m.Resource.Name), m.Resource.Target
	case m.ContainerResource != nil:
		return fmt.Sprintf("%s of %s", m.ContainerResource.Name, m.ContainerResource.Container), m.ContainerResource.Target
	case m.Pods != nil:
		return m.Pods.Metric.Name, m.Pods.Target
	case m.Object != nil:
		return named(m.Object.Metric), m.Object.Target
	case m.External != nil:
		return named(m.External.Metric), m.External.Target
	}
	return string(m.Type), autoscalingv2.MetricTarget{}
}

// DescribeTarget reads like "70%", "100 a pod" or "5k".
func DescribeTarget(t autoscalingv2.MetricTarget) string {
	switch {
	case t.AverageUtilization != nil:
		return fmt.Sprintf("%d%%", *t.AverageUtilization)
	case t.AverageValue != nil:
		return t.AverageValue.String() + " a pod"
	}
	return t.Value.String()
}
