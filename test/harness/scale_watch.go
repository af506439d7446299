package harness

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AwaitScaleToZero returns the moment that a Deployment is scaled to zero. It watches, for a test that cannot wait for the next poll.
func (w *Workload) AwaitScaleToZero(limit time.Duration) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), limit)
	defer cancel()
	changes, err := w.cluster.Clientset.AppsV1().Deployments(w.Namespace).Watch(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: w.Name}))
	if err != nil {
		w.t.Fatal(err)
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if deployment, ok := change.Object.(*appsv1.Deployment); ok && *deployment.Spec.Replicas == 0 {
			return
		}
	}
	w.t.Fatalf("%s was not scaled to zero within %s; its Events: %q", w.Name, limit, w.Events(""))
}
