package analysis

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/job"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

// Run is what is kept of an AnalysisRun. Most runs in a cluster are finished, and of those the
// spec and the measurements are dropped.
type Run struct {
	Identity
	Spec   v1alpha1.AnalysisRunSpec
	Status v1alpha1.AnalysisRunStatus

	unreadable   string
	waitsForData bool
	metrics      []metricKind
}

type metricKind struct{ name, provider string }

func kindsOf(metrics []v1alpha1.Metric) []metricKind {
	kinds := make([]metricKind, len(metrics))
	for i, m := range metrics {
		kinds[i].name = m.Name
		if providers := template.Providers(m.Provider); len(providers) > 0 {
			kinds[i].provider = providers[0]
		}
	}
	return kinds
}

func decodeRun(data []byte) *Run {
	// The spec and the status are decoded apart, so that a fault in one leaves the rest.
	var object struct {
		Metadata     metav1.ObjectMeta
		Spec, Status json.RawMessage
	}
	if json.Unmarshal(data, &object) != nil {
		return nil
	}
	run := &Run{Identity: IdentityOf(&object.Metadata), waitsForData: object.Metadata.Annotations[provider.KeyWaitsForData] == "true"}
	if err := v1alpha1.CheckAmounts(object.Spec); err != nil {
		run.unreadable = err.Error()
	} else if err := json.Unmarshal(object.Spec, &run.Spec); err != nil {
		run.unreadable = err.Error()
	}
	_ = json.Unmarshal(object.Status, &run.Status) // A new run has none, and the API server has validated any other.
	run.metrics = kindsOf(run.Spec.Metrics)
	if run.Status.Phase.Final() {
		run.shrink()
	}
	return run
}

// shrink keeps what expiry, the sweeping of Jobs, metrics and Experiments read.
// The status of a finished run is never written again.
func (r *Run) shrink() {
	r.Spec = v1alpha1.AnalysisRunSpec{TTLStrategy: r.Spec.TTLStrategy}
	for i, result := range r.Status.MetricResults {
		kept := v1alpha1.MetricResult{Name: result.Name, Phase: result.Phase, DryRun: result.DryRun}
		for _, m := range result.Measurements {
			if m.Metadata[job.KeyName] != "" {
				kept.Measurements = append(kept.Measurements, m)
			}
		}
		r.Status.MetricResults[i] = kept
	}
}
