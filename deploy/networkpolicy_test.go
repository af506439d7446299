package deploy_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/test/harness"
)

const narrowPolicy = `
serving: {port: 10250}
networkPolicy:
  enabled: true
  apiServerFrom: [{ipBlock: {cidr: 10.0.0.0/28}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
  egress: [{ports: [{port: 6443}]}]`

// withHooks returns all that Helm renders, by kind and name.
func withHooks(t *testing.T, values string) map[string]map[string]any {
	t.Helper()
	cmd := exec.Command(harness.Program(t, "helm"),
		"template", "evenkeel", "./evenkeel", "--namespace=ops", "--kube-version=1.37.0", "--set=crds=never", "--values=-")
	cmd.Stdin, cmd.Stderr = strings.NewReader(values), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return objects(t, string(out))
}

// typed fails on a field that Kubernetes does not have.
func typed[T any](t *testing.T, rendered map[string]map[string]any, key string) (object T) {
	t.Helper()
	if rendered[key] == nil {
		t.Fatalf("the chart has no %s", key)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(rendered[key], &object, true); err != nil {
		t.Fatalf("%s: %v", key, err)
	}
	return object
}

func TestNetworkPolicyIsOffUnlessAskedFor(t *testing.T) {
	for _, values := range []string{"", "networkPolicy: null"} {
		for key := range withHooks(t, values) {
			if strings.HasPrefix(key, "NetworkPolicy") {
				t.Errorf("the values %q give %s", values, key)
			}
		}
	}
}

func TestNetworkPolicyAdmitsWhatEvenkeelNeeds(t *testing.T) {
	for name, c := range map[string]struct{ values, ingress, egress string }{
		"open": {"networkPolicy: {enabled: true}", `[{ports: [{protocol: TCP, port: HTTPS}]}, {ports: [{protocol: TCP, port: METRICS}]}]`, `[{}]`},
		"narrow": {narrowPolicy, `[
			{ports: [{protocol: TCP, port: HTTPS}], from: [{ipBlock: {cidr: 10.0.0.0/28}}]},
			{ports: [{protocol: TCP, port: METRICS}], from: [{namespaceSelector: {matchLabels: {team: monitoring}}}]}]`,
			`[{ports: [{port: 6443}]}]`},
	} {
		t.Run(name, func(t *testing.T) {
			rendered := withHooks(t, c.values)
			// The ports and the selectors must be those of the pods, whatever they are.
			deployment := typed[appsv1.Deployment](t, rendered, "Deployment ops/evenkeel")
			ingress := c.ingress
			for _, port := range deployment.Spec.Template.Spec.Containers[0].Ports {
				ingress = strings.ReplaceAll(ingress, strings.ToUpper(port.Name), fmt.Sprint(port.ContainerPort))
			}
			job := typed[batchv1.Job](t, rendered, "Job ops/evenkeel-hand-back")
			controller := policy(t, deployment.Spec.Selector.MatchLabels, ingress, c.egress)
			if name == "narrow" {
				wakers := typed[appsv1.Deployment](t, rendered, "Deployment ops/evenkeel-waker").Spec
				status := fmt.Sprintf("[{ports: [{protocol: TCP, port: %d}]}]", wakers.Template.Spec.Containers[0].Ports[0].ContainerPort)
				toWakers := policy(t, nil, "null", status).Egress[0]
				toWakers.To = []networkingv1.NetworkPolicyPeer{{PodSelector: wakers.Selector}}
				controller.Egress = append(controller.Egress, toWakers)
			}

			for name, want := range map[string]networkingv1.NetworkPolicySpec{
				"evenkeel":           controller,
				"evenkeel-hand-back": policy(t, map[string]string{batchv1.JobNameLabel: job.Name}, "null", c.egress),
			} {
				got := typed[networkingv1.NetworkPolicy](t, rendered, "NetworkPolicy ops/"+name)
				if diff := cmp.Diff(want, got.Spec); diff != "" {
					t.Errorf("%s (-want +got):\n%s", name, diff)
				}
			}
		})
	}
}

func policy(t *testing.T, pods map[string]string, ingress, egress string) (spec networkingv1.NetworkPolicySpec) {
	t.Helper()
	text := fmt.Sprintf("{policyTypes: [Ingress, Egress], ingress: %s, egress: %s}", ingress, egress)
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	spec.PodSelector.MatchLabels = pods
	return spec
}
