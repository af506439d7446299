// Package release keeps a Rollout for each Deployment and StatefulSet that has release annotations, and the admission
// policy that holds Kubernetes back from rolling it out. It observes, applies and reports; package plan decides.
//
// A pass reads its objects from the server. Watches only say when to look, and a release that goes well gives no cause to.
package release

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

const workers = 8

// Config is what a Controller works with.
type Config struct {
	Cluster   *kube.Cluster
	Events    *kube.Events
	Workloads *watch.Set

	// Install is the name and the namespace of the install.
	Install    kube.Key
	InstanceID string
	// CopySecrets says that the key config may cover Secrets.
	CopySecrets bool
	// WhyIdle says why Run has not been running for so long, or returns "" if it is too soon to tell.
	WhyIdle func(time.Duration) string
}

// Controller acts while Run runs, which may be never, and explains itself to users the rest of the time.
type Controller struct {
	Config
	standing *kube.Standing
	profiles profiles
	policy   *policy.Keeper
	advisor  *advisor
	// releasing is true from Begin until its end, and onGate is what Begin was given.
	releasing atomic.Bool
	onGate    atomic.Pointer[func()]
	term      atomic.Pointer[term]
}

// term is one call of Run.
type term struct {
	*Controller
	reader  reader
	loop    *kube.Loop[watch.Ref]
	watches *watches
	// following holds the workloads whose plans depend on the status of their releases.
	following sync.Map
	// writes holds a *writeLog for each workload that has had writes lately.
	writes sync.Map
}

// New registers with the workloads, which must not be running yet. It sends no request.
func New(config Config) *Controller {
	c := &Controller{Config: config, standing: config.Events.Standing("release"), profiles: newProfiles(config.Cluster, config.Install)}
	c.advisor = newAdvisor(c)
	c.policy = policy.NewKeeper(policy.Config{Cluster: c.Cluster, Install: c.Install, Wanted: c.policyScope, OnChange: func() {
		if wake := c.onGate.Load(); wake != nil {
			(*wake)()
		}
		c.reconsider()
	}})
	c.profiles.OnChange(func(kube.Change[parsedProfiles]) {
		c.policy.Wake()
		c.reconsider()
	})
	c.Workloads.OnChange(c.workloadChanged)
	c.Workloads.OnKinds(c.reconsider)
	return c
}

// policyScope holds back every workload that asks for releases while Rollouts run. At other times it holds back only those
// that were taken up: they may have an aborted pod template, or a Service that is pinned to the pods that Kubernetes would replace.
func (c *Controller) policyScope() (policy.Scope, bool) {
	if c.releasing.Load() {
		return policy.Scope{TakenUp: true, Keys: true, Profiles: c.profiles.parsed().withStrategy}, kube.Closed(c.profiles.Settled())
	}
	listed := func(name schema.GroupKind) bool { kind := c.Workloads.Kind(name); return kind != nil && kind.Synced() }
	if c.advisor.whyIdle() == "" || !listed(workload.Deployment) || !listed(workload.StatefulSet) {
		return policy.Scope{}, false
	}
	return policy.Scope{TakenUp: len(c.Workloads.Select(func(o *workload.Object) bool { return o.State != "" || o.Held })) > 0}, true
}

// Begin puts the admission policy in force, or finds out why that cannot be done. Rollouts may run from then until end is
// called. onGate is called when Ungated changes.
func (c *Controller) Begin(ctx context.Context, onGate func()) (end func(), _ error) {
	if err := kube.Await(ctx, c.profiles.Settled()); err != nil {
		return nil, err
	}
	c.onGate.Store(&onGate)
	c.releasing.Store(true)
	end = func() {
		c.onGate.Store(nil)
		c.advisor.restart()
		c.releasing.Store(false)
	}
	if err := c.policy.Await(ctx); err != nil {
		end()
		return nil, err
	}
	return end, nil
}

// Ungated says why no new pod template of an annotated workload can be released, or returns "".
func (c *Controller) Ungated() string {
	if problem := c.policy.Problem(); problem != "" {
		return "Kubernetes cannot be held back from rolling out the Deployment, because " + problem
	}
	return ""
}

// Run keeps the Rollouts until ctx ends. It comes after Begin, and both can be called again afterwards.
func (c *Controller) Run(ctx context.Context) error {
	if err := c.standing.Recall(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Warnings that still stand will be repeated")
	}
	raw, err := c.Cluster.JSONClient(v1alpha1.GroupVersion)
	if err != nil {
		return err
	}
	t := &term{Controller: c, reader: reader{c.Cluster, raw}}
	t.loop = kube.NewLoop("release", workers, t.pass)
	t.watches = newWatches(ctx, c.Cluster, func(key kube.Key) { t.loop.Add(watch.Ref{Kind: workload.Deployment, Key: key}) })
	c.term.Store(t)
	defer c.term.Store(nil)
	c.reconsider()
	if err := t.findMarked(ctx); err != nil {
		log.FromContext(ctx).Error(err, "A Deployment that has lost both its release annotations and its Rollout may keep its locks")
	}
	return t.loop.Run(ctx)
}

// findMarked queues the Deployments whose ReplicaSets were taken up. One may have been replaced by a
// manifest without keys while no process was watching, and then nothing else leads to it.
func (t *term) findMarked(ctx context.Context) error {
	const pageSize = 500
	kind := appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
	for rs, err := range t.Cluster.ListMetadata(ctx, kind, pageSize, client.HasLabels{inplace.LabelScaledBy}) {
		if err != nil {
			return fmt.Errorf("list ReplicaSets: %w", err)
		}
		if owner := metav1.GetControllerOf(rs); owner != nil {
			t.loop.AddIdle(watch.Ref{Kind: workload.Deployment, Key: kube.Key{Namespace: rs.Namespace, Name: owner.Name}})
		}
	}
	return nil
}

// concerns reports whether an object, which may be nil, is a half of a release by annotation or asks to be.
func (c *Controller) concerns(o *workload.Object) bool {
	return o != nil && (o.StandsIn() || o.MayGetRollout() && (o.TakenUp() || hasKeys(o) || c.profiles.hasReleaseKeys(o.Profile)))
}

// subjectOf returns the workload that an object which concerns releases is, or stands in for.
func subjectOf(o *workload.Object) watch.Ref {
	ref := watch.Ref{Kind: workload.KindOf(o.APIVersion, o.Kind), Key: kube.Key{Namespace: o.Namespace, Name: o.Name}}
	if o.StandsIn() {
		ref.Kind = o.Controller
	}
	return ref
}

func hasKeys(o *workload.Object) bool { return len(o.Own.Release())+len(o.Template.Release()) > 0 }

func (c *Controller) workloadChanged(ref watch.Ref, before, after *workload.Object) {
	if before != nil && (after == nil || after.UID != before.UID) {
		c.standing.Forget(before.UID)
	}
	c.advisor.workloadChanged(ref, before, after)
	t := c.term.Load()
	if t == nil || !c.concerns(before) && !c.concerns(after) {
		return
	}
	// Events expire, so each pod template that cannot take its steps is told of again.
	retell := before != nil && after != nil && before.PodTemplate != after.PodTemplate && !after.TakenUp()
	if retell {
		c.standing.Forget(after.UID)
	}
	changed := retell || before == nil || after == nil || !sameInputs(before, after)
	for _, o := range []*workload.Object{before, after} {
		if !c.concerns(o) {
			continue
		}
		if _, following := t.following.Load(subjectOf(o)); following || changed {
			t.loop.Add(subjectOf(o))
		}
	}
}

func sameInputs(a, b *workload.Object) bool {
	return a.UID == b.UID && a.Deleting == b.Deleting && a.ReleaseInputs == b.ReleaseInputs &&
		a.Profile == b.Profile && a.TakenUp() == b.TakenUp() &&
		maps.Equal(a.Own.Release(), b.Own.Release()) && maps.Equal(a.Template.Release(), b.Template.Release())
}

func (c *Controller) reconsider() {
	c.advisor.reconsider()
	if t := c.term.Load(); t != nil {
		for _, ref := range c.Workloads.Select(c.concerns) {
			if o := c.cached(ref); o != nil {
				t.loop.AddIdle(subjectOf(o))
			}
		}
	}
}

// cached returns an object that the workloads' watches hold, or nil.
func (c *Controller) cached(ref watch.Ref) *workload.Object {
	if kind := c.Workloads.Kind(ref.Kind); kind != nil {
		return kind.Get(ref.Key)
	}
	return nil
}
