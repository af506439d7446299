package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file gives Services and routes back to their users when a Rollout no longer needs them.

// followStrategy acts when a strategy comes into force, which the first of a pass counts as.
func (p *pass) followStrategy(ctx context.Context) error {
	spec, _ := model.Resolve(&p.world, nil)
	ro := spec.Rollout
	if p.followed != nil && *p.followed != ro.Strategy { // What the routers made of the old wiring says nothing of the new.
		p.givenBack = false
		p.done.Routed, p.done.Failed = nil, slices.DeleteFunc(p.done.Failed, func(failure task.Failure) bool {
			_, routing := failure.Action.(task.Route)
			return routing
		})
	}
	if p.followed = &ro.Strategy; p.givenBack || !spec.StrategySettled(&p.world) {
		return nil
	}
	p.givenBack = true
	return p.giveBackUnused(ctx, ro)
}

// giveBackUnused gives back the routes, and then the Services, that a Rollout does not use under the strategy in force.
func (p *pass) giveBackUnused(ctx context.Context, ro *model.Rollout) error {
	if ro.Fault.Wiring {
		return nil // A mistake in the strategy must not let other pods into a Service.
	}
	if ro.TrafficRouting() == nil && p.world.Rollout.TrafficRouting() == nil {
		if err := p.routers.Release(ctx, p.key); err != nil {
			return fmt.Errorf("put the routes back: %w", err)
		}
	}
	used := ro.ServiceNames()
	// A typo in a Service's name must not unpin the one that was meant.
	if slices.ContainsFunc(used, func(name string) bool { return p.world.Service(name) == nil }) {
		return nil
	}
	used = append(used, p.world.Rollout.ServiceNames()...) // Those of an edit may be pinned before it takes effect.
	return p.unmark(ctx, slices.DeleteFunc(p.marked.Keys(p.key), func(service kube.Key) bool { return slices.Contains(used, service.Name) }))
}

// giveBackAll is for a Rollout that is gone. While several of its revisions still have pods, as after an orphaning in
// mid-release, everything stays as it is: an unpinned Service would lead to all of them, approved or not.
func (c *Controller) giveBackAll(ctx context.Context, key kube.Key) (recheck time.Duration, _ error) {
	running := 0
	for _, rs := range c.replicaSetsOf(key) {
		if rs.Desired > 0 && !rs.Deleting && rs.Name == model.ReplicaSetName(key.Name, rs.Hash) {
			running++
		}
	}
	if running > 1 {
		return orphanRecheck, nil
	}
	if err := c.routers.Release(ctx, key); err != nil {
		return 0, fmt.Errorf("put the routes back: %w", err)
	}
	marked := c.marked.Keys(key)
	if len(marked) == 0 {
		return 0, nil
	}
	if wait := c.awaitsRestore(marked); wait > 0 {
		return wait, nil
	}
	if elsewhere, err := c.existsElsewhere(ctx, key); elsewhere || err != nil {
		return 0, err
	}
	return 0, c.unmark(ctx, marked)
}

// awaitsRestore returns how much longer Services keep their pins because one of them is new and came with its pin. A restore
// may have created it ahead of its Rollout, and without the pin it would lead to every revision that is restored next.
func (c *Controller) awaitsRestore(services []kube.Key) (wait time.Duration) {
	for _, key := range services {
		service := c.services.Get(key)
		if service == nil {
			continue
		}
		if _, ours := c.pinnedLately.Get(service.uid); !ours {
			wait = max(wait, time.Until(service.created.Add(model.RestoreGrace)))
		}
	}
	return wait
}

// orphanRecheck is for what wakes no Rollout: the end of a ReplicaSet that has no owner.
const orphanRecheck = 10 * time.Second

func (c *Controller) unmark(ctx context.Context, services []kube.Key) error {
	for _, service := range services {
		if err := c.markService(ctx, service, nil, "", ""); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("unpin Service %s: %w", service.Name, err)
		}
	}
	return nil
}

// existsElsewhere reports whether a Rollout that the cache lacks lives on, as one of another instance id does.
func (c *Controller) existsElsewhere(ctx context.Context, key kube.Key) (bool, error) {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(v1alpha1.RolloutKind)
	err := c.cluster.Client.Get(ctx, key, object)
	return err == nil && object.DeletionTimestamp == nil, client.IgnoreNotFound(err)
}
