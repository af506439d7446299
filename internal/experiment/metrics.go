package experiment

import (
	"cmp"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis"
	"evenkeel.dev/evenkeel/internal/scrape"
)

var (
	infoGauge  = analysis.NewGauge("experiment_info", "An Experiment and its phase.", "phase")
	phaseGauge = analysis.NewGauge("experiment_phase", "Whether an Experiment is in a phase. Prefer experiment_info.", "phase")
)

// Scrape is the scrape.Source of the series that each Experiment has.
func (c *Controller) Scrape(w *scrape.Writer) {
	c.passes.Scrape(w)
	experiments := c.experiments.List()
	for _, e := range experiments {
		w.Value(infoGauge, 1, e.Namespace, e.Name, string(cmp.Or(e.object.Status.Phase, v1alpha1.AnalysisPhasePending)))
	}
	for _, e := range experiments {
		analysis.WritePhases(w, phaseGauge, e.object.Status.Phase, e.Namespace, e.Name)
	}
}
