package rollout

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

func (p *pass) createReplicaSet(ctx context.Context, a task.CreateReplicaSet) error {
	rs, err := p.replicaSetFor(ctx, a)
	if err != nil {
		return err
	}
	owner := model.ControllerOf(rs)
	switch err := p.cluster.Client.Create(ctx, rs); {
	case apierrors.IsInvalid(err):
		return refusal{fmt.Errorf("spec.template: %w", err), task.Invalid}
	case apierrors.IsAlreadyExists(err):
		// It may be ours, from a request whose answer was lost.
		if rs, err = p.sets().get(ctx, a.Name); err != nil {
			return err
		}
		if model.ControllerOf(rs) != owner || rs.DeletionTimestamp != nil || rs.Labels[v1alpha1.LabelPodTemplateHash] != a.Hash {
			return refusal{fmt.Errorf("another ReplicaSet is named %s", a.Name), task.NameTaken}
		}
	case err != nil:
		return err
	}
	p.replicaSets.Observe(rs)
	return nil
}

// replicaSetFor reads the pod template, which no cache has, and returns the ReplicaSet to create.
func (p *pass) replicaSetFor(ctx context.Context, a task.CreateReplicaSet) (*appsv1.ReplicaSet, error) {
	if p.world.Deployment() != nil {
		live, err := p.deployment().live(ctx)
		if err != nil {
			return nil, err
		}
		return a.InDeployment(live), nil
	}
	live, err := p.rollout().live(ctx)
	if err != nil {
		return nil, err
	}
	return a.Object(live), nil
}

// adopt asks the server about both objects before each try: the garbage collector orphans ReplicaSets while their Rollout is being deleted.
func (p *pass) adopt(ctx context.Context, rs *model.ReplicaSet) error {
	return p.sets().edit(ctx, rs, func(live *appsv1.ReplicaSet) (metadata, spec fields, err error) {
		owner := &metav1.PartialObjectMetadata{}
		owner.SetGroupVersionKind(v1alpha1.RolloutKind)
		if err := p.cluster.Client.Get(ctx, p.key, owner); client.IgnoreNotFound(err) != nil {
			return nil, nil, err
		}
		if owner.UID != p.world.Rollout.UID || owner.DeletionTimestamp != nil {
			return nil, nil, errOutdated
		}
		if metav1.GetControllerOf(live) != nil {
			p.replicaSets.Observe(live)
			return nil, nil, nil
		}
		return fields{"ownerReferences": append(live.OwnerReferences, p.ownerReference())}, nil, nil
	})
}
