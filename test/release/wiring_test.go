package release

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/test/harness"
)

const httpRoute = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {rules: [{backendRefs: [{name: web, port: 80}]}]}}`

func (a *app) httpRoute() (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute"}}
	return object, a.get("web", object)
}

// routes checks the HTTPRoute's backends, given as "NAME=WEIGHT ...".
func (a *app) routes(want string) func() error {
	return func() error {
		object, err := a.httpRoute()
		var backends []string
		for _, rule := range traffic.Object(object.Object).List("spec", "rules") {
			for _, ref := range rule.List("backendRefs") {
				backends = append(backends, fmt.Sprint(ref["name"], "=", ref["weight"]))
			}
		}
		if got := strings.Join(backends, " "); got != want {
			return errors.Join(err, fmt.Errorf("the route has %q, want %q", got, want))
		}
		return nil
	}
}

func (a *app) stable() string {
	a.t.Helper()
	var ro v1alpha1.Rollout
	must(a.t, a.get("web", &ro))
	return ro.Status.StableRS
}

func (a *app) pinnedToStable() error {
	var s corev1.Service
	if err := a.get("web", &s); err != nil || s.Spec.Selector[inplace.LabelHash] != a.stable() {
		return errors.Join(err, fmt.Errorf("the Service selects %v, want the stable revision", s.Spec.Selector))
	}
	return nil
}

func TestBlueGreenNeverLeavesWithAnAbortedTemplate(t *testing.T) {
	t.Parallel()
	a := deploy(t, 3)
	done := a.keepsReady(3)
	a.Annotate(harness.Keys{blueGreen: "web, web-preview", autoPromote: "false"})
	a.AwaitEvent(string(plan.ReasonInvalid), blueGreen, "Service web-preview, which does not exist")
	must(t, a.plain())
	a.apply(`{apiVersion: v1, kind: Service, metadata: {name: web-preview}, spec: {selector: {app: web}, ports: [{port: 80}]}}`)
	a.await(a.atRest, a.runs(map[string]int{"app:1": 3}), a.pinnedToStable)

	a.setImage("app:2")
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 3, "app:2": 3}), a.pinnedToStable,
		a.counts("6/3 3"), a.looks(status.InProgressStatus))
	a.command(abort)
	a.Annotate(harness.Keys{blueGreen: "", autoPromote: ""})
	a.AwaitEvent(string(plan.ReasonUnverified), "was aborted")
	a.await(a.looks(status.FailedStatus))

	unchanged := a.startsOnly(nil)
	a.setImage("app:1")
	a.await(a.plain, a.runs(map[string]int{"app:1": 3}), a.looks(status.CurrentStatus))
	unchanged()
	done()
}

func TestDeletingTheDeploymentRemovesAllThatWasMade(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	a.apply(httpRoute)
	a.Annotate(harness.Keys{
		steps: "50%, pause", route: "HTTPRoute/web",
		"evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "4", "cpu.evenkeel.dev/targetAverageUtilization": "70",
	})
	a.await(a.atRest, scaledByHPA(a.Workload, a.rollout))
	a.setImage("app:2")
	a.await(a.routes("web=50 web-canary=50"))
	a.Delete()
	a.await(a.nothingLeft, a.runs(map[string]int{}), a.routes("web=1"), a.rollout.HasNoHPA, a.HasNoHPA)
}

func TestAnIngressRouteComesAndGoes(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	done := a.keepsReady(2)
	a.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: main}, spec: {rules: [{http: {paths: [
	  {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`)
	a.Annotate(harness.Keys{steps: "20%, pause", route: "Ingress/main"})
	a.await(a.atRest, a.pinnedToStable)
	a.setImage("app:2")
	a.await(func() error {
		var canary networkingv1.Ingress
		if err := a.get("web-main-canary", &canary); err != nil || canary.Annotations["nginx.ingress.kubernetes.io/canary-weight"] != "20" {
			return errors.Join(err, errors.New("the canary Ingress does not have weight 20"))
		}
		return nil
	})

	t.Log("The canary Service follows the stable one's ports and labels, and goes with the route key.")
	cluster.Workload(t, "v1", "Service", a.Namespace, "web").Patch(`{"metadata":{"labels":{"team":"shop"}},"spec":{"ports":[{"name":"a","port":80},{"name":"b","port":81}]}}`)
	var canary corev1.Service
	a.await(func() error {
		if err := a.get("web-canary", &canary); err != nil || len(canary.Spec.Ports) != 2 || canary.Labels["team"] != "shop" {
			return errors.Join(err, fmt.Errorf("the canary Service has the ports %v and the labels %v", canary.Spec.Ports, canary.Labels))
		}
		return nil
	})
	a.setImage("app:1")
	a.await(a.is(v1alpha1.RolloutPhaseHealthy))
	a.Annotate(harness.Keys{route: ""})
	a.await(func() error {
		if !apierrors.IsNotFound(a.get("web-canary", &canary)) {
			return errors.New("the canary Service exists")
		}
		return nil
	})
	done()
}
