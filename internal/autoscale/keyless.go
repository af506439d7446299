package autoscale

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// keyless knows the names of all workloads, for the namespaces whose schedules cover those with no keys.
// It watches only their metadata, and only while there is such a namespace.
type keyless struct {
	cluster   *kube.Cluster
	workloads *watch.Set
	changed   func(watch.Ref)
	recheck   chan struct{}

	mu    sync.Mutex
	kinds map[kube.Resource]*keylessKind
}

type keylessKind struct {
	byNamespace *kube.Index[keylessObject]
	stop        context.CancelFunc
}

type keylessObject struct {
	namespace  string
	generation int64
}

func newKeyless(cluster *kube.Cluster, workloads *watch.Set, changed func(watch.Ref)) *keyless {
	return &keyless{cluster: cluster, workloads: workloads, changed: changed, recheck: make(chan struct{}, 1), kinds: map[kube.Resource]*keylessKind{}}
}

// check has run look again at what is needed.
func (k *keyless) check() { kube.Signal(k.recheck) }

// run watches each scalable kind for as long as needed says so.
func (k *keyless) run(ctx context.Context, needed func() bool) {
	for {
		wanted := map[kube.Resource]bool{}
		if needed() {
			for _, kind := range k.workloads.Kinds() {
				wanted[kind.Resource] = true
			}
		}
		k.follow(ctx, wanted)
		select {
		case <-ctx.Done():
			return
		case <-k.recheck:
		}
	}
}

func (k *keyless) follow(ctx context.Context, wanted map[kube.Resource]bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for resource, kind := range k.kinds {
		if !wanted[resource] {
			kind.stop()
			delete(k.kinds, resource)
		}
	}
	for resource := range wanted {
		if k.kinds[resource] == nil {
			k.kinds[resource] = k.watch(ctx, resource)
		}
	}
}

func (k *keyless) watch(ctx context.Context, resource kube.Resource) *keylessKind {
	cache := caches.WorkloadMetadata(k.cluster, resource.GroupVersionResource, func(o metav1.Object) *keylessObject {
		if metav1.GetControllerOfNoCopy(o) != nil {
			return nil
		}
		return &keylessObject{namespace: o.GetNamespace(), generation: o.GetGeneration()}
	})
	cache.OnChange(func(change kube.Change[keylessObject]) {
		if change.Old == nil || change.New == nil || *change.Old != *change.New {
			k.changed(watch.Ref{Kind: resource.GroupKind(), Key: change.Key})
		}
	})
	kind := &keylessKind{byNamespace: cache.Index(func(o *keylessObject) []kube.Key { return []kube.Key{{Name: o.namespace}} })}
	ctx, kind.stop = context.WithCancel(ctx)
	go cache.Run(ctx)
	return kind
}

// in returns the workloads of a namespace that nothing controls, with keys or without.
func (k *keyless) in(namespace string) (refs []watch.Ref) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for resource, kind := range k.kinds {
		for _, key := range kind.byNamespace.Keys(kube.Key{Name: namespace}) {
			refs = append(refs, watch.Ref{Kind: resource.GroupKind(), Key: key})
		}
	}
	return refs
}
