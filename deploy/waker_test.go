package deploy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/waker"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

const controllerObject, wakerObject = "Deployment platform/prod-evenkeel", "Deployment platform/prod-evenkeel-waker"

func TestWakerComesWithAutoscaling(t *testing.T) {
	for values, want := range map[string]bool{
		"":                              true,
		"waker: null":                   true,
		"waker: {enabled: false}":       false,
		"autoscaling: {enabled: false}": false,
		"rbac: {enabled: false}":        false,
		"{rbac: {enabled: false}, waker: {serviceAccountName: mine}}": true,
	} {
		rendered := render(t, values)
		args := typed[appsv1.Deployment](t, rendered, controllerObject).Spec.Template.Spec.Containers[0].Args
		for part, has := range map[string]bool{
			"Deployment": rendered[wakerObject] != nil,
			"Service":    rendered["Service platform/prod-evenkeel-waker"] != nil,
			"flag":       slices.Contains(args, "--waker-service=prod-evenkeel-waker"),
		} {
			if has != want {
				t.Errorf("with %q, having the waker's %s is %t", values, part, has)
			}
		}
	}
}

func TestWakerHasTheSameDefaultsEverywhere(t *testing.T) {
	deployment := typed[appsv1.Deployment](t, render(t, ""), wakerObject)
	if diff := cmp.Diff(deployment, typed[appsv1.Deployment](t, render(t, "waker: null"), wakerObject)); diff != "" {
		t.Errorf("with the values of an earlier chart (-values.yaml +templates):\n%s", diff)
	}
	pod, options, flags := deployment.Spec.Template.Spec, waker.DefaultOptions(), pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	flags.String("log-level", "", "")
	if err := flags.Parse(pod.Containers[0].Args); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(waker.DefaultOptions(), options, cmpopts.IgnoreFields(options, "Dial")); diff != "" {
		t.Errorf("(-flags +chart):\n%s", diff)
	}
	if grace := time.Duration(*pod.TerminationGracePeriodSeconds) * time.Second; grace <= options.ShutdownTimeout {
		t.Errorf("the kubelet kills it after %s, and it may take %s", grace, options.ShutdownTimeout)
	}
	if port := pod.Containers[0].Ports[0]; port.Name != wire.StatusPortName || port.ContainerPort != wire.DefaultStatusPort {
		t.Errorf("its port is %+v", port)
	}
}

func TestWakerLimitsThatCannotWorkAreRefused(t *testing.T) {
	_, err := deploy.Release{Name: "evenkeel", Values: []string{"waker: {maxConnections: 6001}"}}.Render()
	if err == nil || !strings.Contains(err.Error(), "twice waker.maxConnections") {
		t.Errorf("got %v", err)
	}
}

func TestWakerSharesNothingWithTheController(t *testing.T) {
	rendered := render(t, "{watchNamespace: shop, podAnnotations: {iam.amazonaws.com/role: evenkeel}}")
	controller, wakers := typed[appsv1.Deployment](t, rendered, controllerObject).Spec, typed[appsv1.Deployment](t, rendered, wakerObject).Spec
	if labels.SelectorFromSet(controller.Selector.MatchLabels).Matches(labels.Set(wakers.Template.Labels)) ||
		labels.SelectorFromSet(wakers.Selector.MatchLabels).Matches(labels.Set(controller.Template.Labels)) {
		t.Error("one's selector matches the other's pods")
	}
	if len(wakers.Template.Annotations) > 0 {
		t.Errorf("wakers have the annotations %v", wakers.Template.Annotations)
	}
	var bindings []string
	for key := range rendered {
		if strings.Contains(key, "RoleBinding ") && typed[rbacv1.RoleBinding](t, rendered, key).Subjects[0].Name == wakers.Template.Spec.ServiceAccountName {
			bindings = append(bindings, key)
		}
	}
	if diff := cmp.Diff([]string{"RoleBinding shop/prod-evenkeel-waker"}, bindings); diff != "" {
		t.Errorf("the waker's bindings (-want +got):\n%s", diff)
	}
	want := []rbacv1.PolicyRule{{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: []string{"get", "list", "watch"}}}
	if diff := cmp.Diff(want, typed[rbacv1.ClusterRole](t, rendered, "ClusterRole /prod-evenkeel-waker").Rules); diff != "" {
		t.Errorf("the waker's rights (-want +got):\n%s", diff)
	}
}

func TestWakerNetworkPolicy(t *testing.T) {
	detours := fmt.Sprintf("ports: [{protocol: TCP, port: %d, endPort: %d}]", wire.FirstPort, wire.LastPort)
	for name, c := range map[string]struct{ values, ingress, egress string }{
		"open": {"networkPolicy: {enabled: true}", `[{` + detours + `}, {ports: [{protocol: TCP, port: 8080}]}]`, `[{}]`},
		"narrow": {narrowPolicy + "\nwatchNamespace: shop\nwaker: {clientsFrom: [{namespaceSelector: {matchLabels: {team: edge}}}]}", `[
			{` + detours + `, from: [{namespaceSelector: {matchLabels: {team: edge}}}]},
			{ports: [{protocol: TCP, port: 8080}], from: [
				{podSelector: {matchLabels: {app.kubernetes.io/name: evenkeel, app.kubernetes.io/instance: prod}}},
				{namespaceSelector: {matchLabels: {team: monitoring}}}]}]`,
			`[{ports: [{port: 6443}]}, {ports: [{protocol: TCP}], to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}]}]`},
	} {
		rendered := render(t, c.values)
		want := policy(t, typed[appsv1.Deployment](t, rendered, wakerObject).Spec.Selector.MatchLabels, c.ingress, c.egress)
		got := typed[networkingv1.NetworkPolicy](t, rendered, "NetworkPolicy platform/prod-evenkeel-waker")
		if diff := cmp.Diff(want, got.Spec); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
