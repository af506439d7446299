package release

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/test/harness"
)

const newImage = `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"app:9"}]}}}}`

// warns checks that a dry run of a patch to the workload gets one warning for each text, in order, and no other.
func (a *app) warns(patch string, texts ...string) func() error {
	return func() error {
		result := cluster.Clientset.AppsV1().RESTClient().Patch(types.StrategicMergePatchType).Namespace(a.Namespace).
			Resource(strings.ToLower(a.Kind)+"s").Name(a.Name).
			Param("dryRun", "All").Body([]byte(patch)).Do(a.t.Context())
		heard := result.Warnings()
		same := len(heard) == len(texts)
		for i := 0; same && i < len(texts); i++ {
			same = strings.Contains(heard[i].Text, texts[i])
		}
		if !same {
			return fmt.Errorf("the server warned %v, want %q", heard, texts)
		}
		return result.Error()
	}
}

func keyPatch(key, value string) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func TestApplyIsToldWhatBecomesOfTheTemplate(t *testing.T) {
	t.Parallel()
	const held, notGated = "No new pod template is rolled out, because ", "Kubernetes rolls out each new pod template with no steps, because "
	a := deploy(t, 1)
	a.await(
		a.warns(keyPatch(steps, "50%, pause")),
		a.warns(keyPatch(steps, "puase"), held+steps),
		a.warns(keyPatch(blueGreen, "absent"), held+blueGreen, "Service web selects"),
	)

	t.Log("The policy does not know a misspelt key, and each template that gets past it is told of.")
	const misspelt = "release.evenkeel.dev/step"
	a.Annotate(harness.Keys{misspelt: "50%"})
	a.AwaitEvent(string(plan.ReasonNotGated), notGated)
	a.await(a.warns(newImage, notGated+misspelt))
	a.setImage("app:2")
	a.await(a.runs(map[string]int{"app:2": 1}), func() error {
		if told := a.Events(string(plan.ReasonNotGated)); len(told) != 2 {
			return fmt.Errorf("it was told %d times, want 2", len(told))
		}
		return nil
	})

	t.Log("Once it is released, a Service that goes missing holds the next template.")
	a.release(harness.Keys{misspelt: "", blueGreen: "web"})
	a.await(a.warns(newImage), a.warns(keyPatch(blueGreen, "absent"), "Service absent, which does not exist"))
	cluster.Workload(t, "v1", "Service", a.Namespace, "web").Delete()
	a.await(a.is(v1alpha1.RolloutPhaseDegraded), a.warns(newImage, held+"Rollout web is invalid"))
}

func TestARolloutThatHasTheDeploymentAsItsWorkloadRefKeepsIt(t *testing.T) {
	t.Parallel()
	// The second label is that of Evenkeel's own Rollouts, which a user's copy of one has too.
	for _, manager := range []string{"Helm", "evenkeel"} {
		a := deploy(t, 1)
		a.apply(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: theirs, labels: {app.kubernetes.io/managed-by: %s}}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  strategy: {canary: {}}`, manager))
		const why = "Rollout theirs already has this Deployment"
		a.await(a.warns(keyPatch(steps, "50%, pause"), why))
		a.Annotate(harness.Keys{steps: "50%, pause"})
		a.AwaitEvent(string(plan.ReasonBlocked), why)
	}
}

func TestWhatWouldSpoilAReleaseIsWarnedOf(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.release(harness.Keys{blueGreen: "web"})
	a.apply(`
{apiVersion: v1, kind: Service, metadata: {name: second}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	a.AwaitEvent(string(plan.ReasonPreviewExposed), "Service second")
	const mount = `{"spec":{"template":{"spec":{"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data"}}]}}}}`
	a.await(a.warns(mount, "PersistentVolumeClaim data is ReadWriteOnce", "Service second"))
	a.Patch(mount)
	a.AwaitEvent(string(plan.ReasonClaimShared), "PersistentVolumeClaim data")
}

func TestApplyIsToldThatRolloutsAreOff(t *testing.T) {
	operator.Restart(t, "--rollouts=off")
	a := deploy(t, 1)
	a.await(a.warns(keyPatch(steps, "50%"), "with no steps, because Evenkeel runs with --rollouts=off"))
}
