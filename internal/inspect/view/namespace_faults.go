package view

import (
	"cmp"
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/internal/kube"
)

// mostFaults is how many of one Namespace's faults are named.
const mostFaults = 10

// complaints has a sentence for each fault in the keys of the Namespace with this name.
func (n *namespace) complaints(name string) (all []string) {
	for _, fault := range n.faults[:min(len(n.faults), mostFaults)] {
		all = append(all, Ended(fmt.Sprintf("On namespace %s, %s", name, fault)))
	}
	if more := len(n.faults) - mostFaults; more > 0 {
		all = append(all, fmt.Sprintf("Namespace %s has %s.", name, Count(more, "more fault")))
	}
	if n.refused {
		all[len(all)-1] += " Until its keys are corrected, its schedules, include and awakeUntil count only as they were when last valid, if ever."
	}
	return all
}

// NamespaceFaults says what is wrong with the keys of one Namespace, or with an empty name of all that are followed.
func (w *watches) NamespaceFaults(name string) (all []string) {
	name = cmp.Or(name, w.cluster.Namespace)
	keys := w.namespaces.Keys()
	slices.SortFunc(keys, func(a, b kube.Key) int { return cmp.Compare(a.Name, b.Name) })
	for _, key := range keys {
		if n := w.namespaces.Get(key); n != nil && (name == "" || name == key.Name) {
			all = append(all, n.complaints(key.Name)...)
		}
	}
	return all
}

func (f *facts) tellNamespaceFaults(s *story) {
	if f.inherits == nil {
		return
	}
	for _, complaint := range f.inherits.complaints(f.id.Namespace) {
		s.warn("%s", complaint)
	}
}
