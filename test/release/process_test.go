package release

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/test/harness"
)

// replace does what kubectl replace does with the manifest: it keeps the release key, and drops every other annotation.
func (a *app) replace(image string, replicas int32) {
	a.t.Helper()
	d := a.deployment()
	d.ObjectMeta = metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, Annotations: map[string]string{steps: d.Annotations[steps]}}
	d.Spec.Paused, d.Spec.Replicas, d.Spec.Template.Spec.Containers[0].Image = false, &replicas, image
	must(a.t, cluster.Client.Update(a.t.Context(), d))
}

func TestTheGateHoldsWhileEvenkeelIsDown(t *testing.T) {
	// Without surge, Kubernetes takes old pods away before it starts a new one.
	noSurge := deploy(t, 4)
	noSurge.Patch(`{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":2}}}}`)
	replaced, rolledBack, aborted, unseen := deploy(t, 4), deploy(t, 4), deploy(t, 4), deploy(t, 4)
	rolledBack.setImage("app:0")
	rolledBack.await(rolledBack.runs(map[string]int{"app:0": 4}))
	rolledBack.setImage("app:1")
	rolledBack.await(rolledBack.runs(map[string]int{"app:1": 4}))
	for _, a := range []*app{noSurge, replaced, rolledBack, aborted} {
		a.release(harness.Keys{steps: "25%, pause"})
	}
	aborted.setImage("app:2")
	aborted.await(aborted.is(v1alpha1.RolloutPhasePaused))
	aborted.command(abort)
	aborted.await(aborted.runs(map[string]int{"app:1": 4}), aborted.withheld)

	operator.Kill()
	all := []*app{noSurge, replaced, rolledBack, aborted, unseen}
	var gated []func()
	for _, a := range all {
		gated = append(gated, a.startsOnly(map[string]int{"app:1": 2}))
	}
	noSurge.setImage("app:2")
	replaced.replace("app:2", 4)
	rolledBack.setImage("app:0")
	unseen.Annotate(harness.Keys{steps: "25%, pause"})
	unseen.setImage("app:2")
	for _, replicas := range []int{4, 6, 4} {
		var checks []func() error
		for _, a := range all {
			a.Scale(replicas)
			checks = append(checks, a.runs(map[string]int{"app:1": replicas}))
		}
		unseen.await(checks...)
		for _, check := range checks {
			harness.Consistently(t, 400*time.Millisecond, check)
		}
	}
	for _, check := range gated {
		check()
	}

	operator.Restart(t)
	for a, image := range map[*app]string{noSurge: "app:2", replaced: "app:2", rolledBack: "app:0", unseen: "app:2"} {
		a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 3, image: 1}), a.labelled)
	}
	aborted.await(aborted.withheld, aborted.runs(map[string]int{"app:1": 4}), aborted.labelled)
}

func TestRestIsFree(t *testing.T) {
	keys := harness.Keys{
		steps: "50%, pause", route: "HTTPRoute/web",
		"evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "8", "cpu.evenkeel.dev/targetAverageUtilization": "70",
	}
	resting, paused, aborted := deploy(t, 2), deploy(t, 2), deploy(t, 2)
	for _, a := range []*app{resting, paused, aborted} {
		a.apply(httpRoute)
	}
	resting.release(keys)
	for _, a := range []*app{paused, aborted} {
		a.release(harness.Keys{steps: "50%, pause"})
		a.setImage("app:2")
		a.await(a.is(v1alpha1.RolloutPhasePaused))
	}
	aborted.command(abort)
	aborted.await(aborted.withheld, aborted.runs(map[string]int{"app:1": 2}))
	time.Sleep(4 * time.Second) // Events and pod counts are written a moment late.
	mark := cluster.Mark()
	operator.Restart(t)
	harness.Consistently(t, 5*time.Second, func() error {
		writes, err := operator.Writes(mark)
		if len(writes) > 0 {
			return errors.New("the operator sent " + writes[0].String())
		}
		return err
	})
}

func policyIs(want bool) func() error {
	return func() error {
		var all admissionv1.ValidatingAdmissionPolicyBindingList
		err := cluster.Client.List(context.Background(), &all, client.MatchingFields{"metadata.name": policy.Name(operator.Name)})
		if got := len(all.Items) > 0; err == nil && got != want {
			return fmt.Errorf("the policy exists: %t", got)
		}
		return err
	}
}

func TestWithRolloutsOffThePolicyGoesOnceNothingNeedsIt(t *testing.T) {
	taken := deploy(t, 1)
	taken.release(harness.Keys{steps: "50%, pause"})
	must(t, policy.Delete(t.Context(), cluster.Client, operator.Name))
	taken.await(policyIs(true))

	held := declareSet(t)
	held.awaitRest()

	operator.Restart(t, "--rollouts=off")
	held.AwaitEvent(string(plan.ReasonNotRunning), "`evenkeel hand-back` returns this StatefulSet", "--rollouts=off")
	taken.AwaitEvent(string(plan.ReasonNotRunning), "hand-back", "--rollouts=off")
	a := deploy(t, 1)
	a.Annotate(harness.Keys{steps: "50%, pause"})
	a.AwaitEvent(string(plan.ReasonNotRunning), "have no effect", "--rollouts=off")
	a.setImage("app:2")
	taken.setImage("app:2")
	a.await(a.plain, a.runs(map[string]int{"app:2": 1}))
	must(t, taken.runs(map[string]int{"app:1": 1})())
	taken.Delete()
	held.Delete()
	a.await(policyIs(false))

	other := cluster.Workload(t, "apps/v1", "StatefulSet", cluster.Namespace(t), "db")
	cluster.Apply(t, other.Namespace, other.Manifest(harness.Keys{steps: "50%"}, nil))
	other.AwaitEvent(string(plan.ReasonNotRunning), "have no effect", "--rollouts=off")
	other.Delete()

	t.Log("Releases need no autoscaling.")
	operator.Restart(t, "--autoscaling=false")
	a.await(a.atRest, policyIs(true))
}
