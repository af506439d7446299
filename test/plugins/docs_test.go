package plugins

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/plugin"
	"evenkeel.dev/evenkeel/internal/plugin/plugintest/wire"
	"evenkeel.dev/evenkeel/test/harness"
)

// The example's locations lead nowhere, so its ConfigMap is only read, and stand-ins are listed under its names.
func TestExamplesInTheDocsRun(t *testing.T) {
	a := newApp(t)
	examples := func(prefix string) []string {
		blocks, err := harness.Examples("plugins.md", prefix)
		a.must(err)
		return blocks
	}
	_, err := deploy.Release{Name: "evenkeel", Values: examples("# values.yaml")}.Render()
	a.must(err)
	var config corev1.ConfigMap
	a.must(yaml.UnmarshalStrict([]byte(examples("apiVersion: v1\nkind: ConfigMap")[0]), &config))
	pass := func(context.Context, wire.Call) wire.Reply {
		return wire.Reply{Result: wire.StepResult{Phase: "Successful"}, Measurement: wire.Measurement{Phase: "Successful"}}
	}
	for _, kind := range []plugin.Kind{plugin.KindStep, plugin.KindMetric} {
		list := plugin.ParseList(config.Data, kind)
		for name, entry := range list.Entries {
			if entry.Fault != "" || list.Ignored != nil {
				t.Errorf("%s: %s %v", name, entry.Fault, list.Ignored)
			}
			a.plugin(kind.Key(), name, pass)
		}
	}
	a.apply(strings.Join(examples("apiVersion: argoproj.io/v1alpha1\nkind: AnalysisTemplate"), "---\n"))
	a.apply(examples("apiVersion: argoproj.io/v1alpha1\nkind: Rollout")[0])
	a.awaitPhase(v1alpha1.RolloutPhaseHealthy, "")
	a.release("2")
	a.awaitEntries("1 Run Successful")
	a.awaitPhase(v1alpha1.RolloutPhaseHealthy, "")
	a.awaitSizes("2=2")
}
