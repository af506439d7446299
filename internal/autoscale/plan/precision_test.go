package plan

import (
	"fmt"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/source"
)

func TestOnlyTinyTargetsAreMultiplied(t *testing.T) {
	const plain = " map[hpa:web query-name:q] map[]"
	for _, c := range []struct {
		target string
		api    MetricsAPI
		want   string
	}{
		{"9E", ViaExternal, "9E a pod 1" + plain},
		{"0.3333", ViaExternal, "333300u a pod 1" + plain},
		{"0.01", ViaExternal, "10m a pod 1" + plain},
		{"0.0125", ViaExternal, "12500m a pod 1000 map[multiplied-hpa:web query-name:q times:1000] map[]"},
		{"0.001", ViaCustom, "1 a pod 1000 map[multiplied-hpa:web query-name:q times:1000] map[]"},
		{"0.0002", ViaExternal, "200 a pod 1e+06 map[multiplied-hpa:web query-name:q times:1000000] map[]"},
		{"1n", ViaExternal, "1 a pod 1e+09 map[multiplied-hpa:web query-name:q times:1000000000] map[]"},
		{"0.002", ViaAdapter, "2 a pod 1000 map[query-name:q times:1000] map[" + adapterPrefix + "q:(a + b # note\n) * 1000]"},
	} {
		hpa := &HPA{ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: map[string]string{}}}
		target := autoscalingv2.MetricTarget{AverageValue: new(resource.MustParse(c.target))}
		addQuery(hpa, annotation.Query{Name: "q", Question: source.Question{Text: "a + b # note"}, Target: target}, c.api)
		metric := hpa.Spec.Metrics[0]
		var id autoscalingv2.MetricIdentifier
		if c.api == ViaCustom {
			id = metric.Object.Metric
		} else {
			id = metric.External.Metric
		}
		_, written := DescribeMetric(metric)
		if got := fmt.Sprint(DescribeTarget(written), " ", Factor(metric), id.Selector.MatchLabels, hpa.Annotations); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.target, got, c.want)
		}
	}
}
