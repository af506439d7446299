package poll

import (
	"time"

	prom "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"evenkeel.dev/evenkeel/internal/source"
)

var (
	queryCount = promauto.With(metrics.Registry).NewCounterVec(prom.CounterOpts{
		Name: "evenkeel_source_queries_total", Help: "Autoscaling queries to any source, by whether they gave a value, were empty or were unusable.",
	}, []string{"source", "result"})
	requestTime = promauto.With(metrics.Registry).NewHistogramVec(prom.HistogramOpts{
		Name: "evenkeel_source_request_duration_seconds", Help: "How long a source took to answer one query, or one batch of them.",
	}, []string{"source"})

	prometheusCount = promauto.With(metrics.Registry).NewCounterVec(prom.CounterOpts{
		Name: "evenkeel_prometheus_queries_total", Help: "Autoscaling queries, by whether they gave a value, were empty or were unusable.",
	}, []string{"source", "result"})
	prometheusTime = promauto.With(metrics.Registry).NewHistogramVec(prom.HistogramOpts{
		Name: "evenkeel_prometheus_query_duration_seconds", Help: "How long autoscaling queries took.",
	}, []string{"source"})
)

// count records one request. Those to Prometheus also count under names of their own, which dashboards rely on.
func (f *feed) count(outcomes []outcome, took time.Duration) {
	requestTime.WithLabelValues(f.name).Observe(took.Seconds())
	for _, o := range outcomes {
		queryCount.WithLabelValues(f.name, o.label()).Inc()
		if f.kind.Family == source.Prometheus {
			prometheusCount.WithLabelValues(f.name, o.label()).Inc()
			prometheusTime.WithLabelValues(f.name).Observe(took.Seconds())
		}
	}
}
