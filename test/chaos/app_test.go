package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const appPrefix = "app-"

var appCount atomic.Int64

// app is one workload in a namespace of its own. Its commands are sent until the API
// server has taken them once, and never again: one that is lost ends in a wait that fails.
type app struct {
	shape
	stage     *stage
	namespace string
	fatalf    func(format string, args ...any)
	// version is in the pod template, stable was promoted last, and newest is the highest so far.
	version, stable, newest int
	// isAborted is set while an abort has finished and stands.
	isAborted bool
}

// newApp returns an app that is up. When the test ends, the observer gives its verdict on it, and it is deleted.
func (s *stage) newApp(t *testing.T, of shape) *app {
	a := s.prepare(t, of)
	a.create()
	a.awaitUp()
	return a
}

func (s *stage) prepare(t *testing.T, of shape) *app {
	a := &app{shape: of, stage: s, namespace: fmt.Sprintf("%s%s-%d", appPrefix, of.name, appCount.Add(1)), fatalf: t.Fatalf, version: 1, stable: 1, newest: 1}
	t.Cleanup(func() { a.remove(t, a.own()) })
	return a
}

func (a *app) create() { a.apply(a.manifests(a.namespace, a.stage.cluster.PrometheusURL)) }

// remove takes the observer's verdict, and then deletes the workload or its namespace.
func (a *app) remove(t *testing.T, object client.Object) {
	broken, err := a.stage.observer.retire(context.Background(), a.namespace)
	for _, text := range broken {
		t.Error(text)
	}
	if err := errors.Join(err, client.IgnoreNotFound(a.stage.cluster.Client.Delete(context.Background(), object))); err != nil {
		t.Error(err)
	}
}

func (a *app) scene() scene { return a.stage.observer.scene(a.namespace) }

func (a *app) object(apiVersion, kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(a.namespace)
	object.SetName(name)
	return object
}

func (a *app) own() *unstructured.Unstructured { return a.object(a.apiVersion(), a.kind, "web") }

func (a *app) rollout() *unstructured.Unstructured {
	return a.object("argoproj.io/v1alpha1", "Rollout", "web")
}

func (a *app) persist(what string, try func(context.Context) error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithDeadline(context.Background(), deadline.Add(time.Minute))
		err := try(ctx)
		if cancel(); err == nil {
			return
		}
		if time.Now().After(deadline) {
			a.fatalf("%s: %s, at version %d: %v\n%s", a.namespace, what, a.version, err, a.describe())
		}
	}
}

func (a *app) describe() string {
	s := a.scene()
	text := fmt.Sprintf("%d replicas, status %+v, shares %v", s.rollout().Spec.Replicas, s.rollout().Status, s.shares())
	for _, revision := range s.revisions() {
		text += fmt.Sprintf("\n%s runs version %d: %d of %d", revision.Name, s.versionOf(revision), revision.Status.AvailableReplicas, revision.Spec.Replicas)
	}
	for _, pod := range s.ordinals() {
		text += fmt.Sprintf("\n%s runs version %d, ready: %t", pod.Name, pod.imageVersion(), pod.has("Ready"))
	}
	if partner := s.partner(); partner.Name != "" {
		text += fmt.Sprintf("\n%s has the status %+v", partner.Name, partner.Status)
	}
	return text
}

func (a *app) apply(manifests string) {
	a.persist("apply", func(ctx context.Context) error { return a.stage.cluster.TryApply(ctx, a.namespace, manifests) })
}

// send merges a patch, written in YAML, into an object or its status.
func (a *app) send(object *unstructured.Unstructured, text string) {
	a.persist("patch "+object.GetKind(), func(ctx context.Context) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return err
		}
		patch := client.RawPatch(types.MergePatchType, data)
		if strings.HasPrefix(text, "{status:") {
			return a.stage.cluster.Client.Status().Patch(ctx, object, patch)
		}
		return a.stage.cluster.Client.Patch(ctx, object, patch)
	})
}

func (a *app) delete(kind, name string, options ...client.DeleteOption) {
	object := a.object(watched[kind].GroupVersion().String(), kind, name)
	a.persist("delete "+kind, func(ctx context.Context) error { return a.stage.cluster.Client.Delete(ctx, object, options...) })
}

// These write what the kubectl plugins do.
func (a *app) promote()     { a.command(approved, "pauseConditions: null") }
func (a *app) promoteFull() { a.command(approved, "promoteFull: true") }
func (a *app) retry()       { a.command(a.gate, "abort: false") }
func (a *app) abort()       { a.send(a.rollout(), "{status: {abort: true}}") }

// command records what the version in the template may have from now on, and then writes to status.
func (a *app) command(most allowance, status string) {
	a.isAborted = false
	a.allow(a.version, most)
	a.send(a.rollout(), "{status: {"+status+"}}")
}

func (a *app) setVersion(version int) {
	a.version, a.isAborted = version, false
	if a.configured {
		a.apply(settings(version))
		return
	}
	a.send(a.own(), "{spec: {template: {spec: {containers: ["+container(version)+"]}}}}")
}

// release returns once the operator has taken up a new version.
func (a *app) release() { a.releaseBy(a.setVersion) }

func (a *app) releaseBy(setVersion func(int)) {
	a.newest++
	a.allow(a.newest, a.gate)
	setVersion(a.newest)
	a.await("the release to begin", func(s scene) bool { return s.rollout().Status.CurrentPodHash == s.hashOf(a.version) })
}

// resize asks for a number of pods, by way of the load if the app has an autoscaler.
func (a *app) resize(pods int) {
	if a.sizedBy == "" {
		a.send(a.own(), fmt.Sprintf("{spec: {replicas: %d}}", pods))
	} else {
		a.send(a.object("v1", "Service", "web"), fmt.Sprintf("{metadata: {annotations: {%s: '%d'}}}", a.sizedBy, 10*pods))
	}
}

func (a *app) await(what string, holds func(scene) bool) {
	a.persist("wait for "+what, func(context.Context) error {
		if !holds(a.scene()) {
			return errors.New("it has not happened")
		}
		return nil
	})
}

func (s scene) hashOf(version int) string {
	for _, revision := range s.revisions() {
		// A first revision that reads the user's own ConfigMap stands for no one version.
		if revision.DeletionTimestamp == nil && s.versionOf(revision) == version && revision.configMap() != settingsName {
			return revision.hash()
		}
	}
	for _, o := range s {
		if o.Kind == "ControllerRevision" && o.imageVersion() == version {
			return strings.TrimPrefix(o.Name, "web-")
		}
	}
	return "none"
}

// servedBy reports whether a version has all traffic, and as many pods as spec.replicas. No other may have
// pods, but for those of an annotated Deployment with a route: its keys cannot shorten their delay of 30 seconds.
func (a *app) servedBy(s scene, version int) bool {
	if a.kind == "StatefulSet" {
		return s.allOrdinalsRun(version)
	}
	hash := s.hashOf(version)
	pods := s.revision(hash).serving()
	return pods == s.rollout().Spec.Replicas && pods == s.get(a.kind+"/web").Spec.Replicas && (s.paced() || s.shares()[hash] == 100) &&
		(a.kind == "Deployment" && !s.paced() || !slices.ContainsFunc(s.revisions(), func(o *object) bool { return o.hash() != hash && o.Spec.Replicas > 0 }))
}

func (a *app) awaitUp() {
	if !a.releases() {
		a.awaitSize(3)
		return
	}
	a.awaitPromoted()
	a.await("the Deployment to be rolled out", func(s scene) bool { return a.kind != "Deployment" || s.deployment().rolledOut() })
}

func (a *app) awaitSize(pods int) {
	a.await(fmt.Sprint(pods, " pods"), func(s scene) bool {
		workload := s.get(a.kind + "/web")
		return workload.Name != "" && workload.Spec.Replicas == pods && workload.Status.AvailableReplicas >= pods
	})
}

func (a *app) awaitGate() { a.await("the pause", a.atGate) }

func (a *app) atGate(s scene) bool {
	status := s.rollout().Status
	return status.CurrentPodHash == s.hashOf(a.version) && status.StableRS == s.hashOf(a.stable) &&
		status.Phase == "Paused" && len(status.PauseConditions) > 0
}

func (a *app) awaitPromoted() {
	a.await("the promotion", func(s scene) bool {
		status := s.rollout().Status
		return status.Phase == "Healthy" && status.StableRS == s.hashOf(a.version) && a.servedBy(s, a.version)
	})
	a.stable = a.version
}

func (a *app) awaitAborted() {
	a.await("the abort to finish", func(s scene) bool {
		status := s.rollout().Status
		return status.Abort && status.AbortedAt != "" && status.Phase == "Degraded" && a.servedBy(s, a.stable)
	})
	a.isAborted = true
	a.allow(a.version, aborted)
}

// finish takes a release through its gate.
func (a *app) finish() {
	a.awaitGate()
	a.promote()
	a.awaitPromoted()
}
