package upgrade

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// A move replaces pods, so these scenes ask that enough of them serve, and bound how many are replaced.

// Format version 1 has begun to move a Deployment's pods to its Rollout.
func movingIn(a *app) {
	a.deployGated()
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:1": 2}, stopped: pods{"app:1": 2}})
	a.Annotate(harness.Keys{keySteps: "50%"})
	a.await(a.moveIs("Shrinking"))
	a.awaitUpgrade()

	a.await(a.openGates, a.ownsItsPods, a.is(healthy), a.runs(pods{"app:1": 2}))
	done()
}

// Format version 1 has begun to give a Deployment its pods back. The new version
// stops the two that are not ready yet, and leaves it to a rolling update to start them again.
func movingOut(a *app) {
	a.deployGated()
	a.Annotate(harness.Keys{keySteps: "50%"})
	a.await(a.openGates, a.moveIs("Inside"), a.is(healthy), a.runs(pods{"app:1": 2}))
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:1": 4}, stopped: pods{"app:1": 4}})
	a.Annotate(harness.Keys{keySteps: ""})
	a.await(a.moveIs("Leaving"))
	a.awaitUpgrade()

	a.await(a.openGates, a.plain, a.rolledOut, a.runs(pods{"app:1": 2}))
	done()

	// An undo gives the Deployment the annotations of its earlier ReplicaSet. The release key may be
	// among them, and so may copies of Evenkeel's marks. Those must neither pause it nor stay on it.
	a.setImage("app:2")
	a.await(a.openGates, a.rolledOut, a.runs(pods{"app:2": 2}))
	_, err := a.stage.shell(a.t.TempDir(), "kubectl rollout undo deployment/web --namespace "+a.Namespace)
	must(a.t, err)
	a.await(a.openGates, a.rolledOut, a.runs(pods{"app:1": 2}))
	a.Annotate(harness.Keys{keySteps: ""})
	a.await(a.openGates, a.plain, a.rolledOut, a.runs(pods{"app:1": 2}))
}

func (a *app) moveIs(phase string) func() error {
	return func() error {
		if record := a.deployment().Annotations[keyMove]; !strings.Contains(record, fmt.Sprintf(`"phase":%q`, phase)) {
			return fmt.Errorf("the move is %s, want the phase %s", record, phase)
		}
		return nil
	}
}

const readinessGate = "example.com/admitted"

// deployGated starts a Deployment whose pods are ready only after openGates. That holds a move in its middle for as long as a scene needs.
func (a *app) deployGated() {
	gated := strings.Replace(workload, "spec: {containers:", "spec: {readinessGates: [{conditionType: "+readinessGate+"}], containers:", 1)
	a.apply(gated, a.APIVersion, a.Kind, 2, losesNoPod, "app:1")
	a.await(a.openGates, a.runs(pods{"app:1": 2}), a.rolledOut)
}

// openGates lets the present pods become ready.
func (a *app) openGates() error {
	open := client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, `{"status": {"conditions": [{"type": %q, "status": "True"}]}}`, readinessGate))
	var list corev1.PodList
	err := a.list(&list)
	for _, pod := range list.Items {
		if !harness.PodReady(&pod) {
			err = errors.Join(err, client.IgnoreNotFound(a.stage.Client.Status().Patch(a.t.Context(), &pod, open)))
		}
	}
	return err
}
