package view

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
)

// errHidden is why a resource that is followed is not shown to a user.
var errHidden = errors.New("the user may not list it")

// listings says which resources the cluster serves, and how much of each one reader gets to see. It reads no object.
type listings struct {
	cluster *kube.Cluster
	*roster
	// rights is nil for a reader who has those of the watches themselves.
	rights *Rights
}

// whyMissing returns why a resource is not all there in a namespace, or nil. An empty name stands for the whole cluster.
func (l listings) whyMissing(f followed, namespace string) error {
	if !l.rights.lists(f.resource, namespace) && l.serves(f.resource) {
		return errHidden
	}
	return f.ErrIn(namespace)
}

func (l listings) serves(resource schema.GroupResource) bool {
	_, served := l.cluster.Catalog.Lookup(resource)
	return served
}

// lacks reports whether one of these standard resources is served but could not be listed in a namespace.
func (l listings) lacks(namespace string, resources ...string) bool {
	return slices.ContainsFunc(l.followed(), func(f followed) bool {
		return f.rare.Empty() && slices.Contains(resources, f.resource.Resource) && l.whyMissing(f, namespace) != nil
	})
}

// hasListed reports whether a standard resource has been listed in a namespace, so that an object that is not found does not exist.
func (l listings) hasListed(namespace, resource string) bool {
	return slices.ContainsFunc(l.followed(), func(f followed) bool {
		return f.rare.Empty() && f.resource.Resource == resource && f.SyncedIn(namespace) && l.rights.lists(f.resource, namespace)
	})
}

// SeesRollouts is false if they could not be listed.
func (l listings) SeesRollouts() bool { return !l.lacks("", "rollouts") }

// shortfall is what could not be listed in one place. It can be compared, to tell once of all places that have the same.
type shortfall struct {
	// forbidden and unwatched are lists of resources: those that the user may not list, and those that shared watches may not.
	forbidden, unwatched string
	// failures has a line for each that failed in another way.
	failures string
	// named is true if the user may read some of the forbidden ones by name.
	named bool
}

// shortfallIn leaves out a rare kind unless it is among targeted.
func (l listings) shortfallIn(namespace string, targeted map[schema.GroupKind]bool) shortfall {
	var forbidden, unwatched, failures []string
	var named bool
	for _, f := range l.followed() {
		if f.optional || !f.rare.Empty() && !targeted[f.rare] {
			continue
		}
		name := f.resource.Resource
		if !f.rare.Empty() && l.needsGroup(f.rare) {
			name = f.resource.String()
		}
		switch err := l.whyMissing(f, namespace); {
		case err == nil:
		case errors.Is(err, errHidden), apierrors.IsForbidden(err) && l.rights == nil:
			forbidden = append(forbidden, name)
			named = named || l.rights != nil && len(l.rights.in(namespace).names[f.resource].Only) > 0
		case apierrors.IsForbidden(err):
			unwatched = append(unwatched, name)
		default:
			failures = append(failures, gap(name, err))
		}
	}
	return shortfall{strings.Join(forbidden, ", "), strings.Join(unwatched, ", "), strings.Join(failures, "\n"), named}
}

// sentences takes a place such as "here" or "in the namespace shop".
func (s shortfall) sentences(place string) (all []string) {
	if s.failures != "" {
		all = strings.Split(s.failures, "\n")
	}
	if s.unwatched != "" {
		all = append(all, "The dashboard itself may not list "+s.unwatched+", so they are left out.")
	}
	if s.named {
		all = append(all, "You may not list "+s.forbidden+" "+place+", so only those that your roles name are shown.")
	} else if s.forbidden != "" {
		all = append(all, notAllowedIn(place, s.forbidden))
	}
	return all
}

// targetedKinds returns the kinds that HPAs scale, by namespace, and under an empty name those of all namespaces.
func targetedKinds(hpas []*scaleplan.HPA) map[string]map[schema.GroupKind]bool {
	targeted := map[string]map[schema.GroupKind]bool{"": {}}
	for _, hpa := range hpas {
		if targeted[hpa.Namespace] == nil {
			targeted[hpa.Namespace] = map[schema.GroupKind]bool{}
		}
		kind := targetOf(hpa).GroupKind()
		targeted[hpa.Namespace][kind], targeted[""][kind] = true, true
	}
	return targeted
}

// gapsIn is Gaps for one namespace.
func (w *watches) gapsIn(namespace string) []string {
	return w.shortfallIn(namespace, targetedKinds(w.hpas.List())[namespace]).sentences("here")
}

// Gaps says, in a sentence each, which kinds could not be listed, and where.
func (w *watches) Gaps() (gaps []string) {
	targeted := targetedKinds(w.hpas.List())
	named, others := w.places()
	if len(named) == 0 && others {
		gaps = w.shortfallIn(w.cluster.Namespace, targeted[""]).sentences("here")
	} else if others {
		gaps = w.shortfallIn("", targeted[""]).sentences("in every namespace")
	}
	var order []shortfall
	alike := map[shortfall][]string{}
	for _, namespace := range named {
		s := w.shortfallIn(namespace, targeted[namespace])
		if alike[s] == nil {
			order = append(order, s)
		}
		alike[s] = append(alike[s], namespace)
	}
	for _, s := range order {
		for _, sentence := range s.sentences("in " + NameNamespaces(alike[s])) {
			if !slices.Contains(gaps, sentence) {
				gaps = append(gaps, sentence)
			}
		}
	}
	switch {
	case w.rights != nil && w.rights.Unfinished:
		gaps = append(gaps, "Your rights in some namespaces are still being checked, so workloads may be missing.")
	case len(named) == 0 && !others:
		gaps = append(gaps, "You may not list workloads in any namespace. Ask an administrator for a role such as view.")
	}
	return gaps
}

// places returns the namespaces whose workloads are read under rights of their own, sorted, and whether others' are read too.
func (l listings) places() (named []string, others bool) {
	if l.rights == nil {
		return l.cluster.Namespaces, len(l.cluster.Namespaces) == 0
	}
	kinds := slices.Collect(maps.Values(l.kindCaches()))
	hasWorkloads := func(r Readable) bool {
		return slices.ContainsFunc(kinds, func(kind *kindCache) bool { _, some := r.names[kind.resource]; return some })
	}
	for namespace, readable := range l.rights.Within {
		if hasWorkloads(readable) {
			named = append(named, namespace)
		}
	}
	slices.Sort(named)
	return named, hasWorkloads(l.rights.Everywhere)
}

// NameNamespaces reads like "the namespaces bank and shop". Of many, it names the first.
func NameNamespaces(names []string) string {
	if len(names) == 1 {
		return "the namespace " + names[0]
	}
	return "the namespaces " + list(abridged(names))
}

func gap(resource string, err error) string {
	if apierrors.IsForbidden(err) {
		return notAllowed(resource)
	}
	return fmt.Sprintf("The %s could not be read, so they are left out: %v", resource, err)
}

func notAllowed(resources string) string { return notAllowedIn("here", resources) }

func notAllowedIn(place, resources string) string {
	return "You may not list " + resources + " " + place + ", so they are left out."
}
