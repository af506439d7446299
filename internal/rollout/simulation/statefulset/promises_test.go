package statefulset

import (
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// promises checks each write, by its own record of what users have approved.
type promises struct {
	*run
	// stables are the revisions that have been promoted, with the present one last.
	stables []string
	// releasing is the revision under release. passed counts the pauses that users have ended for it, and full is true once they skipped all.
	releasing string
	passed    int
	full      bool
	aborted   string
	// openFor is the revision for which the partition was last lowered.
	openFor string
	// broken is the first promise that was.
	broken string
}

func (p *promises) fail(format string, args ...any) {
	if p.broken == "" {
		p.broken = fmt.Sprintf(format, args...)
		p.say("BROKEN: %s", p.broken)
	}
}

func (p *promises) stable() string { return p.stables[len(p.stables)-1] }

// allowed is the most pods that a revision may have.
func (p *promises) allowed(revision string) int32 {
	switch {
	case revision != p.releasing || revision == p.aborted || p.rollout.Status.Abort:
		return 0
	case p.cleared():
		return p.replicas()
	}
	return (p.replicas()*p.weights[p.passed] + 99) / 100
}

// cleared reports whether the release has no gate left.
func (p *promises) cleared() bool {
	return p.full || p.passed >= len(p.weights) || slices.Contains(p.stables, p.releasing)
}

func (p *promises) beforeStatus(w *model.World, next *v1alpha1.RolloutStatus) {
	if next.StableRS == "" {
		return
	}
	current, stable := revisionOf(next.CurrentPodHash), revisionOf(next.StableRS)
	if current != p.releasing {
		p.releasing, p.passed, p.full = current, 0, w.Workload.Replicas == 0 && !p.defers
		if current != p.aborted && current == w.Ordinals.Update {
			p.aborted = ""
		}
	}
	if next.AbortedAt != nil {
		p.aborted = current
	}
	if stable == p.stable() {
		return
	}
	if stable != p.releasing || stable == p.aborted || !p.cleared() {
		p.fail("gates fail closed: %s is promoted", stable)
	}
	p.stables = append(p.stables, stable)
}

func (p *promises) beforeCurrentRevision(revision string) {
	if revision != p.stable() {
		p.fail("gates fail closed: %s is made the current revision", revision)
	}
}

func (p *promises) beforePartition(to int32) {
	if to == inplace.ClosedPartition {
		return
	}
	p.openFor = revisionOf(p.image())
	var has, gets int32
	for index := range p.replicas() {
		if pod := p.pods[index]; pod != nil && !pod.Leaving && pod.Revision == p.openFor {
			has++
		} else if index >= to {
			gets++
		}
	}
	if gets > 0 && has+gets > p.allowed(p.openFor) {
		p.fail("gates fail closed: partition %d gives %s %d pods, where %d are allowed", to, p.openFor, has+gets, p.allowed(p.openFor))
	}
	if pod := p.pods[to]; pod != nil && !pod.Leaving && pod.Revision != p.openFor {
		p.spare(pod, p.replicas())
	}
}

// afterStart checks a pod that Kubernetes has started. For a moment after a promotion, that may be of an earlier stable revision.
func (p *promises) afterStart(pod *pod) {
	if !slices.Contains(p.stables, pod.Revision) && (pod.Revision != p.openFor || pod.Index < p.partition()) {
		p.fail("gates fail closed: %s starts as %s", pod.Name, pod.Revision)
	}
}

// spare checks that a pod can be done without, in a StatefulSet of so many replicas.
func (p *promises) spare(pod *pod, replicas int32) {
	if !pod.Ready() {
		return
	}
	if !p.budgetAllows(pod) {
		p.fail("budgets: %s goes against one", pod.Name)
	}
	for index := range replicas {
		if index != pod.Index && !p.available(p.pods[index]) {
			p.fail("one at a time: %s goes while index %d is not available", pod.Name, index)
		}
	}
}

func (p *promises) beforeRemoval(w *model.World, pod *pod) {
	replicas := min(w.Workload.Replicas, p.replicas()) // No eviction can be made to depend on the StatefulSet's version.
	if p.spare(pod, replicas); pod.Revision == p.stable() && !p.budgetAllows(pod) && !p.rollout.Status.PromoteFull {
		p.fail("budgets: stable pod %s goes against one", pod.Name)
	}
	if ro := p.rollout; !pod.Ready() || ro.Restarting(p.now) && pod.Created.Before(ro.Spec.RestartAt.Time) {
		return
	}
	if pod.Revision == p.stable() {
		p.fail("only what is needed: stable pod %s is evicted", pod.Name)
	}
	for index := pod.Index + 1; index < replicas; index++ {
		if higher := p.pods[index]; higher != nil && higher.Revision == pod.Revision {
			p.fail("highest first: %s goes before %s", pod.Name, higher.Name)
		}
	}
}

// afterCleanPass checks what must hold whenever Evenkeel has nothing left to do.
func (p *promises) afterCleanPass() {
	if current := p.set.Status.CurrentRevision; current != p.stable() {
		p.fail("always scaling: new pods would start as %s", current)
	}
	// A scale-up would widen the canary for as long as the partition is open.
	if pod := p.pods[p.partition()]; p.partition() != inplace.ClosedPartition && pod != nil && !pod.Leaving && pod.Revision == p.openFor {
		p.fail("gates fail closed: the partition is left open at %d", p.partition())
	}
}
