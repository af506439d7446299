package release

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// says runs a command in the app's namespace, which must succeed and print the text.
func (a *app) says(text string, args ...string) {
	a.t.Helper()
	if output, err := evenkeel(a.t, cluster.Kubeconfig, append(args, "-n", a.Namespace)...); err != nil || !strings.Contains(output, text) {
		a.t.Fatalf("evenkeel %q ended with %v, want %q in:\n%s", args, err, text, output)
	}
}

func TestTheCommandsTakeACarriedDeploymentsPauseForEvenkeels(t *testing.T) {
	a := toBeMoved(t)
	operator.Kill()
	a.asMoved()
	a.says("would get its size and its ReplicaSets back", "preflight")
	operator.Restart(t)
	a.await(a.carried, a.is(v1alpha1.RolloutPhaseHealthy))
	a.says("revision 1 is healthy", "wait", "web", "--timeout=1m")
	a.says("The Deployment stays paused until its next pod template", "explain", "web")
	a.says("4/4 ready, 100% of traffic, app:1", "status", "web")
	a.says("1 Rollout would carry on with no pod restarted", "preflight")

	a.says("set app to app:2\n", "set", "image", "web", "app=app:2")
	a.says("revision 2 is at step 2 of 2 with 25% of the traffic", "wait", "web", "--until=paused", "--timeout=1m")
	a.says("promoted revision 2", "promote", "web")
	a.says("revision 2 is healthy", "wait", "web", "--timeout=1m")
	a.says("going back to revision 1 (app:1)\n", "undo", "web")
	a.says("is healthy", "wait", "web", "--timeout=1m")
	a.await(a.atRest, a.runs(map[string]int{"app:1": 4}))
}

func TestWaitFollowsATemplateThatCameRightAfterTheKeys(t *testing.T) {
	for range 6 { // The status of the first revision shows only for a moment.
		a := deploy(t, 2)
		a.Annotate(harness.Keys{steps: "50%, pause"})
		a.setImage("app:2")
		a.says("revision 2 is at step 2 of 2", "wait", "web", "--until=paused", "--timeout=1m")
	}
}

func TestTheCommandsTellOfAnAbortedRevisionThatGetsPods(t *testing.T) {
	a := deploy(t, 2)
	a.release(harness.Keys{steps: "50%, pause"})
	var stable appsv1.ReplicaSetList
	must(t, cluster.Client.List(t.Context(), &stable, client.InNamespace(a.Namespace)))
	for _, image := range []string{"app:2", "app:3"} {
		a.setImage(image)
		a.says("and is paused", "wait", "web", "--until=paused", "--timeout=1m")
		a.says("aborted", "abort", "web")
		a.await(a.withheld, a.runs(map[string]int{"app:1": 2}))
	}
	a.says("going back to revision 2 (app:2), which was never promoted; for the stable one, pass --to-revision 1", "undo", "web")
	a.says("and is paused", "wait", "web", "--until=paused", "--timeout=1m")
	a.says("aborted", "abort", "web")
	a.await(a.withheld, a.runs(map[string]int{"app:1": 2}))

	must(t, cluster.Client.Delete(t.Context(), &stable.Items[0]))
	a.await(a.runs(map[string]int{"app:2": 2}))
	a.says("revision 4 was aborted, but serves because the stable ReplicaSet is gone", "status")
}
