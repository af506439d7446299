package traffic

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Router is one way to split traffic. Its methods are pure: they see objects only through the Draft, report
// faults to it, and carry on with the objects that are sound. They may assume that Validate has passed.
type Router interface {
	// Read says what the objects route now.
	Read(d *Draft, t Target) Carried
	// Route changes the objects so that they route as wanted. Doing so twice changes nothing more.
	Route(d *Draft, t Target, want Routing)
}

// Confirmer is a Router whose proxies report, on the objects, what they have taken up.
type Confirmer interface {
	Confirm(d *Draft, t Target) Verdict
}

// Kind is a kind of object that a router works with.
type Kind struct {
	Name string
	// Resources are the names that the kind has been served under, newest first.
	Resources []schema.GroupResource
	// NotFound, Created and Updated are event reasons, where the general ones do not apply.
	NotFound, Created, Updated string
}

// Resources parses names such as ingresses.networking.k8s.io.
func Resources(names ...string) []schema.GroupResource {
	var resources []schema.GroupResource
	for _, name := range names {
		resources = append(resources, schema.ParseGroupResource(name))
	}
	return resources
}

// At names an object of this kind.
func (k *Kind) At(namespace, name string) Ref { return Ref{Kind: k, Namespace: namespace, Name: name} }

// Ref names an object.
type Ref struct {
	Kind            *Kind
	Namespace, Name string
}

func (r Ref) String() string { return fmt.Sprintf("%s %s/%s", r.Kind.Name, r.Namespace, r.Name) }

// ID tells objects apart. Refs themselves do not: two routers may each describe one kind.
func (r Ref) ID() string { return r.Kind.Resources[0].Group + " " + r.String() }
