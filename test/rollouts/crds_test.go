package rollouts

import (
	"testing"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/test/harness"
)

// This needs a cluster of its own, as the shared one has the CRDs from the start.
func TestReleasesWaitForTheCRDsAndAutoscalingDoesNot(t *testing.T) {
	bare, err := harness.Start(harness.Options{NoMetrics: true, NoPrometheus: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bare.Stop)
	operator, err := bare.Run(t.Context(), harness.Install{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(operator.Kill)
	web := bare.Deploy(t, harness.Keys{
		"evenkeel.dev/maxReplicas": "3", "cpu.evenkeel.dev/targetAverageUtilization": "70", "release.evenkeel.dev/steps": "50%",
	})
	web.AwaitBounds(1, 3)
	web.AwaitEvent("", "evenkeel manifests --crds")

	crds, err := deploy.CRDs()
	if err != nil {
		t.Fatal(err)
	}
	bare.Apply(t, "", crds)
	rollout := bare.Workload(t, "argoproj.io/v1alpha1", "Rollout", web.Namespace, web.Name)
	rollout.AwaitEvent("RolloutCompleted")
	web.AwaitEvent("MovedIn")
	web.AwaitBounds(1, 3)
	harness.Eventually(t, web.Wants(1))
}
