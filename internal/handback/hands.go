package handback

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/internal/workload"
)

// hands makes the writes that hand a workload back.
type hands struct {
	api     client.Client
	routers *routers.Engine
	// settleTime is how long proxies may take to follow a change.
	settleTime time.Duration
}

// settle leaves the pods as Kubernetes is to find them, and gives back the routes and the Services.
func (h hands) settle(ctx context.Context, d *deployment) error {
	if err := h.settlePods(ctx, d); err != nil {
		return err
	}
	rerouted, err := h.routers.GiveBack(ctx, client.ObjectKeyFromObject(d))
	if err != nil {
		return fmt.Errorf("put its routes back: %w", err)
	}
	if rerouted {
		if err := sleep(ctx, h.settleTime); err != nil {
			return err
		}
	}
	for _, s := range d.services {
		if s.Name == plan.CanaryName(d.Name) && plan.Made(s, workload.WholeDeployment(d.Deployment)) {
			err = client.IgnoreNotFound(h.api.Delete(ctx, s))
		} else {
			err = edit(ctx, h.api, s, giveBack)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func dropPin(s *corev1.Service) {
	label, _ := inplace.Pin(s)
	delete(s.Spec.Selector, label)
}

// giveBack also takes off the mark by which a second run would find the Service.
func giveBack(s *corev1.Service) {
	dropPin(s)
	delete(s.Annotations, v1alpha1.AnnotationManagedBy)
}

func (h hands) settlePods(ctx context.Context, d *deployment) error {
	if d.stable == nil {
		return nil
	}
	err := edit(ctx, h.api, d.Deployment, func(to *appsv1.Deployment) {
		to.Spec.Replicas = &d.size
		if d.unapproved() != "" && to.Annotations[inplace.KeyState] == "" { // Its removal will wake the Deployment controller.
			metav1.SetMetaDataAnnotation(&to.ObjectMeta, inplace.KeyState, string(inplace.Withheld))
		}
	})
	if err != nil {
		return err
	}
	if d.unapproved() != "" && d.choice == Promote {
		return h.open(ctx, d)
	}
	return h.retreat(ctx, d)
}

// open lets every revision serve, before the routes go back to one Service. It asks nothing of the stable revision, which may be broken.
func (h hands) open(ctx context.Context, d *deployment) error {
	for _, s := range d.services {
		if err := edit(ctx, h.api, s, dropPin); err != nil {
			return err
		}
	}
	if len(d.services) == 0 {
		return nil
	}
	return sleep(ctx, h.settleTime)
}

// retreat lets the stable revision serve alone. Pods come before traffic, and go after it.
func (h hands) retreat(ctx context.Context, d *deployment) error {
	stable := model.NewReplicaSet(d.stable)
	others := slices.DeleteFunc(slices.Clone(d.sets), func(rs *appsv1.ReplicaSet) bool { return rs == d.stable || ptr.Deref(rs.Spec.Replicas, 1) == 0 })
	if len(others) > 0 {
		if err := h.resize(ctx, d.stable, d.size); err != nil {
			return fmt.Errorf("%w. If that revision cannot be mended, give the Deployment a pod template that works, and choose --unapproved promote", err)
		}
		for _, s := range d.services {
			if err := edit(ctx, h.api, s, func(to *corev1.Service) { pin(to, stable) }); err != nil {
				return err
			}
		}
		if err := sleep(ctx, h.settleTime); err != nil {
			return err
		}
	}
	for _, rs := range others {
		if err := h.resize(ctx, rs, 0); err != nil {
			return err
		}
	}
	if d.unapproved() == "" || d.choice != Undo {
		return nil
	}
	return edit(ctx, h.api, d.Deployment, func(to *appsv1.Deployment) { to.Spec.Template = *d.stableTemplate() })
}

func pin(s *corev1.Service, rs *model.ReplicaSet) {
	dropPin(s)
	s.Spec.Selector[rs.HashLabel()] = rs.Hash
}

// resize returns once a ReplicaSet has exactly so many pods, all available.
func (h hands) resize(ctx context.Context, rs *appsv1.ReplicaSet, size int32) error {
	if err := edit(ctx, h.api, rs, func(to *appsv1.ReplicaSet) { to.Spec.Replicas = &size }); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var live appsv1.ReplicaSet
		err := h.api.Get(ctx, client.ObjectKeyFromObject(rs), &live)
		return live.Status.Replicas == size && live.Status.AvailableReplicas == size, err
	})
	if err != nil {
		return fmt.Errorf("wait for ReplicaSet %s to have %d available pods: %w", rs.Name, size, err)
	}
	return nil
}

// letGo takes off the marks, and deletes the Rollout.
func (h hands) letGo(ctx context.Context, d *deployment) error {
	for _, rs := range d.sets {
		err := edit(ctx, h.api, rs, func(to *appsv1.ReplicaSet) {
			*to = *plan.Unmarked(to)
			if at := slices.IndexFunc(to.OwnerReferences, func(o metav1.OwnerReference) bool { return d.record != nil && o.UID == d.record.UID }); at >= 0 {
				to.OwnerReferences[at] = *metav1.NewControllerRef(d.Deployment, deploymentType.GroupVersionKind())
			}
		})
		if err != nil {
			return err
		}
	}
	if err := edit(ctx, h.api, d.Deployment, func(to *appsv1.Deployment) { *to = *plan.Plain(to) }); err != nil {
		return err
	}
	return h.deleteRecord(ctx, d.record)
}

// deleteRecord deletes a workload's Rollout, if it has one. Argo Rollouts would start pods of its own for that.
func (h hands) deleteRecord(ctx context.Context, record *model.Rollout) error {
	if record == nil {
		return nil
	}
	return client.IgnoreNotFound(h.api.Delete(ctx, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: record.Namespace, Name: record.Name}}))
}

// edit changes the latest version of an object, unless it is gone or as wanted, and leaves no field owned.
func edit[T any, P interface {
	*T
	client.Object
}](ctx context.Context, api client.Client, object P, change func(P)) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		from := P(new(T))
		if err := api.Get(ctx, client.ObjectKeyFromObject(object), from); err != nil {
			return err
		}
		to := from.DeepCopyObject().(P)
		if change(to); !equality.Semantic.DeepEqual(from, to) {
			if err := api.Patch(ctx, to, client.MergeFromWithOptions(from, client.MergeFromWithOptimisticLock{})); err != nil {
				return err
			}
		}
		return kube.Disown(ctx, api, to)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("change %s: %w", object.GetName(), err)
	}
	return nil
}
