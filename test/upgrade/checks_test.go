package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	healthy     = v1alpha1.RolloutPhaseHealthy
	progressing = v1alpha1.RolloutPhaseProgressing
	paused      = v1alpha1.RolloutPhasePaused
	degraded    = v1alpha1.RolloutPhaseDegraded
)

// runs checks that all pods are ready, and how many there are of each image.
func (a *app) runs(want pods) func() error {
	return func() error {
		var list corev1.PodList
		if err := a.list(&list); err != nil {
			return err
		}
		got := pods{}
		for _, pod := range list.Items {
			if harness.PodReady(&pod) {
				got[imageOf(&pod)]++
			} else if pod.Status.Phase != corev1.PodSucceeded {
				got[imageOf(&pod)+" (not ready)"]++
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the pods are %v, want %v", got, want)
		}
		return nil
	}
}

func imageOf(pod *corev1.Pod) string { return pod.Spec.Containers[0].Image }

// is checks the Rollout's phase, and that it has seen the present spec and the present Deployment.
func (a *app) is(phase v1alpha1.RolloutPhase) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		if err := a.get("web", &ro); err != nil {
			return err
		}
		current := ro.Status.ObservedGeneration == fmt.Sprint(ro.Generation)
		if a.Kind == "Deployment" {
			current = current && ro.Status.WorkloadObservedGeneration == fmt.Sprint(a.deployment().Generation)
		}
		if ro.Status.Phase != phase || !current {
			return fmt.Errorf("the Rollout is %s (%s) and up to date: %t, want %s", ro.Status.Phase, ro.Status.Message, current, phase)
		}
		return nil
	}
}

// atStep checks the canary's step, counted from zero.
func (a *app) atStep(want int32) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		err := a.get("web", &ro)
		if got := ptr.Deref(ro.Status.CurrentStepIndex, -1); err == nil && got != want {
			return fmt.Errorf("the release is at step %d, want %d", got, want)
		}
		return err
	}
}

// serves checks that a Service is pinned to a revision, and that it selects this many pods, all with one image.
func (a *app) serves(name, image string, count int) func() error {
	return func() error {
		var service corev1.Service
		var list corev1.PodList
		if err := errors.Join(a.get(name, &service), a.list(&list)); err != nil {
			return err
		}
		got := pods{}
		for _, pod := range list.Items {
			if selects(service.Spec.Selector, &pod) {
				got[imageOf(&pod)]++
			}
		}
		pin := service.Spec.Selector[v1alpha1.LabelPodTemplateHash] + service.Spec.Selector[appsv1.DefaultDeploymentUniqueLabelKey]
		if pin == "" || !maps.Equal(got, pods{image: count}) {
			return fmt.Errorf("Service %s selects %v by %v, want %d of %s by their hash", name, got, service.Spec.Selector, count, image)
		}
		return nil
	}
}

// routes checks the HTTPRoute's backends, given as "NAME=WEIGHT ...".
func (a *app) routes(want string) func() error {
	return func() error {
		route := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute"}}
		err := a.get("web", route)
		var backends []string
		for _, rule := range traffic.Object(route.Object).List("spec", "rules") {
			for _, ref := range rule.List("backendRefs") {
				backends = append(backends, fmt.Sprint(ref["name"], "=", ref["weight"]))
			}
		}
		if got := strings.Join(backends, " "); err == nil && got != want {
			return fmt.Errorf("the route has %q, want %q", got, want)
		}
		return err
	}
}

func (a *app) deployment() *appsv1.Deployment {
	a.t.Helper()
	d := &appsv1.Deployment{}
	must(a.t, a.get("web", d))
	return d
}

// ownsItsPods checks that the Deployment has its size and its ReplicaSets. One that was moved stays paused until its next pod template.
func (a *app) ownsItsPods() error {
	var sets appsv1.ReplicaSetList
	err, d := a.list(&sets), a.deployment()
	for _, rs := range sets.Items {
		if !metav1.IsControlledBy(&rs, d) {
			return fmt.Errorf("ReplicaSet %s is not the Deployment's", rs.Name)
		}
	}
	if d.Spec.Paused != a.stage.moves || d.Status.ReadyReplicas < *d.Spec.Replicas || *d.Spec.Replicas == 0 {
		return fmt.Errorf("the Deployment has paused: %t and %d of %d pods", d.Spec.Paused, d.Status.ReadyReplicas, *d.Spec.Replicas)
	}
	return err
}

func (a *app) counts(want string) func() error {
	return func() error { return harness.CheckCounts(a.deployment(), want) }
}

// rolledOut checks that Flux and Helm 4 would take the Deployment for done.
func (a *app) rolledOut() error {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apps/v1", "kind": "Deployment"}}
	if err := a.get("web", object); err != nil {
		return err
	}
	result, err := status.Compute(object)
	if err == nil && result.Status != status.CurrentStatus {
		return fmt.Errorf("kstatus finds the Deployment %s: %s", result.Status, result.Message)
	}
	return err
}

// atRest checks that a release in place has ended, and that each pod has the label that users' queries go by.
func (a *app) atRest() error {
	if d := a.deployment(); d.Spec.Paused || d.Annotations[keyGate] != "Stable" {
		return fmt.Errorf("the Deployment has paused: %t and the state %q", d.Spec.Paused, d.Annotations[keyGate])
	}
	var list corev1.PodList
	err := a.list(&list)
	for _, pod := range list.Items {
		if hash := pod.Labels[v1alpha1.LabelPodTemplateHash]; !strings.HasSuffix(pod.GenerateName, "-"+hash+"-") {
			return fmt.Errorf("pod %s has the hash %q", pod.Name, hash)
		}
	}
	return errors.Join(err, a.is(healthy)(), a.rolledOut())
}

// recordsStable checks that the stable revision is the last on the list of those to which a return skips the steps.
func (a *app) recordsStable() error {
	var ro v1alpha1.Rollout
	err := a.get("web", &ro)
	if list, stable := ro.Annotations[keyPromoted], ro.Status.StableRS; err == nil && (stable == "" || !strings.HasSuffix(list, stable)) {
		return fmt.Errorf("the promoted revisions are %q, and the stable one is %q", list, stable)
	}
	return err
}

// plain checks that no trace of Evenkeel's releases is left.
func (a *app) plain() error {
	if d := a.deployment(); d.Spec.Paused || d.Annotations[keyMove]+d.Annotations[keyGate] != "" {
		return fmt.Errorf("the Deployment has paused: %t and the annotations %v", d.Spec.Paused, d.Annotations)
	}
	var sets appsv1.ReplicaSetList
	var services corev1.ServiceList
	if err := errors.Join(a.list(&sets), a.list(&services)); err != nil {
		return err
	}
	for _, rs := range sets.Items {
		// Kubernetes copies these from the Deployment until that has lost them, and never removes a copy.
		// movingOut checks that the copies do no harm.
		delete(rs.Annotations, keyGate)
		delete(rs.Annotations, keyMove)
		if marks := fmt.Sprint(rs.Labels, rs.Annotations); strings.Contains(marks, "status.evenkeel.dev/") {
			return fmt.Errorf("ReplicaSet %s is still marked: %s", rs.Name, marks)
		}
	}
	for _, s := range services.Items {
		if s.Name != "web" || len(s.Spec.Selector) != 1 || s.Annotations[v1alpha1.AnnotationManagedBy] != "" {
			return fmt.Errorf("Service %s is still the Rollout's", s.Name)
		}
	}
	if !apierrors.IsNotFound(a.get("web", &v1alpha1.Rollout{})) {
		return errors.New("the Rollout exists")
	}
	return nil
}

// passed checks that the new replica has finished a pass over the app's Rollout or Experiment.
// Until then, that nothing has changed would prove nothing.
func (a *app) passed(kind string) func() error {
	return func() error {
		page, err := a.stage.newReplica.Metrics()
		if series := fmt.Sprintf(`%s_reconcile_count{name="web",namespace=%q}`, kind, a.Namespace); err == nil && !strings.Contains(page, series) {
			return fmt.Errorf("the new replica has no series %s", series)
		}
		return err
	}
}
