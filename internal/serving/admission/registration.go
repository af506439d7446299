package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/serving"
	"evenkeel.dev/evenkeel/internal/serving/certs"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// registration is what the keepers of the mutating and of the validating webhooks have in common.
type registration struct {
	cluster *kube.Cluster
	install serving.Install
	keeper  *certs.Keeper
	// unreachable is set while that has been logged.
	unreachable bool
}

// locate finds the way to this process. That there is none is logged once, and is no error.
func (r *registration) locate(ctx context.Context) (_ serving.Endpoint, reachable bool, _ error) {
	endpoint, err := r.install.Locate(ctx)
	_, unreachable := errors.AsType[serving.UnreachableError](err)
	if unreachable && !r.unreachable {
		log.FromContext(ctx).Info("Cannot register the webhooks", "reason", err.Error())
	}
	if r.unreachable = unreachable; unreachable {
		return endpoint, false, nil
	}
	return endpoint, err == nil, err
}

func (r *registration) metadata(endpoint serving.Endpoint) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: r.install.Name, OwnerReferences: endpoint.Owners, Labels: map[string]string{plan.LabelManagedBy: plan.Manager}}
}

// write creates a configuration, or changes the one whose resource version it has.
func (r *registration) write(ctx context.Context, wanted client.Object) error {
	// A merge patch replaces the list of webhooks whole, but only an apply can create by name.
	patchType := types.ApplyPatchType
	if wanted.GetResourceVersion() != "" {
		patchType = types.MergePatchType
	}
	body, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	if err := r.cluster.Client.Patch(ctx, wanted, client.RawPatch(patchType, body)); err != nil {
		return fmt.Errorf("register the webhooks: %w", err)
	}
	return nil
}

func callsUs(install serving.Install, config v1.WebhookClientConfig) bool {
	return config.Service != nil && install.Is(kube.Key{Namespace: config.Service.Namespace, Name: config.Service.Name})
}

// tolerated lets others add to a namespace selector, as some managed clusters do to every webhook. It returns wanted if that is all that differs.
func tolerated(live, wanted *metav1.LabelSelector) *metav1.LabelSelector {
	if live != nil && equality.Semantic.DeepEqual(live.MatchLabels, wanted.MatchLabels) {
		return wanted
	}
	return live
}

// rulesFor returns a rule for each kind that is being watched.
func rulesFor(workloads *watch.Set) (rules []v1.Rule) {
	for _, kind := range workloads.Kinds() {
		rules = append(rules, v1.Rule{
			APIGroups: []string{kind.Group}, APIVersions: []string{kind.Version},
			Resources: []string{kind.Resource.Resource}, Scope: new(v1.NamespacedScope),
		})
	}
	return rules
}

// ofInstance selects the objects of one controller instance.
func ofInstance(id string) *metav1.LabelSelector {
	instance := metav1.LabelSelectorRequirement{Key: v1alpha1.LabelInstanceID, Operator: metav1.LabelSelectorOpDoesNotExist}
	if id != "" {
		instance.Operator, instance.Values = metav1.LabelSelectorOpIn, []string{id}
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{instance}}
}

// webhook spells out what the server would default, so that it can be compared with the live one.
func (r *registration) webhook(name, path string, endpoint serving.Endpoint, rules []v1.Rule, operations ...v1.OperationType) v1.MutatingWebhook {
	w := v1.MutatingWebhook{
		Name: name + "." + annotation.Domain,
		ClientConfig: v1.WebhookClientConfig{
			Service:  &v1.ServiceReference{Namespace: endpoint.Service.Namespace, Name: endpoint.Service.Name, Port: &endpoint.Port, Path: &path},
			CABundle: r.keeper.Bundle(),
		},
		MatchConditions:   []v1.MatchCondition{{Name: "carries-evenkeel-annotations", Expression: hasOwnKeys}},
		NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{},
		FailurePolicy: new(v1.Ignore), TimeoutSeconds: new(int32(timeoutSeconds)),
		MatchPolicy: new(v1.Equivalent), SideEffects: new(v1.SideEffectClassNone), ReinvocationPolicy: new(v1.NeverReinvocationPolicy),
		AdmissionReviewVersions: []string{"v1"},
	}
	if r.cluster.Namespace != "" {
		w.NamespaceSelector.MatchLabels = map[string]string{"kubernetes.io/metadata.name": r.cluster.Namespace}
	}
	for _, rule := range rules {
		w.Rules = append(w.Rules, v1.RuleWithOperations{Operations: operations, Rule: rule})
	}
	return w
}
