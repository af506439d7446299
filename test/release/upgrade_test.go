package release

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/test/harness"
)

// toBeMoved starts an app whose pods a Rollout runs, as in format version 1. It is a user's own until asMoved marks it.
func toBeMoved(t *testing.T) *app {
	a := newApp(t)
	a.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  paused: true
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m, memory: 80Mi}}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {replicas: 4, selector: {matchLabels: {app: web}},
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web},
  strategy: {canary: {maxSurge: 25%, maxUnavailable: 0, steps: [{setWeight: 25}, {pause: {}}]}}}}`)
	a.await(a.is(v1alpha1.RolloutPhaseHealthy), a.runs(map[string]int{"app:1": 4}))
	return a
}

// asMoved writes what format version 1 had on a Deployment at the end of its move, and on its Rollout.
func (a *app) asMoved() {
	a.Annotate(harness.Keys{steps: "25%, pause", workload.KeyMove: `{"phase":"Inside","replicas":0,"size":4,"since":"2026-12-01T10:00:00Z"}`})
	a.rollout.Patch(fmt.Sprintf(`{"metadata":{"labels":{"app.kubernetes.io/managed-by":"evenkeel"},"annotations":{"status.evenkeel.dev/promoted":%q},
  "ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"web","uid":%q,"controller":true}]}}`, a.stable(), a.deployment().UID))
}

// carried checks that the Deployment has its size and its ReplicaSets back, and is still paused.
func (a *app) carried() error {
	var sets appsv1.ReplicaSetList
	err, d := cluster.Client.List(a.t.Context(), &sets, client.InNamespace(a.Namespace)), a.deployment()
	for _, rs := range sets.Items {
		if !metav1.IsControlledBy(&rs, d) {
			return fmt.Errorf("ReplicaSet %s is not the Deployment's", rs.Name)
		}
	}
	if !d.Spec.Paused || d.Status.ReadyReplicas != *d.Spec.Replicas || d.Status.ReadyReplicas == 0 {
		return fmt.Errorf("the Deployment has paused: %t and %d of %d pods", d.Spec.Paused, d.Status.ReadyReplicas, *d.Spec.Replicas)
	}
	return err
}

// This test writes the marks of format version 1 itself, and so needs no git history. test/upgrade runs that version.
func TestADeploymentThatWasMovedCarriesOn(t *testing.T) {
	resting, releasing, leaving := toBeMoved(t), toBeMoved(t), toBeMoved(t)
	releasing.setImage("app:2")
	halfway := releasing.runs(map[string]int{"app:1": 3, "app:2": 1})
	releasing.await(releasing.is(v1alpha1.RolloutPhasePaused), halfway)
	operator.Kill()
	all := []*app{resting, releasing, leaving}
	var unchanged []func()
	for _, a := range all {
		a.asMoved()
		unchanged = append(unchanged, a.startsOnly(nil))
	}
	operator.Restart(t)
	resting.await(resting.carried, resting.is(v1alpha1.RolloutPhaseHealthy))
	leaving.await(leaving.carried)
	releasing.await(releasing.carried, releasing.is(v1alpha1.RolloutPhasePaused), halfway)
	resting.replace("app:1", 4)
	resting.await(resting.carried, resting.is(v1alpha1.RolloutPhaseHealthy))
	for _, check := range unchanged {
		check()
	}

	t.Log("The release under way ends. A rollback still takes no steps, and is in place.")
	a := releasing
	a.command(promote)
	a.await(a.is(v1alpha1.RolloutPhaseHealthy), a.runs(map[string]int{"app:2": 4}), a.carried)
	a.setImage("app:1")
	a.await(a.atRest, a.runs(map[string]int{"app:1": 4}))

	t.Log("Without keys, Kubernetes replaces the Rollout's pods by a rolling update.")
	a = leaving
	done := a.keepsReady(4)
	a.Annotate(harness.Keys{steps: ""})
	a.await(a.plain, a.looks(status.CurrentStatus), a.counts("4/4 4"))
	done()

	t.Log("The next release is in place, and kubectl can undo it.")
	a = resting
	done = a.keepsReady(4)
	a.Scale(5)
	a.await(a.runs(map[string]int{"app:1": 5}))
	a.replace("app:2", 4)
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 3, "app:2": 1}), a.counts("4/4 1"))
	a.command(promote)
	a.await(a.atRest, a.runs(map[string]int{"app:2": 4}))
	_, err := a.kubectl()("rollout", "undo", "deployment/web")
	must(t, err)
	a.await(a.atRest, a.runs(map[string]int{"app:1": 4}))
	done()
}
