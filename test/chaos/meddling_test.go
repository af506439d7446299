package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// meddling is something that people and their tools do to a release that waits at its gate or is aborted. None is a command.
type meddling struct {
	name string
	// short are the shapes that a short run tries. A full one tries all that fit.
	short []shape
	fits  func(shape) bool
	run   func(*user)
}

func anyShape(shape) bool      { return true }
func handWritten(s shape) bool { return s.kind == "Rollout" }
func inPlace(s shape) bool     { return s.kind == "Deployment" }
func pinned(s shape) bool      { return s.name != basic.name && s.name != annotatedBasic.name }

var meddlings = []meddling{
	{"invalid edit", []shape{dynamicScale}, anyShape, func(u *user) { u.tryEdits(invalidEdits) }},
	{"valid edit", []shape{basic}, anyShape, func(u *user) { u.tryEdits(validEdits) }},
	{"any two edits", []shape{annotated}, anyShape, func(u *user) { u.tryEdits(allEdits, allEdits) }},
	{"edit of the wiring", []shape{routed}, handWritten, func(u *user) { u.tryEdits(wiringEdits) }},
	{"lost status", []shape{annotated}, anyShape, (*user).dropStatus},
	{"lost pin", []shape{blueGreen, annotated}, pinned, (*user).dropPin},
	{"orphaning", []shape{routed, annotatedBasic}, anyShape, (*user).orphanAndRecreate},
	{"lost Rollout", []shape{annotatedBasic}, inPlace, (*user).loseRollout},
	{"replace", []shape{annotatedBasic}, inPlace, func(u *user) { u.replace(u.version) }},
	{"undo and redo", []shape{annotatedBasic}, inPlace, (*user).undoAndRedo},
	{"restore", []shape{blueGreen, annotated}, anyShape, (*user).restoreFromBackup},
	{"refused writes", []shape{basic}, anyShape, (*user).refuseWrites},
	{"changed writes", []shape{dynamicScale}, anyShape, (*user).changeWrites},
}

// lossesOfRecord are the meddlings for a workload whose versions are not the images of ReplicaSets, which the others go by.
var lossesOfRecord = []meddling{
	{"lost status", nil, anyShape, (*user).dropStatus},
	{"lost Rollout", nil, anyShape, (*user).loseRollout},
}

// meddleWithAll gives each shape an app. A short run deals the meddlings out between its pause and its abort; a full one has all in both.
func (s *stage) meddleWithAll(t *testing.T) {
	cases := map[string]func(*testing.T){}
	for _, of := range releasing {
		cases[of.name] = func(t *testing.T) {
			u := &user{app: s.newApp(t, of), dice: dice("meddling with " + of.name)}
			chosen := slices.DeleteFunc(slices.Clone(meddlings), func(m meddling) bool {
				return !dose(slices.ContainsFunc(m.short, func(short shape) bool { return short.name == of.name }), m.fits(of))
			})
			u.dice.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
			defer func() { t.Logf("%q", u.meddled) }()
			u.release()
			u.awaitGate()
			for _, m := range dose(chosen[:len(chosen)/2], chosen) {
				u.meddle(m)
			}
			u.abort()
			u.awaitAborted()
			for _, m := range dose(chosen[len(chosen)/2:], chosen) {
				u.meddle(m)
			}
			u.retry()
			u.finish()
		}
	}
	together(t, cases)
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

// meddleAtTimes does so in one call of four.
func (u *user) meddleAtTimes() {
	choices := meddlings
	if u.configured || u.kind == "StatefulSet" {
		choices = lossesOfRecord
	}
	if m := pick(u.dice, choices...); u.dice.IntN(4) == 0 && m.fits(u.shape) {
		u.meddle(m)
	}
}

// meddle returns once the release is back where it stood.
func (u *user) meddle(m meddling) {
	u.meddled = append(u.meddled, m.name)
	m.run(u)
	u.awaitObserved()
	if u.isAborted {
		u.awaitAborted()
		return
	}
	u.awaitOwnGate()
	u.allow(u.version, u.gate)
}

// awaitObserved waits until the observer has the Rollout as it is now, and its status describes that spec.
func (a *app) awaitObserved() {
	live := a.fetch(a.rollout().GetKind(), "web")
	a.await("the status to catch up", func(s scene) bool {
		rollout := s.rollout()
		return rollout.version() >= number(live.GetResourceVersion()) &&
			number(rollout.Status.ObservedGeneration.String()) == int(rollout.Generation)
	})
}

func (a *app) fetch(kind, name string) *unstructured.Unstructured {
	object := a.object(watched[kind].GroupVersion().String(), kind, name)
	a.persist("get "+kind, func(ctx context.Context) error {
		return a.stage.cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
	})
	return object
}

func (u *user) dropStatus() { u.send(u.rollout(), "{status: null}") }

// dropPin does what a GitOps tool does when it applies the Service again.
func (u *user) dropPin() {
	service := u.object("v1", "Service", "web")
	u.send(service, fmt.Sprintf("{metadata: {annotations: {%s: '%s'}}, spec: {selector: {%s: null, %s: null}}}",
		editKey, u.nextEdit(), hashLabel, deploymentHashLabel))
	u.await("the pin to be put back", func(s scene) bool {
		now := s.get("Service/web")
		return now.version() > number(service.GetResourceVersion()) && now.Spec.Selector.Hash == s.hashOf(u.stable)
	})
}

func (u *user) orphanAndRecreate() {
	backup := u.fetch(u.kind, "web")
	u.discard(backup, metav1.DeletePropagationOrphan)
	u.dawdle()
	u.restore(backup)
}

// loseRollout deletes the Rollout of an annotated workload, which Evenkeel makes again.
func (u *user) loseRollout() {
	u.discard(u.fetch("Rollout", "web"), pick(u.dice, metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground))
}

// undoAndRedo goes back to the stable version, and from there to the newest, which starts a new release.
func (u *user) undoAndRedo() {
	version, wasAborted := u.version, u.isAborted
	u.undo(u.stable)
	u.awaitPromoted()
	u.allow(version, u.gate)
	u.undo(version)
	if u.awaitGate(); wasAborted {
		u.abort()
		u.awaitAborted()
	}
}

// restoreFromBackup replaces the app's objects, and so all its pods.
func (u *user) restoreFromBackup() {
	var backup []*unstructured.Unstructured
	now := u.scene()
	for _, kind := range []string{"Service", "HTTPRoute", "ReplicaSet", "HorizontalPodAutoscaler", "Deployment", "Rollout"} {
		for _, key := range slices.Sorted(maps.Keys(now)) {
			// The history limit may remove an old ReplicaSet at any time.
			o := now[key]
			old := kind == "ReplicaSet" && o.imageVersion() != u.version && o.imageVersion() != u.stable
			if o.Kind == kind && o.Labels[ownerLabel] != "bystander" && !old {
				backup = append(backup, u.fetch(kind, o.Name))
			}
		}
	}
	// The workload takes along what it owns.
	for _, object := range backup {
		if metav1.GetControllerOf(object) == nil {
			u.discard(object, metav1.DeletePropagationBackground)
		}
	}
	u.await("all that it owns to go", func(s scene) bool {
		return len(s.revisions()) == 0 && s["HorizontalPodAutoscaler/web"] == nil && s["Rollout/web"] == nil && s["Service/web-canary"] == nil
	})
	for _, object := range backup {
		u.restore(object)
	}
}

func (a *app) discard(object *unstructured.Unstructured, propagation metav1.DeletionPropagation) {
	a.persist("delete "+object.GetKind(), func(ctx context.Context) error {
		return client.IgnoreNotFound(a.stage.cluster.Client.Delete(ctx, object, client.PropagationPolicy(propagation)))
	})
	a.awaitGone(object)
}

func (a *app) restore(object *unstructured.Unstructured) {
	a.persist("restore "+object.GetKind(), func(ctx context.Context) error {
		return client.IgnoreAlreadyExists(a.stage.cluster.Client.Create(ctx, harness.AsRestored(object)))
	})
}

// under runs a function while a policy acts on the operator's writes.
func (u *user) under(policy harness.Policy, run func()) {
	policy.Namespace = u.namespace
	policy.When = fmt.Sprintf("request.userInfo.username == '%s' && %s", u.stage.operator.User, policy.When)
	u.persist("enforce a policy", func(ctx context.Context) error { return u.stage.cluster.Enforce(ctx, policy) })
	run()
	time.Sleep(time.Second)
	u.dawdle()
	u.persist("lift a policy", func(ctx context.Context) error { return u.stage.cluster.Lift(ctx, policy) })
}

// refuseWrites orphans a ReplicaSet and changes the size while the operator cannot write one kind.
func (u *user) refuseWrites() {
	name := "web-" + u.scene().hashOf(pick(u.dice, u.stable, u.stable, u.version))
	orphan := u.object("apps/v1", "ReplicaSet", name)
	u.under(harness.Policy{Resource: pick(u.dice, "replicasets", "replicasets", "rollouts/status"), When: "true"}, func() {
		u.send(orphan, "{metadata: {ownerReferences: null}}")
		u.resize(2 + u.dice.IntN(4))
	})
	u.await("the adoption", func(s scene) bool {
		now := s.get("ReplicaSet/" + name)
		return now.version() > number(orphan.GetResourceVersion()) && len(now.OwnerReferences) > 0
	})
}

// changeWrites changes the size while a policy alters what the operator writes to ReplicaSets, or undoes it.
func (u *user) changeWrites() {
	if !u.stage.mutatingPolicies {
		u.stage.t.Log("No writes are changed: this version of Kubernetes does not serve MutatingAdmissionPolicy")
		return
	}
	patch := pick(u.dice,
		"JSONPatch{op: 'add', path: '/spec/minReadySeconds', value: 1}",
		"JSONPatch{op: 'add', path: '/spec/replicas', value: oldObject.spec.replicas}")
	u.under(harness.Policy{Resource: "replicasets", When: "request.operation == 'UPDATE'", Patch: patch}, func() {
		u.resize(2 + (u.scene().rollout().Spec.Replicas-1)%4)
	})
}
