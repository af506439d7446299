package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
)

const discoveryTimeout = 15 * time.Second

// watch is what all caches have in common.
type watch interface {
	Run(context.Context)
	Settled() <-chan struct{}
	SyncedIn(namespace string) bool
	ErrIn(namespace string) error
}

// followed is a cache with what it follows.
type followed struct {
	watch
	resource schema.GroupResource
	// rare is set for a scalable kind that most users do not use. That it cannot be listed matters only if an HPA targets it.
	rare schema.GroupKind
	// optional is set where Gaps says nothing of a refusal.
	optional bool
}

// watches are the caches. Each index is by the ID of the workload that its objects belong to.
// With rights they have only what one user may read, so a new cache needs a line in Source.For.
type watches struct {
	listings
	touched func(ID)

	rollouts              kube.Reader[object]
	replicaSets           kube.Reader[replicaSet]
	hpas                  kube.Reader[scaleplan.HPA]
	services              kube.Reader[service]
	namespaces            kube.Reader[namespace]
	byReference, cohorts  *kube.Index[object]
	revisions             *kube.Index[replicaSet]
	scalers               *kube.Index[scaleplan.HPA]
	analyses, experiments *kube.Index[run]
	// podStates is by the pod's controller, which may be one of the workload's ReplicaSets.
	podStates *kube.Index[podState]
	verdicts  *kube.Index[toldVerdict]
	// histories and ordinals are StatefulSets' ControllerRevisions and pods.
	histories *kube.Index[replicaSet]
	ordinals  *kube.Index[statefulPod]
	// detoured finds the detours by their Service.
	detoured *kube.Index[detour]
}

// roster lists the caches. It grows as the cluster comes to serve more kinds.
type roster struct {
	mu    sync.RWMutex
	all   []followed
	kinds map[schema.GroupKind]*kindCache
}

// kindCache has all the workloads of one kind, whoever may read them.
type kindCache struct {
	*kube.Cache[object]
	resource schema.GroupResource
}

func newWatches(cluster *kube.Cluster, touched func(ID)) *watches {
	w := &watches{touched: touched, listings: listings{cluster: cluster, roster: &roster{kinds: map[schema.GroupKind]*kindCache{}}}}
	scope := w.scope(appsv1.SchemeGroupVersion.WithResource("deployments"))
	w.addKind(kindDeployment, scope, kube.NewTypedCache(cluster, scope, trimDeployment))
	scope = w.scope(appsv1.SchemeGroupVersion.WithResource("statefulsets"))
	w.addKind(kindStatefulSet, scope, kube.NewTypedCache(cluster, scope, trimStatefulSet))
	scope = w.scope(corev1.SchemeGroupVersion.WithResource("replicationcontrollers"))
	w.addKind(kindReplicationController, scope, kube.NewTypedCache(cluster, scope, trimReplicationController))
	scope = w.scope(v1alpha1.RolloutResource)
	rollouts := kube.NewJSONCache(cluster, scope, decodeRollout)
	w.addKind(kindRollout, scope, rollouts)
	w.rollouts, w.byReference, w.cohorts = rollouts, rollouts.Index(referencesOf), rollouts.Index(cohortKeys)

	scope = w.scope(appsv1.SchemeGroupVersion.WithResource("replicasets"))
	replicaSets := kube.NewTypedCache(cluster, scope, trimReplicaSet)
	w.replicaSets, w.revisions = replicaSets, addParts(w, scope, replicaSets, func(rs *replicaSet) ID {
		if rs.bare != nil {
			return NewID(kindReplicaSet, rs.parent.Namespace, rs.Name)
		}
		return rs.parent
	})
	scope = w.scope(autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers"))
	hpas := kube.NewTypedCache(cluster, scope, trimHPA)
	w.hpas, w.scalers = hpas, addParts(w, scope, hpas, targetOf)
	parent := func(r *run) ID { return r.parent }
	scope = w.scope(v1alpha1.AnalysisRunResource)
	w.analyses = addParts(w, scope, kube.NewJSONCache(cluster, scope, decodeAnalysisRun), parent)
	scope = w.scope(v1alpha1.ExperimentResource)
	w.experiments = addParts(w, scope, kube.NewJSONCache(cluster, scope, decodeExperiment), parent)

	scope = w.scope(corev1.SchemeGroupVersion.WithResource("pods"))
	scope.Fields = "status.phase!=Succeeded,status.phase!=Failed"
	w.podStates = addParts(w, scope, kube.NewTypedCache(cluster, scope, trimPod), func(p *podState) ID { return p.owner })

	scope = w.scope(corev1.SchemeGroupVersion.WithResource("services"))
	services := kube.NewTypedCache(cluster, scope, trimService)
	services.OnChange(func(c kube.Change[service]) {
		touched(NewID(kindService, c.Key.Namespace, c.Key.Name))
	})
	w.services, w.all = services, append(w.all, followed{watch: services, resource: scope.Resource.GroupResource()})
	w.followVerdicts()
	w.followNamespaces()
	w.followDetours()
	w.followOrdinals()
	return w
}

func (w *watches) scope(resource schema.GroupVersionResource) kube.Scope {
	return kube.Scope{Resource: resource, Namespace: w.cluster.Namespace, Namespaces: w.cluster.Namespaces}
}

func (w *watches) addKind(kind schema.GroupKind, scope kube.Scope, cache *kube.Cache[object]) {
	cache.OnChange(func(c kube.Change[object]) { w.touched(NewID(kind, c.Key.Namespace, c.Key.Name)) })
	f := followed{watch: cache, resource: scope.Resource.GroupResource()}
	if kind != kindDeployment && kind != kindStatefulSet && kind != kindRollout {
		f.rare = kind
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kinds[kind], w.all = &kindCache{cache, f.resource}, append(w.all, f)
}

// addParts follows a kind whose objects each belong to a workload, and indexes them by that.
func addParts[T any](w *watches, scope kube.Scope, cache *kube.Cache[T], of func(*T) ID) *kube.Index[T] {
	cache.OnChange(func(c kube.Change[T]) {
		if c.Old != nil && (c.New == nil || of(c.Old) != of(c.New)) {
			w.touched(of(c.Old))
		}
		if c.New != nil {
			w.touched(of(c.New))
		}
	})
	w.all = append(w.all, followed{watch: cache, resource: scope.Resource.GroupResource()})
	return cache.Index(func(value *T) []kube.Key { return []kube.Key{of(value).ref()} })
}

// referencesOf returns the objects that a Rollout names.
func referencesOf(o *object) (refs []kube.Key) {
	if ref := o.rollout.Spec.WorkloadRef; ref != nil {
		refs = append(refs, workloadOf(o.Namespace, ref).ref())
	}
	for _, name := range o.rollout.ServiceNames() {
		refs = append(refs, NewID(kindService, o.Namespace, name).ref())
	}
	return refs
}

// start returns once every kind that is served has been listed or has refused.
func (w *watches) start(ctx context.Context) error {
	ctx = logr.NewContext(ctx, logr.Discard())
	catalog := w.cluster.Catalog
	asking, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	if err := catalog.Refresh(asking); err != nil {
		return err
	}
	changed, running := catalog.Changed(), map[watch]bool{}
	if err := kube.Await(ctx, w.follow(ctx, running)...); err != nil {
		return err
	}
	if deployments := w.kind(kindDeployment); !deployments.HasSynced() && !w.kind(kindRollout).HasSynced() && !w.kind(kindStatefulSet).HasSynced() {
		return cmp.Or(deployments.Err(), fmt.Errorf("%s serves no Deployments", w.cluster.Config.Host))
	}
	go catalog.Run(ctx)
	go func() {
		for kube.Await(ctx, changed) == nil {
			changed = catalog.Changed()
			w.follow(ctx, running)
		}
	}()
	return nil
}

// follow runs the caches of the kinds that are newly served.
func (w *watches) follow(ctx context.Context, running map[watch]bool) (settled []<-chan struct{}) {
	for _, r := range w.Kinds() {
		if kind := r.GroupKind(); w.kind(kind) == nil && kind != kindReplicaSet {
			scope := w.scope(r.GroupVersionResource)
			w.addKind(kind, scope, kube.NewJSONCache(w.cluster, scope, decodeCustom))
		}
	}
	for _, f := range w.followed() {
		if w.serves(f.resource) && !running[f.watch] {
			running[f.watch], settled = true, append(settled, f.Settled())
			go f.Run(ctx)
		}
	}
	return settled
}

func (r *roster) kindCaches() map[schema.GroupKind]*kindCache {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return maps.Clone(r.kinds)
}

func (r *roster) kind(kind schema.GroupKind) *kindCache {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.kinds[kind]
}

func (r *roster) followed() []followed {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.all
}
