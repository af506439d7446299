package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Discovery lags a change to a CRD a little, so the catalog looks again soon
// after one, and then less and less often.
const (
	firstLook = 200 * time.Millisecond
	lastLook  = 30 * time.Second
)

// Resource is a resource that the cluster serves, at its preferred version.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// Scalable is true when it has a scale subresource.
	Scalable bool
}

// GroupKind returns the resource's kind with its group.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// Catalog knows which resources can be watched, as CRDs come and go.
type Catalog struct {
	cluster   *Cluster
	discovery discovery.DiscoveryInterfaceWithContext

	mu        sync.RWMutex
	resources map[schema.GroupResource]Resource
	down      map[string]bool
	changed   chan struct{}
}

func newCatalog(cluster *Cluster, discoverer discovery.DiscoveryInterfaceWithContext) *Catalog {
	return &Catalog{cluster: cluster, discovery: discoverer, changed: make(chan struct{})}
}

// Lookup returns the resource if it is served.
func (c *Catalog) Lookup(name schema.GroupResource) (Resource, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	resource, found := c.resources[name]
	return resource, found
}

// Scalable returns the namespaced resources that have a scale subresource.
func (c *Catalog) Scalable() []Resource {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(c.resources)), func(r Resource) bool { return !r.Scalable || !r.Namespaced })
}

// Scales reports whether a kind is among the Scalable ones.
func (c *Catalog) Scales(kind schema.GroupKind) bool {
	return slices.ContainsFunc(c.Scalable(), func(r Resource) bool { return r.GroupKind() == kind })
}

// Changed returns a channel that is closed at the next change. Take it before
// reading the catalog, so that no change falls between the two.
func (c *Catalog) Changed() <-chan struct{} {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.changed
}

// Await blocks until all the named resources are served, or returns ctx's error.
func (c *Catalog) Await(ctx context.Context, names ...schema.GroupResource) error {
	for {
		changed := c.Changed()
		if !slices.ContainsFunc(names, func(name schema.GroupResource) bool { _, found := c.Lookup(name); return !found }) {
			return nil
		}
		if err := Await(ctx, changed); err != nil {
			return err
		}
	}
}

// Run keeps the catalog current until ctx ends.
func (c *Catalog) Run(ctx context.Context) {
	touched := make(chan struct{}, 1)
	crds := NewMetadataCache(c.cluster,
		Scope{Resource: schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}},
		func(*metav1.PartialObjectMetadata) *struct{} { return &struct{}{} })
	crds.OnChange(func(Change[struct{}]) { Signal(touched) })
	go crds.Run(ctx)

	for delay, failing := firstLook, false; ; delay = min(2*delay, lastLook) {
		select {
		case <-ctx.Done():
			return
		case <-touched:
			delay = firstLook
		case <-time.After(delay):
		}
		err := c.Refresh(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Discovery failed; retrying in the background")
		}
		failing = err != nil
	}
}

// Refresh asks the server what it serves. An API group that is down keeps the
// resources it last had, and costs one log line.
func (c *Catalog) Refresh(ctx context.Context) error {
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	down := map[string]bool{}
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for version := range partial.Groups {
			down[version.Group] = true
		}
	} else if err != nil {
		return fmt.Errorf("discover resources: %w", err)
	}
	resources := preferredResources(groups, lists)

	c.mu.Lock()
	defer c.mu.Unlock()
	for group := range down {
		if !c.down[group] {
			log.FromContext(ctx).Info("An API group is not answering; carrying on without it", "group", group)
		}
	}
	for name, resource := range c.resources {
		if down[name.Group] {
			resources[name] = resource
		}
	}
	c.down = down
	if !maps.Equal(resources, c.resources) {
		c.resources = resources
		close(c.changed)
		c.changed = make(chan struct{})
	}
	return nil
}

// preferredResources picks for each resource the first version that has it.
// Discovery lists a group's versions best first.
func preferredResources(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) map[schema.GroupResource]Resource {
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	resources := map[schema.GroupResource]Resource{}
	for _, group := range groups {
		for _, version := range group.Versions {
			all := served[version.GroupVersion]
			for _, r := range all {
				name := schema.GroupResource{Group: group.Name, Resource: r.Name}
				if _, taken := resources[name]; taken || strings.Contains(r.Name, "/") || !slices.Contains(r.Verbs, "watch") {
					continue
				}
				resources[name] = Resource{
					GroupVersionResource: name.WithVersion(version.Version), Kind: r.Kind, Namespaced: r.Namespaced,
					Scalable: slices.ContainsFunc(all, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/scale" }),
				}
			}
		}
	}
	return resources
}
