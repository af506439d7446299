package strategy

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// routed is a canary whose traffic a router splits. Two rules make all its orderings:
// a revision gains traffic only as far as its available pods can carry it, and
// never has fewer pods than the traffic that it is seen to have calls for.
type routed struct {
	*builder
	target traffic.Target
	// whole is the weight of all traffic.
	whole                  int32
	canarySide, stableSide side
	goal                   goal

	// applied is the routing in force, if the routers have confirmed it in this pass.
	applied *traffic.Routing
	// inTransit is true while proxies may still follow an earlier routing, and
	// lingering when that keeps pods that are no longer needed.
	inTransit, lingering bool
}

func newRouted(b *builder) *routed {
	r := &routed{builder: b, whole: model.WholeWeight(b.Spec.Canary)}
	r.target, _ = traffic.TargetOf(&b.Spec.Rollout.Rollout)
	pairCanary, pairStable := "", ""
	if b.Spec.Canary.PingPong != nil {
		pairCanary, pairStable = r.target.PingPongServices()
	}
	r.canarySide, r.stableSide = b.sideOf(pairCanary, b.Spec.Canary.CanaryService), b.sideOf(pairStable, b.Spec.Canary.StableService)

	carried := r.inferFromPods(ptr.Deref(b.World.Carried, traffic.Carried{}))
	recorded := ptr.Deref(b.Spec.Recorded().Canary.Weights, v1alpha1.TrafficWeights{})
	// Routes that cannot be read may still carry what status recorded. But once the canary's
	// Service is gone as well, nothing is left to take its traffic from, and a retreat must not wait for that.
	unreachable := b.Release.Retreating() && b.World.RouterFault != nil && len(r.canarySide.services) == 0 && !carried.Pinned &&
		cmp.Or(pairCanary, b.Spec.Canary.CanaryService) != ""
	if (b.World.Carried == nil || b.World.RouterFault != nil) && !unreachable {
		carried.Canary = max(carried.Canary, recorded.Canary.Weight)
	}
	if r.pluginsGivenUp() {
		carried.Canary = 0
	}
	r.canarySide.weight = min(carried.Canary, r.whole)
	r.stableSide.weight = min(max(carried.Stable, r.whole-r.canarySide.weight), r.whole)
	r.canarySide.addRouter(carried.Pinned, carried.CanaryHash, recorded.Canary.PodTemplateHash)
	r.stableSide.addRouter(carried.Pinned, carried.StableHash, recorded.Stable.PodTemplateHash)
	r.goal = r.aim()
	return r
}

// addRouter adds what a router selects by itself. A side of which nothing can be read is as status recorded it.
func (s *side) addRouter(pinned bool, hash, recorded string) {
	if !pinned && len(s.hashes) > 0 {
		return
	}
	if !pinned {
		hash = recorded
	}
	s.hashes, s.routerHash = append(s.hashes, hash), &hash
}

// share is the weight that a revision has now.
func (r *routed) share(rs *model.ReplicaSet) (weight int32) {
	for _, s := range []side{r.canarySide, r.stableSide} {
		if rs.Exists() && s.touches(rs.Hash) {
			weight += s.weight
		}
	}
	return min(weight, r.whole)
}

// need is how many pods a weight calls for.
func (r *routed) need(weight int32) int32 { return model.CeilShare(r.Replicas, weight, r.whole) }

// carriable is the largest weight that a revision can carry.
func (r *routed) carriable(rs *model.ReplicaSet) int32 {
	full := r.byLoad(rs, r.whole)
	if r.countsAs(rs) >= full {
		return r.whole
	}
	return model.FloorShare(r.whole, r.countsAs(rs), full)
}

// wire makes one move at a time: the stable side's pods, then the weight, then the canary side's pods.
func (r *routed) wire() {
	if !r.mayWire() || !r.Stable.Exists() {
		return
	}
	if r.Release.Vacated() {
		r.vacate()
		return
	}
	r.noteUnavailable(r.canarySide, r.stableSide)
	r.restoreRouterPin()
	// A first revision's pods must be selected in time too. A node that selects a made-up hash has no pods to lose.
	if hash := r.stableSide.routerHash; r.selectsBeforePods() && hash != nil && *hash != "" && !r.All.ByHash(*hash).Exists() {
		if r.moveRouter(&r.stableSide, r.Stable, "its pods must be selected from when they are created"); len(r.tasks) > 0 {
			return
		}
	}
	// When an edit has swapped the sides, the stable revision has all traffic already, however few pods it has.
	swapped := r.canarySide.weight == r.whole && r.stableSide.weight == 0 && r.canarySide.selects(r.Stable.Hash)
	if swapped || r.canMove(r.stableSide, r.Stable) {
		if r.move(&r.stableSide, r.Stable, "it follows the stable revision"); len(r.tasks) > 0 {
			return
		}
	}
	weight, why := r.nextWeight()
	weight = r.surelyCarriable(weight)
	if weight != r.canarySide.weight && !r.leadsNowhere(r.canarySide) && r.holdForRise() {
		weight, why = r.canarySide.weight, whyUnmoved
	}
	if r.canarySide.weight+r.stableSide.weight > r.whole && weight == r.canarySide.weight && weight > r.goal.weight {
		// Routes disagree. Making them agree on this weight would be a step the wrong way.
		r.inTransit = true
	} else if r.route(weight, why); len(r.tasks) > 0 {
		return
	}
	if r.selectsBeforePods() && r.Release.Going() && r.canarySide.weight == 0 && r.applied != nil && r.applied.Routes.Empty() && !r.inTransit {
		r.move(&r.canarySide, r.Next, "the canary's pods must be selected from when they are created")
	} else if to, why := r.canaryDestination(r.canarySide); r.canaryMayMove(to) {
		r.move(&r.canarySide, to, why)
	}
}

// restoreRouterPin has the next routing give the canary's subset or node back a pin that an apply took off, so that it keeps its weight.
// Helm applies the route a moment later, and would conflict with a write that took the weight away in between.
func (r *routed) restoreRouterPin() {
	s, recorded := &r.canarySide, r.Spec.Recorded().Canary.Weights
	lost := s.routerHash != nil && *s.routerHash == "" && len(s.services) == 0 && recorded != nil && recorded.Canary.PodTemplateHash == r.Next.Hash
	if lost && r.Release.Going() && s.weight > 0 && s.weight <= min(r.goal.weight, recorded.Canary.Weight) &&
		r.countsAs(r.Next) >= r.goal.canary && r.canMove(*s, r.Next) {
		s.hashes, s.routerHash = []string{r.Next.Hash}, &r.Next.Hash
	}
}

// vacate takes the routers' pins off and sends all traffic to the stable side, unless that is still pinned to another revision.
func (r *routed) vacate() {
	if !slices.ContainsFunc(r.stableSide.services, func(s *model.Service) bool { return s.Hash != "" && s.Hash != r.Stable.Hash }) {
		r.canarySide.routerHash, r.stableSide.routerHash = new(""), new("")
		r.route(0, whyVacated)
	}
}

// selectsBeforePods is true where a pod is set up for its router only if it is selected when it is created: the AWS
// Load Balancer Controller then adds its readiness gate, and App Mesh its sidecar.
func (r *routed) selectsBeforePods() bool {
	routing := r.Spec.Canary.TrafficRouting
	return routing.AppMesh != nil || routing.ALB != nil && r.Spec.Canary.PingPong != nil
}

// canMove reports whether a revision can take a side's traffic on top of its own.
func (r *routed) canMove(s side, to *model.ReplicaSet) bool {
	if s.selects(to.Hash) {
		return true
	}
	return r.canTake(s, to, r.countsAs(to), r.need(min(r.share(to)+s.weight, r.whole)))
}

func (r *routed) canaryMayMove(to *model.ReplicaSet) bool {
	s := r.canarySide
	switch {
	case s.selects(to.Hash):
		return true
	case to == r.Stable && r.Spec.Canary.PingPong != nil && !r.Release.Retreating() && s.weight == 0 && r.Spec.Canary.CanaryService == "":
		return false // The idle one of the pair stays as it is until a canary has pods.
	case to == r.Stable:
		// With the routers out of reach, this is the other way to take traffic from a canary.
		return (s.weight == 0 || r.routesStuck() || r.outrunsPlugin()) && r.canMove(s, to)
	}
	// What an earlier canary has beyond the newest one's step must go back to the stable revision first.
	return r.Release.Going() && r.applied != nil && !r.inTransit && s.weight <= r.goal.weight && r.canMove(s, to)
}

// routesStuck is true when the routers cannot lower the canary's weight: the write has failed, or has not stuck.
func (r *routed) routesStuck() bool {
	last := r.LastRouted()
	return task.Last[task.Route](r.Failed) != nil ||
		len(r.Routed) > 0 && !last.Held && last.Routing.Canary.Weight < r.canarySide.weight
}

func (r *routed) move(s *side, to *model.ReplicaSet, why string) {
	r.pin(*s, to, why)
	r.moveRouter(s, to, why)
}

const (
	// A pass that has routed this often is going round in circles: a router does not keep the pin that it is given.
	maxRoutings = 8
	pinRecheck  = 30 * time.Second
)

// moveRouter points a router that picks pods itself at a revision.
func (r *routed) moveRouter(s *side, to *model.ReplicaSet, why string) {
	if s.routerHash == nil || *s.routerHash == to.Hash {
		return
	}
	if len(r.Routed) >= maxRoutings {
		r.waitFor(progress.Wait{For: progress.ForRouters, Detail: "they do not keep the pod template hash that they are given"})
		r.wakeIn(pinRecheck)
		return
	}
	before := s.routerHash
	s.routerHash = &to.Hash
	r.route(r.canarySide.weight, why)
	s.routerHash = before
}

const whyUnmoved = "the weight has no cause to move, or no pods to move to"

// nextWeight moves the canary's weight towards its goal as far as available pods allow.
func (r *routed) nextWeight() (int32, string) {
	now, goal := r.canarySide.weight, r.goal.weight
	if !r.canarySide.selects(r.Next.Hash) {
		goal = 0
	}
	onStable := r.stableSide.selects(r.Stable.Hash) || r.stableSide.selects("")
	switch {
	case r.Replicas > 0 && r.leadsNowhere(r.canarySide) && !r.leadsNowhere(r.stableSide) && onStable:
		return 0, "the canary has no available pods"
	case goal < now && slices.Equal(r.canarySide.hashes, r.stableSide.hashes):
		return goal, "both sides lead to the same pods"
	case goal < now && !r.stableSide.reaches(r.Stable), goal > now && !r.canarySide.reaches(r.Next):
		return now, whyUnmoved
	case goal < now && onStable:
		return max(goal, min(now, r.whole-r.carriable(r.Stable))), "the stable revision can take traffic back"
	case goal <= now:
		return now, whyUnmoved
	case r.countsAs(r.Next) >= r.goal.canary:
		return goal, "the canary can carry its share"
	case r.goal.explicit:
		return now, whyUnmoved
	case r.Spec.Canary.DynamicStableScale && r.Release.Step() == nil:
		return max(now, min(goal, r.carriable(r.Next))), "the weight follows the available pods"
	}
	// After a crash or a GitOps sync, the canary gets back what it had earned.
	return max(now, min(goal, r.earned(), r.carriable(r.Next))), "the canary can carry its share"
}

// earned is the weight that the canary has had already. It forfeits that when its side is pointed elsewhere.
func (r *routed) earned() int32 {
	if w := r.Spec.Recorded().Canary.Weights; w != nil && w.Canary.PodTemplateHash == r.Next.Hash && r.canarySide.selects(r.Next.Hash) {
		return max(r.Release.ReachedWeight(), w.Canary.Weight)
	}
	return r.Release.ReachedWeight()
}

// route has the routers carry out a weight, and takes note once they have.
func (r *routed) route(weight int32, why string) {
	want := r.target.Split(weight, r.experiments(r.whole-weight)...)
	want.Canary.PodTemplateHash, want.Stable.PodTemplateHash = r.canarySide.hash(), r.stableSide.hash()
	want.Stage = r.stage()
	if r.Release.Releasing() && !r.Release.Status.PromoteFull && r.canarySide.selects(r.Next.Hash) && r.Next.Serving() > 0 {
		want.Routes = traffic.RoutesAfter(r.Release.StepsInForce())
	}
	if failure := r.Failed.Of(task.Route{}); failure != nil {
		// The routes that are in order may have been written all the same.
		last := r.LastRouted()
		r.inTransit = failure.Cause != task.Invalid || last.Settling
		if last.PluginFailed || r.byPlugin() && failure.Cause == task.Invalid {
			// A plugin may carry anything, so pods stay. But an edit may be what mends it, and takes effect only once they are gone.
			r.inTransit = last.Settling || !r.Spec.Rewiring
			r.recordExperiments(want)
		}
		r.Release = r.Release.AwaitWithdrawal()
		r.wakeIn(last.Recheck)
		r.waitFor(progress.Wait{For: progress.ForRouters, Detail: failure.Message})
		return
	}
	if !reflect.DeepEqual(r.LastRouted().Routing, want) {
		if r.routingPutOff {
			r.inTransit = true
		} else {
			r.do(task.Route{Target: r.target, Routing: want}, why)
		}
		return
	}
	result := r.LastRouted().Result
	confirmed := !result.Held && ptr.Deref(result.Verified, true)
	r.inTransit = !confirmed || result.Settling || r.awaitsRecord(want)
	r.wakeIn(result.Recheck)
	if confirmed {
		r.applied = &want
	} else {
		r.waitFor(progress.Wait{For: progress.ForRouterConfirmation, Detail: result.Waiting})
	}
	if result.Held && r.lacksStableService() { // No plugin is told while that lasts.
		r.Release = r.Release.AwaitWithdrawal()
	}
	if result.Held {
		r.recordExperiments(want)
	} else {
		r.record(want, result)
	}
}

func (r *routed) record(routing traffic.Routing, result traffic.Result) {
	weights := routing.Weights(result.Verified)
	// An Experiment keeps its pods for as long as it is listed.
	if before := r.Spec.Recorded().Canary.Weights; before != nil && r.inTransit && len(routing.Experiments) == 0 {
		weights.Additional = before.Additional
	}
	// That traffic was once pinned must be remembered while it is not.
	if before := r.Spec.Recorded().Canary.Weights; before != nil && r.Release.Vacated() {
		weights.Stable.PodTemplateHash = before.Stable.PodTemplateHash
	}
	r.Release = r.Release.WithTraffic(weights, result.ALBs)
}

// experiments returns the shares of a running Experiment's templates, which they take from stable's.
func (r *routed) experiments(left int32) (shares []traffic.Destination) {
	step, run := r.Release.Step(), r.Release.Run(model.ExperimentRun)
	if step == nil || step.Experiment == nil || run == nil || run.Phase != v1alpha1.AnalysisPhaseRunning || run.Terminating {
		return nil
	}
	for _, template := range step.Experiment.Templates {
		for _, to := range run.Destinations {
			if to.Template == template.Name && template.Weight != nil {
				weight := min(max(*template.Weight, 0), left)
				shares, left = append(shares, traffic.Destination{Weight: weight, ServiceName: to.Service, PodTemplateHash: to.Hash}), left-weight
			}
		}
	}
	return shares
}

func (r *routed) runs() []model.RunKind { return r.canaryRuns(r.canarySide, r.goal.canary) }

func (r *routed) placement() progress.Placement {
	canaryAway := r.goal.canary > 0 && !r.canarySide.selects(r.Next.Hash)
	// Traffic that stable cannot take back holds up only a step that asks for that.
	excused := r.Release.Stalled() || model.WeightAfter(r.Release.Steps().Done()) <= r.goal.weight
	switch {
	case r.Replicas == 0:
		return progress.Placement{Done: true}
	case r.goal.measuring:
		return waiting(progress.ForLoadReading)
	case canaryAway && r.canarySide.weight > r.goal.weight:
		return waiting(progress.ForEarlierCanary)
	case r.countsAs(r.Next) < r.goal.canary || r.Next.Desired < r.goal.canary:
		return progress.Placement{Wait: waitForPods(r.Next, r.goal.canary)}
	case r.applied == nil:
		return progress.Placement{} // route has said why.
	case canaryAway || r.applied.Canary.Weight < r.goal.weight:
		return waiting(progress.ForCanaryDestination)
	case r.applied.Canary.Weight > r.goal.weight && !excused:
		return progress.Placement{Wait: waitForPods(r.Stable, r.need(r.whole-r.goal.weight))}
	case r.lingering:
		return waiting(progress.ForProxies)
	case !r.Stable.Steady() || r.Next.Pods > r.Next.Desired || task.Last[task.Scale](r.Failed) != nil:
		return waiting(progress.ForSizes)
	}
	return progress.Placement{Done: true}
}
