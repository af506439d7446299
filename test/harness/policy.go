package harness

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Policy is an admission policy on creating and updating one resource. A namespace can have one at a time.
type Policy struct {
	Namespace string
	// Resource is a plural, such as "replicasets" or "rollouts/status".
	Resource string
	// When is a CEL condition for the writes that the policy acts on.
	When string
	// Patch is a JSONPatch in CEL, which is applied to those writes. Without one, they are refused.
	Patch string
}

// Every policy also acts on a ConfigMap of this name. A dry run of its creation shows whether the policy is in force.
const (
	probeName = "policy-probe"
	// The request for an object with generateName has no name.
	isProbe = "has(request.name) && request.name == '" + probeName + "'"
)

const mutatingPolicy = "MutatingAdmissionPolicy"

// policyRefusal is the message with which a Policy refuses a write.
const policyRefusal = "the test refuses this"

// ServesMutatingPolicies reports whether a Policy can have a Patch on this version of Kubernetes.
func (c *Cluster) ServesMutatingPolicies() bool {
	kind := admissionv1.SchemeGroupVersion.WithKind(mutatingPolicy)
	_, err := c.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	return !meta.IsNoMatchError(err)
}

// NeedMutatingPolicies skips the test unless ServesMutatingPolicies.
func (c *Cluster) NeedMutatingPolicies(t testing.TB) {
	t.Helper()
	if !c.ServesMutatingPolicies() {
		t.Skip("this version of Kubernetes does not serve MutatingAdmissionPolicy")
	}
}

func (p Policy) kind() string {
	if p.Patch != "" {
		return mutatingPolicy
	}
	return "ValidatingAdmissionPolicy"
}

func (p Policy) manifests() string {
	effect, actions := `validations: [{expression: "false", message: `+policyRefusal+`}]`, "validationActions: [Deny]"
	if p.Patch != "" {
		patch := fmt.Sprintf("%s ? [JSONPatch{op: 'add', path: '/immutable', value: true}] : [%s]", isProbe, p.Patch)
		effect, actions = fmt.Sprintf("reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]", patch), ""
	}
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: %[1]s, metadata: {name: %[2]s}, spec: {
  matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}, resourceRules: [
    {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%[3]s]},
    {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [%[4]s]}]},
  matchConditions: [{name: when, expression: %[5]q}], %[6]s}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: %[1]sBinding, metadata: {name: %[2]s}, spec: {policyName: %[2]s, %[7]s}}
`, p.kind(), p.Namespace, p.Resource, probeName, isProbe+" || ("+p.When+")", effect, actions)
}

// Enforce returns once the API server applies a policy.
func (c *Cluster) Enforce(ctx context.Context, p Policy) error {
	if err := c.TryApply(ctx, "", p.manifests()); err != nil {
		return err
	}
	return c.awaitPolicy(ctx, p, true)
}

// Mutate enforces a policy that sets one field in each write to a resource, or skips the test if Kubernetes cannot.
// path is a JSON pointer, and value a CEL expression.
func (c *Cluster) Mutate(t testing.TB, namespace, resource, path, value string) {
	t.Helper()
	c.NeedMutatingPolicies(t)
	patch := fmt.Sprintf("JSONPatch{op: 'add', path: %q, value: %s}", path, value)
	if err := c.Enforce(t.Context(), Policy{Namespace: namespace, Resource: resource, When: "true", Patch: patch}); err != nil {
		t.Fatal(err)
	}
}

// Lift deletes a policy, and returns once the API server no longer applies it.
func (c *Cluster) Lift(ctx context.Context, p Policy) error {
	for _, kind := range []string{p.kind() + "Binding", p.kind()} {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(kind))
		object.SetName(p.Namespace)
		if err := c.Client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return c.awaitPolicy(ctx, p, false)
}

func (c *Cluster) awaitPolicy(ctx context.Context, p Policy, inForce bool) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: probeName}}
		err := c.Client.Create(ctx, probe, client.DryRunAll)
		if err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy") {
			return inForce, nil
		}
		return (probe.Immutable != nil) == inForce, err
	})
	if err != nil {
		return fmt.Errorf("wait for the %s of %s: %w", p.kind(), p.Namespace, err)
	}
	return nil
}
