package admission

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/serving"
	"evenkeel.dev/evenkeel/internal/serving/certs"
)

const (
	timeoutSeconds = 2
	// recheck is how often to look at what is not watched: our Service and ClusterRole.
	recheck = 30 * time.Second
)

// carriesOurKeys is a CEL expression. has() is false, not an error, on whatever else a custom resource keeps there.
var carriesOurKeys = fmt.Sprintf(`(has(object.metadata.annotations) && object.metadata.annotations.exists(k, k.matches(%[1]q))) ||
(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.annotations) &&
object.spec.template.metadata.annotations.exists(k, k.matches(%[1]q)))`,
	`(?i)^([^/]*\.)?(`+regexp.QuoteMeta(annotation.Domain)+`|`+regexp.QuoteMeta(annotation.LegacyDomain)+`)/`)

// hasOwnKeys is carriesOurKeys without the ReplicaSets and Rollouts that only have copies of their controller's keys, or
// Evenkeel's records. Those are written many times in each release. The webhooks pass over what other controllers own.
var hasOwnKeys = "(" + carriesOurKeys + `) && !(has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(o,
has(o.controller) && o.controller && o.apiVersion + "/" + o.kind in ["apps/v1/Deployment", "apps/v1/StatefulSet", "argoproj.io/v1alpha1/Rollout"]))`

// specChanges is a CEL expression. It leaves out the controller's own writes to metadata.
const specChanges = `oldObject == null || !has(oldObject.spec) || !has(object.spec) || object.spec != oldObject.spec`

// Registrar keeps the webhooks registered for the kinds that are being watched.
// A chart cannot do that, as it knows neither those kinds nor the certificate.
type Registrar struct {
	registration
	webhooks *Webhooks
	live     *kube.Cache[v1.MutatingWebhookConfiguration]
	// opens has the condition by which the admission policy refuses an update of a StatefulSet.
	opens *kube.Cache[string]
	loop  *kube.Loop[string]
}

// NewRegistrar sends no request.
func NewRegistrar(webhooks *Webhooks, cluster *kube.Cluster, install serving.Install, keeper *certs.Keeper) *Registrar {
	r := &Registrar{webhooks: webhooks, registration: registration{cluster: cluster, install: install, keeper: keeper}}
	r.loop = kube.NewLoop("webhooks", 1, r.pass)
	r.live = caches.Admission(cluster, "mutatingwebhookconfigurations", install.Name,
		func(live *v1.MutatingWebhookConfiguration) *v1.MutatingWebhookConfiguration { return live })
	r.opens = caches.Admission(cluster, "validatingadmissionpolicies", policy.Name(install.Name),
		func(live *v1.ValidatingAdmissionPolicy) *string { return new(policy.OpensPartition(live)) })
	wake := func() { r.loop.Add(install.Name) }
	r.opens.OnChange(func(kube.Change[string]) { wake() })
	r.live.OnChange(func(kube.Change[v1.MutatingWebhookConfiguration]) { wake() })
	webhooks.Workloads.OnKinds(wake)
	keeper.OnChange(wake)
	return r
}

// Run keeps the registration until ctx ends. It is for the leader.
func (r *Registrar) Run(ctx context.Context) error {
	go r.live.Run(ctx)
	go r.opens.Run(ctx)
	// Registering a part of the kinds first would cost writes on every restart.
	if err := kube.Await(ctx, r.live.Synced(), r.opens.Settled(), r.webhooks.Workloads.Settled(), r.keeper.Loaded()); err != nil {
		return err
	}
	r.loop.Add(r.install.Name)
	return r.loop.Run(ctx)
}

func (r *Registrar) pass(ctx context.Context, name string) (time.Duration, error) {
	live := r.live.Get(kube.Key{Name: name})
	if live != nil && !ours(r.install, live) {
		log.FromContext(ctx).Info("Cannot register the webhooks, as another install has this MutatingWebhookConfiguration; give this one another --name")
		return 0, nil
	}
	endpoint, reachable, err := r.locate(ctx)
	if !reachable {
		return recheck, err
	}

	wanted := r.configuration(endpoint)
	switch {
	case len(wanted.Webhooks) == 0 && live == nil:
		return 0, nil
	case len(wanted.Webhooks) == 0:
		return 0, client.IgnoreNotFound(r.cluster.Client.Delete(ctx, wanted))
	case live != nil && endpoint.Owns(live.OwnerReferences) && slices.EqualFunc(live.Webhooks, wanted.Webhooks, sameWebhook):
		return recheck, nil
	}
	if live != nil {
		wanted.ResourceVersion = live.ResourceVersion
	}
	if err := r.write(ctx, wanted); err != nil {
		return 0, err
	}
	r.live.Observe(wanted)
	return recheck, nil
}

// Withdraw deletes the install's webhooks. It is for a process that runs no Registrar.
func Withdraw(ctx context.Context, cluster *kube.Cluster, install serving.Install) error {
	var named v1.MutatingWebhookConfigurationList
	if err := cluster.Client.List(ctx, &named, client.MatchingFields{"metadata.name": install.Name}); err != nil {
		return fmt.Errorf("look for the webhooks: %w", err)
	}
	if len(named.Items) == 0 || !ours(install, &named.Items[0]) {
		return nil
	}
	if err := cluster.Client.Delete(ctx, &named.Items[0]); err != nil {
		return fmt.Errorf("delete the webhooks: %w", err)
	}
	return nil
}

func ours(install serving.Install, live *v1.MutatingWebhookConfiguration) bool {
	return !slices.ContainsFunc(live.Webhooks, func(w v1.MutatingWebhook) bool { return !callsUs(install, w.ClientConfig) })
}

func sameWebhook(live, wanted v1.MutatingWebhook) bool {
	live.NamespaceSelector = tolerated(live.NamespaceSelector, wanted.NamespaceSelector)
	return equality.Semantic.DeepEqual(live, wanted)
}

// configuration spells out what the server would default, so that it can be compared with the live one.
func (r *Registrar) configuration(endpoint serving.Endpoint) *v1.MutatingWebhookConfiguration {
	c := &v1.MutatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.SchemeGroupVersion.String(), Kind: "MutatingWebhookConfiguration"},
		ObjectMeta: r.metadata(endpoint),
	}
	kinds := rulesFor(r.webhooks.Workloads)
	if r.webhooks.Faults != Ignore {
		namespaces := v1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"namespaces"}, Scope: new(v1.ClusterScope)}
		c.Webhooks = append(c.Webhooks, r.webhook("annotations", pathFaults, endpoint, append(slices.Clone(kinds), namespaces), v1.Create, v1.Update))
	}
	if r.webhooks.Faults != Ignore && r.webhooks.Rollouts {
		c.Webhooks = append(c.Webhooks, r.specsWebhook(endpoint))
	}
	if r.webhooks.ReplicaGuard {
		guard := r.webhook("replicas", pathReplicas, endpoint, kinds, v1.Update)
		guard.MatchConditions = []v1.MatchCondition{{Name: "may-be-autoscaled", Expression: mayNeedGuard}}
		c.Webhooks = append(c.Webhooks, guard, r.scaleWebhook(endpoint, kinds))
	}
	if opens := r.opens.Get(kube.Key{Name: policy.Name(r.install.Name)}); opens != nil && *opens != "" {
		c.Webhooks = append(c.Webhooks, r.partitionWebhook(endpoint, *opens))
	}
	return c
}

// scaleWebhook is sent only the requests of the ScaleDisowner, so no autoscaler ever waits for it.
func (r *Registrar) scaleWebhook(endpoint serving.Endpoint, kinds []v1.Rule) v1.MutatingWebhook {
	scales := slices.Clone(kinds)
	for i := range scales {
		scales[i].Resources = []string{scales[i].Resources[0] + "/scale"}
	}
	w := r.webhook("scale", pathScale, endpoint, scales, v1.Update)
	w.MatchConditions = []v1.MatchCondition{{Name: "asks-to-disown", Expression: asksToDisown}}
	return w
}

// specsWebhook is sent the Rollouts and analysis templates of this controller instance, whenever their spec changes.
func (r *Registrar) specsWebhook(endpoint serving.Endpoint) v1.MutatingWebhook {
	rule := func(scope v1.ScopeType, resources ...string) v1.Rule {
		group := v1alpha1.GroupVersion
		return v1.Rule{APIGroups: []string{group.Group}, APIVersions: []string{group.Version}, Resources: resources, Scope: &scope}
	}
	w := r.webhook("specs", pathSpecs, endpoint, []v1.Rule{
		rule(v1.NamespacedScope, v1alpha1.RolloutResource.Resource, v1alpha1.AnalysisTemplateResource.Resource),
		rule(v1.ClusterScope, v1alpha1.ClusterAnalysisTemplateResource.Resource),
	}, v1.Create, v1.Update)
	w.MatchConditions = []v1.MatchCondition{{Name: "spec-changes", Expression: specChanges}}
	w.ObjectSelector = ofInstance(r.webhooks.InstanceID)
	return w
}
