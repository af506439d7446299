package experiment

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis"
)

var (
	infoGauge  = analysis.NewGauge("experiment_info", "An Experiment and its phase.", "phase")
	phaseGauge = analysis.NewGauge("experiment_phase", "Whether an Experiment is in a phase. Prefer experiment_info.", "phase")
)

// Describe implements prometheus.Collector.
func (c *Controller) Describe(to chan<- *prometheus.Desc) {
	c.passes.Describe(to)
	to <- infoGauge.Desc()
	to <- phaseGauge.Desc()
}

// Collect implements prometheus.Collector.
func (c *Controller) Collect(to chan<- prometheus.Metric) {
	c.passes.Collect(to)
	for _, e := range c.experiments.List() {
		infoGauge.Emit(to, e.Key, string(cmp.Or(e.object.Status.Phase, v1alpha1.AnalysisPhasePending)))
		phaseGauge.EmitPhases(to, e.Key, e.object.Status.Phase)
	}
}
