package view

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
)

// The kinds that are read by their own types. Another group may have a kind of the same name, which is read like any custom one.
var (
	kindDeployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	kindStatefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	kindReplicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	kindReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	kindRollout               = v1alpha1.RolloutKind.GroupKind()
	kindService               = schema.GroupKind{Kind: "Service"}

	standardKinds = []schema.GroupKind{kindDeployment, kindStatefulSet, kindReplicaSet, kindReplicationController, kindRollout}
)

// ID names a workload. A Deployment that a Rollout of its own releases is one workload, of kind Deployment.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// NewID returns the ID of an object.
func NewID(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// GroupKind returns the workload's kind with its API group.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// String returns KIND/NAME as commands take it, and KIND.GROUP/NAME for a custom kind.
func (id ID) String() string { return id.text(!slices.Contains(standardKinds, id.GroupKind())) }

func (id ID) text(withGroup bool) string {
	if withGroup {
		return strings.ToLower(id.GroupKind().String()) + "/" + id.Name
	}
	return strings.ToLower(id.Kind) + "/" + id.Name
}

func (id ID) is(kind schema.GroupKind) bool { return id.GroupKind() == kind }

func (id ID) key() kube.Key { return kube.Key{Namespace: id.Namespace, Name: id.Name} }

// ref is the ID as an index key.
func (id ID) ref() kube.Key {
	return kube.Key{Namespace: id.Namespace, Name: id.Group + "/" + id.Kind + "/" + id.Name}
}

// Kinds returns the kinds that a workload can have.
func (l listings) Kinds() []kube.Resource {
	kinds := l.cluster.Catalog.Scalable()
	slices.SortFunc(kinds, func(a, b kube.Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group))
	})
	return kinds
}

// KindsCalled returns the kinds that one of kubectl's spellings can mean: KIND or RESOURCE, perhaps with .GROUP or
// .VERSION.GROUP after it. With no group, the name of a standard kind means only that kind.
func (l listings) KindsCalled(word string) (kinds []schema.GroupKind) {
	name, suffix, qualified := strings.Cut(strings.ToLower(word), ".")
	for _, r := range l.Kinds() {
		named := name == strings.ToLower(r.Kind) || name == r.Resource
		if named && (qualified && InGroup(suffix, r.Group) || !qualified && !shadowed(r.GroupKind())) {
			kinds = append(kinds, r.GroupKind())
		}
	}
	return kinds
}

// InGroup reports whether what follows the first dot of a kind's spelling, GROUP or VERSION.GROUP, names this group.
func InGroup(suffix, group string) bool {
	first, rest, _ := strings.Cut(suffix, ".")
	isVersion := len(first) > 1 && first[0] == 'v' && '0' <= first[1] && first[1] <= '9'
	return suffix == group || isVersion && rest == group
}

// shadowed reports whether a kind has the name of a standard one, in another group.
func shadowed(kind schema.GroupKind) bool {
	return slices.ContainsFunc(standardKinds, func(k schema.GroupKind) bool { return k.Kind == kind.Kind && k != kind })
}

// needsGroup reports whether a kind's name alone could be taken for another kind.
func (l listings) needsGroup(kind schema.GroupKind) bool {
	return !slices.Contains(standardKinds, kind) && (shadowed(kind) || len(l.KindsCalled(kind.Kind)) > 1)
}
