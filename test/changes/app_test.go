package changes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	healthy, paused       = v1alpha1.RolloutPhaseHealthy, v1alpha1.RolloutPhasePaused
	degraded, progressing = v1alpha1.RolloutPhaseDegraded, v1alpha1.RolloutPhaseProgressing

	// What Argo's kubectl plugin writes to a Rollout's status.
	promote, abort, retry = `{"pauseConditions":null}`, `{"abort":true}`, `{"abort":false}`
)

// app is an annotated Deployment and its Rollout, or a Rollout that is both.
type app struct {
	*harness.Workload
	rollout *harness.Workload
	t       *testing.T
}

func newApp(t *testing.T, kind, namespace, name string) *app {
	a := &app{rollout: cluster.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", namespace, name), t: t}
	if a.Workload = a.rollout; kind == "Deployment" {
		a.Workload = cluster.Workload(t, "apps/v1", kind, namespace, name)
	}
	return a
}

// shape is what differs between the apps of these tests.
type shape struct {
	keys harness.Keys
	// pod has further fields of the pod, and container of its container, each with a comma before it.
	pod, container string
}

// declare makes an app of four pods that run app:1. Its steps are 25% and a pause.
func declare(t *testing.T, kind, namespace, name string, s shape) *app {
	a, keys := newApp(t, kind, namespace, name), harness.Keys{}
	head, strategy := "argoproj.io/v1alpha1", "strategy: {canary: {steps: [{setWeight: 25}, {pause: {}}]}}"
	if kind == "Deployment" {
		head, strategy, keys[annotation.KeySteps] = "apps/v1", "", "25%, pause"
	}
	maps.Copy(keys, s.keys)
	annotations, err := json.Marshal(keys)
	must(t, err)
	a.apply(fmt.Sprintf(`
apiVersion: %s
kind: %s
metadata: {name: %s, annotations: %s}
spec:
  replicas: 4
  %s
  selector: {matchLabels: {app: %[3]s}}
  template:
    metadata: {labels: {app: %[3]s}}
    spec: {containers: [{name: app, image: "app:1"%[6]s}]%[7]s}`, head, kind, name, annotations, strategy, s.container, s.pod))
	return a
}

// eachKind runs a test on a Deployment and on a Rollout, each in a namespace of its own.
func eachKind(t *testing.T, test func(t *testing.T, kind, namespace string)) {
	for _, kind := range []string{"Deployment", "Rollout"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind, cluster.Namespace(t))
		})
	}
}

func (a *app) apply(manifests string) { a.t.Helper(); cluster.Apply(a.t, a.Namespace, manifests) }

func (a *app) get(name string, object client.Object) error {
	return cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: name}, object)
}

func (a *app) setImage(image string) {
	a.t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": a.APIVersion, "kind": a.Kind}}
	must(a.t, a.get(a.Name, object))
	patch := fmt.Sprintf(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image)
	must(a.t, cluster.Client.Patch(a.t.Context(), object, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

func (a *app) record() *v1alpha1.Rollout {
	a.t.Helper()
	ro := &v1alpha1.Rollout{}
	must(a.t, a.get(a.Name, ro))
	return ro
}

// command writes to the Rollout's status.
func (a *app) command(status string) {
	a.t.Helper()
	must(a.t, cluster.Client.Status().Patch(a.t.Context(), a.record(), client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// run runs kubectl or evenkeel in the app's namespace, which must succeed.
func (a *app) run(program string, args ...string) string {
	a.t.Helper()
	path, err := harness.BuildEvenkeel()
	if must(a.t, err); program != "evenkeel" {
		path = harness.Program(a.t, program)
	}
	output, err := exec.CommandContext(a.t.Context(), path, append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", a.Namespace)...).CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// await waits until all the checks pass at once.
func (a *app) await(checks ...func() error) {
	a.t.Helper()
	harness.Eventually(a.t, a.all(checks...))
}

func (a *app) all(checks ...func() error) func() error {
	return func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return fmt.Errorf("%w\nthe Events of Rollout %s: %q", err, a.Name, a.rollout.Events(""))
			}
		}
		return nil
	}
}

func (a *app) is(phase v1alpha1.RolloutPhase) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		err := a.get(a.Name, &ro)
		if err == nil && ro.Status.Phase != phase {
			return fmt.Errorf("%s is %s (%s), want %s", a.Name, ro.Status.Phase, ro.Status.Message, phase)
		}
		return err
	}
}

// has checks the reason of one of the Rollout's conditions, which is empty for none, and parts of its message.
func (a *app) has(kind v1alpha1.ConditionType, reason string, parts ...string) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		err := a.get(a.Name, &ro)
		condition := model.Conditions(ro.Status.Conditions).Get(kind)
		for _, part := range append(parts, "") {
			if condition.Reason != reason || !strings.Contains(condition.Message, part) {
				return errors.Join(err, fmt.Errorf("%s has the condition %s: %s (%s), want %q with %q", a.Name, kind, condition.Reason, condition.Message, reason, parts))
			}
		}
		return err
	}
}

// runs checks the pods, by their images and the values that they read, like "app:1 hello". It takes no pod that is not ready.
func (a *app) runs(want map[string]int) func() error {
	return func() error {
		var pods corev1.PodList
		if err := cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.Namespace), client.MatchingLabels{"app": a.Name}); err != nil {
			return err
		}
		got := map[string]int{}
		for i := range pods.Items {
			pod := &pods.Items[i]
			words := append([]string{pod.Spec.Containers[0].Image}, a.values(pod)...)
			if !harness.PodReady(pod) {
				words = append(words, "(not ready)")
			}
			got[strings.Join(words, " ")]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the pods of %s are %v, want %v", a.Name, got, want)
		}
		return nil
	}
}

// values returns what a pod would find under the key GREETING in each object that it names, or "-". It marks an object that can change with a star.
func (a *app) values(pod *corev1.Pod) (values []string) {
	for _, use := range podconfig.Uses(&pod.Spec) {
		var configMap corev1.ConfigMap
		var secret corev1.Secret
		object := map[podconfig.Kind]client.Object{podconfig.ConfigMap: &configMap, podconfig.Secret: &secret}[use.Kind]
		switch err := a.get(use.Name, object); {
		case use.Name == "kube-root-ca.crt":
		case err != nil:
			values = append(values, "-")
		case configMap.Immutable == nil && secret.Immutable == nil:
			values = append(values, cmp.Or(configMap.Data["GREETING"], string(secret.Data["GREETING"]))+"*")
		default:
			values = append(values, cmp.Or(configMap.Data["GREETING"], string(secret.Data["GREETING"])))
		}
	}
	return values
}

// looks checks what Flux and Helm 4 make of a Deployment.
func (a *app) looks(want status.Status) func() error {
	return func() error {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": a.APIVersion, "kind": a.Kind}}
		if err := a.get(a.Name, object); err != nil || a.Kind != "Deployment" {
			return err
		}
		result, err := status.Compute(object)
		if err == nil && result.Status != want {
			return fmt.Errorf("kstatus finds the Deployment %s (%s), want %s", result.Status, result.Message, want)
		}
		return err
	}
}

// settled checks that the app is at rest with these pods, and that other tools see that.
func (a *app) settled(pods map[string]int) func() error {
	return a.all(a.runs(pods), a.is(healthy), a.looks(status.CurrentStatus))
}
