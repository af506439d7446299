package release

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/workload"
)

// watches follows what is near the Deployments. Each kind is watched only once one of them needs it.
type watches struct {
	cluster *kube.Cluster
	wake    func(kube.Key)
	// start runs a cache for the rest of the term.
	start func(run func(context.Context))

	mu      sync.Mutex
	started map[schema.GroupVersionResource]bool
	// named holds each Deployment's neighbours, and namers the reverse.
	named  map[kube.Key][]neighbour
	namers map[neighbour][]kube.Key
	clock  tick
}

// tick counts the changes that the watches have shown, of whatever object.
type tick uint64

// neighbour is a Service or a route.
type neighbour struct {
	resource schema.GroupVersionResource
	kube.Key
}

func newWatches(ctx context.Context, cluster *kube.Cluster, wake func(kube.Key)) *watches {
	return &watches{
		cluster: cluster, wake: wake, start: func(run func(context.Context)) { go run(ctx) },
		started: map[schema.GroupVersionResource]bool{}, named: map[kube.Key][]neighbour{}, namers: map[neighbour][]kube.Key{},
	}
}

func (w *watches) now() tick {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.clock
}

// follow replaces the neighbours whose changes wake a Deployment. readAt is from before they were read.
func (w *watches) follow(key kube.Key, neighbours []neighbour, readAt tick) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.named[key]
	if slices.Equal(before, neighbours) {
		return
	}
	for _, n := range before {
		if w.namers[n] = slices.DeleteFunc(w.namers[n], func(other kube.Key) bool { return other == key }); len(w.namers[n]) == 0 {
			delete(w.namers, n)
		}
	}
	delete(w.named, key)
	for _, n := range neighbours {
		w.named[key], w.namers[n] = append(w.named[key], n), append(w.namers[n], key)
		if !w.started[n.resource] {
			w.started[n.resource] = true
			w.watch(n.resource)
		}
		if w.clock != readAt && !slices.Contains(before, n) {
			w.wake(key) // It may have changed between being read and being followed.
		}
	}
}

// watch follows a kind, for the changes that a plan depends on. A release's own pins, weights and backends are not among them.
func (w *watches) watch(resource schema.GroupVersionResource) {
	if resource == caches.ServiceResource {
		services := caches.Services(w.cluster, trimService)
		services.OnChange(w.wakeSelected)
		wakeOn(w, resource, services, func(s serviceDigest, _ kube.Key) uint64 { return s.inputs })
		return
	}
	routes := caches.Routes(w.cluster, resource, func(data []byte) *[]string {
		route, _ := traffic.DecodeObject(data) // One that does not decode has no backends.
		return new(plan.Backends(route, route.Text("metadata", "namespace")))
	})
	wakeOn(w, resource, routes, func(backends []string, deployment kube.Key) uint64 {
		return workload.Fingerprint(slices.DeleteFunc(slices.Clone(backends), func(name string) bool { return name == plan.CanaryName(deployment.Name) }))
	})
}

// wakeOn runs a cache, and wakes each Deployment that names an object whose inputs for that Deployment have changed.
func wakeOn[T any](w *watches, resource schema.GroupVersionResource, cache *kube.Cache[T], inputs func(T, kube.Key) uint64) {
	cache.OnChange(func(change kube.Change[T]) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.clock++
		for _, key := range w.namers[neighbour{resource, change.Key}] {
			if change.Old == nil || change.New == nil || inputs(*change.Old, key) != inputs(*change.New, key) {
				w.wake(key)
			}
		}
	})
	cache.OnList(sync.OnceFunc(func() { w.wakeAll(resource) }))
	w.start(cache.Run)
}

// wakeAll is for a kind's first listing, which does not show what was deleted before it.
func (w *watches) wakeAll(resource schema.GroupVersionResource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock++
	for n, keys := range w.namers {
		if n.resource == resource {
			for _, key := range keys {
				w.wake(key)
			}
		}
	}
}

// serviceDigest is what is kept of a Service.
type serviceDigest struct {
	inputs uint64
	// label is one of its selector's, as KEY=VALUE. Any pod that it selects has that one.
	label string
}

func trimService(s *corev1.Service) *serviceDigest {
	digest := &serviceDigest{inputs: plan.ServiceInputs(s)}
	if len(s.Spec.Selector) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(s.Spec.Selector)))
		digest.label = key + "=" + s.Spec.Selector[key]
	}
	return digest
}

// selecting stands for the Services that select by a label. No Service has an equals sign in its name.
func selecting(namespace, label string) neighbour {
	return neighbour{caches.ServiceResource, kube.Key{Namespace: namespace, Name: label}}
}

// wakeSelected wakes the Deployments whose pods a new or changed Service may select.
func (w *watches) wakeSelected(change kube.Change[serviceDigest]) {
	if change.New == nil || change.Old != nil && change.Old.inputs == change.New.inputs {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock++
	for _, key := range w.namers[selecting(change.Key.Namespace, change.New.label)] {
		w.wake(key)
	}
}
