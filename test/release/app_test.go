package release

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	steps     = "release.evenkeel.dev/steps"
	blueGreen = "release.evenkeel.dev/blueGreen"
	route     = "release.evenkeel.dev/route"

	autoPromote = "release.evenkeel.dev/autoPromote"

	// What the commands write to a Rollout's status.
	promote, abort = `{"pauseConditions":null}`, `{"abort":true}`
)

// app is a Deployment named web, with a Service of that name and the Rollout that it may get.
type app struct {
	*harness.Workload
	rollout *harness.Workload
	t       *testing.T
}

func newApp(t *testing.T) *app {
	namespace := cluster.Namespace(t)
	return &app{
		Workload: cluster.Workload(t, "apps/v1", "Deployment", namespace, "web"),
		rollout:  cluster.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", namespace, "web"), t: t,
	}
}

// deploy starts an app that may lose no pod, and waits for it.
func deploy(t *testing.T, replicas int) *app {
	a := declare(t, replicas, "app:1")
	a.await(a.runs(map[string]int{"app:1": replicas}))
	return a
}

// declare makes an app's Deployment and its Service.
func declare(t *testing.T, replicas int, image string) *app {
	a := newApp(t)
	a.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: %q, resources: {requests: {cpu: 100m, memory: 80Mi}}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`, replicas, image))
	return a
}

func (a *app) apply(manifests string) { a.t.Helper(); cluster.Apply(a.t, a.Namespace, manifests) }

func (a *app) get(name string, object client.Object) error {
	return cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: name}, object)
}

func (a *app) setImage(image string) {
	a.t.Helper()
	a.Patch(fmt.Sprintf(`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":%q,"resources":{"requests":{"cpu":"100m","memory":"80Mi"}}}]}}}}`, image))
}

// command writes to the Rollout's status, as the command line does.
func (a *app) command(status string) {
	a.t.Helper()
	ro := &v1alpha1.Rollout{}
	must(a.t, a.get(a.Name, ro))
	must(a.t, cluster.Client.Status().Patch(a.t.Context(), ro, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// await waits until all the checks pass at once.
func (a *app) await(checks ...func() error) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return fmt.Errorf("%w\nthe Deployment's Events: %q\nthe Rollout's: %q", err, a.Events(""), a.rollout.Events(""))
			}
		}
		return nil
	})
}

// runs checks that all pods are ready, and how many there are of each image.
func (a *app) runs(want map[string]int) func() error {
	return func() error {
		var pods corev1.PodList
		if err := cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.Namespace)); err != nil {
			return err
		}
		got := map[string]int{}
		for i := range pods.Items {
			pod := &pods.Items[i]
			name := pod.Spec.Containers[0].Image
			if !harness.PodReady(pod) {
				name += " (not ready)"
			}
			got[name]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the pods are %v, want %v", got, want)
		}
		return nil
	}
}

func (a *app) deployment() *appsv1.Deployment {
	a.t.Helper()
	d := &appsv1.Deployment{}
	must(a.t, a.get("web", d))
	return d
}

// release gives the Deployment release keys, and waits until it has been taken up.
func (a *app) release(keys harness.Keys) {
	a.t.Helper()
	a.Annotate(keys)
	a.await(a.atRest)
}

// atRest checks that the Deployment has been taken up, and that it looks to other tools like any other that has rolled out.
func (a *app) atRest() error {
	if d := a.deployment(); d.Spec.Paused || d.Annotations[inplace.KeyState] != string(inplace.Stable) {
		return fmt.Errorf("the Deployment has paused: %t and the state %q", d.Spec.Paused, d.Annotations[inplace.KeyState])
	}
	return errors.Join(a.is(v1alpha1.RolloutPhaseHealthy)(), a.looks(status.CurrentStatus)(), a.labelled())
}

// looks checks what Flux and Helm 4 make of the Deployment.
func (a *app) looks(want status.Status) func() error {
	return func() error {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apps/v1", "kind": "Deployment"}}
		if err := a.get("web", object); err != nil {
			return err
		}
		result, err := status.Compute(object)
		if err == nil && result.Status != want {
			return fmt.Errorf("kstatus finds the Deployment %s (%s), want %s", result.Status, result.Message, want)
		}
		return err
	}
}

func (a *app) counts(want string) func() error {
	return func() error { return harness.CheckCounts(a.deployment(), want) }
}

// labelled checks that each pod has the label that users' queries go by.
func (a *app) labelled() error {
	var pods corev1.PodList
	err := cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.Namespace))
	for _, pod := range pods.Items {
		if hash := pod.Labels[v1alpha1.LabelPodTemplateHash]; !strings.HasSuffix(pod.GenerateName, "-"+hash+"-") {
			return fmt.Errorf("pod %s has the hash %q", pod.Name, hash)
		}
	}
	return err
}

// plain checks that no trace of Evenkeel's releases is left.
func (a *app) plain() error {
	if d := a.deployment(); d.Spec.Paused || d.Annotations[workload.KeyMove]+d.Annotations[inplace.KeyState] != "" {
		return fmt.Errorf("the Deployment has paused: %t and the annotations %v", d.Spec.Paused, d.Annotations)
	}
	var sets appsv1.ReplicaSetList
	err := cluster.Client.List(a.t.Context(), &sets, client.InNamespace(a.Namespace))
	for _, rs := range sets.Items {
		// Kubernetes copies these from the Deployment until that has lost them, and never removes a copy.
		delete(rs.Annotations, inplace.KeyState)
		delete(rs.Annotations, inplace.KeyOnCopies)
		if marks := fmt.Sprint(rs.Labels, rs.Annotations); strings.Contains(marks, "status.evenkeel.dev/") {
			return fmt.Errorf("ReplicaSet %s is still marked: %s", rs.Name, marks)
		}
	}
	return errors.Join(err, a.nothingLeft())
}

func (a *app) nothingLeft() error {
	if !apierrors.IsNotFound(a.get("web", &v1alpha1.Rollout{})) || !apierrors.IsNotFound(a.get("web-canary", &corev1.Service{})) {
		return errors.New("the Rollout or the canary Service exists")
	}
	var services corev1.ServiceList
	err := cluster.Client.List(a.t.Context(), &services, client.InNamespace(a.Namespace))
	for _, s := range services.Items {
		if s.Spec.Selector[v1alpha1.LabelPodTemplateHash]+s.Spec.Selector[inplace.LabelHash]+s.Annotations[v1alpha1.AnnotationManagedBy] != "" {
			return fmt.Errorf("the Service %s is still the Rollout's", s.Name)
		}
	}
	return err
}

func (a *app) is(phase v1alpha1.RolloutPhase) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		var d appsv1.Deployment
		if err := errors.Join(a.get("web", &d), a.get("web", &ro)); err != nil {
			return err
		}
		if ro.Status.Phase != phase || ro.Status.WorkloadObservedGeneration != fmt.Sprint(d.Generation) {
			return fmt.Errorf("the Rollout is %s (%s), want %s for the present Deployment", ro.Status.Phase, ro.Status.Message, phase)
		}
		return nil
	}
}

// scaledByHPA checks that the namespace's one HPA works, and on this target.
func scaledByHPA(target, other *harness.Workload) func() error {
	return func() error { return errors.Join(target.Scaling(true)(), other.HasNoHPA()) }
}

// withheld checks that the pod template has failed, and that Kubernetes scales the stable revision.
func (a *app) withheld() error {
	if state := a.deployment().Annotations[inplace.KeyState]; state != string(inplace.Withheld) {
		return fmt.Errorf("the Deployment has the state %q", state)
	}
	return a.looks(status.FailedStatus)()
}
