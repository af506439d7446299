package harness

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// PodReady reports whether a Service would send to this pod: it is ready, and not terminating.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// CheckCounts checks a Deployment's status, given as kubectl get shows it: "READY/REPLICAS UP-TO-DATE".
func CheckCounts(d *appsv1.Deployment, want string) error {
	got := fmt.Sprintf("%d/%d %d", d.Status.ReadyReplicas, *d.Spec.Replicas, d.Status.UpdatedReplicas)
	if got != want || d.Status.ObservedGeneration != d.Generation {
		return fmt.Errorf("the Deployment shows %q for generation %d of %d, want %q", got, d.Status.ObservedGeneration, d.Generation, want)
	}
	return nil
}
