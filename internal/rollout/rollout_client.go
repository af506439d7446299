package rollout

import (
	"context"
	"encoding/json"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// rolloutClient reads and writes the Rollout that a world was observed for.
type rolloutClient struct {
	*Controller
	key   kube.Key
	world *model.World
}

func (p *pass) rollout() rolloutClient { return rolloutClient{p.Controller, p.key, &p.world} }

func (c rolloutClient) patch(ctx context.Context, kind types.PatchType, patch any, subresource ...string) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	stored, err := kube.Send(ctx, c.raw.Patch(kind).Namespace(c.key.Namespace).Resource(v1alpha1.RolloutResource.Resource).
		Name(c.key.Name).SubResource(subresource...).Param("fieldManager", kube.FieldOwner).Body(body))
	if err != nil {
		return err
	}
	object, err := kube.ParseRawObject(stored)
	if err == nil {
		c.rollouts.Observe(object)
	}
	return err
}

// setReplicas must not overwrite what an autoscaler has just written.
func (c rolloutClient) setReplicas(ctx context.Context, a task.SetReplicas) error {
	metadata := fields{"resourceVersion": c.world.Rollout.ResourceVersion}
	if a.PassedOn {
		metadata["annotations"] = fields{inplace.KeyReplicas: strconv.Itoa(int(a.To))}
	}
	err := c.patch(ctx, types.MergePatchType, fields{"metadata": metadata, "spec": fields{"replicas": a.To}})
	if apierrors.IsConflict(err) {
		return errOutdated
	}
	return err
}

func (c rolloutClient) recordCohort(ctx context.Context, cohort *model.Cohort) error {
	annotations := fields{inplace.KeyGroup: nil}
	if cohort != nil {
		annotations[inplace.KeyGroup] = cohort.String()
	}
	return c.patch(ctx, types.MergePatchType, fields{"metadata": fields{"uid": c.world.Rollout.UID, "annotations": annotations}})
}

// live reads the whole Rollout, with its workload's template and selector
// filled in. It fails unless that is still what the plan was made from.
func (c rolloutClient) live(ctx context.Context) (*v1alpha1.Rollout, error) {
	data, err := kube.GetJSON(ctx, c.raw, v1alpha1.RolloutResource.Resource, c.key)
	if apierrors.IsNotFound(err) {
		return nil, errOutdated
	} else if err != nil {
		return nil, err
	}
	planned := c.world.Rollout
	live, err := model.DecodeWhole(data)
	switch {
	case err != nil:
		return nil, err
	case live.UID != planned.UID || live.Generation != planned.Generation || live.DeletionTimestamp != nil:
		return nil, errOutdated
	case live.Spec.WorkloadRef == nil:
		return live, nil
	}
	source, err := c.workloads.fetch(ctx, c.key.Namespace, live.Spec.WorkloadRef)
	switch {
	case err != nil:
		return nil, err
	case source.digest == nil || c.world.Workload == nil || source.digest.Template.Sum != c.world.Workload.Template.Sum:
		return nil, errOutdated
	case live.Spec.Selector == nil:
		live.Spec.Selector = source.selector
	}
	live.Spec.Template = *source.template
	return live, nil
}
