package release

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	t.Log("Keys that were never good hold a new pod template back.")
	a.Annotate(harness.Keys{steps: "50%, puase"})
	a.AwaitEvent(string(plan.ReasonInvalid), steps, `did you mean "pause"?`)
	done, gated := a.keepsReady(2), a.startsOnly(map[string]int{"app:1": 1, "app:2": 1, "app:3": 1})
	a.setImage("app:2")
	a.Scale(3)
	a.await(a.runs(map[string]int{"app:1": 3}))
	a.Scale(2)
	a.Annotate(harness.Keys{steps: "50%, pause"})
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 1, "app:2": 1}))
	gated()

	t.Log("After that, the last good ones stay, even if the Rollout is lost.")
	a.Annotate(harness.Keys{steps: "100%, puase"})
	a.rollout.Delete()
	a.AwaitEvent(string(plan.ReasonRolloutRestored))
	a.setImage("app:3")
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 1, "app:3": 1}))
	done()
}

func TestPodsAndGatesOutliveTheRollout(t *testing.T) {
	t.Parallel()
	for _, how := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground} {
		t.Run(string(how), func(t *testing.T) {
			t.Parallel()
			a := deploy(t, 4)
			a.apply(httpRoute)
			a.release(harness.Keys{steps: "25%, pause", route: "HTTPRoute/web"})
			a.setImage("app:2")
			paused := []func() error{
				a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 4, "app:2": 1}), a.routes("web=75 web-canary=25"), a.pinnedToStable,
			}
			a.await(paused...)
			done, unchanged := a.keepsReady(4), a.startsOnly(nil)
			must(t, cluster.Client.Delete(t.Context(), &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "web"}}, client.PropagationPolicy(how)))
			a.rollout.AwaitEvent("StatusRecovered")
			a.await(paused...)
			unchanged()
			done()
		})
	}
}

func TestARestoreKeepsAnAbort(t *testing.T) {
	t.Parallel()
	const replicaSets, deployments, rollouts = "ReplicaSet", "Deployment", "Rollout"
	for _, order := range [][]string{{replicaSets, deployments, rollouts}, {rollouts, deployments, replicaSets}, {deployments, replicaSets}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			t.Parallel()
			a := deploy(t, 3)
			a.release(harness.Keys{steps: "25%, pause"})
			a.setImage("app:2")
			a.await(a.is(v1alpha1.RolloutPhasePaused))
			a.command(abort)
			a.await(a.withheld, a.runs(map[string]int{"app:1": 3}))
			var backup []unstructured.Unstructured
			for _, kind := range order {
				list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "apps/v1", "kind": kind + "List"}}
				if kind == rollouts {
					list.SetAPIVersion(v1alpha1.GroupVersion.String())
				}
				must(t, cluster.Client.List(t.Context(), list, client.InNamespace(a.Namespace)))
				backup = append(backup, list.Items...)
			}
			a.Delete()
			a.await(a.runs(map[string]int{}), a.nothingLeft)

			gated := a.startsOnly(map[string]int{"app:1": 3})
			for i := range backup {
				must(t, client.IgnoreAlreadyExists(cluster.Client.Create(t.Context(), harness.AsRestored(&backup[i]))))
				time.Sleep(time.Second) // Evenkeel and Kubernetes get to see each object alone.
			}
			a.await(a.is(v1alpha1.RolloutPhaseDegraded), a.withheld, a.runs(map[string]int{"app:1": 3}), a.labelled)
			gated()
			a.setImage("app:1")
			a.await(a.atRest)
		})
	}
}
