package rollout

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

// podLabeller gives the pods of Deployments that are released in place the label rollouts-pod-template-hash, which users'
// queries go by. A ReplicaSet's pod template cannot have it, or Kubernetes would take that for another revision.
type podLabeller struct {
	client client.Client
	// pods holds only those that have yet to get it.
	pods *kube.Cache[unlabelledPod]
	loop *kube.Loop[kube.Key]
}

type unlabelledPod struct {
	uid  types.UID
	hash string
}

func newPodLabeller(c *Controller) *podLabeller {
	const workers = 4
	l := &podLabeller{client: c.cluster.Client}
	l.loop = kube.NewLoop("pod-labels", workers, l.pass)
	l.pods = caches.UnlabelledPods(c.cluster, func(pod *metav1.PartialObjectMetadata) *unlabelledPod {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || pod.DeletionTimestamp != nil {
			return nil
		}
		rs := c.replicaSets.Get(kube.Key{Namespace: pod.Namespace, Name: owner.Name})
		if rs == nil || rs.digest.UID != owner.UID || rs.digest.ScaledBy == "" {
			return nil
		}
		return &unlabelledPod{pod.UID, rs.digest.Hash}
	})
	l.pods.OnChange(func(change kube.Change[unlabelledPod]) {
		if change.New != nil && (change.Old == nil || *change.Old != *change.New) {
			l.loop.Add(change.Key)
		}
	})
	return l
}

func (l *podLabeller) run(ctx context.Context) {
	go l.pods.Run(ctx)
	if err := l.loop.Run(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Cannot label the pods of Deployments")
	}
}

func (l *podLabeller) pass(ctx context.Context, key kube.Key) (time.Duration, error) {
	pod := l.pods.Get(key)
	if pod == nil {
		return 0, nil
	}
	return 0, labelPod(ctx, l.client, key, *pod)
}

// labelPod does nothing to a pod that has gone, or to another of its name.
func labelPod(ctx context.Context, api client.Client, key kube.Key, pod unlabelledPod) error {
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	err := api.Patch(ctx, object, fields{"metadata": fields{"uid": pod.uid, "labels": fields{v1alpha1.LabelPodTemplateHash: pod.hash}}})
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || kube.Terminating(err) {
		return nil
	}
	return fmt.Errorf("label pod %s: %w", key.Name, err)
}
