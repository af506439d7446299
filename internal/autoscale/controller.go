// Package autoscale keeps one HorizontalPodAutoscaler for each annotated
// workload. It observes, applies and reports; package plan decides.
package autoscale

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/autoscale/poll"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

const workers = 8

// Config is what a Controller works with.
type Config struct {
	Cluster   *kube.Cluster
	Events    *kube.Events
	Workloads *watch.Set
	Poller    *poll.Poller
	// Detours leads Services to the wakers, and SettleTime is how long proxies may take to follow it.
	Detours    *detour.Keeper
	SettleTime time.Duration
	// Profiles names the ConfigMap.
	Profiles kube.Key
	// Delivery says how the values of queries reach HPAs now, and why not by Evenkeel if they cannot.
	Delivery func() (api plan.MetricsAPI, problem string)
	// DemandChanged is called when Needs may have changed.
	DemandChanged func()
}

// Controller watches on every replica, for the metrics API and the webhooks, and writes on the leader.
type Controller struct {
	Config
	hpas       *kube.Cache[plan.HPA]
	byWorkload *kube.Index[plan.HPA]
	byAPI      *kube.Index[plan.HPA]
	namespaces *kube.Cache[annotation.Keys]
	profiles   *kube.Cache[annotation.Profiles]

	keyless *keyless
	samples *samples

	loop     *kube.Loop[watch.Ref]
	standing *kube.Standing
	leading  atomic.Bool
	memory   memory
	// history is nil if none is kept.
	history History
}

// New sets up the watches. It sends no request.
func New(config Config) *Controller {
	c := &Controller{Config: config, standing: config.Events.Standing("autoscaling")}
	c.loop = kube.NewLoop("autoscale", workers, c.pass)

	c.hpas = caches.HPAs(c.Cluster, trimHPA)
	c.byWorkload, c.byAPI = c.hpas.Index(workloadKeys), c.hpas.Index(apiKeys)

	c.namespaces = caches.Namespaces(c.Cluster, func(namespace *metav1.PartialObjectMetadata) *annotation.Keys {
		if keys := annotation.Ours(namespace.Annotations).Inherited(); len(keys) > 0 {
			return &keys
		}
		return nil
	})
	c.profiles = caches.ConfigMap(c.Cluster, c.Profiles,
		func(profiles *corev1.ConfigMap) *annotation.Profiles { return new(annotation.Profiles(profiles.Data)) })
	c.keyless, c.samples = newKeyless(c.Cluster, c.Workloads, c.keylessChanged), newSamples(c.Cluster, c.wake)
	c.route()
	return c
}

// Watch keeps the caches current until ctx ends.
func (c *Controller) Watch(ctx context.Context) {
	var running sync.WaitGroup
	for _, run := range []func(context.Context){c.hpas.Run, c.namespaces.Run, c.profiles.Run} {
		running.Go(func() { run(ctx) })
	}
	// Until then, workloads keep the namespace schedules that their HPAs recorded.
	if kube.Await(ctx, c.namespaces.Synced()) == nil {
		c.Reconsider()
	}
	running.Wait()
}

// Await blocks until there is enough in the caches to decide by. Without the
// right to read namespaces or profiles the rest still works, so those may fail.
func (c *Controller) Await(ctx context.Context) error {
	return kube.Await(ctx, c.hpas.Synced(), c.namespaces.Settled(), c.profiles.Settled())
}

// Ready reports whether Await would return at once.
func (c *Controller) Ready() bool {
	return c.hpas.HasSynced() && kube.Closed(c.namespaces.Settled()) && kube.Closed(c.profiles.Settled())
}

// Lead reconciles until ctx ends.
func (c *Controller) Lead(ctx context.Context) error {
	if err := c.Await(ctx); err != nil {
		return err
	}
	if err := c.standing.Recall(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Warnings that still stand will be repeated")
	}
	c.Poller.Lead()
	c.leading.Store(true)
	go c.keyless.run(ctx, c.includesAny)
	go c.samples.run(ctx)
	c.Reconsider()
	return c.loop.Run(ctx)
}

// Reconsider queues, behind all else, every workload that has our keys or our HPA, or that its namespace includes.
func (c *Controller) Reconsider() {
	if !c.leading.Load() {
		return
	}
	c.loop.AddIdle(c.Workloads.Select(func(*workload.Object) bool { return true })...)
	c.keyless.check()
	for _, namespace := range c.namespaces.Keys() {
		if c.includes(namespace.Name) {
			c.loop.AddIdle(c.keyless.in(namespace.Name)...)
		}
	}
	for _, hpa := range c.hpas.List() {
		if plan.Managed(hpa) {
			c.loop.AddIdle(workloadsOf(hpa)...)
		}
	}
}

// includes reports whether a namespace's schedules cover workloads with no keys.
func (c *Controller) includes(namespace string) bool {
	keys := c.namespaces.Get(kube.Key{Name: namespace})
	return keys != nil && keys.IncludesAll()
}

func (c *Controller) includesAny() bool {
	return slices.ContainsFunc(c.namespaces.Keys(), func(namespace kube.Key) bool { return c.includes(namespace.Name) })
}

// Needs reports whether any HPA asks Evenkeel for a metric by way of an API.
func (c *Controller) Needs(api plan.MetricsAPI) bool { return c.byAPI.Has(kube.Key{Name: string(api)}) }

// Scales reports whether an HPA of ours scales the workload, or the Rollout that runs its pods.
func (c *Controller) Scales(ref watch.Ref) bool {
	return slices.ContainsFunc(c.byWorkload.List(indexKey(ref)), plan.Managed)
}

// HPAOn returns the name of an HPA whose target is the workload, whoever made it, or "".
func (c *Controller) HPAOn(ref watch.Ref) string {
	for _, hpa := range c.byWorkload.List(indexKey(ref)) {
		if targetOf(hpa) == ref {
			return hpa.Name
		}
	}
	return ""
}

// Surroundings returns what the keys of a workload in the namespace depend on.
func (c *Controller) Surroundings(namespace string) workload.Surroundings {
	return workload.Surroundings{
		Namespace: orZero(c.namespaces.Get(kube.Key{Name: namespace})),
		Profiles:  orZero(c.profiles.Get(c.Profiles)),
		Sources:   c.Poller.Sources().For(namespace),
	}
}

// bind tells the poller of an HPA's queries. They come from the HPA's record of
// the last good settings, so every replica serves the same ones.
func (c *Controller) bind(change kube.Change[plan.HPA]) {
	if c.Poller.Sources().None() || (change.Old != nil && change.New != nil && maps.Equal(change.Old.Annotations, change.New.Annotations)) {
		return
	}
	var queries []annotation.Query
	if settings := plan.Recorded(change.New); settings != nil {
		queries = settings.Queries
	}
	c.Poller.Bind(change.Key, queries, plan.Asleep(change.New))
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
