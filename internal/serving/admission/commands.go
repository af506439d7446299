package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/serving"
	"evenkeel.dev/evenkeel/internal/serving/certs"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

const (
	pathCommands   = Prefix + "commands"
	hookOfRollouts = "rollout-commands"
	// keepIdle is how long the webhook for Rollouts stays while they are not run. It outlasts a change of leader, which so costs no write.
	keepIdle = 2 * time.Minute
)

// History is the webhooks' view of the recorder.
type History interface {
	// Witness takes an object before and after an update, as JSON.
	Witness(kind schema.GroupKind, before, after []byte, user record.User)
	// ReleasesIdleFor is false while Evenkeel runs Rollouts. OnReleases takes a handler for when it begins to.
	ReleasesIdleFor() (time.Duration, bool)
	OnReleases(handler func())
}

// Commands tells history who gives each command, which only admission knows. Its webhooks are validating
// ones, because those are shown an object just as it will be stored. They never refuse, and answer from memory.
type Commands struct {
	registration
	history    History
	workloads  *watch.Set
	instanceID string
	live       *kube.Cache[v1.ValidatingWebhookConfiguration]
	loop       *kube.Loop[string]
	// self is Evenkeel's own user, once that is known.
	self string
}

// NewCommands sends no request.
func NewCommands(history History, workloads *watch.Set, instanceID string, cluster *kube.Cluster, install serving.Install, keeper *certs.Keeper) *Commands {
	c := &Commands{registration: registration{cluster: cluster, install: install, keeper: keeper}, history: history, workloads: workloads, instanceID: instanceID}
	c.loop = kube.NewLoop("command-webhooks", 1, c.pass)
	c.live = caches.Admission(cluster, "validatingwebhookconfigurations", install.Name,
		func(live *v1.ValidatingWebhookConfiguration) *v1.ValidatingWebhookConfiguration { return live })
	wake := func() { c.loop.Add(install.Name) }
	c.live.OnChange(func(kube.Change[v1.ValidatingWebhookConfiguration]) { wake() })
	workloads.OnKinds(wake)
	keeper.OnChange(wake)
	history.OnReleases(wake)
	return c
}

// Serve adds the webhooks' path, on every replica.
func (c *Commands) Serve(mux *http.ServeMux) {
	mux.Handle("POST "+pathCommands, reviewer(c.witness))
}

func (c *Commands) witness(_ context.Context, request admission.Request) admission.Response {
	if !ptr.Deref(request.DryRun, false) && request.UserInfo.Username != "" {
		var options metav1.UpdateOptions
		_ = json.Unmarshal(request.Options.Raw, &options) // The client's name is only an extra.
		c.history.Witness(schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}, request.OldObject.Raw, request.Object.Raw,
			record.User{Name: request.UserInfo.Username, Client: options.FieldManager})
	}
	return admission.Allowed("")
}

// Register keeps the webhooks registered until ctx ends. It is for the leader.
func (c *Commands) Register(ctx context.Context) error {
	go c.live.Run(ctx)
	if err := kube.Await(ctx, c.live.Synced(), c.workloads.Settled(), c.keeper.Loaded()); err != nil {
		return err
	}
	c.loop.Add(c.install.Name)
	return c.loop.Run(ctx)
}

func (c *Commands) pass(ctx context.Context, name string) (time.Duration, error) {
	live := c.live.Get(kube.Key{Name: name})
	if live != nil && !oursValidating(c.install, live) {
		log.FromContext(ctx).Info("Cannot register the webhooks for history, as another install has this ValidatingWebhookConfiguration; give this one another --name")
		return 0, nil
	}
	endpoint, reachable, err := c.locate(ctx)
	if !reachable {
		return recheck, err
	}
	if c.self == "" {
		review := &authenticationv1.SelfSubjectReview{}
		if err := c.cluster.Client.Create(ctx, review); err != nil {
			return 0, fmt.Errorf("ask who Evenkeel's user is: %w", err)
		}
		c.self = review.Status.UserInfo.Username
	}
	wanted := &v1.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: c.metadata(endpoint), Webhooks: []v1.ValidatingWebhook{c.workloadsWebhook(endpoint)},
	}
	registered := live != nil && slices.ContainsFunc(live.Webhooks, func(w v1.ValidatingWebhook) bool { return strings.HasPrefix(w.Name, hookOfRollouts) })
	if idleFor, idle := c.history.ReleasesIdleFor(); !idle || registered && idleFor < keepIdle {
		wanted.Webhooks = append(wanted.Webhooks, c.rolloutsWebhook(endpoint))
	}
	if live != nil && endpoint.Owns(live.OwnerReferences) && slices.EqualFunc(live.Webhooks, wanted.Webhooks, sameValidating) {
		return recheck, nil
	}
	if live != nil {
		wanted.ResourceVersion = live.ResourceVersion
	}
	if err := c.write(ctx, wanted); err != nil {
		return 0, err
	}
	c.live.Observe(wanted)
	return recheck, nil
}

// WithdrawCommands deletes the install's webhooks for history. It is for a process that records none.
func WithdrawCommands(ctx context.Context, cluster *kube.Cluster, install serving.Install) error {
	live := &v1.ValidatingWebhookConfiguration{}
	if err := cluster.Client.Get(ctx, kube.Key{Name: install.Name}, live); err != nil || !oursValidating(install, live) {
		return err
	}
	return cluster.Client.Delete(ctx, live)
}

func oursValidating(install serving.Install, live *v1.ValidatingWebhookConfiguration) bool {
	return !slices.ContainsFunc(live.Webhooks, func(w v1.ValidatingWebhook) bool { return !callsUs(install, w.ClientConfig) })
}

func sameValidating(live, wanted v1.ValidatingWebhook) bool {
	live.NamespaceSelector = tolerated(live.NamespaceSelector, wanted.NamespaceSelector)
	return equality.Semantic.DeepEqual(live, wanted)
}

// differs is a CEL expression for a field that an update changes. path is in CEL's optional syntax.
func differs(path string) string { return fmt.Sprintf("object.%[1]s != oldObject.%[1]s", path) }

// workloadsWebhook is sent the updates of workloads with keys that keep them awake, or pause them or change their pod template.
func (c *Commands) workloadsWebhook(endpoint serving.Endpoint) v1.ValidatingWebhook {
	awake := func(one, other string) string {
		return fmt.Sprintf("%[1]s.metadata.?annotations.orValue({}).exists(k, k.matches(%[3]q) && %[1]s.metadata.annotations[?k] != %[2]s.metadata.?annotations[?k])",
			one, other, "(?i)^"+regexp.QuoteMeta(annotation.KeyAwakeUntil)+"$")
	}
	edits := fmt.Sprintf("request.resource.resource in ['deployments', 'statefulsets', 'rollouts'] && %s || request.resource.resource == 'deployments' && %s",
		differs("?spec.?template"), differs("?spec.?paused"))
	return c.commandWebhook("workload-commands", endpoint, rulesFor(c.workloads), fmt.Sprintf("(%s) && (%s || %s || %s)",
		carriesOurKeys, edits, awake("object", "oldObject"), awake("oldObject", "object")))
}

// rolloutsWebhook is sent the updates of this instance's Rollouts that change what a command changes.
func (c *Commands) rolloutsWebhook(endpoint serving.Endpoint) v1.ValidatingWebhook {
	requested := fmt.Sprintf("?status.?conditions.orValue([]).exists(c, c.?reason.orValue('') in [%q, %q])", model.ReasonOverrideRequested, model.ReasonGiveUpRequested)
	var changes []string
	for _, path := range []string{
		"?status.?abort", "?status.?abortedAt", "?status.?promoteFull", "?status.?pauseConditions", "?status.?currentStepIndex", requested,
		"?spec.?paused", "?spec.?restartAt", "?spec.?template", "metadata.?annotations[?'" + annotation.KeyAwakeUntil + "']",
	} {
		changes = append(changes, differs(path))
	}
	rollouts := v1alpha1.RolloutResource
	w := c.commandWebhook(hookOfRollouts, endpoint, []v1.Rule{{
		APIGroups: []string{rollouts.Group}, APIVersions: []string{rollouts.Version},
		Resources: []string{rollouts.Resource, rollouts.Resource + "/status"}, Scope: new(v1.NamespacedScope),
	}}, strings.Join(changes, " || "))
	w.ObjectSelector = ofInstance(c.instanceID)
	return w
}

func (c *Commands) commandWebhook(name string, endpoint serving.Endpoint, rules []v1.Rule, isCommand string) v1.ValidatingWebhook {
	like := c.webhook(name, pathCommands, endpoint, rules, v1.Update)
	return v1.ValidatingWebhook{
		Name: like.Name, ClientConfig: like.ClientConfig, Rules: like.Rules, NamespaceSelector: like.NamespaceSelector, ObjectSelector: like.ObjectSelector,
		FailurePolicy: like.FailurePolicy, TimeoutSeconds: like.TimeoutSeconds, MatchPolicy: like.MatchPolicy, AdmissionReviewVersions: like.AdmissionReviewVersions,
		SideEffects: new(v1.SideEffectClassNoneOnDryRun),
		MatchConditions: []v1.MatchCondition{
			{Name: "not-evenkeel", Expression: fmt.Sprintf("request.userInfo.username != %q", c.self)},
			{Name: "is-a-command", Expression: isCommand},
		},
	}
}
