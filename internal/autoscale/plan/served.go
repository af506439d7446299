package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/source"
)

// An HPA asks Evenkeel for ServedMetric, and selects one query by two labels.
const (
	ServedMetric = "evenkeel-query"
	// LabelHPA holds the ID of the HPA, and so of the workload.
	LabelHPA = "hpa"
	// LabelQuery holds the query's name.
	LabelQuery = "query-name"
)

// AdapterMetric is the metric that an HPA asks kube-metrics-adapter for instead.
const AdapterMetric = "prometheus-query"

// ID returns a label value that stands for an HPA within its namespace: its
// name, unless that is too long for one.
func ID(hpaName string) string {
	if len(hpaName) <= validation.LabelValueMaxLength {
		return hpaName
	}
	sum := sha256.Sum256([]byte(hpaName))
	return fmt.Sprintf("%s_%x", hpaName[:42], sum[:10])
}

// way returns the API by which the HPA asks for a query's value.
func (w World) way(query annotation.Query) MetricsAPI {
	switch {
	case !w.Sources.Runs(query):
		return ViaAdapter
	case w.API == ViaAdapter && query.Kind != source.Prometheus:
		// No adapter knows this query. The HPA asks all the same, since a metric that fails keeps it from shrinking the workload.
		return ViaExternal
	}
	return w.API
}

// warnIfNotServed tells the user what becomes of the queries while other adapters have both metrics APIs.
func (p *Plan) warnIfNotServed(w World) {
	if w.APIProblem == "" {
		return
	}
	var forAdapter bool
	var lost []string
	for _, query := range p.Settings.Queries {
		if query.Kind != source.Prometheus {
			lost = append(lost, query.Name)
		} else if w.Sources.Runs(query) {
			forAdapter = true
		}
	}
	if forAdapter {
		p.warn(ReasonNotServed, "Evenkeel cannot serve Prometheus metrics, so the HPA asks kube-metrics-adapter for them: "+w.APIProblem)
	}
	if len(lost) > 0 {
		p.warn(ReasonNotServed, fmt.Sprintf("Evenkeel cannot serve metric %s, so the HPA will neither follow it nor shrink the workload: %s",
			strings.Join(lost, ", "), w.APIProblem))
	}
}

func addQuery(hpa *HPA, query annotation.Query, api MetricsAPI) {
	id := autoscalingv2.MetricIdentifier{Name: ServedMetric, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{LabelQuery: query.Name}}}
	target, factor := multiplied(query.Target)
	hpaLabel := LabelHPA
	if factor > 1 {
		id.Selector.MatchLabels[LabelFactor] = strconv.FormatInt(factor, 10)
		hpaLabel = LabelMultipliedHPA
	}
	if api == ViaAdapter {
		id.Name = AdapterMetric
		hpa.Annotations[adapterPrefix+query.Name] = adapterQuery(query.Question.Text, factor)
	} else {
		id.Selector.MatchLabels[hpaLabel] = ID(hpa.Name)
	}
	metric := autoscalingv2.MetricSpec{
		Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{Metric: id, Target: target},
	}
	if api == ViaCustom {
		metric = autoscalingv2.MetricSpec{
			Type:   autoscalingv2.ObjectMetricSourceType,
			Object: &autoscalingv2.ObjectMetricSource{DescribedObject: hpa.Spec.ScaleTargetRef, Metric: id, Target: target},
		}
	}
	hpa.Spec.Metrics = append(hpa.Spec.Metrics, metric)
}

// adapterQuery returns the text that kube-metrics-adapter sends to Prometheus.
func adapterQuery(text string, factor int64) string {
	if factor <= 1 {
		return text
	}
	return fmt.Sprintf("(%s\n) * %d", text, factor) // The line break ends a comment in the query.
}

// Asks reports whether the HPA, which may be nil, asks Evenkeel for a metric by way of the given API.
func Asks(hpa *HPA, api MetricsAPI) bool {
	return hpa != nil && slices.ContainsFunc(hpa.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool {
		return (api == ViaExternal && m.External != nil && m.External.Metric.Name == ServedMetric) ||
			(api == ViaCustom && m.Object != nil && m.Object.Metric.Name == ServedMetric)
	})
}
