package gitops_test

// These tests show why each printed setting is there, and what docs/gitops.md says that a tool cannot be told.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

func testArgoCDSettings(t *testing.T, argo argoCD) {
	routed := newApp(rollout, canary)
	const serverSide = "spec: {syncPolicy: {syncOptions: [ApplyOutOfSyncOnly=true, ServerSideApply=true]}}"

	parallel(t, "without ignore rules self-heal resets the weights", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: routed, override: "spec: {ignoreDifferences: null}"})
		s.app.Image = "web:2"
		s.push()
		s.await(s.weightsBegan(0, 25, 0, 25))
	})
	parallel(t, "RespectIgnoreDifferences freezes the rules of a route", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: routed, override: "spec: {syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}}"})
		s.app.Path, s.app.ServiceLabel = "/shop", "2"
		s.push()
		s.await(s.servicesAreLabelled)
		s.holds(s.routeMatches("/"))
	})
	parallel(t, "without ApplyOutOfSyncOnly any sync resets the weights", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: routed, override: "spec: {syncPolicy: {syncOptions: null}}"})
		s.startRelease()
		s.app.ServiceLabel = "2"
		s.push()
		s.await(s.weightsBegan(0, 25, 0, 25))
	})
	parallel(t, "a change to the route in mid-release resets the weights once", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: routed})
		s.startRelease()
		s.app.Path = "/shop"
		s.push()
		s.await(s.routeMatches("/shop"), s.weightsBegan(0, 25, 0, 25))
		s.rests(s.weightsWere(0, 25, 0, 25))
	})
	parallel(t, "a retry runs the later wave after an abort", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: routed, hasLaterWave: true, override: "spec: {syncPolicy: {retry: null}}"})
		s.startRelease()
		s.run("abort")
		s.await(s.says(failed), s.laterWaveHas("web:2"))
	})
	parallel(t, "the next commit runs the later wave after an abort", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: routed, hasLaterWave: true})
		s.startRelease()
		s.run("abort")
		s.await(s.says(failed))
		s.rests(s.laterWaveHas("web:1"))
		s.app.ServiceLabel = "2"
		s.push()
		s.await(s.says(failed), s.laterWaveHas("web:2"))
	})
	parallel(t, "a server-side apply of a Service drops its pin", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: newApp(rollout, blueGreen), override: serverSide})
		s.rests(s.keptPins)
		s.app.ServiceLabel = "2"
		s.push()
		s.await(s.lostAPin)
	})
	parallel(t, "a Service can opt out of server-side apply", func(t *testing.T) {
		app := newApp(rollout, blueGreen)
		app.ServiceSyncOptions = "ServerSideApply=false"
		testSyncInMidRelease(t, setUp{tool: argo, app: app, override: serverSide})
	})
	parallel(t, "the built-in check misses a pause once all pods are new", func(t *testing.T) {
		s := install(t, setUp{tool: argo, app: newApp(deployment, allPods)})
		s.startRelease()
		s.await(s.isPaused, s.says(healthy))
	})
	testReplicas(t, argo, replicasUnderOwnHPA{afterChange: 2, afterRemoval: 1})
}

func testKustomizationSettings(t *testing.T, tool kustomization) {
	parallel(t, "without ignore rules the pin is lost", func(t *testing.T) {
		s := startInstall(t, setUp{tool: tool, app: newApp(rollout, blueGreen), override: "spec: {ignore: null}"})
		s.await(s.lostAPin)
	})
	parallel(t, "a pause is not Ready once all pods are new", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: newApp(deployment, allPods)})
		s.startRelease()
		s.rests(s.isPaused, s.says(progressing))
	})
	parallel(t, "a change to the route waits for the end of the release", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: newApp(rollout, canary)})
		s.startRelease()
		s.app.Path, s.app.ServiceLabel = "/shop", "2"
		s.push()
		s.await(s.servicesAreLabelled)
		s.rests(s.routeMatches("/"), s.weightsWere(0, 25))
		s.run("promote")
		s.await(s.says(healthy), s.routeMatches("/shop"))
	})
	parallel(t, "a change to a pinned selector is made with kubectl", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: newApp(rollout, blueGreen)})
		s.app.SelectsTier, s.app.ServiceLabel = true, "2"
		s.push()
		s.await(s.says(healthy), s.servicesAreLabelled)
		s.rests(s.selectsTier(""))
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"selector":{"tier":"front"}}}`))
		must(t, cluster.Client.Patch(t.Context(), s.service("web").empty(), patch, client.FieldOwner("kubectl-patch")))
		s.holds(all(s.selectsTier("front"), s.keptPins))
	})
	pingPong := newApp(rollout, canary)
	pingPong.PingPong = true
	parallel(t, "ping-pong keeps its weights with its flag", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: pingPong, flags: []string{"--ping-pong"}})
		s.startRelease()
		s.run("promote")
		s.await(s.says(healthy))
		s.rests(s.weightsWere(0, 25, 100))
	})
	parallel(t, "ping-pong loses its weights without its flag", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: pingPong})
		s.startRelease()
		s.run("promote")
		s.await(s.weightsBegan(0, 25, 100, 0))
	})
	// With 4 in Git the HPA has nothing to change, so Flux stays the only owner of the field.
	unscaled := newApp(deployment, "").scaled(byOwnHPA)
	unscaled.Replicas = 4
	parallel(t, "removing replicas that are not ignored scales to 1", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: unscaled})
		counts := s.recordReplicas()
		s.app.Replicas = 0
		s.push()
		s.await(func() error {
			if got := counts.all(); !slices.Contains(got, 1) {
				return fmt.Errorf("the Deployment has had the counts %v, want a 1", got)
			}
			return nil
		})
	})
	parallel(t, "removing ignored replicas that only Flux has set fails the apply", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: unscaled, flags: unscaled.flags()})
		s.app.Replicas, s.app.Image = 0, "web:2"
		s.push()
		s.await(func() error {
			if _, status := tool.verdict(s); !strings.Contains(status, "missing key: /spec/replicas") {
				return fmt.Errorf("the apply has not failed: %s", status)
			}
			return nil
		})
	})
	testReplicas(t, tool, replicasUnderOwnHPA{afterChange: 4, afterRemoval: 4})
}

func testHelmReleaseSettings(t *testing.T, tool helmRelease) {
	parallel(t, "without ignore rules the pin is lost", func(t *testing.T) {
		s := startInstall(t, setUp{tool: tool, app: newApp(rollout, blueGreen), override: "spec: {driftDetection: {ignore: null}}"})
		s.await(s.lostAPin)
	})
	parallel(t, "a server-side upgrade drops the pin", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: newApp(rollout, blueGreen), override: "spec: {install: null, upgrade: null}"})
		s.rests(s.keptPins)
		s.startRelease()
		s.await(s.lostAPin)
	})
	parallel(t, "a release that outlasts the timeout is rolled back", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: newApp(rollout, blueGreen), flags: []string{"--timeout=30s"}})
		s.startRelease()
		s.await(s.says(timedOut), s.rolloutIs(v1alpha1.RolloutPhaseHealthy), s.serves("web:1"))
	})
	parallel(t, "without a rollback a revert does not reach an aborted Rollout", func(t *testing.T) {
		s := install(t, setUp{tool: tool, app: newApp(rollout, blueGreen), override: "spec: {upgrade: {remediation: null}}"})
		s.startRelease()
		s.run("abort")
		s.await(s.says(failed))
		s.app.Image = "web:1"
		s.push()
		s.await(s.says(failed))
		s.rests(s.rolloutIs(v1alpha1.RolloutPhaseDegraded))
	})
	testReplicas(t, tool, replicasUnderOwnHPA{afterChange: 2, afterRemoval: 1})
}

func (s *scene) selectsTier(tier string) check {
	return func() error {
		var service corev1.Service
		must(s.t, s.service("web").read(s.t, &service))
		if service.Spec.Selector["tier"] != tier {
			return fmt.Errorf("the Service selects %v, want the tier %q", service.Spec.Selector, tier)
		}
		return nil
	}
}
