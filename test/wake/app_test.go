package wake_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	wakeOnRequest = "evenkeel.dev/wakeOnRequest"
	idleAfter     = "evenkeel.dev/idleAfter"
	cannotWake    = "CannotWakeOnRequest"

	// Its target ports have names, and other numbers than its own.
	webService = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [
		{name: http, port: 80, targetPort: http}, {name: tls, port: 443, targetPort: https}]}}`
)

// app is a Deployment named web, in a namespace of its own.
type app struct {
	*harness.Workload
	t *testing.T
}

// pods says how an app's pods act.
type pods struct {
	// gated pods are not ready until the test lets them be, so that it can count what is held meanwhile.
	gated bool
	// preStop is for how many seconds a pod goes on serving once it is deleted.
	preStop int
}

// newApp returns a handle, and leaves its objects to the caller.
func newApp(t *testing.T) *app {
	t.Helper()
	needIsolation(t)
	a := &app{Workload: cluster.Workload(t, "apps/v1", "Deployment", cluster.Namespace(t), "web"), t: t}
	operator.LogOnFailure(t, a.Namespace)
	return a
}

// sleepy returns the keys of an app that sleeps as soon as it can, with others.
func sleepy(others harness.Keys) harness.Keys {
	keys := harness.Keys{wakeOnRequest: "web", idleAfter: "1s"}
	maps.Copy(keys, others)
	return keys
}

func (a *app) apply(manifests string) {
	a.t.Helper()
	cluster.Apply(a.t, a.Namespace, manifests)
}

// deploy makes the Deployment, whose pods take 3 s to start.
func (a *app) deploy(keys harness.Keys, p pods) {
	a.t.Helper()
	annotations, err := json.Marshal(keys)
	must(a.t, err)
	gates := "[]"
	if p.gated {
		gates = "[{conditionType: " + gate + "}]"
	}
	a.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: %s}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, tier: front}, annotations: {sandbox.evenkeel.test/startDelay: 3s}}
    spec:
      readinessGates: %s
      containers:
        - name: app
          image: web:1
          ports: [{name: http, containerPort: 8080}, {name: https, containerPort: 8443}]
          resources: {requests: {cpu: 100m}}
          lifecycle: {preStop: {sleep: {seconds: %d}}}
`, annotations, gates, p.preStop))
}

// sleeper returns an app with gated pods that has fallen asleep.
func sleeper(t *testing.T) *app {
	t.Helper()
	a := newApp(t)
	a.apply(webService)
	a.deploy(sleepy(nil), pods{gated: true})
	a.letPodsBeReady()
	a.awaitSleep()
	return a
}

// awaitSleep waits until the last pod has gone, and has the app stay awake once it is woken.
func (a *app) awaitSleep() {
	a.t.Helper()
	harness.Eventually(a.t, a.Wants(0))
	a.Annotate(harness.Keys{idleAfter: "1h"})
	harness.Eventually(a.t, func() error {
		if left := a.pods(); len(left) > 0 {
			return fmt.Errorf("pod %s is left", left[0].Name)
		}
		return a.leadsTo(wakers[:]...)()
	})
}

const gate = "example.com/let-in"

func (a *app) pods() []corev1.Pod {
	a.t.Helper()
	var list corev1.PodList
	must(a.t, cluster.Client.List(a.t.Context(), &list, client.InNamespace(a.Namespace)))
	return list.Items
}

// letPodsBeReady waits for a pod, and opens its readiness gate.
func (a *app) letPodsBeReady() {
	a.t.Helper()
	open := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status": {"conditions": [{"type": "`+gate+`", "status": "True"}]}}`))
	harness.Eventually(a.t, func() error {
		for _, pod := range a.pods() {
			return cluster.Client.Status().Patch(a.t.Context(), &pod, open)
		}
		return fmt.Errorf("there is no pod; Events: %q", a.Events(""))
	})
}

func (a *app) detours() []discoveryv1.EndpointSlice {
	a.t.Helper()
	var list discoveryv1.EndpointSliceList
	must(a.t, cluster.Client.List(a.t.Context(), &list, client.InNamespace(a.Namespace), client.MatchingLabels{discoveryv1.LabelManagedBy: wire.Manager}))
	return list.Items
}

// leadsTo checks that the app has one detour, which lists just these wakers.
func (a *app) leadsTo(listed ...*harness.Waker) func() error {
	return func() error {
		detours := a.detours()
		if len(detours) != 1 {
			return fmt.Errorf("there are %d detours; Events: %q", len(detours), a.Events(""))
		}
		var got, want []string
		for _, endpoint := range detours[0].Endpoints {
			got = append(got, endpoint.Addresses...)
		}
		for _, waker := range listed {
			want = append(want, waker.IP)
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			return fmt.Errorf("the detour leads to %q, want %q; Events: %q", got, want, a.Events(""))
		}
		return nil
	}
}

func (a *app) hasNoDetour() error {
	if detours := a.detours(); len(detours) > 0 {
		return fmt.Errorf("%s is left", detours[0].Name)
	}
	return nil
}

// statusAt asks a waker what it knows of the app's detour.
func (a *app) statusAt(waker *harness.Waker) (status wire.Status) {
	a.t.Helper()
	uid := a.detours()[0].UID
	ctx, done := context.WithCancel(a.t.Context())
	defer done()
	err := wire.Follow(ctx, waker.StatusAddr, func(report wire.Report) {
		if at := slices.IndexFunc(report.Detours, func(s wire.Status) bool { return s.UID == uid }); at >= 0 {
			status = report.Detours[at]
		}
		done()
	})
	if !errors.Is(err, context.Canceled) {
		a.t.Fatal(err)
	}
	return status
}

// holds checks how many of the app's connections the wakers hold between them.
func (a *app) holds(want int) func() error {
	return func() error {
		if first, second := a.statusAt(wakers[0]).Held, a.statusAt(wakers[1]).Held; first+second != want {
			return fmt.Errorf("the wakers hold %d and %d connections, want %d in all", first, second, want)
		}
		return nil
	}
}

// usedWakersSince reports whether a waker has accepted a connection or passed on a byte for the app since a moment.
func (a *app) usedWakersSince(moment time.Time) bool {
	return slices.ContainsFunc(wakers[:], func(waker *harness.Waker) bool { return a.statusAt(waker).LastUsed(time.Now()).After(moment) })
}

// writes lists the operator's writes to one resource in the app's namespace, or to any.
func (a *app) writes(since harness.Mark, resource string) []harness.Write {
	a.t.Helper()
	all, err := install.Writes(since)
	must(a.t, err)
	return slices.DeleteFunc(all, func(w harness.Write) bool {
		return w.Namespace != a.Namespace || resource != "" && w.Resource != resource
	})
}
