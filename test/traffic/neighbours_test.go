package traffic_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/internal/traffic/traffictest"
	"evenkeel.dev/evenkeel/test/harness"
)

// mutateRoutes has the API server apply a list of JSON patches, in CEL, to each update of an HTTPRoute.
func (f *fixture) mutateRoutes(patches string) {
	f.t.Helper()
	cluster.NeedMutatingPolicies(f.t)
	f.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [gateway.networking.k8s.io], apiVersions: ["*"], resources: [httproutes], operations: [UPDATE]}]
  mutations:
    - {patchType: JSONPatch, jsonPatch: {expression: '%[2]s'}}
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{metadata: Object.metadata{annotations: {"stamp": oldObject.metadata.resourceVersion}}}'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s}`, f.namespace, patches))
	harness.Eventually(f.t, func() error {
		route := f.stub(gatewayV1, "HTTPRoute", "web")
		route.Object = f.get(gatewayV1, "HTTPRoute", "web")
		if err := cluster.Client.Update(f.t.Context(), route, client.DryRunAll); err != nil || route.GetAnnotations()["stamp"] == "" {
			return errors.Join(errors.New("the policy is not in force yet"), err)
		}
		return nil
	})
}

// tally counts what a number of passes sent and told.
type tally struct {
	writes, warnings int
	last             traffic.Result
}

func (f *fixture) count(passes int, want traffic.Routing, into *tally) {
	f.t.Helper()
	for range passes {
		result, writes, err := f.pass(want)
		f.must(err)
		into.last, into.writes = result, into.writes+len(writes)
		into.warnings += len(slices.DeleteFunc(slices.Clone(result.Events), func(e event.Event) bool { return !e.Warning }))
	}
}

func TestADroppedFieldIsToldOnceAndBlocksNothing(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api"), routers.Options{})
	// The policy drops the name of a rule, as a CRD from before Gateway API 1.4 does.
	f.mutateRoutes(`has(object.spec.rules[0].name) ? [JSONPatch{op: "remove", path: "/spec/rules/0/name"}] : []`)
	var got tally
	if f.count(10, f.want(30, true), &got); got.writes != 1 || got.warnings != 1 || got.last.Verified != nil || got.last.Recheck != 0 {
		t.Errorf("got %+v", got)
	}
	if f.route(f.want(0, false)); len(f.get(gatewayV1, "HTTPRoute", "web").List("spec", "rules")) != 1 {
		t.Error("the rule that lost its name was left behind")
	}
}

func TestAnAlteredWeightIsNotConfirmed(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api").With(t, "        plugins:\n", "        smi: {}\n        plugins:\n"), routers.Options{})
	f.mutateRoutes(`[JSONPatch{op: "replace", path: "/spec/rules/0/backendRefs/1/weight", value: 0}]`)
	var got tally
	for range 10 {
		if f.count(1, f.want(30, false), &got); ptr.Deref(got.last.Verified, true) || !strings.Contains(got.last.Waiting, "HTTPRoute") {
			t.Fatalf("got %+v", got)
		}
	}
	if got.writes != 2 || got.warnings != 1 || got.last.Recheck <= 0 {
		t.Errorf("got %+v, want one write to each object, one warning and a retry", got)
	}
	f.carries(30) // The other router's object is written all the same.
	if result := f.route(f.want(0, false)); !ptr.Deref(result.Verified, true) {
		t.Errorf("an abort waits for %s", result.Waiting)
	}
}

func TestAnotherWriterIsNotFought(t *testing.T) {
	t.Parallel()
	f := setUp(t, traffictest.Named(t, "gateway-api"), routers.Options{})
	var got tally
	for round := range 10 {
		f.syncFromGit()
		f.carries(0)
		if f.count(1, f.want(30, false), &got); round < 6 && (got.writes != round+1 || got.warnings > 0) {
			t.Fatalf("sync %d was not simply repaired: %+v", round, got)
		}
	}
	if got.writes != 6 || got.warnings != 1 || ptr.Deref(got.last.Verified, true) {
		t.Errorf("got %+v", got)
	}
}
