package chaos

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deletion removes something from a release that waits at its gate, and sees that release to its end.
type deletion struct {
	name string
	// short is the shape that a short run tries. A full one tries all.
	short shape
	run   func(*app)
}

var deletions = []deletion{
	{"new ReplicaSet, Service, route and HPA", annotated, func(a *app) {
		a.awaitReplacement("ReplicaSet", "web-"+a.scene().hashOf(a.version))
		if a.sizedBy != "" {
			a.awaitReplacement("HorizontalPodAutoscaler", "web")
		}
		if a.kind == "Deployment" && a.backends != "" {
			a.awaitReplacement("Service", "web-canary")
		}
		for _, name := range a.services {
			if !a.scene().paced() { // That canary names no Service, so it would not miss one.
				a.putBack("Service", name, a.service(name))
			}
		}
		if a.backends != "" {
			a.putBack("HTTPRoute", "web", a.route())
		}
		a.finish()
	}},
	{"stable ReplicaSet", blueGreen, func(a *app) {
		stable := a.deleteStable()
		a.await("the new revision to stand in", func(s scene) bool {
			return a.servedBy(s, a.version) && s.rollout().Status.Phase == "Degraded" && s.rollout().Status.StableRS == stable
		})
		a.promoteFull()
		a.awaitPromoted()
	}},
	{"stable ReplicaSet in an abort", dynamicScale, func(a *app) {
		a.abort()
		a.awaitAborted()
		a.deleteStable()
		a.await("the aborted revision to stand in", func(s scene) bool {
			return a.servedBy(s, a.version) && s.rollout().Status.Abort && strings.Contains(s.rollout().Status.Message, "was deleted")
		})
		a.setVersion(a.stable)
		a.awaitPromoted()
	}},
	{"aborted ReplicaSet, in the foreground", shape{}, func(a *app) {
		a.abort()
		a.awaitAborted()
		a.awaitReplacement("ReplicaSet", "web-"+a.scene().hashOf(a.version), client.PropagationPolicy(metav1.DeletePropagationForeground))
		a.awaitAborted()
		a.retry()
		a.finish()
	}},
	{"namespace", routed, (*app).deleteNamespace},
}

// harmObjects runs each case on an app of its own, a few at a time.
func (s *stage) harmObjects(t *testing.T) {
	cases := map[string]func(*testing.T){"a broken promise is seen": s.breakAPromise, "undecodable": s.feedUndecodable, "size limit": s.feedHugeAnnotations}
	for _, d := range deletions {
		for _, of := range dose([]shape{d.short}, releasing) {
			if of.name == "" {
				continue
			}
			cases[d.name+" of "+of.name] = func(t *testing.T) {
				a := s.newApp(t, of)
				a.release()
				a.awaitGate()
				d.run(a)
			}
		}
		if *full {
			together(t, cases)
			clear(cases)
		}
	}
	together(t, cases)
}

// deleteStable is the one way past a gate without a command: the new revision is all that is left to serve.
func (a *app) deleteStable() (hash string) {
	hash = a.scene().hashOf(a.stable)
	a.allow(a.version, approved)
	a.delete("ReplicaSet", "web-"+hash)
	return hash
}

// awaitReplacement deletes an object that Evenkeel made.
func (a *app) awaitReplacement(kind, name string, options ...client.DeleteOption) {
	key := kind + "/" + name
	a.await(key, func(s scene) bool { return s[key] != nil })
	old := a.scene()[key].UID
	a.delete(kind, name, options...)
	a.await("a new "+key, func(s scene) bool { return s[key] != nil && s[key].UID != old })
}

// putBack deletes an object of the user's, and applies it again once the Rollout says that it is missing.
func (a *app) putBack(kind, name, manifest string) {
	a.delete(kind, name)
	a.await("word of the missing "+kind, scene.invalid)
	a.apply(manifest)
	a.await("the "+kind+" to be found", func(s scene) bool { return !s.invalid() })
}

func (a *app) deleteNamespace() {
	namespace := a.object("v1", "Namespace", a.namespace)
	a.remove(a.stage.t, namespace)
	a.awaitGone(namespace)
}

func (a *app) awaitGone(object *unstructured.Unstructured) {
	a.persist("wait for "+object.GetKind()+" "+object.GetName()+" to go", func(ctx context.Context) error {
		live := object.DeepCopy()
		err := a.stage.cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), live)
		if replaced := err == nil && object.GetUID() != "" && live.GetUID() != object.GetUID(); replaced || apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New("it is still there"), err)
	})
}

// uninstall deletes the chart's objects in mid-release. Pods go on serving, and no namespace is stuck behind a metrics API that nobody answers.
func (s *stage) uninstall(t *testing.T) {
	a := s.newApp(t, blueGreen)
	a.release()
	a.awaitGate()
	registration := a.object("apiregistration.k8s.io/v1", "APIService", "v1beta1.external.metrics.k8s.io")
	a.persist("find the metrics API", func(ctx context.Context) error {
		return s.cluster.Client.Get(ctx, client.ObjectKey{Name: registration.GetName()}, registration)
	})

	manifests, err := s.release.Render()
	must(t, err)
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if decoder.Decode(&object.Object) != nil {
			break
		}
		if object.GetKind() != "" {
			object.SetNamespace(cmp.Or(object.GetNamespace(), s.operator.Namespace))
			must(t, client.IgnoreNotFound(s.cluster.Client.Delete(t.Context(), object)))
		}
	}
	s.deploy(fleet{})
	a.awaitGone(registration)
	a.await("the stable pods to be as they were", func(s scene) bool { return s.shares()[s.hashOf(1)] == 100 && s.revision(s.hashOf(1)).serving() >= 2 })
	home := a.object("v1", "Namespace", s.operator.Namespace)
	must(t, s.cluster.Client.Delete(t.Context(), home))
	a.deleteNamespace()
	a.awaitGone(home)
}
