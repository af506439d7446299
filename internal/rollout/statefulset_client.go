package rollout

import (
	"context"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// statefulSetClient carries out the actions that concern a StatefulSet, its revisions and its pods.
type statefulSetClient struct {
	client client.Client
	cache  *statefulSets
	key    kube.Key
	// planned is the StatefulSet as the plan saw it.
	planned *model.StatefulSet
	done    *task.Outcomes
}

// apply leaves to its caller the actions that are the same for every Rollout.
func (c statefulSetClient) apply(ctx context.Context, action task.Action) (handled bool, err error) {
	switch a := action.(type) {
	case task.ReadStatefulSet, task.ListReplicaSets:
		err = c.read(ctx)
	case task.Record:
		err = c.record(ctx, a)
	case task.SetPartition:
		err = c.setPartition(ctx, a)
	case task.ReportStatefulSet:
		err = c.report(ctx, a)
	case task.Evict:
		err = evict(ctx, c.client, c.key.Namespace, a)
	case task.DeletePod:
		unchanged := client.Preconditions{UID: &a.Pod.UID, ResourceVersion: &a.Pod.ResourceVersion}
		err = client.IgnoreNotFound(c.client.Delete(ctx, &corev1.Pod{ObjectMeta: c.meta(a.Pod.Name)}, unchanged))
	case task.LabelPods:
		err = c.label(ctx, a)
	default:
		return false, nil
	}
	// The next plan must not take a pod for running that this write may have ended.
	c.cache.pods.forget(c.key)
	if apierrors.IsConflict(err) {
		return true, errOutdated
	}
	return true, err
}

func (c statefulSetClient) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.key.Namespace, Name: name}
}

// metadata is the part of a patch that sets an annotation, and fails if the StatefulSet has changed since the plan saw it.
func (c statefulSetClient) metadata(key, value string) fields {
	return fields{"resourceVersion": c.planned.ResourceVersion, "annotations": fields{key: value}}
}

func (c statefulSetClient) read(ctx context.Context) error {
	live := &appsv1.StatefulSet{}
	if err := c.client.Get(ctx, c.key, live); apierrors.IsNotFound(err) {
		return errOutdated
	} else if err != nil {
		return err
	}
	c.cache.Observe(live)
	c.cache.forget(c.key)
	c.done.Listed = true
	return nil
}

func (c statefulSetClient) record(ctx context.Context, a task.Record) error {
	defer c.cache.revisions.forget(c.key)
	return c.client.Patch(ctx, &appsv1.ControllerRevision{ObjectMeta: c.meta(a.ReplicaSet.Name)},
		fields{"metadata": fields{"uid": a.ReplicaSet.UID, "annotations": fields{revision.AnnotationProgress: a.Record.String()}}})
}

func (c statefulSetClient) setPartition(ctx context.Context, a task.SetPartition) error {
	if a.Replaces.Pod != "" {
		if err := evict(ctx, c.client, c.key.Namespace, a.Replaces, metav1.DryRunAll); err != nil {
			return err
		}
	}
	object := &appsv1.StatefulSet{ObjectMeta: c.meta(c.key.Name)}
	if err := c.client.Patch(ctx, object, fields{
		"metadata": c.metadata(inplace.KeyPartition, strconv.Itoa(int(c.planned.OwnPartition))),
		"spec":     fields{"updateStrategy": fields{"rollingUpdate": fields{"partition": a.To}}},
	}); err != nil {
		return err
	}
	_ = kube.Disown(ctx, c.client, object) // The partition is set, and the Disowner makes up for a failure.
	c.cache.Observe(object)
	return nil
}

// report goes by the status subresource, which may change annotations too.
func (c statefulSetClient) report(ctx context.Context, a task.ReportStatefulSet) error {
	status := fields{}
	if s := a.Counts; s != nil {
		status = fields{
			"observedGeneration": s.ObservedGeneration, "replicas": s.Replicas, "readyReplicas": s.Ready, "availableReplicas": s.Available,
			"currentReplicas": s.Current, "updatedReplicas": s.Updated, "updateRevision": s.UpdateRevision,
		}
	}
	status["currentRevision"] = a.Stable
	object := &appsv1.StatefulSet{ObjectMeta: c.meta(c.key.Name)}
	if err := c.client.Status().Patch(ctx, object, fields{"metadata": c.metadata(inplace.KeyStableRevision, a.Stable), "status": status}); err != nil {
		return err
	}
	c.cache.Observe(object)
	return nil
}

func (c statefulSetClient) label(ctx context.Context, a task.LabelPods) error {
	for _, pod := range a.Pods {
		key := kube.Key{Namespace: c.key.Namespace, Name: pod.Name}
		if err := labelPod(ctx, c.client, key, unlabelledPod{pod.UID, model.RevisionHash(pod.Revision)}); err != nil {
			return err
		}
	}
	return nil
}
