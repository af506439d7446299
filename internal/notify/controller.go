// Package notify is the notification controller. It works out which messages are due, with package plan and the
// ConfigMaps that package config reads, and hands them to the outbox. No other controller waits for a receiver.
package notify

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/notify/outbox"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// The reasons of the controller's Events.
const (
	// ReasonInvalid tells of a key, a subscription or an entry of the ConfigMap that sends nothing.
	ReasonInvalid event.Reason = "InvalidNotification"
	// ReasonDelayed tells of a message that will be tried again.
	ReasonDelayed event.Reason = "NotificationDelayed"
	// ReasonFailed tells of one that will not.
	ReasonFailed event.Reason = "NotificationFailed"
)

// Options configure a Controller.
type Options struct {
	Cluster   *kube.Cluster
	Events    *kube.Events
	Workloads *watch.Set
	Store     outbox.Store
	// Profiles names that ConfigMap.
	Profiles kube.Key
	// ConfigNamespace has the administrator's ConfigMap and Secret. With SelfService, each namespace may have its own too.
	ConfigNamespace string
	SelfService     bool
	// TenantGuard says which addresses the services of a self-service ConfigMap may call.
	TenantGuard egress.Guard
	InstanceID  string
	// Autoscaling is how long an HPA's trouble must last before it is told of. Zero tells of none.
	Autoscaling time.Duration
}

// Controller runs on the leader alone.
type Controller struct {
	Options
	configs    *configs
	namespaces *kube.Cache[namespace]
	profiles   *kube.Cache[annotation.Profiles]
	outbox     *outbox.Outbox
	metrics    *metrics
	checker    *checker
	leading    atomic.Bool
}

// namespace is one that has the notify key.
type namespace struct {
	uid  types.UID
	keys annotation.Keys
}

// New sets up the watches. It sends no request.
func New(options Options) *Controller {
	c := &Controller{Options: options, configs: newConfigs(options.Cluster, options.ConfigNamespace, options.SelfService)}
	c.namespaces = caches.Namespaces(c.Cluster, func(object *metav1.PartialObjectMetadata) *namespace {
		if keys := annotation.Keys(object.Annotations).Notify(); keys != nil {
			return &namespace{object.UID, keys}
		}
		return nil
	})
	c.profiles = caches.ConfigMap(c.Cluster, c.Profiles, func(profiles *corev1.ConfigMap) *annotation.Profiles {
		return new(annotation.Profiles(profiles.Data))
	})
	c.metrics = newMetrics(func() int { return c.outbox.Pending() })
	c.outbox = outbox.New(c.Store, newCourier(c.configs, c.TenantGuard, c.Events, c.metrics))
	c.checker = newChecker(c)
	return c
}

// Lead works until ctx ends.
func (c *Controller) Lead(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, run := range []func(context.Context){c.configs.run, c.namespaces.Run, c.profiles.Run} {
		running.Go(func() { run(ctx) })
	}
	// A stored message needs its service.
	if err := c.configs.await(ctx); err != nil {
		return err
	}
	running.Go(func() { c.outbox.Run(ctx) })
	if err := c.Await(ctx); err != nil {
		return err
	}
	if c.Autoscaling > 0 {
		running.Go(func() {
			c.configs.while(ctx, hasServices, func(ctx context.Context) error { return newAutoscalers(c).run(ctx) })
		})
	}
	c.leading.Store(true)
	return c.checker.run(ctx)
}

// Await blocks until Announce knows who is to be told. A watch that is refused does not hold it up.
func (c *Controller) Await(ctx context.Context) error {
	return kube.Await(ctx, c.outbox.Loaded(), c.namespaces.Settled(), c.profiles.Settled(), c.Workloads.Settled())
}

// WatchRollouts tests the conditions of triggers until ctx ends. Call it only while this process runs Rollouts, and after Await.
func (c *Controller) WatchRollouts(ctx context.Context) {
	c.configs.while(ctx, hasTriggers, func(ctx context.Context) error {
		rollouts, err := newRollouts(c)
		if err != nil {
			return err
		}
		return rollouts.run(ctx)
	})
}

// workload returns what is known of a workload's keys, or nil if it has none.
func (c *Controller) workload(ref watch.Ref) *workload.Object {
	if kind := c.Workloads.Kind(ref.Kind); kind != nil {
		return kind.Get(ref.Key)
	}
	return nil
}

// keysOf returns where a workload itself may have the notify key. It is nil if it has no keys.
func (c *Controller) keysOf(o *workload.Object) (keys annotation.NotifyInput) {
	if o != nil {
		keys.Own, keys.Template = o.Own, o.Template
	}
	if profiles := c.profiles.Get(c.Profiles); profiles != nil {
		keys.Profiles = *profiles
	}
	return keys
}

// destinations returns who gets the built-in messages of a workload. The checker tells of its faults.
func (c *Controller) destinations(inNamespace string, o *workload.Object) []annotation.Destination {
	keys := c.keysOf(o)
	if n := c.namespaces.Get(kube.Key{Name: inNamespace}); n != nil {
		keys.Namespace = n.keys
	}
	destinations, _ := annotation.ParseNotify(keys)
	return destinations
}
