package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// replicaSetClient reads and patches the ReplicaSets of one Rollout, and their pods. What the server returns goes into the cache.
type replicaSetClient struct {
	client  client.Client
	cache   *children[model.ReplicaSet]
	rollout *model.Rollout
}

func (p *pass) sets() replicaSetClient {
	return replicaSetClient{p.cluster.Client, p.replicaSets, p.world.Rollout}
}

func (c replicaSetClient) get(ctx context.Context, name string) (*appsv1.ReplicaSet, error) {
	rs := &appsv1.ReplicaSet{}
	return rs, c.client.Get(ctx, kube.Key{Namespace: c.rollout.Namespace, Name: name}, rs)
}

// patch names the UID, so that it cannot reach another ReplicaSet of the same name.
func (c replicaSetClient) patch(ctx context.Context, rs *model.ReplicaSet, metadata, spec fields) error {
	metadata["uid"] = rs.UID
	patch, object := fields{"metadata": metadata}, &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: c.rollout.Namespace, Name: rs.Name}}
	if spec != nil {
		patch["spec"] = spec
	}
	err := c.client.Patch(ctx, object, patch)
	if err == nil {
		c.cache.Observe(object)
	}
	return err
}

// edit patches a ReplicaSet with what change makes of its live version, and only that version. It writes nothing if
// change returns no metadata. While pods start, the ReplicaSet's status changes many times a second, so a conflict is
// ordinary, and edit begins again.
func (c replicaSetClient) edit(
	ctx context.Context, rs *model.ReplicaSet, change func(live *appsv1.ReplicaSet) (metadata, spec fields, err error),
) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := c.get(ctx, rs.Name)
		if err != nil {
			return err
		}
		metadata, spec, err := change(live)
		if err != nil || metadata == nil {
			return err
		}
		metadata["resourceVersion"] = live.ResourceVersion
		return c.patch(ctx, rs, metadata, spec)
	})
}

func (c replicaSetClient) refresh(ctx context.Context, a task.Refresh) error {
	annotations := maps.Clone(a.Annotations)
	if a.Record != nil {
		annotations[revision.AnnotationProgress] = a.Record.String()
	}
	metadata, spec := fields{"annotations": annotations}, fields{"minReadySeconds": a.MinReadySeconds}
	if a.Avoid != a.ReplicaSet.Avoids {
		live, err := c.get(ctx, a.ReplicaSet.Name)
		if err != nil {
			return err
		}
		affinity := revision.WithAntiAffinity(live.Spec.Template.Spec.Affinity, c.rollout.AntiAffinity(), c.rollout.Namespace, a.Avoid)
		anti := ptr.Deref(ptr.Deref(affinity, corev1.Affinity{}).PodAntiAffinity, corev1.PodAntiAffinity{})
		// A list that has become empty must be named to be removed.
		var change any = fields{"podAntiAffinity": fields{
			"requiredDuringSchedulingIgnoredDuringExecution":  anti.RequiredDuringSchedulingIgnoredDuringExecution,
			"preferredDuringSchedulingIgnoredDuringExecution": anti.PreferredDuringSchedulingIgnoredDuringExecution,
		}}
		if affinity == nil {
			change = nil
		} else if affinity.PodAntiAffinity == nil {
			change = fields{"podAntiAffinity": nil}
		}
		spec["template"] = fields{"spec": fields{"affinity": change}}
	}
	return c.patch(ctx, a.ReplicaSet, metadata, spec)
}

func (c replicaSetClient) scale(ctx context.Context, a task.Scale) error {
	annotations := fields{v1alpha1.AnnotationDesiredReplicas: strconv.Itoa(int(a.SizedFor)), v1alpha1.AnnotationScaleDownDeadline: nil}
	if !a.Deadline.IsZero() {
		annotations[v1alpha1.AnnotationScaleDownDeadline] = a.Deadline.UTC().Format(time.RFC3339)
	}
	if annotations[revision.AnnotationFullLoad] = nil; a.FullLoad > 0 {
		annotations[revision.AnnotationFullLoad] = strconv.FormatFloat(a.FullLoad, 'f', -1, 64)
	}
	if annotations[revision.AnnotationSurge] = nil; a.Surge > 0 {
		annotations[revision.AnnotationSurge] = strconv.Itoa(int(a.Surge))
	}
	metadata, spec := fields{"annotations": annotations}, fields{"replicas": a.To + a.Surge}
	if !a.Unready {
		return c.patch(ctx, a.ReplicaSet, metadata, spec)
	}
	return c.edit(ctx, a.ReplicaSet, func(live *appsv1.ReplicaSet) (fields, fields, error) {
		return metadata, spec, c.confirmUnavailable(a.ReplicaSet, live)
	})
}

// confirmUnavailable checks that the server's ReplicaSet has as few available pods as the cache says.
// A cache that lags must not cost a revision the pods or the traffic that it can serve.
func (c replicaSetClient) confirmUnavailable(cached *model.ReplicaSet, live *appsv1.ReplicaSet) error {
	if live.Status.AvailableReplicas > cached.Available {
		c.cache.Observe(live)
		return errStalePlan
	}
	return nil
}

// podsOf lists a ReplicaSet's pods, but for those that have ended or are terminating.
func (c replicaSetClient) podsOf(ctx context.Context, rs *model.ReplicaSet) ([]corev1.Pod, error) {
	var list corev1.PodList
	selector := labels.SelectorFromValidatedSet(rs.PodSelector())
	if err := c.client.List(ctx, &list, client.InNamespace(c.rollout.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("list the pods of %s: %w", rs.Name, err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
			model.ControllerOf(&pod) != rs.PodOwner()
	}), nil
}
