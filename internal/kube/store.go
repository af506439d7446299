package kube

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// item carries a trimmed value through client-go's reflector, which insists on
// API objects. Trimming before the reflector means that not even the first
// listing holds whole objects.
type item[T any] struct {
	key     Key
	version string
	value   *T
}

func newItem[T any](object metav1.Object, value *T) *item[T] {
	return &item[T]{key: keyOf(object), version: object.GetResourceVersion(), value: value}
}

func (i *item[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: i.key.Namespace, Name: i.key.Name, ResourceVersion: i.version}
}

func (*item[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (i *item[T]) DeepCopyObject() runtime.Object { return new(*i) }

// store is the side of a Cache that the reflector writes to.
type store[T any] Cache[T]

func (s *store[T]) Add(object any) error    { return s.put(object, true) }
func (s *store[T]) Update(object any) error { return s.put(object, true) }
func (s *store[T]) Delete(object any) error { return s.put(object, false) }
func (*store[T]) Resync() error             { return nil }

func (s *store[T]) put(object any, exists bool) error {
	it, ok := object.(*item[T])
	if !ok {
		return fmt.Errorf("unexpected %T in the watch of %s", object, s.name)
	}
	c, change := (*Cache[T])(s), Change[T]{Key: it.key}
	if exists {
		change.New = it.value
	}
	c.update(func() []Change[T] {
		c.watched = it.version
		if written, found := c.ahead[change.Key]; found {
			if newer(written, it.version) {
				return nil
			}
			delete(c.ahead, change.Key)
			if written == it.version && exists {
				return nil
			}
		}
		return c.set(nil, change)
	})
	return nil
}

func (s *store[T]) Replace(objects []any, version string) error {
	listed := map[Key]*T{}
	for _, object := range objects {
		it, ok := object.(*item[T])
		if !ok {
			return fmt.Errorf("unexpected %T in the list of %s", object, s.name)
		}
		if it.value != nil {
			listed[it.key] = it.value
		}
	}
	c := (*Cache[T])(s)
	c.update(func() (changes []Change[T]) {
		// A listing overrules our own writes: after a restore of etcd, the
		// watch would never catch up with their versions.
		c.watched, c.failure = version, nil
		clear(c.ahead)
		for key := range c.values {
			if listed[key] == nil {
				changes = c.set(changes, Change[T]{Key: key})
			}
		}
		for key, value := range listed {
			changes = c.set(changes, Change[T]{Key: key, New: value, Initial: !c.HasSynced()})
		}
		return changes
	})
	c.markSynced()
	c.listed()
	c.markTried()
	return nil
}

// newer reports whether resource version a is known to be later than b.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
