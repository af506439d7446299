// Package notify tests notifications on the sandbox, under the chart's own rights. The receivers are stand-ins on loopback.
package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/internal/notify/message"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	configNamespace = "argo-rollouts"
	// Tenants may not call refusedHost.
	refusedHost = "127.0.0.2"
	values      = `
rollouts: {configNamespace: argo-rollouts}
notifications: {selfService: true}
analysis: {refusedAddresses: [127.0.0.2]}
extraArgs: [--notify-autoscaling-after=3s, --lease-duration=6s]
`
	expectedRefusal = "ValidatingAdmissionPolicy"
	notifyKey       = "release.evenkeel.dev/notify"
)

var (
	cluster  *harness.Cluster
	operator *harness.Replica
)

func TestMain(m *testing.M) {
	options := harness.Options{CRDs: []string{harness.RolloutCRDs()}, HPASyncPeriod: 2 * time.Second, HPADownscaleWindow: 2 * time.Second}
	harness.Main(options, func(c *harness.Cluster) (err error) {
		cluster = c
		err = c.TryApply(context.Background(), configNamespace,
			"{apiVersion: v1, kind: Namespace, metadata: {name: argo-rollouts}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: "+config.ConfigMapName+"}}")
		if err != nil {
			return err
		}
		if operator, err = c.Run(context.Background(), harness.Install{Values: values}); err != nil {
			return err
		}
		defer func() { operator.Kill() }()
		m.Run()
		return operator.CheckLog(expectedRefusal)
	})
}

// app is a workload named web, in a namespace of its own. The administrator's ConfigMap has a webhook for it, of the namespace's name.
type app struct {
	*testing.T
	*harness.Workload
	receiver *harness.Receiver
}

func newApp(t *testing.T, kind string) *app {
	t.Helper()
	apiVersion := map[string]string{"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Rollout": v1alpha1.GroupVersion.String()}[kind]
	a := &app{t, cluster.Workload(t, apiVersion, kind, cluster.Namespace(t), "web"), harness.NewReceiver()}
	t.Cleanup(a.receiver.Close)
	operator.LogOnFailure(t, a.Namespace)
	a.configure(configNamespace, map[string]string{"service.webhook." + a.Namespace: "url: " + a.receiver.URL})
	return a
}

func (a *app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *app) merge(object client.Object, patch any) {
	a.Helper()
	text, err := json.Marshal(patch)
	a.must(err)
	a.must(cluster.Client.Patch(a.Context(), object, client.RawPatch(types.MergePatchType, text)))
}

// configure lays keys over a namespace's ConfigMap, which it makes if need be.
func (a *app) configure(namespace string, data map[string]string) {
	a.Helper()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: config.ConfigMapName}, Data: data}
	if cluster.Client.Create(a.Context(), object) != nil {
		a.merge(object, map[string]any{"data": data})
	}
}

// deploy makes the workload with two pods, and waits until Evenkeel has taken it up. spec has further fields.
func (a *app) deploy(annotations harness.Keys, spec string) {
	a.Helper()
	cluster.Apply(a.T, a.Namespace, a.Manifest(annotations, nil)+"  replicas: 2\n  "+spec)
	a.await(v1alpha1.RolloutPhaseHealthy)
}

func (a *app) rollout() (*v1alpha1.Rollout, error) {
	ro := &v1alpha1.Rollout{}
	return ro, cluster.Client.Get(a.Context(), client.ObjectKey{Namespace: a.Namespace, Name: "web"}, ro)
}

// await waits for a phase, in a status that speaks of the latest edit.
func (a *app) await(phase v1alpha1.RolloutPhase) {
	a.Helper()
	harness.Eventually(a.T, func() error {
		ro, err := a.rollout()
		if err == nil && (ro.Status.Phase != phase || ro.Status.ObservedGeneration != fmt.Sprint(ro.Generation)) {
			err = fmt.Errorf("the Rollout is %s (%s), want %s", ro.Status.Phase, ro.Status.Message, phase)
		}
		return err
	})
}

// release sets the image, and how its simulated pods fail, if they do.
func (a *app) release(image, failure string) {
	a.Helper()
	annotation := "null"
	if failure != "" {
		annotation = fmt.Sprintf("%q", failure)
	}
	a.Patch(fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"sandbox.evenkeel.test/fail": %s}},
		"spec": {"containers": [{"name": "app", "image": %q, "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}]}}}}`, annotation, image))
}

func (a *app) command(status string) {
	a.Helper()
	ro, err := a.rollout()
	a.must(err)
	a.must(cluster.Client.Status().Patch(a.Context(), ro, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
}

func (a *app) promote() { a.Helper(); a.command(`{"pauseConditions": null}`) }

func (a *app) bodies() (all []string) {
	for _, request := range a.receiver.Requests() {
		all = append(all, request.Body)
	}
	return all
}

// awaitBodies waits until these, and no others, have come in this order.
func (a *app) awaitBodies(want ...string) {
	a.Helper()
	a.awaitList(a.bodies, want)
}

func (a *app) awaitList(got func() []string, want []string) {
	a.Helper()
	harness.Eventually(a.T, func() error {
		if have := got(); len(have) < len(want) && slices.Equal(have, want[:len(have)]) {
			return fmt.Errorf("the receiver has %q, want %q; the Events are %q", have, want, a.Events(""))
		}
		return nil
	})
	if diff := cmp.Diff(want, got()); diff != "" {
		a.Fatalf("the messages (-want +got):\n%s", diff)
	}
}

func (a *app) notices() (all []message.Notice) {
	a.Helper()
	for _, body := range a.bodies() {
		var notice message.Notice
		a.must(json.Unmarshal([]byte(body), &notice))
		all = append(all, notice)
	}
	return all
}

func (a *app) kinds() (kinds []string) {
	a.Helper()
	for _, notice := range a.notices() {
		kinds = append(kinds, notice.Kind)
	}
	return kinds
}

// awaitKinds is awaitBodies for built-in messages. It returns the last.
func (a *app) awaitKinds(want ...string) message.Notice {
	a.Helper()
	a.awaitList(a.kinds, want)
	return a.notices()[len(want)-1]
}

func (a *app) wantIn(text string, parts ...string) {
	a.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// awaitDrained waits until none of the namespace's messages is stored.
func (a *app) awaitDrained() {
	a.Helper()
	harness.Eventually(a.T, func() error {
		var stored corev1.ConfigMapList
		a.must(cluster.Client.List(a.Context(), &stored, client.InNamespace(operator.Namespace), client.HasLabels{"status.evenkeel.dev/outbox"}))
		for _, object := range stored.Items {
			if text := object.Data["message.json"]; strings.Contains(text, `"`+a.Namespace+`"`) {
				return fmt.Errorf("still stored: %s", text)
			}
		}
		return nil
	})
}
