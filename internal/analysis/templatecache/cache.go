// Package templatecache follows AnalysisTemplates and ClusterAnalysisTemplates for the controllers that build runs.
package templatecache

import (
	"context"
	"reflect"
	"sync"

	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Cache holds the templates of both kinds that belong to one controller instance.
type Cache struct {
	namespaced, cluster *kube.Cache[template.Template]
	// includers find the templates that include a given one. They are keyed by includeKey.
	includers [2]*kube.Index[template.Template]
	synced    chan struct{}
	confined  bool
}

// New returns a cache that is empty until Run is called.
func New(cluster *kube.Cluster, instanceID string) *Cache {
	c := &Cache{
		namespaced: caches.AnalysisTemplates(cluster, instanceID, decode),
		cluster:    caches.ClusterAnalysisTemplates(cluster, instanceID, decode),
		synced:     make(chan struct{}),
		confined:   cluster.Namespace != "",
	}
	c.includers = [...]*kube.Index[template.Template]{c.namespaced.Index(includes), c.cluster.Index(includes)}
	return c
}

func decode(data []byte) *template.Template { return new(template.Decode(data)) }

func includes(t *template.Template) (keys []kube.Key) {
	for _, ref := range template.Refs(t.Spec.Templates) {
		keys = append(keys, includeKey(ref))
	}
	return keys
}

func includeKey(ref template.Ref) kube.Key {
	if ref.Cluster {
		return kube.Key{Namespace: "cluster", Name: ref.Name}
	}
	return kube.Key{Name: ref.Name}
}

// Run keeps the cache current until ctx ends.
func (c *Cache) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.namespaced.Run(ctx) })
	running.Go(func() { c.cluster.Run(ctx) })
	clusterReady := c.cluster.Synced()
	if c.confined {
		// An installation for one namespace may have no right to read cluster-wide objects.
		clusterReady = c.cluster.Settled()
	}
	if kube.Await(ctx, c.namespaced.Synced(), clusterReady) == nil {
		close(c.synced)
	}
}

// Synced is closed once a template that the cache lacks can be taken not to exist.
func (c *Cache) Synced() <-chan struct{} { return c.synced }

// Collect returns the templates that refs name in a namespace, and all that those include.
func (c *Cache) Collect(namespace string, refs []template.Ref) template.Set {
	set := template.Set{}
	for todo := append([]template.Ref(nil), refs...); len(todo) > 0; todo = todo[1:] {
		ref := todo[0]
		if _, seen := set[ref]; seen {
			continue
		}
		if found := c.get(namespace, ref); found != nil {
			set[ref] = *found
			todo = append(todo, template.Refs(found.Spec.Templates)...)
		}
	}
	return set
}

func (c *Cache) get(namespace string, ref template.Ref) *template.Template {
	switch {
	case !ref.Cluster:
		return c.namespaced.Get(kube.Key{Namespace: namespace, Name: ref.Name})
	case !c.cluster.HasSynced() && c.cluster.Err() != nil:
		return &template.Template{Err: c.cluster.Err()}
	}
	return c.cluster.Get(kube.Key{Name: ref.Name})
}

// Each calls visit for every template. The namespace of a cluster-scoped one is empty.
func (c *Cache) Each(visit func(kube.Key, template.Template)) {
	for _, cache := range []*kube.Cache[template.Template]{c.namespaced, c.cluster} {
		for _, key := range cache.Keys() {
			if found := cache.Get(key); found != nil {
				visit(key, *found)
			}
		}
	}
}

// OnChange calls handler for each template whose spec changes, and for each that includes it,
// so callers need to index only their own references. The namespace of a cluster-scoped
// template is empty. handler may be called concurrently, and should only enqueue.
func (c *Cache) OnChange(handler func(namespace string, ref template.Ref)) {
	notify := func(change kube.Change[template.Template]) {
		if reflect.DeepEqual(change.Old, change.New) {
			return
		}
		seen := map[kube.Key]bool{change.Key: true}
		for todo := []kube.Key{change.Key}; len(todo) > 0; todo = todo[1:] {
			key := todo[0]
			ref := template.Ref{Name: key.Name, Cluster: key.Namespace == ""}
			handler(key.Namespace, ref)
			for _, index := range c.includers {
				for _, includer := range index.Keys(includeKey(ref)) {
					if !seen[includer] && (ref.Cluster || includer.Namespace == "" || includer.Namespace == key.Namespace) {
						seen[includer], todo = true, append(todo, includer)
					}
				}
			}
		}
	}
	c.namespaced.OnChange(notify)
	c.cluster.OnChange(notify)
}
