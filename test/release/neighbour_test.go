package release

import (
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestAutoscalingFollowsAWorkloadRefAndComesBack(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	a.Annotate(harness.Keys{"evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "9", "cpu.evenkeel.dev/targetAverageUtilization": "50"})
	first := a.AwaitBounds(2, 9)

	next := cluster.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", a.Namespace, "next")
	a.apply(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: next}, spec: {replicas: 2, strategy: {canary: {}},
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web, scaleDown: progressively}}}`)
	a.await(a.Wants(0), a.runs(map[string]int{"app:1": 2}), scaledByHPA(next, a.Workload))
	a.Annotate(harness.Keys{"evenkeel.dev/minReplicas": "3"})
	a.await(next.Wants(3), a.Wants(0))

	// As after a restore from a backup.
	cluster.Workload(t, "autoscaling/v2", "HorizontalPodAutoscaler", a.Namespace, first.Name).Patch(`{"metadata":{"ownerReferences":null}}`)
	a.await(func() error {
		if hpa, err := next.HPA(); err != nil || len(hpa.OwnerReferences) == 1 {
			return err
		}
		return errors.New("the HPA has no owner")
	})

	next.Patch(`{"spec":{"workloadRef":{"scaleDown":"never"}}}`)
	next.Scale(0)
	a.await(a.runs(map[string]int{}))
	a.Scale(3)
	a.await(a.runs(map[string]int{"app:1": 3}), scaledByHPA(a.Workload, next))
	if last := a.AwaitBounds(3, 9); last.UID != first.UID {
		t.Errorf("the HPA was made anew: %q", a.Events(""))
	}
}

func TestAPolicyOnRolloutsIsToldOnce(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	cluster.Mutate(t, a.Namespace, "rollouts", "/spec/revisionHistoryLimit", "3")
	harness.Eventually(t, func() error {
		probe := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "probe"}}
		if err := cluster.Client.Create(t.Context(), probe, client.DryRunAll); err != nil || ptr.Deref(probe.Spec.RevisionHistoryLimit, 0) == 3 {
			return err
		}
		return errors.New("the policy is not in force yet")
	})
	mark := cluster.Mark()
	a.Annotate(harness.Keys{steps: "50%"})
	a.await(a.atRest, func() error {
		if told := a.Events("WriteAltered"); len(told) != 1 {
			return fmt.Errorf("want one warning, got %q", told)
		}
		return nil
	})
	writes, err := operator.Writes(mark)
	must(t, err)
	var n int
	for _, write := range writes {
		if write.Namespace == a.Namespace && write.Resource == "rollouts" && write.Subresource == "" {
			n++
		}
	}
	if n > 20 { // The Rollout's own controller makes some, and a few meet a conflict.
		t.Errorf("%d writes of the Rollout", n)
	}
}
