package upgrade

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// app is one scene's namespace. Its workload and its Service are named web, and its pods run app:1 at first.
type app struct {
	// Workload is what the user edits: the Deployment, or a Rollout that they wrote.
	*harness.Workload
	rollout *harness.Workload
	t       *testing.T
	stage   *stage
	ready   cues
}

// pods counts pods by their image.
type pods map[string]int

func newApp(t *testing.T, s *stage, ready cues) *app {
	namespace := s.Namespace(t)
	s.oldReplica.LogOnFailure(t, namespace)
	a := &app{
		Workload: s.Workload(t, "apps/v1", "Deployment", namespace, "web"),
		rollout:  s.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", namespace, "web"), t: t, stage: s, ready: ready,
	}
	a.addService("web")
	return a
}

func (a *app) addService(name string) {
	a.apply(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web}, ports: [{port: 80}]}}`, name)
}

const (
	container = `{"name": "app", "image": %q, "resources": {"requests": {"cpu": "100m", "memory": "80Mi"}}}`
	workload  = `
apiVersion: %s
kind: %s
metadata: {name: web}
spec:
  replicas: %d
  strategy: %s
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [` + container + `]}`
	losesNoPod = `{rollingUpdate: {maxUnavailable: 0}}`
)

// deploy starts a Deployment, and waits for its pods.
func (a *app) deploy(replicas int) {
	a.t.Helper()
	a.apply(workload, a.APIVersion, a.Kind, replicas, losesNoPod, "app:1")
	a.await(a.runs(pods{"app:1": replicas}))
}

// roll starts a Rollout with no Deployment, and waits for its pods.
func (a *app) roll(replicas int, strategy string) {
	a.t.Helper()
	a.Workload = a.rollout
	a.apply(workload, a.APIVersion, a.Kind, replicas, strategy, "app:1")
	a.await(a.is(healthy), a.runs(pods{"app:1": replicas}))
}

func (a *app) setImage(image string) {
	a.t.Helper()
	a.Patch(fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [`+container+`]}}}}`, image))
}

// setQueue sets the Prometheus gauge "queue" of the app's namespace.
func (a *app) setQueue(length int) {
	a.t.Helper()
	a.stage.Workload(a.t, "v1", "Service", a.Namespace, "web").Annotate(harness.Keys{"gauge.sandbox.evenkeel.test/queue": fmt.Sprint(length)})
}

func (a *app) queueQuery() string { return fmt.Sprintf(`sum(queue{namespace=%q})`, a.Namespace) }

// command runs such as "evenkeel promote web", with the binary of the version that leads.
func (a *app) command(name string) {
	a.t.Helper()
	v := a.stage.from
	if closed(a.stage.upgraded) {
		v = a.stage.to
	}
	_, err := output(exec.Command(v.binary, name, "web", "--kubeconfig", a.stage.Kubeconfig, "--namespace", a.Namespace))
	must(a.t, err)
}

func (a *app) apply(format string, args ...any) {
	a.t.Helper()
	a.stage.Apply(a.t, a.Namespace, fmt.Sprintf(format, args...))
}

func (a *app) get(name string, object client.Object) error {
	return a.stage.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: name}, object)
}

func (a *app) list(list client.ObjectList) error {
	return a.stage.Client.List(a.t.Context(), list, client.InNamespace(a.Namespace))
}

// await waits until all the checks pass at once. It asks seldom, since many scenes share one API server.
func (a *app) await(checks ...func() error) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		err := all(checks...)()
		if err != nil {
			time.Sleep(500 * time.Millisecond)
		}
		return err
	})
}

func all(checks ...func() error) func() error {
	return func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	}
}
