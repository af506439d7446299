package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
)

// apply carries out one action, and stores what the server returned in the caches.
func (p *pass) apply(ctx context.Context, action task.Action) error {
	if set := p.world.StatefulSet(); set != nil {
		if handled, err := (statefulSetClient{p.cluster.Client, p.statefulSets, p.key, set, &p.done}).apply(ctx, action); handled {
			return err
		}
	}
	switch a := action.(type) {
	case task.SetReplicas:
		return p.rollout().setReplicas(ctx, a)
	case task.Annotate:
		return p.rollout().patch(ctx, types.MergePatchType, fields{"metadata": fields{"uid": p.world.Rollout.UID, "annotations": a.Annotations}})
	case task.RecordCohort:
		return p.rollout().recordCohort(ctx, a.Cohort)
	case task.CopyConfig, task.StandFor, task.RestoreTemplate:
		return configClient{p.rollout(), p.sets()}.apply(ctx, action)
	case task.Adopt:
		return p.adopt(ctx, a.ReplicaSet)
	case task.CreateReplicaSet:
		return p.createReplicaSet(ctx, a)
	case task.Refresh:
		return p.sets().refresh(ctx, a)
	case task.Record:
		return p.sets().patch(ctx, a.ReplicaSet, fields{"annotations": fields{revision.AnnotationProgress: a.Record.String()}}, nil)
	case task.ListReplicaSets:
		return p.listReplicaSets(ctx)
	case task.ReadDeployment:
		return p.readDeployment(ctx)
	case task.Scale:
		return p.sets().scale(ctx, a)
	case task.SetRole:
		return p.sets().setRole(ctx, a)
	case task.Relabel:
		return p.sets().relabel(ctx, a)
	case task.DeleteReplicaSet:
		return p.delete(ctx, &appsv1.ReplicaSet{ObjectMeta: p.meta(a.ReplicaSet.Name)}, a.ReplicaSet.UID)
	case task.Pin:
		return p.markService(ctx, kube.Key{Namespace: p.key.Namespace, Name: a.Service}, &p.key.Name, a.Label, a.Hash)
	case task.Unpin:
		return p.unmark(ctx, []kube.Key{{Namespace: p.key.Namespace, Name: a.Service}})
	case task.Route:
		return p.route(ctx, a.Target, a.Routing)
	case task.CheckTargets:
		result, err := p.routers.Registered(ctx, p.key, a.Service)
		if p.tell(ctx, result.Events...); err == nil {
			p.done.Targets = &result
		}
		return err
	case task.Measure:
		return p.sampler().measure(ctx, a.Probe)
	case task.StartRun:
		return p.runClient().start(ctx, a)
	case task.StopRun:
		return p.runClient().stop(ctx, a.Run)
	case task.DeleteRun:
		object, _ := p.runClient().blank(a.Run)
		return p.delete(ctx, object, a.Run.UID)
	case task.CallPlugin:
		p.stepPlugins.start(ctx, p.rollout(), a.PluginRequest)
		return nil
	case task.Evict:
		return evict(ctx, p.cluster.Client, p.key.Namespace, a)
	case task.ScaleWorkload:
		if p.world.Deployment() == nil {
			return p.scaleWorkload(ctx, a.To)
		}
	}
	return p.deployment().apply(ctx, action)
}

// fields is a JSON merge patch, or part of one.
type fields map[string]any

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (f fields) Type() types.PatchType              { return types.MergePatchType }
func (f fields) Data(client.Object) ([]byte, error) { return json.Marshal(f) }

func (p *pass) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.key.Namespace, Name: name}
}

func (p *pass) ownerReference() metav1.OwnerReference {
	return *metav1.NewControllerRef(p.world.Rollout, v1alpha1.RolloutKind)
}

func (p *pass) delete(ctx context.Context, object client.Object, uid types.UID) error {
	err := client.IgnoreNotFound(p.cluster.Client.Delete(ctx, object,
		client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	p.deleted[uid] = err == nil
	return err
}

func (p *pass) route(ctx context.Context, target traffic.Target, want traffic.Routing) error {
	result, err := p.routers.Apply(ctx, target, want, routedRollout{p.rollout(), p.sets()}.whole)
	p.tell(ctx, result.Events...)
	p.done.Routed = append(p.done.Routed, task.Routed{Routing: want, Result: result})
	if problem, is := errors.AsType[*traffic.Problem](err); is {
		return refusal{problem, task.Invalid}
	}
	if _, is := errors.AsType[routers.PluginError](err); is {
		return refusal{err, task.Refused}
	}
	return err
}

func evict(ctx context.Context, api client.Client, namespace string, a task.Evict, dryRun ...string) error {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: a.Pod}
	err := api.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: meta}, &policyv1.Eviction{
		ObjectMeta: meta, DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &a.UID}, DryRun: dryRun},
	}, &client.SubResourceCreateOptions{CreateOptions: client.CreateOptions{DryRun: dryRun}})
	// Only the cause names the budget.
	if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
		return refusal{errors.New(cause.Message), task.Disallowed}
	}
	// The server has no reason of its own for a pod that several budgets cover, and which can therefore never be evicted.
	if apierrors.IsTooManyRequests(err) || err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget") {
		return refusal{err, task.Disallowed}
	}
	return client.IgnoreNotFound(err)
}

func (p *pass) scaleWorkload(ctx context.Context, replicas int32) error {
	defer p.workloads.forget(p.key)
	return p.cluster.Client.SubResource("scale").Patch(ctx, &appsv1.Deployment{ObjectMeta: p.meta(p.world.Rollout.Spec.WorkloadRef.Name)},
		fields{"spec": fields{"replicas": replicas}}, client.WithSubResourceBody(&autoscalingv1.Scale{}))
}
