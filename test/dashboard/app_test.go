package dashboard

import (
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// secret is the value of an environment variable in every pod.
const secret = "s3cr3t-value"

// app is a Rollout of four pods, with a Service of the same name.
type app struct {
	*harness.Workload
	t testing.TB
}

func deploy(t testing.TB, namespace, name, annotations, steps string) app {
	t.Helper()
	cluster.Apply(t, namespace, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: %[1]s
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"env": %[4]q}', %[2]s}
spec:
  replicas: 4
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: app, image: "app:v1", env: [{name: TOKEN, value: %[4]s}], resources: {requests: {cpu: 200m}}}]
  strategy: {canary: {steps: [%[3]s]}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}
`, name, annotations, steps, secret))
	a := app{cluster.Workload(t, "argoproj.io/v1alpha1", "Rollout", namespace, name), t}
	a.await(v1alpha1.RolloutPhaseHealthy, "app:v1")
	return a
}

func (a app) get() *v1alpha1.Rollout {
	a.t.Helper()
	var rollout v1alpha1.Rollout
	if err := cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: a.Name}, &rollout); err != nil {
		a.t.Fatal(err)
	}
	return &rollout
}

// await waits until the controller has brought the Rollout, with this image, to this phase.
func (a app) await(phase v1alpha1.RolloutPhase, image string) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		r := a.get()
		if got := r.Spec.Template.Spec.Containers[0].Image; got != image || r.Status.Phase != phase || r.Status.ObservedGeneration != fmt.Sprint(r.Generation) {
			return fmt.Errorf("%s is %s (%s) with %s, want %s with %s", a.Name, r.Status.Phase, r.Status.Message, got, phase, image)
		}
		return nil
	})
}

func (a app) release(image string) {
	a.t.Helper()
	a.Patch(fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [
		{"name": "app", "image": %q, "env": [{"name": "TOKEN", "value": %q}], "resources": {"requests": {"cpu": "200m"}}}]}}}}`, image, secret))
}
