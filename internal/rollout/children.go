package rollout

import (
	"reflect"
	"strings"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// children is a cache of objects that Rollouts own.
type children[T any] struct {
	*kube.Cache[child[T]]
	byParent *kube.Index[child[T]]
}

// child is a digest with the Rollout that owns it. An orphan's parent has only a namespace.
type child[T any] struct {
	parent kube.Key
	digest *T
}

func follow[T any](c *Controller, cache *kube.Cache[child[T]]) *children[T] {
	cache.OnChange(func(change kube.Change[child[T]]) {
		if change.Initial || reflect.DeepEqual(change.Old, change.New) {
			return
		}
		for _, version := range []*child[T]{change.Old, change.New} {
			switch {
			case version == nil:
			case version.parent.Name != "":
				wake(c, change, version.parent)
			case change.New == version && (change.Old == nil || change.Old.parent != version.parent):
				wake(c, change, c.rolloutsIn(version.parent.Namespace)...)
			default:
				// An orphan that could not be adopted is still a revision of the Rollout that it is named after.
				if at := strings.LastIndex(change.Key.Name, "-"); at > 0 {
					wake(c, change, kube.Key{Namespace: change.Key.Namespace, Name: change.Key.Name[:at]})
				}
			}
		}
	})
	return byParent(cache)
}

func byParent[T any](cache *kube.Cache[child[T]]) *children[T] {
	return &children[T]{cache, cache.Index(func(v *child[T]) []kube.Key { return []kube.Key{v.parent} })}
}

func (c *children[T]) of(parent kube.Key) (digests []*T) {
	for _, v := range c.byParent.List(parent) {
		digests = append(digests, v.digest)
	}
	return digests
}

// replicaSetsOf returns those that a Rollout of this name owns, and those of its namespace that have no owner.
func (c *Controller) replicaSetsOf(rollout kube.Key) []*model.ReplicaSet {
	return append(c.replicaSets.of(rollout), c.replicaSets.of(kube.Key{Namespace: rollout.Namespace})...)
}

func (c *Controller) rolloutsIn(namespace string) (keys []kube.Key) {
	for _, key := range c.rollouts.Keys() {
		if key.Namespace == namespace {
			keys = append(keys, key)
		}
	}
	return keys
}
