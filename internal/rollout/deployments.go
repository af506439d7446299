package rollout

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// deployments follows the Deployments that are released in place. They are watched only once a Rollout is the record of one.
type deployments struct {
	*kube.Cache[model.Workload]
	client client.Client
	wanted chan struct{}
}

func newDeployments(c *Controller) *deployments {
	cache := caches.Deployments(c.cluster, func(object *appsv1.Deployment) *model.Workload {
		if ro := c.rollouts.Get(client.ObjectKeyFromObject(object)); ro != nil && ro.InPlace() || object.Annotations[inplace.KeyState] != "" {
			return model.NewDeployment(object)
		}
		return nil
	})
	cache.OnChange(func(change kube.Change[model.Workload]) {
		if !change.Initial && c.rollouts.Get(change.Key) != nil {
			wake(c, change, change.Key)
		}
	})
	return &deployments{Cache: cache, client: c.cluster.Client, wanted: make(chan struct{}, 1)}
}

// run keeps the cache, and runs beside it whatever else only these Deployments need.
func (d *deployments) run(ctx context.Context, beside func(context.Context)) {
	if kube.Await(ctx, d.wanted) == nil {
		go beside(ctx)
		d.Run(ctx)
	}
}

// get returns nil for a Deployment that does not exist. The cache also lacks one that has not changed since its Rollout was made.
func (d *deployments) get(ctx context.Context, key kube.Key) (*model.Workload, error) {
	kube.Signal(d.wanted)
	if err := kube.Await(ctx, d.Settled()); err != nil {
		return nil, err
	}
	if cached := d.Get(key); cached != nil {
		return cached, nil
	}
	var live appsv1.Deployment
	if err := d.client.Get(ctx, key, &live); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return nil, nil
		}
		return nil, fmt.Errorf("read Deployment %s: %w", key.Name, err)
	}
	return model.NewDeployment(&live), nil
}

// WakeDeployments queues the Rollouts of the workloads that are released in place.
func (c *Controller) WakeDeployments() {
	for _, ro := range c.rollouts.List() {
		if ro.InPlace() || ro.OfStatefulSet() {
			c.loop.AddIdle(kube.Key{Namespace: ro.Namespace, Name: ro.Name})
		}
	}
}
