package preflight

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/serving"
	"evenkeel.dev/evenkeel/internal/serving/metricsapi"
)

// delivery is how the values of Prometheus queries would reach an HPA.
type delivery struct {
	api plan.MetricsAPI
	// problem says why Evenkeel cannot serve them although it has a Prometheus.
	problem string
	// adapter is true if someone else answers for external metrics, or may.
	adapter bool
}

// delivery reports who holds the metrics APIs, of which a cluster has one each.
func (c *check) delivery(ctx context.Context) delivery {
	s, in := c.on(Metrics), c.install
	ours := serving.Install{Name: in.Name, Namespace: in.Namespace}.Is
	var held []*metricsapi.Registration
	d := delivery{api: plan.ViaAdapter}
	d.adapter = s.unread("APIServices", c.each(ctx, metricsapi.APIServices.GroupVersion().WithKind("APIService"), func(object *unstructured.Unstructured) error {
		data, err := object.MarshalJSON()
		r := metricsapi.DecodeRegistration(data)
		if r == nil {
			return err
		}
		level, holder := Note, "Service "+r.Service().String()
		if held = append(held, r); ours(r.Service()) {
			level, holder = OK, "Evenkeel"
		}
		if available(object) {
			s.report(level, "%s holds %s/%s", holder, r.Spec.Group, r.Spec.Version)
		} else {
			s.report(Problem, "%s holds %s/%s but does not answer, which also keeps namespaces from being deleted. Repair it, or delete APIService %s",
				holder, r.Spec.Group, r.Spec.Version, object.GetName())
		}
		return nil
	}))
	for _, api := range []plan.MetricsAPI{plan.ViaExternal, plan.ViaCustom} {
		if !d.adapter && !slices.ContainsFunc(held, func(r *metricsapi.Registration) bool { return r.API() == api }) {
			s.report(OK, "Nobody holds %s.metrics.k8s.io", api)
		}
	}
	d.adapter = d.adapter || slices.ContainsFunc(held, func(r *metricsapi.Registration) bool { return r.API() == plan.ViaExternal && !ours(r.Service()) })
	if !in.sources().None() {
		d.api, d.problem = metricsapi.Choose(held, ours)
	}
	return d
}

func available(apiService *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(apiService.Object, "status", "conditions") // The server vouches for it.
	return slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == "Available" && condition["status"] == "True"
	})
}

// queries says how Prometheus metrics would be served.
func (c *check) queries(d delivery, used metricsUsed) {
	switch s := c.on(Metrics); {
	case d.problem != "":
		s.report(Problem, "Evenkeel could not serve Prometheus metrics: %s", d.problem)
	case d.api != plan.ViaAdapter:
		s.report(OK, "Prometheus metrics are Evenkeel's to serve, by way of %s.metrics.k8s.io", d.api)
	case used.queries && d.adapter:
		s.report(Note, "With no prometheus.url, Prometheus metrics are left to kube-metrics-adapter, so keep that running")
	case used.queries:
		s.report(Problem, "Workloads scale on Prometheus metrics, but nothing would serve those. Set the chart's prometheus.url")
	}
}

func (c *check) metricsServer(ctx context.Context, used metricsUsed) {
	s, level := c.on(Metrics), Note
	if used.resources {
		level = Problem
	}
	switch err := c.cluster.REST.Get().AbsPath("/apis/metrics.k8s.io/v1beta1").Timeout(10 * time.Second).MaxRetries(0).Do(ctx).Error(); {
	case err == nil:
		s.report(OK, "A metrics server answers for metrics.k8s.io")
	case apierrors.IsNotFound(err):
		s.report(level, "There is no metrics server, so nothing can scale on CPU or memory. Install metrics-server")
	default:
		s.report(level, "The metrics server does not answer (%v), so nothing can scale on CPU or memory. Repair it", err)
	}
}
