package strategy

import (
	"fmt"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// goal is where a routed release is heading.
type goal struct {
	weight int32
	split
	// explicit is true when setCanaryScale has sized the canary, whatever its weight.
	explicit bool
	// measuring is true while the weight stays where it is, for the canary to be measured.
	measuring bool
	why       string
}

func (r *routed) aim() goal {
	if !r.Release.Releasing() {
		return goal{split: split{stable: r.stableOnReturn()}}
	}
	if r.leaks() {
		return goal{split: split{stable: r.Replicas}, why: whyLeaks}
	}
	g := goal{weight: r.Release.StepWeight(), split: split{stable: r.Replicas}}
	if g.measuring = r.awaitsLoad(); g.measuring {
		g.weight = r.canarySide.weight
	}
	g.canary = r.byLoad(r.Next, g.weight)
	if r.Release.Hold() != progress.NotHeld {
		had := r.earned()
		if r.canarySide.selects(r.Next.Hash) {
			had = max(had, r.canarySide.weight)
		}
		g.weight = min(g.weight, had)
		g.canary = max(r.byLoad(r.Next, g.weight), min(g.canary, r.kept(r.Next)))
	}
	g.why = fmt.Sprintf("%s of %d replicas", model.Percent(g.weight, r.whole), r.Replicas)
	if g.canary > r.pods(g.weight) && r.load().Hot(r.Next, r.Replicas) {
		g.why = fmt.Sprintf("%s of the traffic, all of which would take %.1f of its pods at the HPA's target",
			model.Percent(g.weight, r.whole), r.load().FullLoad(r.Next))
	}
	displaced := g.weight
	if scale := model.ScaleAfter(r.Release.StepsInForce()); scale != nil && !r.Release.Status.PromoteFull &&
		(r.Release.Step() != nil || r.Release.Hold() != progress.NotHeld) {
		displaced = min(max(ptr.Deref(scale.Weight, 0), 0), r.whole)
		g.canary, g.explicit, g.why = r.pods(displaced), true, "setCanaryScale says so"
		if scale.Replicas != nil {
			g.canary, displaced = min(max(*scale.Replicas, 0), model.MaxReplicas), 0
		}
		if scale.Replicas != nil && r.Spec.Canary.DynamicStableScale {
			g.canary = r.atLeastMinimum(g.canary)
		}
	}
	if r.Replicas == 0 || g.canary == 0 {
		g.weight, g.canary = 0, 0
	}
	if r.Spec.Canary.DynamicStableScale {
		g.stable = r.pods(r.whole - min(displaced, g.weight))
	}
	return g
}

// pods is the size of a revision with this weight.
func (r *routed) pods(weight int32) int32 { return r.atLeastMinimum(r.need(weight)) }

func (r *routed) atLeastMinimum(size int32) int32 {
	if size == 0 {
		return 0
	}
	return max(size, min(ptr.Deref(r.Spec.Canary.MinPodsPerReplicaSet, 0), r.Replicas))
}

// byLoad is a revision's size for a weight: more than the weight calls for, if its pods were measured to need that.
func (r *routed) byLoad(rs *model.ReplicaSet, weight int32) int32 {
	return r.load().SizeFor(rs, weight, r.whole, r.pods(weight), r.Replicas)
}

// awaitsLoad is true while the canary has had traffic and has yet to be measured with it. It gets no more until then.
func (r *routed) awaitsLoad() bool {
	if !r.Release.Going() || r.Release.Status.PromoteFull || model.ScaleAfter(r.Release.Steps().Begun()) != nil {
		return false
	}
	weight := r.canarySide.weight
	between := r.canarySide.selects(r.Next.Hash) && weight > 0 && r.Release.ReachedWeight() <= weight && weight < r.Release.StepWeight()
	return between && r.load().ExpectsReading()
}

// stableOnReturn is the stable revision's size when there is no release. With
// dynamicStableScale an abort walks the steps backwards, one weight at a time,
// so that it takes no more room in the cluster than the release did. With the
// routes stuck it cannot: all traffic then has to come back at once, by way of the canary Service.
// Nor can it while a plugin verifies no weight or is slow to answer, because the canary then keeps its pods.
func (r *routed) stableOnReturn() int32 {
	weight := r.canarySide.weight
	if !r.Release.Retreating() || !r.Spec.Canary.DynamicStableScale || r.abortedLingers() || r.routesStuck() || r.LastRouted().PluginDoubts ||
		!r.canarySide.selects(r.Next.Hash) || r.Next.Serving() < r.need(weight) {
		return r.Replicas
	}
	leg := weight
	if r.Next.Desired <= r.byLoad(r.Next, weight) {
		leg = 0
		for _, step := range r.Spec.Canary.Steps {
			if w := ptr.Deref(step.SetWeight, 0); r.need(w) < r.need(weight) {
				leg = max(leg, w)
			}
		}
	}
	return max(r.pods(r.whole-leg), min(r.kept(r.Stable), r.Replicas))
}

// abortedLingers is false where an aborted revision shrinks with its weight.
func (r *routed) abortedLingers() bool {
	return !r.Spec.Canary.DynamicStableScale || r.Spec.Canary.AbortScaleDownDelaySeconds != nil
}

func (r *routed) size() {
	if !r.Release.Releasing() && r.canarySide.weight > 0 {
		r.waitFor(waitForPods(r.Stable, r.Replicas))
	}
	share := r.share(r.Stable)
	if r.stableSide.unpinned() { // Its traffic has nowhere better to go.
		share = min(share+r.stableSide.weight, r.whole)
	}
	size, why := max(r.goal.stable, r.pods(share)), r.whyServing()
	switch {
	case size == 0 && r.kept(r.Stable) > 0 && len(r.stableSide.services) > 0:
		// Some proxies drop a whole route that has an empty backend, even one of no weight.
		size, why = 1, "the stable Service must not be left empty"
	case size < r.Replicas:
		why = fmt.Sprintf("with dynamicStableScale it is sized for %s of the traffic", model.Percent(share, r.whole))
	}
	r.shrinkSafely(r.Stable, size, why)
	switch {
	case r.Next == r.Stable:
	case r.Release.Retreating():
		r.sizeAborted()
	default:
		r.sizeCanary()
	}
	r.sizeOld()
}

// shrinkSafely is resize, except that no pod goes while proxies may still send to it.
func (r *routed) shrinkSafely(rs *model.ReplicaSet, size int32, why string) {
	// While the wiring is at fault the routers are not asked, so a change may still be on its way.
	if (r.inTransit || !r.mayWire()) && size < r.kept(rs) {
		size, why, r.lingering = r.kept(rs), "the proxies may not have followed the last change yet", true
	} else if size < r.kept(rs) && r.share(rs) > 0 && r.holdForRise() {
		size, why = r.kept(rs), "the load may have risen"
	}
	r.resize(rs, size, why)
}

// carrying is the size that the traffic of a revision on its way out calls for. Only a rise in replicas makes it grow.
func (r *routed) carrying(rs *model.ReplicaSet) int32 {
	return min(r.byLoad(rs, r.share(rs)), max(rs.Desired, r.scaled(rs)))
}

func (r *routed) whyCarrying(rs *model.ReplicaSet) string {
	return fmt.Sprintf("it still has %s of the traffic", model.Percent(r.share(rs), r.whole))
}

func (r *routed) sizeCanary() {
	size, why, share := r.goal.canary, r.goal.why, r.share(r.Next)
	switch {
	case r.selectsBeforePods() && r.Next.Desired == 0 && !r.canarySide.selects(r.Next.Hash):
		size, why = 0, "its pods are made only once the canary's destination selects them"
	case share <= r.goal.weight:
	case r.goal.explicit && r.carrying(r.Next) > size:
		size, why = r.carrying(r.Next), r.whyCarrying(r.Next)
	case !r.goal.explicit && r.byLoad(r.Next, share) > size:
		size, why = r.byLoad(r.Next, share), r.whyCarrying(r.Next)
	}
	r.shrinkSafely(r.Next, size, why)
}

func (r *routed) sizeAborted() {
	switch rs := r.Next; {
	case r.share(rs) == 0 && r.mayStillLeadTo(rs):
		r.resize(rs, r.kept(rs), "a route that cannot be read may still lead to it")
	case !r.abortedLingers() && r.share(rs) == 0:
		r.shrinkSafely(rs, 0, r.whyRetreating())
	case !r.abortedLingers():
		r.shrinkSafely(rs, r.carrying(rs), r.whyCarrying(rs))
	case r.share(rs) > 0:
		r.resize(rs, max(r.kept(rs), r.carrying(rs)), r.whyCarrying(rs))
	case r.unconfirmed(rs):
		r.shrinkSafely(rs, 0, r.whyRetreating())
	default:
		r.lingerAborted(r.Spec.Canary.AbortScaleDownDelaySeconds)
	}
}

// mayStillLeadTo reports whether a route that cannot be read could be sending traffic to a revision:
// by the canary Service, or by a subset of which nothing is known because status was lost too.
func (r *routed) mayStillLeadTo(rs *model.ReplicaSet) bool {
	if len(r.canarySide.services) > 0 {
		return r.World.RouterFault != nil && r.canarySide.touches(rs.Hash)
	}
	return r.World.RouterFault != nil && r.Spec.Recorded().Canary.Weights == nil && !r.Spec.Rewiring
}

// unconfirmed reports whether it is too early to start or to end a revision's
// delay. The delay may run while proxies catch up, but not run out.
func (r *routed) unconfirmed(rs *model.ReplicaSet) bool {
	return r.inTransit && (r.applied == nil && rs.Deadline.IsZero() || !rs.Deadline.IsZero() && !r.World.Now.Before(rs.Deadline))
}

func (r *routed) sizeOld() {
	delay := model.Delay(r.Spec.Canary.ScaleDownDelaySeconds)
	places := ptr.Deref(r.Spec.Canary.ScaleDownDelayRevisionLimit, math.MaxInt32)
	// An interrupted canary gets no delay, and neither does any revision under dynamicStableScale.
	delayed := !r.Release.Updating() && !r.Spec.Canary.DynamicStableScale && delay > 0
	for _, rs := range r.Old {
		switch {
		case rs.Desired == 0:
			r.resize(rs, 0, whyReplaced)
		case r.share(rs) > 0:
			r.shrinkSafely(rs, r.carrying(rs), r.whyCarrying(rs))
		case r.stillSelected(rs):
			r.resizeUntil(rs, r.kept(rs), rs.Deadline, "a Service may still lead to it")
		case rs.Deadline.IsZero() && r.targetsPending():
			_, stable := r.target.PingPongServices()
			r.awaitTargets(stable)
			r.resize(rs, r.kept(rs), "a Service may still lead to it")
		case r.unconfirmed(rs) && !rs.Deadline.IsZero():
			r.resizeUntil(rs, r.kept(rs), rs.Deadline, "the proxies may not have followed the last change yet")
		case places > 0 && !r.unconfirmed(rs) && (delayed || !rs.Deadline.IsZero()):
			places--
			r.linger(rs, r.kept(rs), delay, whyReplaced)
		default:
			r.shrinkSafely(rs, 0, whyReplaced)
		}
	}
}

// stillSelected reports whether a Service that may get requests by other ways than the router leads to a revision.
func (r *routed) stillSelected(rs *model.ReplicaSet) bool {
	return r.stableSide.touches(rs.Hash) || r.stableSide.unpinned() && rs.Serving() > 0 ||
		slices.ContainsFunc(r.canarySide.services, func(s *model.Service) bool { return s.Name == r.Spec.Canary.CanaryService && s.Hash == rs.Hash })
}

// targetsPending is true after a promotion until an ALB has registered the stable Service's new pods.
func (r *routed) targetsPending() bool {
	return r.Spec.Canary.TrafficRouting.ALB != nil && !r.Release.Updating() && !r.targetsRegistered()
}
