package rollout

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

var statefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")

// statefulSets follows the StatefulSets that are released in place, with their revisions
// and their pods. None of these is watched until a Rollout is the record of a StatefulSet.
type statefulSets struct {
	*kube.Cache[model.Workload]
	client    client.Client
	revisions *dependents[model.ReplicaSet]
	pods      *dependents[model.StatefulPod]
	wanted    chan struct{}
}

func newStatefulSets(c *Controller) *statefulSets {
	s := &statefulSets{
		client: c.cluster.Client, wanted: make(chan struct{}, 1),
		revisions: newDependents[model.ReplicaSet](c, caches.ControllerRevisions(c.cluster, keepNothing)),
		pods:      newDependents[model.StatefulPod](c, caches.StatefulSetPods(c.cluster, keepNothing)),
	}
	s.Cache = caches.StatefulSets(c.cluster, func(object *appsv1.StatefulSet) *model.Workload {
		if inplace.Held(object) || c.releasesStatefulSet(client.ObjectKeyFromObject(object)) {
			return model.NewStatefulSet(object)
		}
		return nil
	})
	s.OnChange(func(change kube.Change[model.Workload]) {
		if !change.Initial && c.releasesStatefulSet(change.Key) {
			s.pods.forget(change.Key) // A watch that was interrupted does not tell of the pods that went meanwhile.
			wake(c, change, change.Key)
		}
	})
	return s
}

func (c *Controller) releasesStatefulSet(key kube.Key) bool {
	ro := c.rollouts.Get(key)
	return ro != nil && ro.OfStatefulSet()
}

func (s *statefulSets) run(ctx context.Context) {
	if kube.Await(ctx, s.wanted) == nil {
		go s.revisions.watch.Run(ctx)
		go s.pods.watch.Run(ctx)
		s.Run(ctx)
	}
}

func (s *statefulSets) forget(key kube.Key) {
	s.revisions.forget(key)
	s.pods.forget(key)
}

// observe puts a Rollout's StatefulSet into its world, or nothing if that does not exist.
func (s *statefulSets) observe(ctx context.Context, key kube.Key, w *model.World) error {
	kube.Signal(s.wanted)
	if err := kube.Await(ctx, s.Settled(), s.revisions.watch.Settled(), s.pods.watch.Settled()); err != nil {
		return err
	}
	set, err := s.get(ctx, key)
	if set == nil {
		w.Workload, w.ReplicaSets = nil, nil
		return err
	}
	selected := &client.ListOptions{Namespace: key.Namespace, LabelSelector: set.Selector.Selector}
	revisions, revisionsErr := s.revisions.of(key, func() ([]model.ReplicaSet, error) {
		var list appsv1.ControllerRevisionList
		err := s.client.List(ctx, &list, selected)
		return digestEach(list.Items, model.NewControllerRevision), err
	})
	pods, podsErr := s.pods.of(key, func() ([]model.StatefulPod, error) {
		var list corev1.PodList
		err := s.client.List(ctx, &list, selected)
		return digestEach(list.Items, model.NewStatefulPod), err
	})
	if err := errors.Join(revisionsErr, podsErr); err != nil {
		return fmt.Errorf("list the revisions and pods of StatefulSet %s: %w", key.Name, err)
	}
	w.SetStatefulSet(set, revisions, pods)
	return nil
}

// get returns nil for a StatefulSet that does not exist. The cache also lacks one that has not changed since its Rollout was made.
func (s *statefulSets) get(ctx context.Context, key kube.Key) (*model.Workload, error) {
	if cached := s.Get(key); cached != nil {
		return cached, nil
	}
	var live appsv1.StatefulSet
	if err := s.client.Get(ctx, key, &live); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return nil, nil
		}
		return nil, fmt.Errorf("read StatefulSet %s: %w", key.Name, err)
	}
	return model.NewStatefulSet(&live), nil
}

func digestEach[O, T any](objects []O, digest func(*O) T) []T {
	digests := make([]T, len(objects))
	for i := range objects {
		digests[i] = digest(&objects[i])
	}
	return digests
}

// dependents has the digests of one kind of object that StatefulSets own. They are listed for one StatefulSet at a time, and
// again after any of them has changed. The watch only tells of that and keeps nothing, so other StatefulSets cost no memory.
type dependents[T any] struct {
	watch *kube.Cache[struct{}]
	perRollout[*listing[T]]
}

type listing[T any] struct {
	digests  []T
	complete bool
}

func newDependents[T any](c *Controller, watch *kube.Cache[struct{}]) *dependents[T] {
	d := &dependents[T]{watch: watch}
	d.watch.OnReceive(func(object metav1.Object) {
		owner := metav1.GetControllerOfNoCopy(object)
		if owner == nil || owner.Kind != statefulSetKind.Kind {
			return
		}
		if key := (kube.Key{Namespace: object.GetNamespace(), Name: owner.Name}); c.releasesStatefulSet(key) {
			d.forget(key)
			c.loop.Add(key)
		}
	})
	return d
}

// of returns the digests for one StatefulSet, from list unless they are known.
func (d *dependents[T]) of(key kube.Key, list func() ([]T, error)) (_ []T, err error) {
	if known := d.get(key); known != nil && known.complete && d.watch.Err() == nil {
		return known.digests, nil
	}
	// It is filed first, so that a change that comes while the server answers throws it out again.
	fresh := &listing[T]{}
	d.set(key, fresh)
	fresh.digests, err = list()
	fresh.complete = err == nil
	return fresh.digests, err
}

// autoscaledAs returns the key under which a StatefulSet's HPAs are filed, apart from those of a Rollout of the same name.
func autoscaledAs(set kube.Key) kube.Key {
	return kube.Key{Namespace: set.Namespace, Name: statefulSetKind.Kind + "/" + set.Name}
}

// autoscalerOfSet returns a StatefulSet's HPA, or nil unless it has exactly one.
func (c *Controller) autoscalerOfSet(set kube.Key) *hpa.Autoscaler {
	if all := c.autoscalers.of(autoscaledAs(set)); len(all) == 1 {
		return all[0]
	}
	return nil
}
