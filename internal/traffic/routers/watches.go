package routers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/plan"
)

// firstListing is how long a pass waits for a watch to start before it fails and is retried.
const firstListing = 10 * time.Second

// alwaysServed is in the catalog as soon as anything is.
var alwaysServed = schema.GroupResource{Resource: "services"}

// subject is what a Rollout depends on: one object, or with no name every one in a namespace.
type subject struct {
	resource schema.GroupResource
	key      kube.Key
}

// metadata is all that a watch keeps of an object.
type metadata struct {
	namespace, version string
	labels             labels.Set
	recordedFor        []kube.Key
}

func (s *site) metadataOf(object *metav1.PartialObjectMetadata) *metadata {
	records := traffic.ParseUndoRecords(s.translated(object.Annotations[traffic.AnnotationUndo]))
	return &metadata{
		namespace: object.Namespace, version: object.ResourceVersion, labels: object.Labels, recordedFor: slices.Collect(maps.Keys(records)),
	}
}

// watch follows the metadata of one resource.
type watch struct {
	of                         *traffic.Kind
	site                       *site
	resource                   kube.Resource
	cache                      *kube.Cache[metadata]
	byNamespace, byRecordedFor *kube.Index[metadata]
	stop                       context.CancelFunc
}

func (w *watch) kind() schema.GroupVersionKind {
	return w.resource.GroupVersion().WithKind(w.resource.Kind)
}

// watches starts a watch when a Rollout first needs its resource, and wakes the Rollouts that a change concerns.
type watches struct {
	local *site
	// primary is nil unless another cluster has Istio's objects.
	primary *primary
	wake    func(kube.Key)
	// lifetime outlasts the pass that starts a watch. It ends with run.
	lifetime context.Context
	end      context.CancelFunc

	mu sync.Mutex
	// remote is the connection to the primary cluster. While there is none, noRemote says why.
	remote   *site
	noRemote error
	// running has nil for a resource that is needed and not served.
	running    map[schema.GroupResource]*watch
	dependents map[subject]sets.Set[kube.Key]
	subjects   map[kube.Key]sets.Set[subject]
}

func newWatches(cluster *kube.Cluster, primarySecret kube.Key, wake func(kube.Key)) *watches {
	lifetime, end := context.WithCancel(context.Background())
	ws := &watches{
		local: &site{Cluster: cluster, name: "the cluster", account: "its ServiceAccount"},
		wake:  wake, lifetime: lifetime, end: end, running: map[schema.GroupResource]*watch{},
		dependents: map[subject]sets.Set[kube.Key]{}, subjects: map[kube.Key]sets.Set[subject]{},
	}
	if primarySecret.Name != "" {
		ws.primary, ws.noRemote = newPrimary(primarySecret, ws), errNotConnected
	}
	return ws
}

// run keeps the watches in step with the catalog until ctx ends, and then stops them.
func (ws *watches) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer ws.end()
	local := slices.Clone(plan.Kinds)
	if ws.primary != nil {
		local = slices.DeleteFunc(local, func(kind *traffic.Kind) bool { return isIstio(kind.Resources[0]) })
		running.Go(func() { ws.primary.run(ctx) })
	}
	running.Go(func() { ws.sweep(ctx, local) })
	for {
		changed := ws.local.Catalog.Changed()
		ws.dropOutdated()
		if kube.Await(ctx, changed) != nil {
			return
		}
	}
}

// dropOutdated forgets each resource that has come, gone or changed its version. The Rollouts that it wakes start afresh.
func (ws *watches) dropOutdated() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for name, w := range ws.running {
		at, _ := ws.siteOf(name) // Nothing runs at a site that is out of reach.
		resource, served := at.Catalog.Lookup(name)
		if w == nil && !served || w != nil && w.resource == resource {
			continue
		}
		if delete(ws.running, name); w != nil {
			w.stop()
		}
		for s := range ws.dependents {
			if s.resource == name {
				ws.wakeDependents(s)
			}
		}
	}
}

// ready returns the watches of the resources that serve a kind: at least one, and each with its first listing in.
func (ws *watches) ready(ctx context.Context, kind *traffic.Kind) ([]*watch, error) {
	ctx, cancel := context.WithTimeout(ctx, firstListing)
	defer cancel()
	if err := ws.local.Catalog.Await(ctx, alwaysServed); err != nil {
		return nil, fmt.Errorf("wait for discovery: %w", err)
	}
	if ws.primary != nil && isIstio(kind.Resources[0]) {
		ws.primary.awaitFirstTry(ctx)
	}
	started, err := ws.start(kind)
	if err != nil {
		return nil, err
	}
	for _, w := range started {
		name := w.resource.GroupResource()
		if err := kube.Await(ctx, w.cache.Settled()); err != nil {
			return nil, fmt.Errorf("list %s: %w", name, err)
		}
		switch err := w.cache.Err(); {
		case err == nil:
		case w.cache.HasSynced() && (w.site == ws.local || !apierrors.IsForbidden(err)):
		case apierrors.IsForbidden(err):
			return nil, traffic.Problemf("Evenkeel may not watch %s; let %s get, list, watch, update and patch them", name, w.site.account)
		default:
			return nil, fmt.Errorf("list %s: %w", name, err)
		}
	}
	return started, nil
}

// start returns at least one watch, or why there can be none.
func (ws *watches) start(kind *traffic.Kind) ([]*watch, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	at, err := ws.siteOf(kind.Resources[0])
	if err != nil {
		return nil, err
	}
	var started []*watch
	for _, name := range kind.Resources {
		w, needed := ws.running[name]
		if !needed {
			if resource, served := at.Catalog.Lookup(name); served {
				w = ws.follow(at, kind, resource)
			}
			ws.running[name] = w
		}
		if w != nil {
			started = append(started, w)
		}
	}
	if len(started) == 0 {
		return nil, traffic.Problemf("%s does not serve %s; install the CRD %s", at.name, kind.Name, kind.Resources[0])
	}
	return started, nil
}

func (ws *watches) follow(at *site, kind *traffic.Kind, resource kube.Resource) *watch {
	ctx, stop := context.WithCancel(ws.lifetime)
	cache := caches.RouterObjects(at.Cluster, resource, at.metadataOf)
	w := &watch{
		of: kind, site: at, resource: resource, cache: cache, stop: stop,
		byNamespace:   cache.Index(func(h *metadata) []kube.Key { return []kube.Key{{Namespace: h.namespace}} }),
		byRecordedFor: cache.Index(func(h *metadata) []kube.Key { return h.recordedFor }),
	}
	cache.OnChange(func(change kube.Change[metadata]) { ws.changed(resource.GroupResource(), change) })
	at.Disowner.Follow(w.kind(), cache)
	go cache.Run(ctx)
	return w
}

func (ws *watches) changed(resource schema.GroupResource, change kube.Change[metadata]) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.wakeDependents(subject{resource, change.Key})
	if change.Old == nil || change.New == nil || !maps.Equal(change.Old.labels, change.New.labels) {
		ws.wakeDependents(subject{resource, kube.Key{Namespace: change.Key.Namespace}})
	}
	if change.New != nil {
		for _, rollout := range change.New.recordedFor {
			ws.wake(rollout)
		}
	}
}

func (ws *watches) wakeDependents(s subject) {
	for rollout := range ws.dependents[s] {
		ws.wake(rollout)
	}
}

// recorded returns the watched objects that carry an undo record of the Rollout's.
func (ws *watches) recorded(rollout kube.Key) []traffic.Ref {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var refs []traffic.Ref
	for _, w := range ws.running {
		if w == nil {
			continue
		}
		for _, key := range w.byRecordedFor.Keys(rollout) {
			refs = append(refs, w.of.At(key.Namespace, key.Name))
		}
	}
	slices.SortFunc(refs, func(a, b traffic.Ref) int { return strings.Compare(a.ID(), b.ID()) })
	return slices.Compact(refs)
}

// depend makes a change to the subject wake the Rollout.
func (ws *watches) depend(rollout kube.Key, s subject) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	add(ws.dependents, s, rollout)
	add(ws.subjects, rollout, s)
}

// keepOnly ends the Rollout's dependence on all other subjects.
func (ws *watches) keepOnly(rollout kube.Key, keep []subject) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for s := range ws.subjects[rollout] {
		if !slices.Contains(keep, s) {
			remove(ws.dependents, s, rollout)
			remove(ws.subjects, rollout, s)
		}
	}
}

func add[K, V comparable](all map[K]sets.Set[V], key K, value V) {
	if all[key] == nil {
		all[key] = sets.New[V]()
	}
	all[key].Insert(value)
}

func remove[K, V comparable](all map[K]sets.Set[V], key K, value V) {
	if all[key].Delete(value).Len() == 0 {
		delete(all, key)
	}
}
