package analysis

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Gauge describes a gauge that has an object's namespace and name for its first labels.
type Gauge struct{ desc *prometheus.Desc }

// NewGauge returns a gauge with further labels.
func NewGauge(name, help string, labels ...string) Gauge {
	return Gauge{prometheus.NewDesc(name, help, append([]string{"namespace", "name"}, labels...), nil)}
}

// Desc returns the gauge's description.
func (g Gauge) Desc() *prometheus.Desc { return g.desc }

// Emit sends a series whose value is 1.
func (g Gauge) Emit(to chan<- prometheus.Metric, key kube.Key, labels ...string) {
	g.emit(to, 1, key, labels)
}

// EmitPhases sends a series for each phase, as the last label. Only that of current is 1.
func (g Gauge) EmitPhases(to chan<- prometheus.Metric, key kube.Key, current v1alpha1.AnalysisPhase, labels ...string) {
	for _, phase := range []v1alpha1.AnalysisPhase{
		v1alpha1.AnalysisPhasePending, v1alpha1.AnalysisPhaseRunning, v1alpha1.AnalysisPhaseSuccessful,
		v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError, v1alpha1.AnalysisPhaseInconclusive,
	} {
		value := 0.0
		if phase == cmp.Or(current, v1alpha1.AnalysisPhasePending) {
			value = 1
		}
		g.emit(to, value, key, append(labels, string(phase)))
	}
}

func (g Gauge) emit(to chan<- prometheus.Metric, value float64, key kube.Key, labels []string) {
	to <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, append([]string{key.Namespace, key.Name}, labels...)...)
}
