package annotation

import (
	"errors"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/hpa"
)

// metrics reads every metric but the queries.
func (r *scalingReader) metrics() []autoscalingv2.MetricSpec {
	var metrics []autoscalingv2.MetricSpec
	for _, sub := range r.subjects(kindCPU, kindMemory, kindPod, kindObject, kindExternal) {
		switch sub.kind {
		case kindPod:
			metrics = append(metrics, r.podMetrics(r.group(sub))...)
		case kindObject:
			metrics = append(metrics, r.objectMetric(sub))
		case kindExternal:
			metrics = append(metrics, autoscalingv2.MetricSpec{
				Type:     autoscalingv2.ExternalMetricSourceType,
				External: &autoscalingv2.ExternalMetricSource{Metric: r.identifier(sub), Target: r.target(sub)},
			})
		default:
			metrics = append(metrics, r.resourceMetrics(sub)...)
		}
	}
	return metrics
}

// resourceMetrics returns a metric for each target given, as hpa-operator does.
func (r *scalingReader) resourceMetrics(sub subject) []autoscalingv2.MetricSpec {
	g, name := r.group(sub), corev1.ResourceName(sub.kind)
	var targets []autoscalingv2.MetricTarget
	if percent := optional(r, g[fieldUtilization], parseUtilization); percent != nil {
		targets = append(targets, autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: percent})
	}
	if q := optional(r, g[fieldAverageValue], parseTarget); q != nil {
		targets = append(targets, autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: q})
		r.checkUnit(name, g[fieldAverageValue], *q)
	}
	var metrics []autoscalingv2.MetricSpec
	for _, target := range targets {
		metric := autoscalingv2.MetricSpec{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{Name: name, Target: target},
		}
		if sub.name != "" {
			metric = autoscalingv2.MetricSpec{
				Type:              autoscalingv2.ContainerResourceMetricSourceType,
				ContainerResource: &autoscalingv2.ContainerResourceMetricSource{Name: name, Container: strings.ToLower(sub.name), Target: target},
			}
		}
		metrics = append(metrics, metric)
	}
	return metrics
}

// checkUnit warns of quantities that are valid but almost surely not meant.
func (r *scalingReader) checkUnit(name corev1.ResourceName, s setting, q resource.Quantity) {
	number := strings.TrimSpace(strings.TrimRight(s.value, "mM"))
	switch {
	case name == corev1.ResourceMemory && strings.HasSuffix(s.value, "m"):
		r.warn(s, "means %s thousandths of a byte; did you mean %q?", number, number+"Mi")
	case name == corev1.ResourceCPU && strings.HasSuffix(s.value, "M"):
		r.warn(s, "means %s million cores; did you mean %q?", number, number+"m")
	case name == corev1.ResourceCPU && strings.Trim(s.value, "0123456789") == "" && q.Value() >= 100:
		r.warn(s, "means %d whole cores; did you mean %q?", q.Value(), number+"m")
	case name == corev1.ResourceMemory && number == s.value && q.Value() < 10000 && q.Format == resource.DecimalSI:
		r.warn(s, "means %d bytes; did you leave out a unit such as Mi?", q.Value())
	case name == corev1.ResourceMemory || strings.HasSuffix(s.value, "m"): // "1.500" cores is plainly not 1,500.
		r.checkPoint(s)
	}
}

func (r *scalingReader) podMetrics(g group) []autoscalingv2.MetricSpec {
	var metrics []autoscalingv2.MetricSpec
	for _, name := range slices.Sorted(maps.Keys(g)) {
		if _, err := parseMetricName(name); err != nil {
			r.fail(g[name], "has a field that %v", err)
		}
		metrics = append(metrics, autoscalingv2.MetricSpec{Type: autoscalingv2.PodsMetricSourceType, Pods: &autoscalingv2.PodsMetricSource{
			Metric: autoscalingv2.MetricIdentifier{Name: name},
			Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: r.amount(kindPod, g[name])},
		}})
	}
	return metrics
}

func (r *scalingReader) objectMetric(sub subject) autoscalingv2.MetricSpec {
	s := r.group(sub)[fieldTarget]
	if !s.given() {
		r.missing(sub, fieldTarget, `name the object that the metric describes, like "Ingress/main"`)
	}
	object, _ := read(r, s, parseObjectReference)
	return autoscalingv2.MetricSpec{
		Type:   autoscalingv2.ObjectMetricSourceType,
		Object: &autoscalingv2.ObjectMetricSource{DescribedObject: object, Metric: r.identifier(sub), Target: r.target(sub)},
	}
}

func (r *scalingReader) identifier(sub subject) autoscalingv2.MetricIdentifier {
	g, id := r.group(sub), autoscalingv2.MetricIdentifier{Name: sub.name}
	if name, ok := read(r, g[fieldMetric], parseMetricName); ok {
		id.Name = name
	}
	id.Selector, _ = read(r, g[fieldSelector], parseSelector)
	return id
}

// target reads the one target of an Object or External metric, or of a query. The
// two forms count as one setting, so either replaces a profile's other.
func (r *scalingReader) target(sub subject) autoscalingv2.MetricTarget {
	total, average := r.group(sub)[fieldValue], r.group(sub)[fieldAverageValue]
	switch {
	case total.rank > average.rank:
		return autoscalingv2.MetricTarget{Type: autoscalingv2.ValueMetricType, Value: r.amount(sub.kind, total)}
	case average.rank > total.rank:
		return autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: r.amount(sub.kind, average)}
	case total.legacy:
		r.warn(average, "is ignored, as hpa-operator ignores it beside %s; remove one of the two", total.key)
		return autoscalingv2.MetricTarget{Type: autoscalingv2.ValueMetricType, Value: r.amount(sub.kind, total)}
	case total.given():
		r.fail(total, "cannot stand beside %s: %q; keep %s for a target for each pod, or %s for the metric as it is",
			average.key, shorten(average.value, 80), fieldAverageValue, fieldValue)
	case sub.kind == kindQueue:
		r.missing(sub, fieldAverageValue, "set it to the number of messages for each pod")
	default:
		r.missing(sub, fieldAverageValue, "set it to the amount that one pod should carry, or set "+fieldValue)
	}
	return autoscalingv2.MetricTarget{}
}

// amount reads a target that is a quantity.
func (r *scalingReader) amount(kind string, s setting) *resource.Quantity {
	r.checkPoint(s)
	target := optional(r, s, parseTarget)
	// Only a query's value passes through Evenkeel, which can multiply it along with its target.
	if target != nil && !slices.Contains(queryKinds, kind) && !hpa.Precise(*target) {
		r.warn(s, "is too fine for an HPA, which counts in thousandths; have the metrics adapter serve the metric in a smaller unit")
	}
	return target
}

func parseMetricName(text string) (string, error) {
	if text == "" || text == "." || text == ".." || len(text) > 253 || strings.ContainsAny(text, "/% \t\r\n") {
		return "", errors.New(`is not a metric's name; use at most 253 characters, with no space, "/" or "%"`)
	}
	return text, nil
}

func parseSelector(text string) (*metav1.LabelSelector, error) {
	selector, err := metav1.ParseToLabelSelector(text)
	if err != nil || text == "" {
		return nil, errors.New(`is not a label selector that an HPA can hold; write it like "queue=jobs, tier in (a, b), env notin (dev)"`)
	}
	return selector, nil
}

// wellKnown are the kinds that an Object metric can name without their API version.
var wellKnown = map[string]string{
	"Service": "v1", "Pod": "v1", "Namespace": "v1", "PersistentVolumeClaim": "v1", "ReplicationController": "v1",
	"Ingress":    "networking.k8s.io/v1",
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "ReplicaSet": "apps/v1", "DaemonSet": "apps/v1",
	"Job": "batch/v1", "CronJob": "batch/v1",
	"Gateway": "gateway.networking.k8s.io/v1", "HTTPRoute": "gateway.networking.k8s.io/v1",
	"Rollout": "argoproj.io/v1alpha1",
}

func parseObjectReference(text string) (ref autoscalingv2.CrossVersionObjectReference, err error) {
	const form = `write it like "Ingress/main", or in full as "group/version/Kind/name"`
	parts := strings.Split(text, "/")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	n := len(parts)
	if n < 2 || n > 4 || slices.Contains(parts, "") || len(validation.IsDNS1123Subdomain(parts[n-1])) > 0 ||
		len(validation.IsDNS1035Label(strings.ToLower(parts[n-2]))) > 0 {
		return ref, errors.New("does not name an object; " + form)
	}
	ref = autoscalingv2.CrossVersionObjectReference{APIVersion: strings.Join(parts[:n-2], "/"), Kind: parts[n-2], Name: parts[n-1]}
	if ref.APIVersion != "" {
		if version, err := schema.ParseGroupVersion(ref.APIVersion); err != nil || !strings.HasPrefix(version.Version, "v") {
			return ref, errors.New("lacks an API version; " + form)
		}
		return ref, nil
	}
	for kind, version := range wellKnown {
		if strings.EqualFold(kind, ref.Kind) {
			ref.Kind, ref.APIVersion = kind, version
			return ref, nil
		}
	}
	return ref, errors.New("names a kind whose API group is not known; " + form)
}
