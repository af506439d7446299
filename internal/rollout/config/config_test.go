package config

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

var (
	installed = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	a, b      = podconfig.Ref{Kind: podconfig.ConfigMap, Name: "a"}, podconfig.Ref{Kind: podconfig.ConfigMap, Name: "b"}
)

func template(image string) corev1.PodTemplateSpec {
	container := corev1.Container{Name: "app", Image: image}
	for _, ref := range []podconfig.Ref{a, b} {
		container.EnvFrom = append(container.EnvFrom,
			corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}}})
	}
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
}

func revision(image string, ready int32, copied podconfig.Versions) *model.ReplicaSet {
	rs := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "web-1", CreationTimestamp: metav1.NewTime(installed)},
		Spec:       appsv1.ReplicaSetSpec{Template: template(image)}, Status: appsv1.ReplicaSetStatus{ReadyReplicas: ready},
	}
	copied.CopiesFor(rs.Name).PointAt(&rs.Spec.Template)
	return model.NewReplicaSet(rs)
}

// resolve returns a Rollout of app:1 that tracks a and b.
func resolve(ofB model.Source) (*model.Spec, *model.World) {
	return model.Resolve(&model.World{
		Rollout: model.NewRollout(&v1alpha1.Rollout{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation.KeyConfig: "all"}}, Spec: v1alpha1.RolloutSpec{Template: template("app:1")},
		}),
		Config: model.Config{Observed: true, Sources: map[podconfig.Ref]model.Source{a: {ID: "1"}, b: ofB}},
	}, nil)
}

// Only a release that changes nothing for the pods may skip its steps.
func TestSameValues(t *testing.T) {
	for _, test := range []struct {
		name   string
		stable *model.ReplicaSet
		// These say how long after the stable revision was made that b was created, and last written.
		created, written time.Duration
		want             bool
	}{
		{"a first install", revision("app:1", 1, nil), time.Second, time.Second, true},
		{"an edit just after the install", revision("app:1", 1, nil), 0, 3 * time.Second, false},
		{"an object that was created much later", revision("app:1", 1, nil), time.Hour, time.Hour, false},
		{"an object that was edited since", revision("app:1", 1, nil), 0, time.Hour, false},
		{"an object that the pods have been waiting for", revision("app:1", 0, nil), time.Hour, time.Hour, true},
		{"a new image too", revision("app:0", 1, nil), 0, 0, false},
		{"one more object", revision("app:1", 1, podconfig.Versions{{Ref: a, ID: "1"}}), 0, 0, true},
		{"one more object, and other values in the first", revision("app:1", 1, podconfig.Versions{{Ref: a, ID: "0"}}), 0, 0, false},
		{"other values", revision("app:1", 0, podconfig.Versions{{Ref: a, ID: "1"}, {Ref: b, ID: "0"}}), 0, 0, false},
		{"no stable revision", model.Absent, 0, 0, false},
	} {
		spec, w := resolve(model.Source{ID: "1", Created: installed.Add(test.created), Written: installed.Add(test.written)})
		if got := SameValues(w, spec, test.stable); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}

// The pods may start while the change settles, and its release must still take no steps.
func TestAnObjectThatCameLateIsRememberedAsAwaited(t *testing.T) {
	for _, test := range []struct {
		name    string
		ready   int32
		created time.Duration
		want    bool
	}{
		{"the pods have yet to start", 0, time.Minute, true},
		{"the pods run, so it had other values before", 1, time.Minute, false},
		{"it came with the pods", 0, time.Second, false},
	} {
		stable := revision("app:1", test.ready, nil)
		spec, w := resolve(model.Source{ID: "1", Created: installed.Add(test.created), Written: installed.Add(test.created)})
		if got := (Input{World: w, Spec: spec, Revisions: model.Revisions{Stable: stable}}).awaited(true); (got != "") != test.want {
			t.Errorf("%s: got %q", test.name, got)
		}
	}
}

func TestLeavesCopies(t *testing.T) {
	direct, copied := revision("app:1", 0, nil), revision("app:1", 0, podconfig.Versions{{Ref: a, ID: "1"}})
	if !LeavesCopies(direct, copied) || LeavesCopies(copied, direct) || LeavesCopies(copied, copied) {
		t.Error("only a return from copies to the user's objects leaves them")
	}
}

func TestAClientKnowsAMoveOntoCopiesByItsFullPromotion(t *testing.T) {
	revisions := model.Revisions{Stable: revision("app:1", 1, nil), Next: revision("app:1", 0, podconfig.Versions{{Ref: a, ID: "1"}})}
	for _, test := range []struct{ observed, full, want bool }{{false, true, true}, {false, false, false}, {true, true, false}} {
		ro := model.NewRollout(&v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Template: template("app:1")}, Status: v1alpha1.RolloutStatus{PromoteFull: test.full}})
		spec, w := model.Resolve(&model.World{Rollout: ro, Config: model.Config{Observed: test.observed}}, nil)
		if got := MovingOntoCopies(w, spec, revisions); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
