package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// setWorld has a StatefulSet at rest that is named like the Deployment of annotatedWorld.
func setWorld() *World {
	d := annotatedWorld().Deployment
	d.UID = "s"
	return &World{StatefulSet: &appsv1.StatefulSet{
		ObjectMeta: d.ObjectMeta,
		Spec: appsv1.StatefulSetSpec{
			Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template, MinReadySeconds: 7, RevisionHistoryLimit: new(int32(3)),
		},
		Status: appsv1.StatefulSetStatus{ObservedGeneration: 1, Replicas: 4, UpdatedReplicas: 4, CurrentRevision: "web-a", UpdateRevision: "web-a"},
	}}
}

func (w *World) hold(own int32) {
	w.StatefulSet = inplace.WithPartition(w.StatefulSet, inplace.ClosedPartition, own)
}

func heldSetWorld(t *testing.T) *World {
	w := setWorld()
	w.settle(t)
	w.hold(0)
	w.Rollout.Status = v1alpha1.RolloutStatus{StableRS: "a", CurrentPodHash: "a"}
	return w
}

func (w *World) abortOnSet() {
	w.StatefulSet.Status.UpdateRevision, w.StatefulSet.Status.UpdatedReplicas = "web-b", 0
	w.Rollout.Status.CurrentPodHash, w.Rollout.Status.Abort = "b", true
}

func TestRolloutOfAStatefulSet(t *testing.T) {
	w := setWorld()
	w.settle(t)
	want := v1alpha1.RolloutSpec{
		Replicas: new(int32(4)), Selector: w.StatefulSet.Spec.Selector, MinReadySeconds: 7, RevisionHistoryLimit: new(int32(3)),
		WorkloadRef: &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web"},
		Strategy:    v1alpha1.Strategy{Canary: &v1alpha1.CanaryStrategy{Steps: []v1alpha1.Step{{SetWeight: new(int32(50))}, {Pause: &v1alpha1.Pause{}}}}},
	}
	if diff := cmp.Diff(want, w.Rollout.Spec); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if owner := metav1.GetControllerOf(w.Rollout); owner.Kind != "StatefulSet" || owner.UID != "s" || w.Rollout.Labels[inplace.LabelManagedBy] != inplace.Manager {
		t.Errorf("it is not marked as the StatefulSet's: %+v", w.Rollout.ObjectMeta)
	}
}

func TestWhatAStatefulSetRefuses(t *testing.T) {
	for key, value := range map[string]string{
		"blueGreen": "web", "autoPromote": "false", "route": "Ingress/web", "config": "all", "sizeByLoad": "true", "whenAsleep": "verify",
	} {
		w := setWorld()
		w.StatefulSet.Annotations["release.evenkeel.dev/"+key] = value
		writes, last := w.settle(t)
		if diff := cmp.Diff([]string{"update StatefulSet web"}, writes); diff != "" || inplace.Partition(w.StatefulSet) != inplace.ClosedPartition {
			t.Errorf("%s: it is not held without a Rollout (-want +got):\n%s", key, diff)
		}
		refusal := "/" + key + `: "` + value + `" cannot work on a StatefulSet`
		if told := last.Standing; len(told) != 2 || told[0].Reason != ReasonInvalid || told[1].Reason != ReasonBlocked || !strings.Contains(told[0].Message, refusal) {
			t.Errorf("%s: it tells %v", key, told)
		}
		// Without any keys it is Kubernetes' again.
		w.StatefulSet.Annotations = map[string]string{inplace.KeyPartition: "0"}
		if w.settle(t); inplace.Held(w.StatefulSet) || inplace.Partition(w.StatefulSet) != 0 || w.Rollout != nil {
			t.Errorf("%s: it is not given back: %+v", key, w.StatefulSet)
		}
	}
}

func TestBeforeTheFirstRolloutOfAStatefulSet(t *testing.T) {
	made := []string{"create Rollout web"}
	for name, s := range map[string]scenario{
		"held by the webhook": {func(w *World) { w.hold(0) }, made, ""},
		"its own partition":   {func(w *World) { w.hold(2) }, made, "The partition 2 keeps no pod back"},
		"a profile for Deployments, overridden": {func(w *World) {
			w.Profiles = annotation.Profiles{"web": annotation.KeyConfig + ": all\n" + annotation.KeySteps + ": pause"}
			w.StatefulSet.Annotations = map[string]string{"evenkeel.dev/profile": "web", annotation.KeyConfig: "none"}
		}, made, ""},
		"for another install": {func(w *World) {
			w.StatefulSet.Labels = map[string]string{v1alpha1.LabelInstanceID: "blue"}
			w.hold(0)
		}, nil, `which the StatefulSet's label`},
	} {
		s.check(t, name, setWorld())
	}
}

func TestAStatefulSetThatCannotBeHeld(t *testing.T) {
	w := setWorld()
	w.StatefulSet.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	writes, last := w.settle(t)
	if told := last.Standing; len(writes) > 0 || len(told) != 2 || !strings.Contains(told[0].Message, "OnDelete") || told[1].Reason != ReasonNotGated {
		t.Errorf("OnDelete: it writes %q, and tells %v", writes, told)
	}

	w = setWorld()
	w.StatefulSet.Annotations[annotation.KeySteps], w.StatefulSet.Status.UpdateRevision = "puase", "web-b"
	if writes, last = w.settle(t); len(writes) > 0 || !last.FollowsRelease {
		t.Errorf("in a rolling update: it writes %q, and waits for the end: %t", writes, last.FollowsRelease)
	}
}

func TestAStatefulSetLosesItsKeys(t *testing.T) {
	for name, s := range map[string]scenario{
		"at rest":                 {func(*World) {}, []string{"delete Rollout web", "update StatefulSet web"}, ""},
		"and its Rollout":         {func(w *World) { w.Rollout = nil }, []string{"update StatefulSet web"}, ""},
		"after an abort":          {(*World).abortOnSet, nil, "the StatefulSet would run a pod template that was aborted"},
		"aborted, and a Rollout":  {func(w *World) { w.abortOnSet(); w.Rollout = nil }, []string{"create Rollout web"}, ""},
		"with an unseen template": {func(w *World) { w.StatefulSet.Generation++ }, nil, ""},
	} {
		w := heldSetWorld(t)
		delete(w.StatefulSet.Annotations, annotation.KeySteps)
		s.check(t, name, w)
		if held := inplace.Partition(w.StatefulSet) == inplace.ClosedPartition; held != (w.Rollout != nil) {
			t.Errorf("%s: it is held: %t, and has a Rollout: %t", name, held, w.Rollout != nil)
		}
	}
}

func TestTwoKindsOfOneName(t *testing.T) {
	for _, orphaned := range []bool{false, true} {
		ofSet, ofDeployment := heldSetWorld(t).Rollout, takenUpWorld(t).Rollout
		if orphaned {
			ofSet.OwnerReferences, ofDeployment.OwnerReferences = nil, nil
		}
		scenario{func(w *World) { w.Rollout = ofSet }, nil, "records the releases of StatefulSet web"}.check(t, "the Deployment is second", annotatedWorld())
		scenario{func(w *World) { w.Rollout = ofDeployment }, []string{"update StatefulSet web"}, "records the releases of Deployment web"}.
			check(t, "the StatefulSet is second", setWorld())
		scenario{func(w *World) { w.Rollout, w.StatefulSet.Annotations = ofDeployment, nil }, nil, ""}.check(t, "the StatefulSet has no keys", setWorld())
		scenario{func(w *World) { w.Rollout, w.Deployment.Annotations = ofSet, nil }, nil, ""}.check(t, "the Deployment has no keys", annotatedWorld())
	}
}
