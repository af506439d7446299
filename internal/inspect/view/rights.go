package view

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
)

// This file lets many users share one set of watches. Objects are hidden as they are read from
// the caches, before anything is made of them, so nothing that is shown can tell of a hidden one.

// NamespaceResource is the one resource that is shown and has no namespace. A right to it counts as one within that Namespace.
var NamespaceResource = schema.GroupResource{Resource: "namespaces"}

// MainResources are those of the workloads that most users have.
var MainResources = []schema.GroupResource{
	{Group: "apps", Resource: "deployments"}, {Group: "apps", Resource: "statefulsets"}, v1alpha1.RolloutResource.GroupResource(),
}

// Names says which objects of one resource may be read.
type Names struct {
	All  bool
	Only []string
}

// Readable is what a user may read in a namespace. The zero value is nothing.
type Readable struct {
	names map[schema.GroupResource]Names
	// digest is the same for all who may read the same, so that they can share summaries.
	digest [sha256.Size]byte
}

// NewReadable returns all that any of the grants allows.
func NewReadable(grants ...map[schema.GroupResource]Names) Readable {
	names := map[schema.GroupResource]Names{}
	for _, grant := range grants {
		for resource, more := range grant {
			if so := names[resource]; so.All || more.All {
				names[resource] = Names{All: true}
			} else if len(more.Only) > 0 {
				names[resource] = Names{Only: slices.Compact(slices.Sorted(slices.Values(slices.Concat(so.Only, more.Only))))}
			}
		}
	}
	return Readable{names, sha256.Sum256(fmt.Appendf(nil, "%#v", names))} // fmt sorts a map's keys.
}

// Equal reports whether both allow the same.
func (r Readable) Equal(other Readable) bool { return r.digest == other.digest }

func (r Readable) lists(resource schema.GroupResource) bool { return r.names[resource].All }

func (r Readable) reads(resource schema.GroupResource, name string) bool {
	_, named := slices.BinarySearch(r.names[resource].Only, name)
	return named || r.lists(resource)
}

// Rights are what one user may read. They do not change.
type Rights struct {
	Everywhere Readable
	// Within has the namespaces in which they may read more than that.
	Within map[string]Readable
	// Unfinished is true while some namespaces have yet to be asked about.
	Unfinished bool
}

// Equal reports whether both allow the same.
func (r *Rights) Equal(other *Rights) bool {
	return r.Everywhere.Equal(other.Everywhere) && r.Unfinished == other.Unfinished && maps.EqualFunc(r.Within, other.Within, Readable.Equal)
}

func (r *Rights) in(namespace string) Readable {
	if readable, found := r.Within[namespace]; found {
		return readable
	}
	return r.Everywhere
}

// reads is true of everything for nil, which stands for the rights that the watches themselves have.
func (r *Rights) reads(resource schema.GroupResource, key kube.Key) bool {
	switch {
	case r == nil:
		return true
	case resource == NamespaceResource:
		return r.in(key.Name).reads(resource, key.Name)
	}
	return r.in(key.Namespace).reads(resource, key.Name)
}

// lists reports whether all of a resource in a namespace may be read.
func (r *Rights) lists(resource schema.GroupResource, namespace string) bool {
	if resource == NamespaceResource {
		return r.reads(resource, kube.Key{Name: namespace})
	}
	return r == nil || r.in(namespace).lists(resource)
}

// For returns a Source with only what one user may read, which follows the same watches.
// What is not kept is asked of the server through cluster, which must act as that user.
func (s *Source) For(cluster *kube.Cluster, rights *Rights) *Source {
	w := s.watches
	only := func(group, resource string) func(kube.Key) bool {
		return func(key kube.Key) bool {
			return rights.reads(schema.GroupResource{Group: group, Resource: resource}, key)
		}
	}
	argo := v1alpha1.GroupVersion.Group
	rollouts, replicaSets, pods := only(argo, "rollouts"), only("apps", "replicasets"), only("", "pods")
	hpas := only("autoscaling", "horizontalpodautoscalers")
	// This is no copy of w, so that a cache that is missing here is missing for the user, and not open to them.
	return &Source{table: s.table, watches: &watches{
		listings: listings{cluster: cluster, roster: w.roster, rights: rights},

		rollouts:    w.rollouts.Only(rollouts),
		byReference: w.byReference.Only(rollouts),
		cohorts:     w.cohorts.Only(rollouts),
		replicaSets: w.replicaSets.Only(replicaSets),
		revisions:   w.revisions.Only(replicaSets),
		hpas:        w.hpas.Only(hpas),
		scalers:     w.scalers.Only(hpas),
		podStates:   w.podStates.Only(pods),
		ordinals:    w.ordinals.Only(pods),
		services:    w.services.Only(only("", "services")),
		namespaces:  w.namespaces.Only(only("", NamespaceResource.Resource)),
		analyses:    w.analyses.Only(only(argo, "analysisruns")),
		experiments: w.experiments.Only(only(argo, "experiments")),
		verdicts:    w.verdicts.Only(only("", "events")),
		histories:   w.histories.Only(only("apps", controllerRevisions)),
		detoured:    w.detoured.Only(only("discovery.k8s.io", "endpointslices")),
	}}
}

// Resources returns those that are served and followed, which are all that Rights need to speak of.
func (l listings) Resources() (resources []schema.GroupResource) {
	for _, f := range l.followed() {
		if l.serves(f.resource) && !slices.Contains(resources, f.resource) {
			resources = append(resources, f.resource)
		}
	}
	return resources
}

// Namespaces returns those that have workloads, in no order.
func (l listings) Namespaces() []string {
	found := map[string]bool{}
	for _, kind := range l.kindCaches() {
		for _, key := range kind.Keys() {
			found[key.Namespace] = found[key.Namespace] || l.rights.reads(kind.resource, key)
		}
	}
	maps.DeleteFunc(found, func(_ string, seen bool) bool { return !seen })
	return slices.Collect(maps.Keys(found))
}

// mayRead reports whether the workload would be seen if it existed.
func (l listings) mayRead(id ID) bool {
	if id.is(kindReplicaSet) {
		return l.rights.reads(schema.GroupResource{Group: "apps", Resource: "replicasets"}, id.key())
	}
	kind := l.kind(id.GroupKind())
	return kind != nil && l.rights.reads(kind.resource, id.key())
}
