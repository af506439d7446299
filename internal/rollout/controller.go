// Package rollout is the Rollout controller. It observes, has package plan decide, applies and reports.
package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/analysis/templatecache"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/plugin"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
)

const workers = 16

// MessageSynced is logged when the caches are full and the first pass can begin.
const MessageSynced = "Read the Rollouts and what they own"

// Options configure a Controller.
type Options struct {
	InstanceID string
	Routers    routers.Options
	// WarmUp is how long a pod must have been ready for its CPU to count.
	WarmUp time.Duration
	// Version is shown in a metric.
	Version string
	// Ungated says why the admission policy for Deployments is not in force, or returns "". Call WakeDeployments when that changes.
	Ungated func() string
	// Notifier is told of each write that has Events. It is nil if notifications are off.
	Notifier Notifier
	// History is nil if none is kept.
	History History
	// CopySecrets lets the key config cover Secrets.
	CopySecrets bool
	// Plugins is nil if plugins are off. The caller runs it.
	Plugins *plugin.Host
}

// Controller runs the Rollouts of one instance id.
type Controller struct {
	cluster *kube.Cluster
	// raw leaves Rollouts as JSON, so that one that does not decode can still be told so.
	raw       rest.Interface
	events    *kube.Events
	notifier  Notifier
	history   History
	templates *templatecache.Cache
	routers   *routers.Engine
	workloads *workloads
	// deployments are those that are released in place, and podLabels labels their pods.
	deployments  *deployments
	podLabels    *podLabeller
	statefulSets *statefulSets
	stepPlugins  *stepPlugins
	configs      *configs
	groups       *groups
	namespaces   *namespaces
	ungated      func() string
	metrics      *metrics
	loop         *kube.Loop[kube.Key]

	rollouts          *kube.Cache[model.Rollout]
	replicaSets       *children[model.ReplicaSet]
	runs, experiments *children[model.Run]
	services          *kube.Cache[service]
	autoscalers       *children[hpa.Autoscaler]
	// marked finds Services by the Rollout that they are marked for.
	marked *kube.Index[service]

	// countsDue holds, for each Rollout whose recorded pod counts are behind, when they will be written.
	countsDue perRollout[time.Time]
	samples   perRollout[*model.Sample]
	memories  perRollout[model.Memory]
	warmUp    time.Duration
	// refused is true while the user knows of a write that is being refused.
	refused perRollout[bool]
	// unconfirmed is an action whose outcome is unknown.
	unconfirmed perRollout[task.Action]
	// repeats has a *task.Repeats by the UID of each Rollout that has been written for lately.
	repeats *cache.Expiring
	// pinnedLately holds the UIDs of the Services that this process has just written to.
	pinnedLately *cache.Expiring
}

// New returns a controller that does nothing until Run is called. The caller runs the templates' cache.
func New(cluster *kube.Cluster, events *kube.Events, templates *templatecache.Cache, options Options) (*Controller, error) {
	raw, err := cluster.JSONClient(v1alpha1.GroupVersion)
	if err != nil {
		return nil, err
	}
	c := &Controller{
		cluster: cluster, raw: raw, events: events, templates: templates, warmUp: options.WarmUp, ungated: options.Ungated,
		notifier: options.Notifier, history: options.History,
		repeats: cache.NewExpiring(), pinnedLately: cache.NewExpiring(),
	}
	c.rollouts = caches.Rollouts(cluster, caches.OfInstance(options.InstanceID), decodeRollout)
	c.metrics = newMetrics(options.Version)
	c.loop = kube.NewLoop("rollout", workers, c.metrics.passes.Measure(c.reconcile, func(key kube.Key) bool { return c.rollouts.Get(key) != nil }))
	options.Routers.RestoreGrace = model.RestoreGrace
	options.Routers.Plugins = options.Plugins
	c.routers = routers.New(cluster, options.Routers, func(key kube.Key) { c.loop.Add(key) })
	c.rollouts.OnChange(func(change kube.Change[model.Rollout]) { wake(c, change, change.Key) })

	c.replicaSets = follow(c, caches.ReplicaSets(cluster, trimReplicaSet))
	c.runs = follow(c, caches.AnalysisRuns(cluster, caches.WithLabel(v1alpha1.LabelRolloutType), decodeAnalysisRun))
	c.experiments = follow(c, caches.Experiments(cluster, caches.WithLabel(v1alpha1.LabelPodTemplateHash), decodeExperiment))
	c.followAutoscalers()
	c.followServices()
	c.followTemplates()
	c.rollouts.OnChange(c.hurryAbort)
	c.stepPlugins = newStepPlugins(c, options.Plugins)
	c.configs, c.groups, c.namespaces = newConfigs(cluster, options.CopySecrets, c.loop.Add), newGroups(c), newNamespaces(c)
	c.workloads, c.deployments, c.podLabels = newWorkloads(c), newDeployments(c), newPodLabeller(c)
	c.statefulSets = newStatefulSets(c)
	return c, nil
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { c.workloads.run(ctx) })
	running.Go(func() { c.configs.run(ctx) })
	running.Go(func() { c.namespaces.Run(ctx) })
	running.Go(func() {
		// A Service is kept only if a known Rollout names it. Each of the others would have to be read in every pass.
		if kube.Await(ctx, c.rollouts.Synced()) == nil {
			c.services.Run(ctx)
		}
	})
	synced := []<-chan struct{}{c.templates.Synced(), c.namespaces.Settled(), c.services.Synced()}
	for _, watched := range []interface {
		Run(context.Context)
		Synced() <-chan struct{}
	}{c.rollouts, c.replicaSets, c.runs, c.experiments, c.autoscalers} {
		running.Go(func() { watched.Run(ctx) })
		synced = append(synced, watched.Synced())
	}
	// If ctx ends first, the loop only shuts its queue down.
	if kube.Await(ctx, synced...) == nil {
		log.FromContext(ctx).Info(MessageSynced, "rollouts", len(c.rollouts.Keys()))
		running.Go(func() { c.routers.Run(ctx) })
		running.Go(func() { c.deployments.run(ctx, c.podLabels.run) })
		running.Go(func() { c.statefulSets.run(ctx) })
	}
	if err := c.loop.Run(ctx); err != nil {
		return fmt.Errorf("run Rollouts: %w", err)
	}
	return nil
}

// wake queues the Rollouts that a change concerns. A pass sees its own writes, so those wake nobody.
func wake[T any](c *Controller, change kube.Change[T], keys ...kube.Key) {
	switch {
	case change.Own:
	case !change.Initial:
		c.loop.Add(keys...)
	default:
		for _, key := range keys {
			ro := c.rollouts.Get(key)
			// The last leader may have been putting a status write off. If each one did, leaders that die young would never make it.
			if ro != nil && ro.Status.Phase == v1alpha1.RolloutPhaseProgressing {
				c.countsDue.set(key, time.Now())
			}
			// After a restart, the releases under way go first.
			if ro != nil && ro.Status.CurrentPodHash != ro.Status.StableRS {
				c.loop.Add(key)
			} else {
				c.loop.AddIdle(key)
			}
		}
	}
}

func (c *Controller) followTemplates() {
	// A namespaced template can be included by a cluster-scoped one, so references are filed by name alone.
	users := c.rollouts.Index(func(ro *model.Rollout) (keys []kube.Key) {
		for analysis := range ro.Analyses() {
			for _, ref := range analysis.Templates {
				keys = append(keys, kube.Key{Name: ref.TemplateName})
			}
		}
		return keys
	})
	c.templates.OnChange(func(namespace string, ref template.Ref) {
		for _, key := range users.Keys(kube.Key{Name: ref.Name}) {
			if namespace == "" || namespace == key.Namespace {
				c.loop.AddIdle(key)
			}
		}
	})
}
