package release

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestAnImageThatCannotBePulledIsAbortedByDefault(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	a.release(harness.Keys{steps: "50%, pause"})
	done := a.keepsReady(2)
	a.setImage("does-not-exist")
	a.AwaitEvent(string(plan.ReasonDegraded), "RolloutAborted")
	a.await(a.runs(map[string]int{"app:1": 2}), a.looks(status.FailedStatus))
	done()
}

func TestTheWebhookWarnsOfAFaultyReleaseKey(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.await(func() error {
		result := cluster.Clientset.AppsV1().RESTClient().Patch(types.MergePatchType).Namespace(a.Namespace).Resource("deployments").Name("web").
			Param("dryRun", "All").Body([]byte(`{"metadata":{"annotations":{"` + steps + `":"10%, puase"}}}`)).Do(t.Context())
		if heard := fmt.Sprint(result.Warnings(), result.Error()); !strings.Contains(heard, `did you mean "pause"?`) {
			return fmt.Errorf("the server said %s", heard)
		}
		return nil
	})
}

func TestANamesakeThatDoesNotDecodeIsToldLikeAnyOther(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.apply(`
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: other}}
  strategy: {canary: {}}
  template:
    metadata: {labels: {app: other}}
    spec: {containers: [{name: app, image: other, resources: {requests: {cpu: "1e-999999999"}}}]}`)
	a.Annotate(harness.Keys{steps: "50%"})
	a.AwaitEvent(string(plan.ReasonBlocked), "Rollout web exists and Evenkeel did not make it")
}
