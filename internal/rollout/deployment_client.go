package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/workload"
)

// deploymentClient carries out the actions that concern a Deployment that is released in place.
type deploymentClient struct {
	client client.Client
	cache  *deployments
	key    kube.Key
	// planned is the Deployment as the plan saw it.
	planned *model.Workload
	sets    replicaSetClient
}

func (p *pass) deployment() deploymentClient {
	return deploymentClient{p.cluster.Client, p.deployments, p.key, p.world.Workload, p.sets()}
}

func (c deploymentClient) apply(ctx context.Context, action task.Action) (err error) {
	switch a := action.(type) {
	case task.TakeUp:
		err = c.takeUp(ctx, a)
	case task.HandTo:
		labelled, annotated := a.Marks()
		err = c.sets.patch(ctx, a.ReplicaSet, fields{"labels": labelled, "annotations": annotated}, nil)
	case task.SyncTemplate:
		err = c.syncTemplate(ctx, a.ReplicaSet)
	case task.RemoveStrays:
		err = c.removeStrays(ctx)
	case task.ScaleWorkload:
		err = c.scale(ctx, a.To)
	case task.Carry:
		err = c.carry(ctx, a)
	case task.ReportDeployment:
		err = c.report(ctx, a)
	default:
		return fmt.Errorf("no way to carry out a %T", action)
	}
	if apierrors.IsConflict(err) {
		return errOutdated
	}
	return err
}

func (c deploymentClient) blank() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: c.key.Namespace, Name: c.key.Name}}
}

// metadata is the part of a patch that makes it fail if the Deployment has changed since the plan saw it.
func (c deploymentClient) metadata(annotations fields) fields {
	return fields{"resourceVersion": c.planned.Deployment.ResourceVersion, "annotations": annotations}
}

// live reads the whole Deployment. It fails unless that still has the pod template that the plan was made from.
func (c deploymentClient) live(ctx context.Context) (*appsv1.Deployment, error) {
	live := c.blank()
	err := c.client.Get(ctx, c.key, live)
	if apierrors.IsNotFound(err) || err == nil && (live.UID != c.planned.Deployment.UID || live.DeletionTimestamp != nil ||
		revision.SumOf(&live.Spec.Template) != c.planned.Template.Sum) {
		return nil, errOutdated
	}
	return live, err
}

// takeUp labels the pods first. Once the ReplicaSet is taken up, only a change to a pod gets it the label.
func (c deploymentClient) takeUp(ctx context.Context, a task.TakeUp) error {
	rs := a.ReplicaSet
	if rs.Native && rs.Pods > 0 {
		pods, err := c.sets.podsOf(ctx, rs)
		if err != nil {
			return err
		}
		for _, pod := range slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[v1alpha1.LabelPodTemplateHash] == rs.Hash }) {
			if err := labelPod(ctx, c.client, client.ObjectKeyFromObject(&pod), unlabelledPod{pod.UID, rs.Hash}); err != nil {
				return err
			}
		}
	}
	labelled, annotated := a.Marks()
	if !rs.Native {
		live, err := c.live(ctx)
		if err != nil {
			return err
		}
		annotated = labels.Merge(task.PassedOn(live), annotated)
	}
	metadata := fields{"labels": labelled, "annotations": annotated}
	owner := c.blank()
	if owner.UID = c.planned.Deployment.UID; rs.Owner == owner.UID {
		return c.sets.patch(ctx, rs, metadata, nil)
	}
	return c.sets.edit(ctx, rs, func(live *appsv1.ReplicaSet) (fields, fields, error) {
		others := slices.DeleteFunc(live.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == rs.Owner || o.UID == owner.UID })
		metadata["ownerReferences"] = append(others, *metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("Deployment")))
		return metadata, nil, nil
	})
}

func (c deploymentClient) syncTemplate(ctx context.Context, rs *model.ReplicaSet) error {
	live, err := c.live(ctx)
	if err != nil {
		return err
	}
	template := live.Spec.Template
	template.Labels = labels.Merge(template.Labels, labels.Set{inplace.LabelHash: rs.Hash})
	patch, err := json.Marshal([]operation{{"test", "/metadata/uid", rs.UID}, {"replace", "/spec/template", &template}})
	if err != nil {
		return err
	}
	object := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: c.key.Namespace, Name: rs.Name}}
	if err := c.client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return err
	}
	c.sets.cache.Observe(object)
	return nil
}

func (c deploymentClient) removeStrays(ctx context.Context) error {
	annotations := fields{}
	for _, key := range inplace.Records {
		annotations[key] = nil
	}
	template := fields{"metadata": fields{"labels": fields{v1alpha1.LabelPodTemplateHash: nil}}}
	return c.patch(ctx, fields{"metadata": c.metadata(annotations), "spec": fields{"template": template}})
}

func (c deploymentClient) carry(ctx context.Context, a task.Carry) error {
	annotations, spec := fields{workload.KeyMove: nil}, fields{"replicas": a.Replicas, "paused": nil}
	if a.Move != nil {
		annotations[workload.KeyMove] = a.Move.String()
	}
	if a.Paused {
		spec["paused"] = true
	}
	return c.patch(ctx, fields{"metadata": c.metadata(annotations), "spec": spec})
}

func (c deploymentClient) patch(ctx context.Context, patch fields) error {
	object := c.blank()
	if err := c.client.Patch(ctx, object, patch); err != nil {
		return err
	}
	return c.disown(ctx, object)
}

// scale goes by the subresource, which the replica guard lets pass.
func (c deploymentClient) scale(ctx context.Context, replicas int32) error {
	object, patch := c.blank(), fields{"metadata": c.metadata(nil), "spec": fields{"replicas": replicas}}
	if err := c.client.SubResource("scale").Patch(ctx, object, patch, client.WithSubResourceBody(&autoscalingv1.Scale{})); err != nil {
		return err
	}
	if err := c.client.Get(ctx, c.key, object); err != nil {
		return err
	}
	return c.disown(ctx, object)
}

// disown puts a Deployment whose spec was just written into the cache, and gives up the fields that were.
func (c deploymentClient) disown(ctx context.Context, object *appsv1.Deployment) error {
	defer func() { c.cache.Observe(object) }()
	return kube.Disown(ctx, c.client, object)
}

// report goes by the status subresource, which may change annotations, and then leaves the generation as it is.
func (c deploymentClient) report(ctx context.Context, a task.ReportDeployment) error {
	marks := fields{inplace.KeyState: a.State, inplace.KeyOnCopies: nil}
	if a.OnCopies {
		marks[inplace.KeyOnCopies] = "true"
	}
	patch := fields{"metadata": c.metadata(marks)}
	if s := a.Status; s != nil {
		status := fields{
			"observedGeneration": s.ObservedGeneration, "replicas": s.Replicas, "updatedReplicas": s.Updated,
			"readyReplicas": s.Ready, "availableReplicas": s.Available, "unavailableReplicas": s.Unavailable,
		}
		if changed := a.Conditions(c.planned.Deployment.Status, metav1.Now()); len(changed) > 0 {
			status["conditions"] = changed
		}
		patch["status"] = status
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	object := c.blank()
	if err := c.client.Status().Patch(ctx, object, client.RawPatch(types.StrategicMergePatchType, data)); err != nil {
		return err
	}
	c.cache.Observe(object)
	return nil
}
