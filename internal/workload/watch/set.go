// Package watch follows the annotated workloads of every scalable kind in a cluster, and reads and writes their scale.
package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Ref names a workload.
type Ref struct {
	Kind schema.GroupKind
	kube.Key
}

func (r Ref) String() string { return r.Kind.Kind + " " + r.Key.String() }

// Set holds the annotated workloads of every scalable kind, as kinds come and go.
// It also holds both halves of a release by annotation, for as long as that lasts,
// and every Rollout whose workloadRef names a Deployment.
type Set struct {
	cluster  *kube.Cluster
	watches  func(kube.Resource) bool
	onChange []func(ref Ref, before, after *workload.Object)
	onKinds  []func()
	tap      func(*Kind, kube.Receipt[workload.Object])
	disowned []schema.GroupKind
	settled  chan struct{}

	mu    sync.RWMutex
	kinds map[schema.GroupKind]*Kind
}

// NewSet returns an empty set. With replicaSets it also watches ReplicaSets and ReplicationControllers.
func NewSet(cluster *kube.Cluster, replicaSets bool) *Set {
	return newSet(cluster, func(r kube.Resource) bool {
		return replicaSets || !isReplicaSets(r.GroupVersionResource)
	})
}

// NewSetOf returns an empty set that watches only some kinds.
func NewSetOf(cluster *kube.Cluster, kinds ...schema.GroupKind) *Set {
	return newSet(cluster, func(r kube.Resource) bool { return slices.Contains(kinds, r.GroupKind()) })
}

func newSet(cluster *kube.Cluster, watches func(kube.Resource) bool) *Set {
	return &Set{cluster: cluster, watches: watches, settled: make(chan struct{}), kinds: map[schema.GroupKind]*Kind{}}
}

func isReplicaSets(r schema.GroupVersionResource) bool {
	return r == caches.ReplicaSetResource || r == caches.ReplicationControllerResource
}

// OnChange registers, before Run, a handler for changes after a kind's first listing.
func (s *Set) OnChange(handler func(ref Ref, before, after *workload.Object)) {
	s.onChange = append(s.onChange, handler)
}

// OnKinds registers, before Run, a handler for when a kind has been listed or is gone.
func (s *Set) OnKinds(handler func()) { s.onKinds = append(s.onKinds, handler) }

// Tap sets, before Run, the one handler that is shown every version of every object, with our keys or without. See kube.Cache.Tap.
func (s *Set) Tap(handler func(*Kind, kube.Receipt[workload.Object])) { s.tap = handler }

// Disown has the cluster's Disowner follow all objects of these kinds, with our keys or without. Call it before Run.
func (s *Set) Disown(kinds ...schema.GroupKind) { s.disowned = kinds }

// Settled is closed once each kind that existed at the start has been listed or has refused.
func (s *Set) Settled() <-chan struct{} { return s.settled }

// Kind returns a kind that is being watched, or nil.
func (s *Set) Kind(name schema.GroupKind) *Kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.kinds[name]
}

// Kinds returns the kinds that have been listed, sorted.
func (s *Set) Kinds() []*Kind {
	kinds := slices.DeleteFunc(s.all(), func(k *Kind) bool { return !k.Synced() })
	slices.SortFunc(kinds, func(a, b *Kind) int { return cmp.Compare(a.GroupResource().String(), b.GroupResource().String()) })
	return kinds
}

func (s *Set) all() []*Kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.kinds))
}

// Objects returns all that the set holds, in no order.
func (s *Set) Objects() (objects []*workload.Object) {
	for _, kind := range s.Kinds() {
		objects = append(objects, kind.cache.List()...)
	}
	return objects
}

// Select returns the workloads that match.
func (s *Set) Select(match func(*workload.Object) bool) []Ref {
	var refs []Ref
	for _, kind := range s.Kinds() {
		for _, o := range kind.cache.List() {
			if match(o) {
				refs = append(refs, Ref{kind.GroupKind(), kube.Key{Namespace: o.Namespace, Name: o.Name}})
			}
		}
	}
	return refs
}

// Inherits reports whether the object's keys are only a copy of its controller's,
// as a ReplicaSet's are of its Deployment's.
func (s *Set) Inherits(o *workload.Object) bool {
	return !o.Controller.Empty() && s.cluster.Catalog.Scales(o.Controller)
}

// Run follows the catalog until ctx ends.
func (s *Set) Run(ctx context.Context) {
	changed := s.cluster.Catalog.Changed()
	s.follow(ctx)
	go func(first []*Kind) {
		for _, kind := range first {
			if kube.Await(ctx, kind.cache.Settled()) != nil {
				return
			}
		}
		close(s.settled)
	}(s.all())
	for kube.Await(ctx, changed) == nil {
		changed = s.cluster.Catalog.Changed()
		s.follow(ctx)
	}
}

func (s *Set) follow(ctx context.Context) {
	wanted := slices.DeleteFunc(s.cluster.Catalog.Scalable(), func(r kube.Resource) bool { return !s.watches(r) })
	for _, kind := range s.all() {
		if !slices.Contains(wanted, kind.Resource) {
			s.drop(ctx, kind)
		}
	}
	for _, resource := range wanted {
		if s.Kind(resource.GroupKind()) == nil {
			s.watch(ctx, resource)
		}
	}
}

// keep reports whether an object is of interest, and takes away the autoscaling keys that a Deployment or a StatefulSet only inherits.
// Its release keys count wherever they came from, because the admission policy cannot tell.
func (s *Set) keep(o *workload.Object) bool {
	inherits := s.Inherits(o)
	if inherits && o.MayGetRollout() {
		o.Own, o.Template, inherits = o.Own.UnderRelease(), o.Template.UnderRelease(), false
	}
	return o.Annotated() && !inherits || o.Profile != "" || o.TakenUp() || o.StandsIn() || o.WorkloadRef != nil
}

func (s *Set) watch(ctx context.Context, resource kube.Resource) {
	kind := newKind(s.cluster, resource, s.keep)
	kind.cache.OnChange(func(change kube.Change[workload.Object]) {
		if !change.Initial {
			s.changed(Ref{resource.GroupKind(), change.Key}, change.Old, change.New)
		}
	})
	if s.tap != nil {
		kind.cache.Tap(func(receipt kube.Receipt[workload.Object]) { s.tap(kind, receipt) })
	}
	if slices.Contains(s.disowned, resource.GroupKind()) {
		s.cluster.Disowner.Follow(resource.GroupVersion().WithKind(resource.Kind), kind.cache)
	}
	ctx, kind.stop = context.WithCancel(ctx)
	s.mu.Lock()
	s.kinds[resource.GroupKind()] = kind
	s.mu.Unlock()
	go kind.cache.Run(ctx)
	go func() {
		if kube.Await(ctx, kind.cache.Synced()) == nil {
			log.FromContext(ctx).Info("Watching a scalable kind", "kind", resource.GroupKind().String())
			s.kindsChanged()
		}
	}()
}

func (s *Set) drop(ctx context.Context, kind *Kind) {
	log.FromContext(ctx).Info("A scalable kind is no longer served", "kind", kind.GroupKind().String(), "version", kind.Version)
	kind.stop()
	s.mu.Lock()
	delete(s.kinds, kind.GroupKind())
	s.mu.Unlock()
	for _, o := range kind.cache.List() {
		s.changed(Ref{kind.GroupKind(), kube.Key{Namespace: o.Namespace, Name: o.Name}}, o, nil)
	}
	s.kindsChanged()
}

func (s *Set) changed(ref Ref, before, after *workload.Object) {
	for _, handle := range s.onChange {
		handle(ref, before, after)
	}
}

func (s *Set) kindsChanged() {
	for _, handle := range s.onKinds {
		handle()
	}
}
