package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/analysis/templatecache"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/scrape"
)

// The names and labels are Argo Rollouts', so that dashboards and alerts carry over.
var (
	runInfo        = NewGauge("analysis_run_info", "An AnalysisRun and its phase.", "phase")
	runPhase       = NewGauge("analysis_run_phase", "Whether an AnalysisRun is in a phase. Prefer analysis_run_info.", "phase")
	runMetricType  = NewGauge("analysis_run_metric_type", "A metric of an AnalysisRun and its provider.", "metric", "type")
	runMetricPhase = NewGauge("analysis_run_metric_phase", "Whether a metric of an AnalysisRun is in a phase.",
		"metric", "type", "dry_run", "phase")
	templateInfo       = NewGauge("analysis_template_info", "An AnalysisTemplate, or without a namespace a ClusterAnalysisTemplate.")
	templateMetricInfo = NewGauge("analysis_template_metric_info", "A metric of a template and its provider.", "metric", "type")
)

// NewGauge describes a gauge that has an object's namespace and name for its first labels.
func NewGauge(name, help string, labels ...string) *scrape.Metric {
	return scrape.NewGauge(name, help, append([]string{"namespace", "name"}, labels...))
}

// WritePhases writes a series for each phase, as the last label. Only that of current is 1.
func WritePhases(w *scrape.Writer, m *scrape.Metric, current v1alpha1.AnalysisPhase, labels ...string) {
	for _, phase := range []v1alpha1.AnalysisPhase{
		v1alpha1.AnalysisPhasePending, v1alpha1.AnalysisPhaseRunning, v1alpha1.AnalysisPhaseSuccessful,
		v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError, v1alpha1.AnalysisPhaseInconclusive,
	} {
		w.Flag(m, phase == cmp.Or(current, v1alpha1.AnalysisPhasePending), slices.Concat(labels, []string{string(phase)})...)
	}
}

// Scrape is the scrape.Source of the series that each run has.
func (c *Controller) Scrape(w *scrape.Writer) {
	c.passes.Scrape(w)
	runs := c.Runs.List()
	for _, run := range runs {
		w.Value(runInfo, 1, run.Namespace, run.Name, string(cmp.Or(run.Status.Phase, v1alpha1.AnalysisPhasePending)))
	}
	for _, run := range runs {
		WritePhases(w, runPhase, run.Status.Phase, run.Namespace, run.Name)
	}
	for _, run := range runs {
		for _, m := range distinct(run.metrics) {
			w.Value(runMetricType, 1, run.Namespace, run.Name, m.name, m.typeLabel())
		}
	}
	for _, run := range runs {
		for _, m := range distinct(run.metrics) {
			var result v1alpha1.MetricResult
			if at := slices.IndexFunc(run.Status.MetricResults, func(r v1alpha1.MetricResult) bool { return r.Name == m.name }); at >= 0 {
				result = run.Status.MetricResults[at]
			}
			WritePhases(w, runMetricPhase, result.Phase, run.Namespace, run.Name, m.name, m.typeLabel(), strconv.FormatBool(result.DryRun))
		}
	}
}

// TemplateSeries returns the source of the series that each template has.
func TemplateSeries(templates *templatecache.Cache) scrape.Source {
	return func(w *scrape.Writer) {
		templates.Each(func(key kube.Key, _ template.Template) { w.Value(templateInfo, 1, key.Namespace, key.Name) })
		templates.Each(func(key kube.Key, t template.Template) {
			for _, m := range distinct(kindsOf(t.Spec.Metrics)) {
				w.Value(templateMetricInfo, 1, key.Namespace, key.Name, m.name, m.typeLabel())
			}
		})
	}
}

// distinct drops repeated names. No series may be sent twice.
func distinct(metrics []metricKind) []metricKind {
	sorted := slices.SortedStableFunc(slices.Values(metrics), func(a, b metricKind) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(sorted, func(a, b metricKind) bool { return a.name == b.name })
}

func (m metricKind) typeLabel() string {
	switch m.provider {
	case "":
		return "Unknown"
	case "skywalking": // Argo Rollouts spells this one without a capital.
		return m.provider
	}
	return strings.ToUpper(m.provider[:1]) + m.provider[1:]
}
