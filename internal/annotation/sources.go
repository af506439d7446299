package annotation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/source"
)

// DefaultSource is the Prometheus of a query that names none.
const DefaultSource = "default"

// Source describes a server that the administrator has set up.
type Source struct {
	Kind source.Kind
	// Namespaces are those whose workloads may use it. With none, all may.
	Namespaces []string
}

// OpenTo reports whether the namespace's workloads may use the source.
func (s Source) OpenTo(namespace string) bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
}

// Sources describes all the servers that the administrator has set up.
type Sources struct {
	// ByName has names in lower case.
	ByName map[string]Source
	// Namespace is that of the workload whose keys are read. Until it is set, every limited source is closed.
	Namespace string
	// Unknown accepts any name. It is for when there is no controller to ask.
	Unknown bool
}

// PrometheusSources describes Prometheus servers that every namespace may use.
func PrometheusSources(names ...string) Sources {
	s := Sources{ByName: map[string]Source{}}
	for _, name := range names {
		s.ByName[name] = Source{Kind: source.Kind{Name: "Prometheus", Family: source.Prometheus}}
	}
	return s
}

// For returns the sources as a workload in the namespace sees them.
func (s Sources) For(namespace string) Sources {
	s.Namespace = namespace
	return s
}

// None reports that Evenkeel runs no queries at all.
func (s Sources) None() bool { return !s.Unknown && len(s.ByName) == 0 }

// Runs reports whether Evenkeel itself runs each of the queries. With no Prometheus,
// it leaves those for Prometheus to kube-metrics-adapter, and never sees their values.
func (s Sources) Runs(queries ...Query) bool {
	if s.Unknown || !slices.ContainsFunc(queries, func(q Query) bool { return q.Kind == source.Prometheus }) {
		return true
	}
	for _, known := range s.ByName {
		if known.Kind.Family == source.Prometheus {
			return true
		}
	}
	return false
}

// usable names the sources of a family that are open to the namespace.
func (s Sources) usable(family source.Family) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.ByName)), func(name string) bool {
		return s.ByName[name].Kind.Family != family || !s.ByName[name].OpenTo(s.Namespace)
	})
}

// advise says which source to name in place of a wrong one.
func (s Sources) advise(wrong string, family source.Family) string {
	if names := s.usable(family); len(names) > 0 {
		return suggest(wrong, names)
	}
	return fmt.Sprintf("this namespace has no source for %s keys, so ask the administrator to add one to the chart's sources", family)
}

// source reads the name of a query's source. It is empty after a fault.
func (r queryReader) source(sub subject) string {
	s, family := r.group(sub)[fieldSource], source.Family(sub.kind)
	if !s.given() {
		return r.defaultSource(sub)
	}
	name := strings.ToLower(s.value)
	switch named, exists := r.sources.ByName[name]; {
	case len(validation.IsDNS1123Label(name)) > 0:
		r.fail(s, "is not the name of a source; only the administrator sets addresses, so give one of their names")
	case r.sources.Unknown:
		return name
	case !exists:
		r.fail(s, "is not a choice here; %s", r.sources.advise(name, family))
	case !named.OpenTo(r.sources.Namespace):
		r.fail(s, "is not open to namespace %s; ask the administrator to add that to the source's namespaces", r.sources.Namespace)
	case named.Kind.Family != family:
		r.fail(s, "is a source of kind %s, which takes %s keys; %s", named.Kind.Name, named.Kind.Family, r.sources.advise("", family))
	default:
		return name
	}
	return ""
}

// defaultSource is for a query that names none. Only Prometheus has a default. If a lone broker were
// one, then adding a second would break, or redirect, every workload that had counted on it.
func (r queryReader) defaultSource(sub subject) string {
	family := source.Family(sub.kind)
	switch {
	case family != source.Prometheus && r.sources.Unknown:
		r.missing(sub, fieldSource, "set it to the name that the administrator gave the server")
	case family != source.Prometheus:
		r.missing(sub, fieldSource, r.sources.advise("", family))
	case r.sources.Unknown || slices.Contains(r.sources.usable(family), DefaultSource):
		return DefaultSource
	default:
		r.missing(sub, fieldSource, "there is no default Prometheus for this namespace; "+r.sources.advise("", family))
	}
	return ""
}
