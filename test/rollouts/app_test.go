package rollouts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	healthy  = v1alpha1.RolloutPhaseHealthy
	paused   = v1alpha1.RolloutPhasePaused
	degraded = v1alpha1.RolloutPhaseDegraded
)

// app is a Rollout named web, in a namespace of its own. Revisions are known by their image tags.
type app struct {
	*testing.T
	namespace string
}

const podTemplate = `{metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1", ports: [{containerPort: 80}], resources: {requests: {cpu: 100m, memory: 100Mi}}}]}}`

// nginx begins a canary strategy that needs the objects of routedObjects.
const nginx = "canaryService: canary, stableService: stable, trafficRouting: {nginx: {stableIngress: web}}"

var routedObjects = services("stable", "canary") + `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: stable, port: {number: 80}}}}]}}]}
---
`

func services(names ...string) (manifests string) {
	for _, name := range names {
		manifests += fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n---\n", name)
	}
	return manifests
}

func rollout(spec string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: %s, %s}}", podTemplate, spec)
}

// newApp applies manifests in a new namespace, and runs the test beside the others.
func newApp(t *testing.T, manifests string) *app {
	t.Helper()
	t.Parallel()
	a := &app{t, cluster.Namespace(t)}
	operator.LogOnFailure(t, a.namespace)
	cluster.Apply(t, a.namespace, "---\n"+manifests)
	return a
}

// healthyApp is newApp for a Rollout with this spec beside other objects, once it is up.
func healthyApp(t *testing.T, others, spec string) *app {
	t.Helper()
	a := newApp(t, others+rollout(spec))
	a.awaitPhase(v1alpha1.RolloutPhaseHealthy, "")
	return a
}

func (a *app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *app) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: a.namespace, Name: name}
}

func get[O client.Object](a *app, object O, name string) O {
	a.Helper()
	a.must(cluster.Client.Get(a.Context(), types.NamespacedName{Namespace: a.namespace, Name: name}, object))
	return object
}

func list[L client.ObjectList](a *app, objects L) L {
	a.Helper()
	a.must(cluster.Client.List(a.Context(), objects, client.InNamespace(a.namespace)))
	return objects
}

// object is untyped, because some tests make a Rollout that does not decode.
func (a *app) object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.RolloutKind)
	object.SetNamespace(a.namespace)
	object.SetName("web")
	return object
}

func (a *app) mergePatch(text string) client.Patch {
	a.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	a.must(err)
	return client.RawPatch(types.MergePatchType, data)
}

func (a *app) patch(object client.Object, text string) {
	a.Helper()
	a.must(cluster.Client.Patch(a.Context(), object, a.mergePatch(text)))
}

func (a *app) edit(spec string) { a.Helper(); a.patch(a.object(), "spec: {"+spec+"}") }

// command writes to status, as the kubectl plugin does.
func (a *app) command(status string) {
	a.Helper()
	a.must(cluster.Client.Status().Patch(a.Context(), a.object(), a.mergePatch("status: {"+status+"}")))
}

func (a *app) promote() { a.Helper(); a.command("pauseConditions: null") }

// release sets the image's tag, and how simulated pods behave, as in "fail: crash".
func (a *app) release(tag string, behavior ...string) {
	a.Helper()
	annotations := map[string]string{}
	for _, setting := range behavior {
		key, value, _ := strings.Cut(setting, ": ")
		annotations["sandbox.evenkeel.test/"+key] = value
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "web:" + tag},
		{"op": "add", "path": "/spec/template/metadata/annotations", "value": annotations},
	})
	a.must(err)
	a.must(cluster.Client.Patch(a.Context(), a.object(), client.RawPatch(types.JSONPatchType, patch)))
}

// status returns the Rollout's status, and whether that describes its spec.
func (a *app) status() (status v1alpha1.RolloutStatus, current bool) {
	a.Helper()
	object := get(a, a.object(), "web")
	fields, _ := object.Object["status"].(map[string]any)
	a.must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status))
	return status, status.ObservedGeneration == strconv.FormatInt(object.GetGeneration(), 10)
}

// awaitPhase waits for a phase whose message contains a text.
func (a *app) awaitPhase(phase v1alpha1.RolloutPhase, message string) (status v1alpha1.RolloutStatus) {
	a.Helper()
	harness.Eventually(a, func() error {
		var current bool
		if status, current = a.status(); !current || status.Phase != phase || !strings.Contains(status.Message, message) {
			return fmt.Errorf("the Rollout is %s (%s) with pods %s; want %s (%s)", status.Phase, status.Message, a.sizes(), phase, message)
		}
		return nil
	})
	return status
}

// awaitPause waits for the pause at a step.
func (a *app) awaitPause(index int32) {
	a.Helper()
	await(a, "the paused step", index, func() int32 {
		if status, current := a.status(); current && len(status.PauseConditions) > 0 {
			return *status.CurrentStepIndex
		}
		return -1
	})
}

func await[T comparable](a *app, what string, want T, read func() T) {
	a.Helper()
	harness.Eventually(a, func() error { return differs(what, read(), want) })
}

func stays[T comparable](a *app, what string, want T, period time.Duration, read func() T) {
	a.Helper()
	harness.Consistently(a, period, func() error { return differs(what, read(), want) })
}

func expect[T comparable](a *app, what string, got, want T) {
	a.Helper()
	a.must(differs(what, got, want))
}

func differs[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

func tagOf(pod *corev1.PodSpec) string { return strings.TrimPrefix(pod.Containers[0].Image, "web:") }

// revisions returns the Rollout's ReplicaSets by tag.
func (a *app) revisions() map[string]appsv1.ReplicaSet {
	a.Helper()
	byTag := map[string]appsv1.ReplicaSet{}
	for _, rs := range list(a, &appsv1.ReplicaSetList{}).Items {
		// A Deployment that is released in place owns its ReplicaSets itself.
		_, inPlace := rs.Labels[inplace.LabelScaledBy]
		if owner := metav1.GetControllerOf(&rs); owner != nil && (owner.Kind == v1alpha1.RolloutKind.Kind || inPlace) {
			byTag[tagOf(&rs.Spec.Template.Spec)] = rs
		}
	}
	return byTag
}

// sizes describes the revisions that have a size, as in "1=8 2=2".
func (a *app) sizes() string {
	a.Helper()
	var parts []string
	for tag, rs := range a.revisions() {
		if *rs.Spec.Replicas > 0 {
			parts = append(parts, fmt.Sprintf("%s=%d", tag, *rs.Spec.Replicas))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func (a *app) awaitSizes(want string) { a.Helper(); await(a, "sizes", want, a.sizes) }

// selected returns the tag of the revision that a Service is pinned to.
func (a *app) selected(service string) string {
	a.Helper()
	hash := get(a, &corev1.Service{}, service).Spec.Selector[v1alpha1.LabelPodTemplateHash]
	for tag, rs := range a.revisions() {
		if rs.Labels[v1alpha1.LabelPodTemplateHash] == hash {
			return tag
		}
	}
	return hash
}

func (a *app) awaitSelected(service, tag string) {
	a.Helper()
	await(a, "the revision behind Service "+service, tag, func() string { return a.selected(service) })
}

// weight is what the canary Ingress says.
func (a *app) weight() int32 {
	a.Helper()
	n, err := strconv.ParseInt(get(a, &networkingv1.Ingress{}, "web-web-canary").Annotations["nginx.ingress.kubernetes.io/canary-weight"], 10, 32)
	a.must(err)
	return int32(n)
}

func (a *app) pods() []corev1.Pod {
	a.Helper()
	return slices.DeleteFunc(list(a, &corev1.PodList{}).Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// writes lists what the operator has written in the namespace since a mark.
func (a *app) writes(since harness.Mark) []harness.Write {
	a.Helper()
	writes, err := operator.Writes(since)
	a.must(err)
	return slices.DeleteFunc(writes, func(w harness.Write) bool { return w.Namespace != a.namespace })
}
