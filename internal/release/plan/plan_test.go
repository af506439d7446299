package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/workload"
)

func annotatedWorld() *World {
	labels := map[string]string{"app": "web"}
	return &World{
		Deployment: &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "d", Generation: 1, Annotations: map[string]string{annotation.KeySteps: "50%, pause"}},
			Spec: appsv1.DeploymentSpec{Replicas: new(int32(4)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
			}},
		},
		Services: []corev1.Service{{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "web"}}}},
		Route:    Route{Backends: []string{"web"}},
	}
}

// settle carries out writes until there are none, and returns them with the last plan.
func (w *World) settle(t *testing.T) (writes []string, last Plan) {
	t.Helper()
	for range 20 {
		last = Next(*w)
		if lean := *w; !w.Needs().ReplicaSets {
			lean.ReplicaSets = nil
			if diff := cmp.Diff(last, Next(lean)); diff != "" {
				t.Errorf("the plan depends on ReplicaSets that Needs does not ask for (-with +without):\n%s", diff)
			}
		}
		if last.Write == nil {
			return writes, last
		}
		writes = append(writes, last.Write.String())
		switch to := last.Write.To.(type) {
		case *appsv1.StatefulSet:
			w.StatefulSet = to
		case *appsv1.Deployment:
			w.Deployment = to
		case *v1alpha1.Rollout:
			w.Rollout = to
		case *appsv1.ReplicaSet:
			w.ReplicaSets[slices.IndexFunc(w.ReplicaSets, func(rs appsv1.ReplicaSet) bool { return rs.Name == to.Name })] = *to
		case *corev1.Service:
			w.Services = append(slices.DeleteFunc(w.Services, func(s corev1.Service) bool { return s.Name == to.Name }), *to)
		default:
			if _, isRollout := last.Write.From.(*v1alpha1.Rollout); isRollout {
				w.Rollout = nil
			} else {
				w.Services = slices.DeleteFunc(w.Services, func(s corev1.Service) bool { return s.Name == last.Write.From.GetName() })
			}
		}
	}
	t.Fatalf("it does not come to rest: %q", writes)
	return nil, last
}

func (w *World) addRevision(hash, image string, scaler inplace.Scaler) {
	template := *w.Deployment.Spec.Template.DeepCopy()
	template.Labels[inplace.LabelHash], template.Spec.Containers[0].Image = hash, image
	w.ReplicaSets = append(w.ReplicaSets, appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: "web-" + hash, Labels: map[string]string{inplace.LabelScaledBy: string(scaler), v1alpha1.LabelPodTemplateHash: hash},
			Annotations:     map[string]string{inplace.KeyDesiredReplicas: inplace.LockedReplicas},
			OwnerReferences: []metav1.OwnerReference{{UID: "d", Controller: new(true)}},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
}

// takenUpWorld is at rest on revision "new", which has replaced "old".
func takenUpWorld(t *testing.T) *World {
	w := annotatedWorld()
	w.settle(t)
	w.addRevision("new", "app:1", inplace.ByDeployment)
	w.addRevision("old", "app:0", inplace.ByEvenkeel)
	w.Deployment.Annotations[inplace.KeyState] = string(inplace.Stable)
	w.Rollout.Status = v1alpha1.RolloutStatus{StableRS: "new", CurrentPodHash: "new", WorkloadObservedGeneration: "1"}
	return w
}

type scenario struct {
	change func(*World)
	writes []string
	// told is a part of the one message that stands, or empty for none.
	told string
}

func (s scenario) check(t *testing.T, name string, w *World) {
	t.Helper()
	s.change(w)
	writes, last := w.settle(t)
	if diff := cmp.Diff(s.writes, writes); diff != "" {
		t.Errorf("%s: writes (-want +got):\n%s", name, diff)
	}
	if s.told == "" && len(last.Standing) > 0 || s.told != "" && (len(last.Standing) != 1 || !strings.Contains(last.Standing[0].Message, s.told)) {
		t.Errorf("%s: it tells %v, want %q", name, last.Standing, s.told)
	}
}

func TestReplicaSetsAreNotReadAtRest(t *testing.T) {
	if takenUpWorld(t).Needs().ReplicaSets {
		t.Error("a Deployment with good keys and its Rollout needs its ReplicaSets")
	}
}

func TestBeforeTheFirstRollout(t *testing.T) {
	set := func(key, value string) func(*World) { return func(w *World) { w.Deployment.Annotations[key] = value } }
	for name, s := range map[string]scenario{
		"steps":      {func(*World) {}, []string{"create Rollout web"}, ""},
		"a route":    {set(annotation.KeyRoute, "HTTPRoute/web"), []string{"create Service web-canary", "create Rollout web"}, ""},
		"no keys":    {func(w *World) { clear(w.Deployment.Annotations) }, nil, ""},
		"a namesake": {func(w *World) { w.Rollout = &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "web"}} }, nil, "Evenkeel did not make it"},
		"a borrower": {func(w *World) { w.Borrower = "theirs" }, nil, "Rollout theirs already has this Deployment"},
		"no policy":  {func(w *World) { w.Ungated = "it is so" }, nil, "with no steps, because it is so"},
		"another id": {func(w *World) { w.Instance = "blue" }, nil, `this one has "blue"`},
	} {
		s.check(t, name, annotatedWorld())
	}
}

func TestAFaultBeforeTheFirstRolloutIsToldWithItsEffect(t *testing.T) {
	for cause, c := range map[string]struct {
		change func(*World)
		effect event.Reason
	}{
		`did you mean "pause"?`: {func(w *World) { w.Deployment.Annotations[annotation.KeySteps] = "50%, puase" }, ReasonBlocked},
		"Recreate forbids":      {func(w *World) { w.Deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }, ReasonNotGated},
		"which does not exist": {func(w *World) {
			w.Deployment.Annotations[annotation.KeyRoute], w.Route.Problem = "HTTPRoute/web", "does not exist"
		}, ReasonBlocked},
	} {
		w := annotatedWorld()
		c.change(w)
		writes, last := w.settle(t)
		var reasons []event.Reason
		for _, told := range last.Standing {
			if reasons = append(reasons, told.Reason); !strings.Contains(told.Message, cause) {
				t.Errorf("it tells %q, want %q", told.Message, cause)
			}
		}
		if diff := cmp.Diff([]event.Reason{ReasonInvalid, c.effect}, reasons); diff != "" || len(writes) > 0 {
			t.Errorf("%s: it writes %v, and tells (-want +got):\n%s", cause, writes, diff)
		}
	}
}

func TestOnceTakenUp(t *testing.T) {
	withoutKeys := func(then func(*World)) func(*World) {
		return func(w *World) { delete(w.Deployment.Annotations, annotation.KeySteps); then(w) }
	}
	newImage := func(w *World) { w.Deployment.Spec.Template.Spec.Containers[0].Image = "app:2" }
	leaving := []string{"delete Rollout web", "update ReplicaSet web-old", "update ReplicaSet web-new", "update Deployment web"}
	for name, s := range map[string]scenario{
		"at rest":           {func(*World) {}, nil, ""},
		"a new image":       {newImage, nil, ""},
		"an edited Rollout": {func(w *World) { w.Rollout.Spec.Strategy.Canary.Steps = nil }, []string{"update Rollout web"}, ""},
		"a faulty key":      {func(w *World) { w.Deployment.Annotations[annotation.KeySteps] = "fast" }, nil, "is not a step"},
		"a lost Rollout":    {func(w *World) { w.Rollout = nil }, []string{"create Rollout web"}, ""},
		"no keys":           {withoutKeys(func(*World) {}), leaving, ""},
		"no keys, a template that the Rollout has yet to see": {withoutKeys(newImage), nil, ""},
		"no keys, an abort": {withoutKeys(func(w *World) {
			newImage(w)
			w.Rollout.Status.CurrentPodHash, w.Rollout.Status.Abort = "newer", true
		}), nil, "was aborted"},
		"no keys, no Rollout, a new image": {withoutKeys(func(w *World) { newImage(w); w.Rollout = nil }), []string{"create Rollout web"}, ""},
		"no keys, a pinned Service": {withoutKeys(func(w *World) {
			w.Services[0].Annotations = map[string]string{v1alpha1.AnnotationManagedBy: "web"}
		}), leaving[:1], ""},
		"a profile that has gone": {withoutKeys(func(w *World) { w.Deployment.Annotations["evenkeel.dev/profile"] = "gone" }), nil, ""},
	} {
		s.check(t, name, takenUpWorld(t))
	}
}

func TestLeavingTakesOffEveryMarkAndOnlyEvenkeelsPause(t *testing.T) {
	for _, carried := range []bool{false, true} {
		w := takenUpWorld(t)
		delete(w.Deployment.Annotations, annotation.KeySteps)
		if w.Deployment.Spec.Paused = true; carried {
			w.Deployment.Annotations[workload.KeyMove] = workload.Move{Phase: workload.Carried}.String()
		}
		w.settle(t)
		if d := w.Deployment; len(d.Annotations) > 0 || d.Spec.Paused == carried {
			t.Errorf("carried: %t, and the Deployment has paused: %t and %v", carried, d.Spec.Paused, d.Annotations)
		}
		for _, rs := range w.ReplicaSets {
			if len(rs.Labels) > 0 || rs.Annotations[inplace.KeyDesiredReplicas] != "0" {
				t.Errorf("%s has %v and %v", rs.Name, rs.Labels, rs.Annotations)
			}
		}
	}
}

func TestALostRolloutWithoutGoodKeysStillHasAGate(t *testing.T) {
	for record, want := range map[string]v1alpha1.Step{
		"": {Pause: &v1alpha1.Pause{}},
		`{"strategy":{"canary":{"steps":[{"setWeight":7}]}}}`: {SetWeight: new(int32(7))},
	} {
		w := takenUpWorld(t)
		w.Rollout, w.Deployment.Annotations[annotation.KeySteps], w.ReplicaSets[0].Annotations[revision.AnnotationProgress] = nil, "fast", record
		w.settle(t)
		if diff := cmp.Diff([]v1alpha1.Step{want}, w.Rollout.Spec.Strategy.Canary.Steps); diff != "" {
			t.Errorf("with the record %q (-want +got):\n%s", record, diff)
		}
	}
}

func TestALostRolloutOfAMovedDeploymentGetsTheRecordedSize(t *testing.T) {
	w := annotatedWorld()
	w.Deployment.Spec.Replicas, w.Deployment.Annotations[workload.KeyMove] = new(int32), `{"phase":"Inside","replicas":0,"size":7}`
	if w.settle(t); *w.Rollout.Spec.Replicas != 7 {
		t.Errorf("it has %d replicas", *w.Rollout.Spec.Replicas)
	}
}

func TestTheCanaryServiceFollowsTheStableOnesMetadata(t *testing.T) {
	w := annotatedWorld()
	w.Deployment.Annotations[annotation.KeyRoute] = "HTTPRoute/web"
	w.Services[0].Labels = map[string]string{"app.kubernetes.io/instance": "shop", "team": "a", "kustomize.toolkit.fluxcd.io/name": "shop", inplace.LabelManagedBy: "Helm"}
	w.Services[0].Annotations = map[string]string{"prometheus.io/scrape": "true", "argocd.argoproj.io/tracking-id": "shop", "meta.helm.sh/release-name": "shop"}
	w.settle(t)
	canary := w.service("web-canary")
	canary.Labels["theirs"], canary.Annotations[v1alpha1.AnnotationManagedBy], canary.Spec.Selector[inplace.LabelHash] = "kept", "web", "new"
	delete(w.Services[0].Labels, "team")
	w.settle(t)
	canary = w.service("web-canary")
	want := []map[string]string{
		{"app.kubernetes.io/instance": "shop", "theirs": "kept", inplace.LabelManagedBy: inplace.Manager},
		{"prometheus.io/scrape": "true", v1alpha1.AnnotationManagedBy: "web", keyCopiedLabels: "app.kubernetes.io/instance", keyCopiedAnnotations: "prometheus.io/scrape"},
		{"app": "web", inplace.LabelHash: "new"},
	}
	if diff := cmp.Diff(want, []map[string]string{canary.Labels, canary.Annotations, canary.Spec.Selector}); diff != "" {
		t.Errorf("labels, annotations and selector (-want +got):\n%s", diff)
	}
}

func TestTheRecordsIncludeEveryAnnotationOfARevision(t *testing.T) {
	for _, key := range []string{revision.AnnotationProgress, revision.AnnotationSurge, revision.AnnotationFullLoad} {
		if !slices.Contains(inplace.Records, key) {
			t.Errorf("kubectl rollout undo would copy %s from one ReplicaSet to another", key)
		}
	}
}
