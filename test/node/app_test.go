package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	steps = "release.evenkeel.dev/steps"
	// patience is for anything that waits for the emulated node, or for Kubernetes' default intervals.
	patience = 8 * time.Minute
)

// app is a workload named web, in a namespace of its own. Unless a test says otherwise, it is a Deployment that runs examples/app.
type app struct {
	*harness.Workload
	t *testing.T
}

// newApp returns a handle, and leaves the Deployment to the caller. Its pods are gone when the test ends.
func newApp(t *testing.T) *app {
	a := &app{Workload: cluster.Workload(t, "apps/v1", "Deployment", cluster.Namespace(t), "web"), t: t}
	t.Cleanup(func() {
		if t.Failed() {
			describe(t, a.Namespace)
		}
		// The next test needs the node's CPU.
		if _, err := shell(context.Background(), "kubectl delete --wait --timeout 5m namespace "+a.Namespace); err != nil {
			t.Error(err)
		}
	})
	return a
}

// deploy starts version 1 behind the Service web.
func deploy(t *testing.T, replicas int, keys harness.Keys) *app {
	t.Helper()
	a := newApp(t)
	a.addService("web")
	a.deploy(replicas, keys)
	return a
}

func (a *app) deploy(replicas int, keys harness.Keys) {
	a.t.Helper()
	annotations, err := json.Marshal(keys)
	must(a.t, err)
	cluster.Apply(a.t, a.Namespace, fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: %s}
spec:
  replicas: %d
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: app:1
          imagePullPolicy: Never
          env: [{name: VERSION, value: "1"}]
          ports: [{name: http, containerPort: 8080}]
          resources: {requests: {cpu: 100m}}
          readinessProbe: {httpGet: {path: /ready, port: http}, timeoutSeconds: 5}
`, annotations, replicas))
	a.run("evenkeel wait deployment/web")
}

func (a *app) addService(name string) {
	cluster.Apply(a.t, a.Namespace, fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {app: web}},
  spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}}`, name))
}

// try runs one kubectl or evenkeel command in the app's namespace.
func (a *app) try(command string) (string, error) {
	ctx, cancel := context.WithTimeout(a.t.Context(), patience)
	defer cancel()
	return shell(ctx, command+" --namespace "+a.Namespace)
}

func (a *app) run(command string) string {
	a.t.Helper()
	output, err := a.try(command)
	must(a.t, err)
	return output
}

// ref is how commands name the workload.
func (a *app) ref() string { return strings.ToLower(a.Kind) + "/" + a.Name }

// release changes the pod template's environment, which starts a release.
func (a *app) release(env string) {
	a.t.Helper()
	a.run("kubectl set env " + a.ref() + " " + env)
}

// awaitAbort follows the release as a pipeline would, and checks that it is aborted for this reason.
func (a *app) awaitAbort(reason string) {
	a.t.Helper()
	began := time.Now()
	output, err := a.try("evenkeel wait " + a.ref())
	rollout := a.rollout()
	if err == nil || !rollout.Status.Abort || !strings.Contains(rollout.Status.Message, reason) {
		a.t.Fatalf("want an abort for %q, but the Rollout says %q, and evenkeel wait:\n%s", reason, rollout.Status.Message, output)
	}
	a.t.Logf("Aborted after %s: %s", time.Since(began).Round(time.Second), rollout.Status.Message)
}

func (a *app) rollout() *v1alpha1.Rollout {
	a.t.Helper()
	var rollout v1alpha1.Rollout
	must(a.t, cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: a.Name}, &rollout))
	return &rollout
}

// request returns a function that sends one request to a Service's cluster IP, and so through kube-proxy.
func (a *app) request(service string) func() (string, error) {
	a.t.Helper()
	var s corev1.Service
	must(a.t, cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: service}, &s))
	return func() (string, error) { return get("http://" + s.Spec.ClusterIP) }
}

// awaitOnly waits until one version answers all of a Service's requests.
func (a *app) awaitOnly(service, version string) {
	a.t.Helper()
	const requests = 40
	eventually(a.t, func() error {
		if got := count(requests, a.request(service)); got.answers[version] != requests {
			return fmt.Errorf("Service %s answers %v, want only %s", service, got, version)
		}
		return nil
	})
}

// describe logs the state of a namespace, for a test that has failed.
func describe(t *testing.T, namespace string) {
	output, _ := shell(context.Background(), `set +e
evenkeel status web -n $NAMESPACE
kubectl get pods,hpa,analysisruns,jobs -n $NAMESPACE
kubectl events -n $NAMESPACE`, "NAMESPACE="+namespace) // What failed shows in the output.
	t.Log(output)
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	harness.EventuallyWithin(t, patience, check)
}

// hasPods checks the number of the app's pods, those that are terminating included.
func (a *app) hasPods(want int) func() error {
	return func() error {
		var pods corev1.PodList
		err := cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.Namespace), client.MatchingLabels{"app": "web"})
		if err == nil && len(pods.Items) != want {
			err = fmt.Errorf("there are %d pods, want %d", len(pods.Items), want)
		}
		return err
	}
}
