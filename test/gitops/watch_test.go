package gitops_test

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// watch calls see with every version of one object, however short its life, until the test ends.
func (s *scene) watch(object ref, see func(*unstructured.Unstructured)) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(object.apiVersion)
	list.SetKind(object.kind + "List")
	ctx := s.t.Context()
	watcher, err := cluster.Client.Watch(ctx, list, client.InNamespace(object.namespace), client.MatchingFields{"metadata.name": object.name})
	must(s.t, err)
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	running.Go(func() {
		for event := range watcher.ResultChan() {
			if version, ok := event.Object.(*unstructured.Unstructured); ok && (event.Type == watch.Added || event.Type == watch.Modified) {
				see(version)
			}
		}
		if ctx.Err() == nil {
			s.t.Errorf("the watch of %v ended early", object)
		}
	})
}

// history is the values that something has had, in order and without repeats.
type history[T comparable] struct {
	mu     sync.Mutex
	values []T
}

func record[T comparable](s *scene, object ref, value func(*unstructured.Unstructured) T) *history[T] {
	h := &history[T]{}
	s.watch(object, func(version *unstructured.Unstructured) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.values = slices.Compact(append(h.values, value(version)))
	})
	return h
}

func (h *history[T]) all() []T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.values)
}

// acceptRoute stands in for a gateway, which accepts each generation of the route. Argo CD waits for that.
func (s *scene) acceptRoute() {
	s.watch(s.route(), func(route *unstructured.Unstructured) {
		const condition = `{"type":%q,"reason":%[1]q,"status":"True","message":"","lastTransitionTime":"2026-01-01T00:00:00Z","observedGeneration":%d}`
		status := fmt.Appendf(nil, `{"status":{"parents":[{"parentRef":{"name":"main"},"controllerName":"example.com/gateway","conditions":[%s,%s]}]}}`,
			fmt.Sprintf(condition, "Accepted", route.GetGeneration()), fmt.Sprintf(condition, "ResolvedRefs", route.GetGeneration()))
		if err := cluster.Client.Status().Patch(context.Background(), route, client.RawPatch(types.MergePatchType, status)); err != nil {
			s.t.Errorf("accept the route: %v", err)
		}
	})
}
