// Package gauges exports each workload's size, bounds and load as Prometheus metrics.
//
// A scrape reads the caches that the controllers keep anyway. So it costs no request, and a workload's series go when it does.
package gauges

import "evenkeel.dev/evenkeel/internal/scrape"

// The names of the series. The dashboard asks Prometheus for them.
const (
	Desired = "evenkeel_workload_replicas_desired"
	Ready   = "evenkeel_workload_replicas_ready"
	Min     = "evenkeel_workload_replicas_min"
	Max     = "evenkeel_workload_replicas_max"
	Load    = "evenkeel_workload_load_ratio"
)

// Their labels. The group is not called "group", which scrape jobs often set for themselves.
const (
	LabelGroup     = "api_group"
	LabelKind      = "kind"
	LabelNamespace = "namespace"
	LabelName      = "name"
	// LabelMetric is only on Load.
	LabelMetric = "metric"
)

func describe(name, help string, more ...string) *scrape.Metric {
	return scrape.NewGauge(name, help, append([]string{LabelGroup, LabelKind, LabelNamespace, LabelName}, more...))
}

var (
	desiredGauge = describe(Desired, "The workload's replica count.")
	readyGauge   = describe(Ready, "Its ready pods, of all revisions.")
	minGauge     = describe(Min, "The minimum in force. Zero allows sleep.")
	maxGauge     = describe(Max, "The maximum in force. Zero demands sleep.")
	loadGauge    = describe(Load, "What its HPA last measured of a metric, over the target. Absent while that is unknown.", LabelMetric)
)

// Scrape is a scrape.Source.
func (c *Collector) Scrape(w *scrape.Writer) {
	all := c.gather()
	count := func(m *scrape.Metric, replicas func(known) *int32) {
		for ref, workload := range all {
			if n := replicas(workload); n != nil {
				w.Value(m, float64(*n), ref.Kind.Group, ref.Kind.Kind, ref.Namespace, ref.Name)
			}
		}
	}
	count(desiredGauge, func(k known) *int32 { return k.Desired })
	count(readyGauge, func(k known) *int32 { return k.Ready })
	bound := func(m *scrape.Metric, replicas func(*Bounds) int32) {
		count(m, func(k known) *int32 {
			if k.Bounds == nil {
				return nil
			}
			return new(replicas(k.Bounds))
		})
	}
	bound(minGauge, func(b *Bounds) int32 { return b.Min })
	bound(maxGauge, func(b *Bounds) int32 { return b.Max })
	for ref, workload := range all {
		for metric, ratio := range workload.Loads {
			w.Value(loadGauge, ratio, ref.Kind.Group, ref.Kind.Kind, ref.Namespace, ref.Name, metric)
		}
	}
}
