package task

import (
	"maps"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

func TestOnlyASleepersExperimentHasItsAnalysesWaitForData(t *testing.T) {
	for waits, want := range map[bool]map[string]string{
		false: {"note": "kept"},
		true:  {"note": "kept", provider.KeyWaitsForData: "true"},
	} {
		step := &v1alpha1.ExperimentStep{}
		step.AnalysisRunMetadata.Annotations = map[string]string{"note": "kept"}
		start := StartRun{Name: "web-1", Gate: model.Gate{Kind: model.ExperimentRun}, Experiment: step, WaitsForData: waits}
		experiment := start.ExperimentObject(&v1alpha1.Rollout{}, nil, nil, nil)
		if got := experiment.Spec.AnalysisRunMetadata.Annotations; !maps.Equal(got, want) {
			t.Errorf("WaitsForData %t: its runs get the annotations %v, want %v", waits, got, want)
		}
		// A sleeper's release starts an Experiment over unless it reads the mark back.
		if got := model.NewExperiment(experiment).WaitsForData; got != waits {
			t.Errorf("WaitsForData %t is read back as %t", waits, got)
		}
		if len(step.AnalysisRunMetadata.Annotations) != 1 {
			t.Errorf("the Rollout's step was changed: %v", step.AnalysisRunMetadata.Annotations)
		}
	}
}
