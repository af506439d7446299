package rollouts

import (
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestExamplesInTheDocsRun(t *testing.T) {
	blocks, err := harness.Examples("rollouts.md", "apiVersion:")
	if err != nil {
		t.Fatal(err)
	}
	a := newApp(t, strings.Join(blocks, "---\n"))
	for _, name := range []string{"web", "shop"} {
		await(a, "the phase of "+name, healthy, func() v1alpha1.RolloutPhase { return get(a, &v1alpha1.Rollout{}, name).Status.Phase })
	}
}
