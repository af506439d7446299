package traffic_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/internal/traffic/traffictest"
	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

const gatewayV1 = "gateway.networking.k8s.io/v1"

// It is not parallel, because it takes a CRD away.
func TestAKindIsWatchedOnceItIsUsedAndServed(t *testing.T) {
	folder, err := schemas.Gateway()
	if err != nil {
		t.Fatal(err)
	}
	definition, err := os.ReadFile(filepath.Join(folder, "gateway.networking.k8s.io_grpcroutes.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	c := traffictest.Named(t, "gateway-stable-only").With(t, "httpRoute", "grpcRoute", "HTTPRoute", "GRPCRoute")
	f := setUp(t, c, routers.Options{})
	// Undo records that earlier tests left in other namespaces would start watches.
	f.stop()
	f.engine = startEngineIn(t, f.namespace, install, f.target.Key(), routers.Options{})
	harness.Consistently(t, time.Second, func() error {
		if f.watches("grpcroutes") {
			return errors.New("GRPCRoutes are watched before any Rollout uses them")
		}
		return nil
	})
	f.route(f.want(0, false))
	if !f.watches("grpcroutes") || f.watches("virtualservices") {
		t.Errorf("the watches are %v", f.watched)
	}

	f.must(cluster.Client.Delete(t.Context(), f.stub("apiextensions.k8s.io/v1", "CustomResourceDefinition", "grpcroutes.gateway.networking.k8s.io")))
	f.awaitProblem(f.want(30, false), "install the CRD grpcroutes.gateway.networking.k8s.io")
	f.restart()
	f.awaitProblem(f.want(30, false), "the cluster does not serve GRPCRoute")

	f.apply(string(definition))
	harness.Eventually(t, func() error { return cluster.TryApply(t.Context(), f.namespace, c.YAML) })
	f.reconcile(f.want(30, false))
}

func TestAMissingRouteStopsAReleaseButNotAnAbort(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-kinds"), routers.Options{})
	f.route(f.want(30, true))
	f.must(cluster.Client.Delete(t.Context(), f.stub(gatewayV1, "TLSRoute", "web")))
	missing := "TLSRoute " + f.namespace + "/web does not exist"
	f.awaitProblem(f.want(30, true), missing)

	if _, writes, _ := f.pass(f.want(60, false)); len(writes) > 0 {
		t.Errorf("the canary gained traffic by %v", writes)
	}
	f.awaitProblem(f.want(0, false), missing)
	f.carries(0)

	f.apply(string(f.objects[3].JSON()))
	f.reconcile(f.want(60, false))
}

func TestARouteThatGainsTheLabelJoins(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-kinds").With(t, ", labels: {app: web}", ""), routers.Options{})
	f.route(f.want(30, false))
	f.patch(f.stub(gatewayV1, "TCPRoute", "web"), `{"metadata":{"labels":{"app":"web"}}}`)
	f.reconcile(f.want(30, false))
}

func TestWhatTheServerRefusesIsAProblem(t *testing.T) {
	t.Parallel()
	// A route holds at most 16 rules, and the steps add two.
	more := strings.Repeat("    - {matches: [{path: {value: /docs}}], backendRefs: [{name: docs, port: 80}]}\n", 15)
	f := setUp(t, traffictest.Named(t, "gateway-api").With(t, "  rules:\n", "  rules:\n"+more), routers.Options{})
	f.awaitProblem(f.want(30, true), "must have at most 16 items")
	// Nothing changes, yet the write is tried again and again.
	tries := 0
	f.whenWoken(func() error {
		_, writes, _ := f.pass(f.want(30, true))
		tries += len(writes)
		return nil
	}, func() error {
		if tries < 2 {
			return fmt.Errorf("it was tried again %d times", tries)
		}
		return nil
	})
}

func TestARouterThatTheChartLeavesOutIsAProblem(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "istio-hosts"), routers.Options{})
	narrow, err := cluster.Install(t.Context(), harness.Install{
		Name: "evenkeel-narrow", Namespace: f.namespace, Values: "{replicaCount: 0, traffic: {routers: [nginx]}}",
	})
	f.must(err)
	f.engine = startEngine(t, narrow, f.target.Key(), routers.Options{})
	f.awaitProblem(f.want(30, false), "may not watch virtualservices.networking.istio.io")
}

func TestAGatewayVerifiesAGeneration(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api"), routers.Options{})
	accept := func() {
		f.patchStatus(f.stub(gatewayV1, "HTTPRoute", "web"), fmt.Sprintf(`{"parents":[{"controllerName":"example.com/gateway","parentRef":{"name":"main"},"conditions":[
			{"type":"Accepted","status":"True","reason":"Accepted","message":"","lastTransitionTime":"2026-01-01T00:00:00Z","observedGeneration":%d}]}]}`,
			f.get(gatewayV1, "HTTPRoute", "web").Int(0, "metadata", "generation")))
	}
	if result := f.route(f.want(10, false)); result.Verified != nil {
		t.Errorf("with no gateway reporting, Verified = %t", *result.Verified)
	}
	accept()
	result := f.route(f.want(30, false))
	if result.Verified == nil || *result.Verified || !strings.Contains(result.Waiting, "Gateway main has not yet accepted") {
		t.Errorf("before the gateway has seen the change, got %+v", result)
	}
	accept()
	f.whenWoken(func() (err error) { result, _, err = f.pass(f.want(30, false)); return err }, func() error {
		if result.Verified == nil || !*result.Verified {
			return fmt.Errorf("got %+v", result)
		}
		return nil
	})
}

func TestTrafficWaitsForEndpoints(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api"), routers.Options{})
	// A slice that the EndpointSlice controller leaves alone stands in for one that it has yet to update.
	f.apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
		metadata: {name: stale, labels: {kubernetes.io/service-name: web-canary}},
		endpoints: [{addresses: [10.244.9.9], targetRef: {kind: Pod, name: old, uid: old}}]}`)
	result, writes, err := f.pass(f.want(30, false))
	if !result.Held || len(writes) > 0 || result.Recheck <= 0 || !strings.Contains(result.Waiting, "endpoints of Service web-canary") || err != nil {
		t.Fatalf("got %+v, %v, %v", result, writes, err)
	}
	f.must(cluster.Client.Delete(t.Context(), f.stub("discovery.k8s.io/v1", "EndpointSlice", "stale")))
	f.route(f.want(30, false))

	// Nothing about the canary may keep traffic from leaving it.
	f.must(cluster.Client.Delete(t.Context(), f.stub("v1", "Service", "web-canary")))
	if result, writes, err := f.pass(f.want(0, false)); result.Held || len(writes) != 1 || err != nil {
		t.Errorf("got %+v, %v, %v", result, writes, err)
	}
}

func TestProxiesGetTimeToFollow(t *testing.T) {
	t.Parallel()
	const settle = 2 * time.Second
	f := setUp(t, traffictest.Named(t, "nginx"), routers.Options{SettleTime: settle})
	moved := f.want(30, false)
	moved.Canary.PodTemplateHash = "newer" // Only a Service's selector changes.
	for _, want := range []traffic.Routing{f.want(30, false), moved} {
		start := time.Now()
		harness.Eventually(t, func() error {
			if result, _, err := f.pass(want); result.Settling && result.Recheck > 0 || err != nil {
				return errors.Join(errors.New("still settling"), err)
			}
			return nil
		})
		if waited := time.Since(start); waited < settle {
			t.Errorf("settled after only %s", waited)
		}
	}
}

// A new leader carries the wait for proxies on only if the Version is the one that it was begun for.
func TestTheVersionOutlastsARestartButNoChange(t *testing.T) {
	t.Parallel()
	for _, router := range []string{"nginx", "gateway-api"} {
		options := routers.Options{SettleTime: time.Hour}
		f := setUp(t, traffictest.Named(t, router), options)
		versionAfterRestart := func() string {
			f.stop()
			f.engine = startEngine(t, install, f.target.Key(), options)
			result, writes, err := f.pass(f.want(30, false))
			if !result.Settling || result.SettleTime != time.Hour || len(writes) > 0 || err != nil {
				t.Fatalf("%s: got %+v, %v, %v", router, result, writes, err)
			}
			return result.Version
		}
		written, _, err := f.pass(f.want(30, false))
		f.must(err)
		if got := versionAfterRestart(); got != written.Version {
			t.Errorf("%s: a restart changes the version from %s to %s", router, written.Version, got)
		}
		f.route(f.want(60, false))
		f.route(f.want(30, false))
		if versionAfterRestart() == written.Version {
			t.Errorf("%s: the version does not show that the weight was changed and put back", router)
		}
	}
}

func TestEndpointsGetAHeadStart(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "nginx"), routers.Options{SettleTime: time.Hour})
	f.route(f.want(30, false))
	switched := f.want(60, false)
	switched.Canary.PodTemplateHash = "newer"
	if result, writes, err := f.pass(switched); !result.Held || len(writes) > 0 || result.Recheck > time.Hour/5 || err != nil {
		t.Errorf("got %+v, %v, %v", result, writes, err)
	}
	// Stable was not switched, so nothing delays a return to it.
	if result, writes, err := f.pass(f.want(0, false)); result.Held || len(writes) != 1 || err != nil {
		t.Errorf("got %+v, %v, %v", result, writes, err)
	}
}

func TestAStrayUndoRecordBlocksNothing(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api"), routers.Options{})
	// The experiment has Services watched, and the chart gives no right to update one.
	stray := traffic.Object{}
	stray.SetUndoRecord(f.target.Key(), &f.target)
	f.patch(f.stub("v1", "Service", traffictest.Experiment), string(stray.JSON()))
	for range 3 {
		if _, _, err := f.pass(f.want(30, true)); err != nil {
			t.Fatal(err)
		}
	}
	f.must(f.stored(f.want(30, true)))
}

func TestAKindsOlderGroupIsUsed(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "nginx").With(t, "nginx:\n", "traefik: {weightedTraefikServiceName: web}\n        nginx:\n"), routers.Options{})
	f.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: traefikservices.traefik.containo.us}
spec:
  group: traefik.containo.us
  scope: Namespaced
  names: {kind: TraefikService, plural: traefikservices}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: traefik.containo.us/v1alpha1
kind: TraefikService
metadata: {name: web}
spec: {weighted: {services: [{name: web-canary}, {name: web-stable}]}}`)
	f.route(f.want(30, false))
	if got := f.get("traefik.containo.us/v1alpha1", "TraefikService", "web").List("spec", "weighted", "services"); got[0].Int(0, "weight") != 30 {
		t.Errorf("the services are %v", got)
	}
}

func TestALiveRolloutIsNeverReleased(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api"), routers.Options{})
	f.route(f.want(30, true))
	// To this controller, a Rollout that moves to another instance id looks deleted.
	f.must(f.Release(t.Context(), f.target.Key()))
	f.must(f.stored(f.want(30, true)))

	f.patch(f.stub("argoproj.io/v1alpha1", "Rollout", "web"), `{"spec":{"strategy":{"canary":{"trafficRouting":null}}}}`)
	f.must(f.Release(t.Context(), f.target.Key()))
	f.must(f.released())
}

func TestOnlyObjectsThatMayBeRestoredWaitForTheirRollout(t *testing.T) {
	t.Parallel()
	options := routers.Options{RestoreGrace: time.Hour}
	withoutRollout := func() *fixture {
		f := setUp(t, traffictest.Named(t, "gateway-api"), options)
		f.route(f.want(30, true))
		f.must(cluster.Client.Delete(t.Context(), f.stub("argoproj.io/v1alpha1", "Rollout", "web")))
		return f
	}
	written := withoutRollout()
	written.must(written.Release(t.Context(), written.target.Key()))
	written.must(written.released())

	// To a new engine, the route is one that came with its undo record.
	found := withoutRollout()
	found.stop()
	found.engine = startEngine(t, install, found.target.Key(), options)
	<-found.woken
	found.must(found.Release(t.Context(), found.target.Key()))
	found.must(found.stored(found.want(30, true)))
}
