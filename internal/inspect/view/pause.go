package view

import (
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// placementWaits are those of the planner's waits that say that pods or traffic have yet to move.
var placementWaits = []progress.WaitKind{
	progress.ForPods, progress.ForRoom, progress.ForOtherSizes, progress.ForSizes, progress.ForRouters, progress.ForRouterConfirmation,
	progress.ForLoadBalancer, progress.ForProxies, progress.ForEarlierCanary, progress.ForCanaryDestination, progress.ForController,
	progress.ForPod, progress.ForPodToEnd,
}

// standstill returns nil unless the release has come to a pause of its strategy: a pause step, or that before a blue-green promotion.
func (r *releasing) standstill() *Standstill {
	pause := r.pause()
	if !r.Current || r.Queued || !r.Updating || r.Aborted || r.ro.Status.PromoteFull || pause == nil ||
		pause.Reason != v1alpha1.PauseReasonCanaryPauseStep && pause.Reason != v1alpha1.PauseReasonBlueGreenPause {
		return nil
	}
	if r.held() { // It may lack pods that it does not get until then, and no promotion could follow.
		return &Standstill{Lacks: r.awaitedThaw()}
	}
	return &Standstill{Lacks: r.unplaced()}
}

// unplaced completes "waiting for" with the pods or the traffic that a paused release lacks. A pause step begins as soon
// as the step before it ends, so they can be missing if that step was skipped, or if pods have been lost since.
func (r *releasing) unplaced() string {
	at := slices.IndexFunc(r.replicaSets, func(rs *replicaSet) bool { return rs.Hash == r.ro.Status.CurrentPodHash })
	switch {
	case r.partsUnknown:
		return "" // Status is all that the user may see.
	case at < 0:
		return "its " + r.revisionKind() + " to be created"
	}
	newest := r.replicaSets[at]
	switch {
	case newest.Available < newest.Desired:
		return progress.WaitForPods(newest.Revision, newest.Desired, newest.Available).Describe(r.clock)
	case newest.Record == nil:
		return "" // Argo Rollouts runs it, so Evenkeel's plan says nothing of what is to come.
	case slices.Contains(placementWaits, r.plan.Wait.For):
		return r.plan.Wait.Describe(r.clock)
	}
	for _, size := range r.plan.Sizes {
		if newest.Stateful && size.Name == newest.Name && newest.Available < size.Replicas { // Its Desired counts only the pods that it has.
			return progress.WaitForPods(newest.Revision, size.Replicas, newest.Available).Describe(r.clock)
		}
		// Without a router, pods that have yet to go still get traffic.
		if slices.ContainsFunc(r.replicaSets, func(rs *replicaSet) bool { return rs.Name == size.Name && rs.Available > size.Replicas+rs.Surge }) {
			return progress.Wait{For: progress.ForSizes}.Describe(r.clock)
		}
	}
	return ""
}
