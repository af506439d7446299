package release

import (
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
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
	replica.Kill()
	a.asMoved()
	a.says("would get its size and its ReplicaSets back", "preflight")
	restart(t)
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
