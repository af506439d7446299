package simulation

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// audit is what the checks remember. They share no arithmetic with the planner.
type audit struct {
	violation error
	// echoes are the shares that lagging proxies still send.
	echoes []echo
	// sizedAt has, by hash, the size that was asked for when it was last scaled.
	sizedAt map[string]int32
	// shown has the available pods that the controller's cache showed to the latest plan.
	shown map[string]int32
	// claimedSize is the size that the latest scaling said it was for.
	claimedSize int32
	// lastPins has the hash that each Service was last given, unless it has been given back since.
	lastPins map[string]string
	// approved is the revision whose blue-green pause a user last ended.
	approved string
	// trail has the sizes of the newest and the stable revision after each change, and the weights.
	trail []string
}

type echo struct {
	hash  string
	share int32
	until time.Time
}

func (s *sim) require(holds bool, format string, args ...any) {
	if !holds && s.violation == nil {
		s.violation = fmt.Errorf(format, args...)
		s.note("VIOLATION: %v", s.violation)
	}
}

// figures are a revision's size, the available pods that will stay, those of them that the controller has seen, and its share of traffic.
type figures struct{ size, serving, known, share int32 }

// snapshot returns the true figures by hash. Traffic to a Service that is not pinned is under the empty hash.
func (s *sim) snapshot() map[string]figures {
	all := make(map[string]figures, len(s.sets))
	for _, rs := range s.sets {
		if rs.stored.Owner == stranger && rs.image != s.stable {
			continue // Its pods are no longer the Rollout's.
		}
		serving := min(s.available(rs), rs.stored.Desired)
		all[rs.stored.Hash] = figures{size: rs.stored.Desired, serving: serving, known: min(serving, s.shown[rs.stored.Hash])}
	}
	// Each way in could be the one that all users take, so a revision's share is the largest that any gives it.
	give := func(hash string, share int32) {
		f := all[hash]
		f.share = max(f.share, share)
		all[hash] = f
	}
	if blueGreen := s.inForce.BlueGreen; blueGreen != nil {
		give(s.pinOf(blueGreen.ActiveService), allTraffic)
	}
	inForce := s.routeInForce()
	for _, r := range s.router.routes {
		if r != inForce && !r.claimed() {
			continue
		}
		other := r.first
		if other == r.stable {
			other = r.second
		}
		// What an experiment borrows must be able to go back at any time.
		share := r.weights[other] * allTraffic / r.whole
		if canary, stable := s.hashBehind(r, other), s.hashBehind(r, r.stable); canary == stable {
			give(stable, allTraffic)
		} else {
			give(canary, share)
			give(stable, allTraffic-share)
		}
	}
	return all
}

func (s *sim) carries(pods, share int32) bool { return pods*allTraffic >= s.replicas()*share }

// spelledOut reports whether the user has asked for less than full capacity.
func (s *sim) spelledOut() (fewerPods, fewerReady bool) {
	if canary := s.inForce.Canary; canary != nil {
		return s.everScaled, canary.ReplicaProgressThreshold != nil
	}
	return false, false
}

func (s *sim) checkWrite(before map[string]figures, action task.Action) {
	scale, scaling := action.(task.Scale)
	if scaling {
		s.claimedSize = scale.SizedFor
	}
	after, status := s.snapshot(), &s.seen.Status
	if s.unrouted() {
		s.checkPace(before, after)
	}
	pin, pinning := action.(task.Pin)
	s.checkCapacity(before, after, pinning, pinning && s.lastPins[pin.Service] != "")
	asItWas := pinning && s.lastPins[pin.Service] == pin.Hash
	s.checkGates(before, after, action)
	s.checkFrozenWrite(before, after)
	if scaling && scale.To > scale.ReplicaSet.Desired {
		s.checkValues(s.set(scale.ReplicaSet.Hash))
	}
	if scaling {
		s.sizedAt[scale.ReplicaSet.Hash] = s.replicas()
	}
	if pinning && s.pinOf(pin.Service) != "" {
		s.lastPins[pin.Service] = s.pinOf(pin.Service)
	}
	aborted := status.Abort && !status.PromoteFull
	if hash := status.CurrentPodHash; aborted && hash != status.StableRS && s.images[hash] == s.seenImage() && !s.stableGone() {
		was, is := before[hash], after[hash]
		s.require(was.size > 0 || is.size == 0, "an aborted revision is revived")
		s.require(is.share <= was.share || asItWas, "an aborted revision gains traffic")
	}
	if blueGreen := s.inForce.BlueGreen; blueGreen != nil && !s.disturbed {
		s.checkSwitch(blueGreen, before, action)
	}
	switch a := action.(type) {
	case task.Scale:
		if a.To != a.ReplicaSet.Desired && (a.ReplicaSet.Hash == status.CurrentPodHash || a.ReplicaSet.Hash == status.StableRS) && status.CurrentPodHash != status.StableRS {
			s.trail = append(s.trail, fmt.Sprintf("%d+%d", after[status.CurrentPodHash].size, after[status.StableRS].size))
		}
	case task.Route:
		s.trail = append(s.trail, fmt.Sprintf("w%d", a.Routing.Canary.Weight))
	}
}

func (s *sim) checkCapacity(before, after map[string]figures, pins, repins bool) {
	fewerPods, fewerReady := s.spelledOut()
	rescue := true // All who lose traffic have no pods, as far as the API server knows.
	for hash, was := range before {
		if after[hash].share < was.share {
			rescue = rescue && (hash == "" || was.serving == 0 || s.set(hash).stored.Available == 0)
			s.echoes = append(s.echoes, echo{hash, was.share, s.now.Add(proxyLag)})
		}
	}
	s.echoes = slices.DeleteFunc(s.echoes, func(e echo) bool { return !s.now.Before(e.until) })
	for hash, is := range after {
		was, stable := before[hash], s.images[hash] == s.stable
		// A Service without a pin would lead to unapproved pods, so it gets one back whatever pods that leads to.
		// A route that is about to be put back may go on leading to Services without a pin.
		gain := is.share - was.share
		fromUnpinned := before[""].share-after[""].share == gain || pins && before[""].share >= gain
		othersRun := total(after).size > is.size
		pinnedBack := (stable && (s.current != s.stable || othersRun) || s.stableGone() || repins) && fromUnpinned
		if hash != "" && is.share > was.share && s.replicas() > 0 && !pinnedBack {
			s.require(is.serving > 0, "%s gains traffic with no available pod", hash)
			s.require(s.carries(is.serving, is.share) || rescue || fewerReady || fewerPods && !stable,
				"%s gets a share of %d with %d available pods, for %d replicas", hash, is.share, is.serving, s.replicas())
		}
		if is.size >= was.size || fewerPods && !stable {
			continue
		}
		s.require(s.carries(is.size, is.share), "%s shrinks to %d with a share of %d, for %d replicas", hash, is.size, is.share, s.replicas())
		for _, e := range s.echoes {
			// A scale-in shrinks everything in proportion, and a router that is gone reports nothing.
			if e.hash == hash && s.routeInForce() != nil && !s.router.broken && s.carries(was.size, e.share) {
				s.require(s.carries(is.size, e.share) || s.replicas() != s.sizedAt[hash],
					"%s shrinks to %d while proxies still send it a share of %d", hash, is.size, e.share)
			}
		}
	}
}

func (s *sim) pace() (most, least int32) {
	surge, unavailable := paceOf(s.inForce.Canary.MaxSurge, s.inForce.Canary.MaxUnavailable, s.replicas())
	return s.replicas() + surge, s.replicas() - unavailable
}

func paceOf(maxSurge, maxUnavailable *intstr.IntOrString, replicas int32) (surge, unavailable int32) {
	quarter := intstr.FromString("25%")
	surge = int32(must(intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(maxSurge, quarter), int(replicas), true)))
	unavailable = int32(must(intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(maxUnavailable, quarter), int(replicas), false)))
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable
}

func total(all map[string]figures) (sum figures) {
	for _, f := range all {
		sum.size, sum.serving, sum.known = sum.size+f.size, sum.serving+f.serving, sum.known+f.known
	}
	return sum
}

func (s *sim) checkPace(before, after map[string]figures) {
	most, least := s.pace()
	was, is := total(before), total(after)
	s.require(is.size <= was.size || is.size-s.podsOutOfSight() <= most, "%d pods exceed maxSurge, which allows %d", is.size, most)
	// A pod that has become available too late for the controller to know counts as not available.
	s.require(is.known >= was.known || is.serving >= least, "%d available pods are fewer than the %d that maxUnavailable allows", is.serving, least)
}

// checkSwitch makes sure that no blue-green gate is passed silently.
func (s *sim) checkSwitch(spec *v1alpha1.BlueGreenStrategy, before map[string]figures, action task.Action) {
	pin, is := action.(task.Pin)
	status := &s.seen.Status
	if !is || pin.Service != spec.ActiveService || pin.Hash == status.StableRS || status.PromoteFull || before[""].share > 0 || s.recent(pin.Hash) {
		return
	}
	s.require(!s.paused(), "the active Service is switched under spec.paused")
	s.require(ptr.Deref(spec.AutoPromotionEnabled, true) || s.approved == pin.Hash, "the active Service is switched without approval")
	s.require(spec.PrePromotionAnalysis == nil || s.earned(model.PreRun, pin.Hash, 0), "the active Service is switched without analysis")
}

// recent reports whether a rollback window may cover a revision.
func (s *sim) recent(hash string) bool {
	stable := s.set(s.seen.Status.StableRS)
	return stable == nil || s.seen.Spec.RollbackWindow != nil && s.set(hash) != nil && s.set(hash).stored.Created.Before(stable.stored.Created)
}

func (s *sim) earned(kind model.RunKind, hash string, step int32) bool {
	return slices.ContainsFunc(s.runs, func(r *run) bool {
		return r.earned && r.stored.Kind == kind && r.stored.Hash == hash && r.stored.Step == step
	})
}

func (s *sim) checkStatus(was, is *v1alpha1.RolloutStatus) {
	hash := is.CurrentPodHash
	if is.Phase == v1alpha1.RolloutPhaseHealthy {
		image := s.image
		if s.deployment != nil { // No write to the Rollout's status can depend on the Deployment's latest template.
			image = s.seenImage()
		}
		s.require(s.images[hash] == image && hash == is.StableRS, "Healthy before the template is promoted")
	}
	if s.disturbed || hash != was.CurrentPodHash || is.CurrentStepHash != was.CurrentStepHash || was.StableRS == hash {
		return
	}
	s.require(is.Abort || !was.Abort || was.PromoteFull && model.Conditions(was.Conditions).Has(model.ConditionAborted), "an abort is lost")
	if was.PromoteFull || is.PromoteFull || is.Abort || s.set(was.StableRS) == nil || s.recent(hash) && is.StableRS != hash {
		return
	}
	if blueGreen := s.seen.Spec.Strategy.BlueGreen; blueGreen != nil {
		s.require(is.StableRS != hash || blueGreen.PostPromotionAnalysis == nil || s.seen.Spec.RollbackWindow != nil || s.earned(model.PostRun, hash, 0),
			"promoted without analysis")
		return
	}
	if s.seen.Spec.RollbackWindow != nil && is.StableRS == hash {
		return
	}
	// A user who resumes ends one pause.
	resumed := was.ControllerPause && len(was.PauseConditions) == 0
	for i := ptr.Deref(was.CurrentStepIndex, 0); i < ptr.Deref(is.CurrentStepIndex, 0); i++ {
		switch step := s.inForce.Canary.Steps[i]; {
		case step.Pause != nil && resumed:
			resumed = false
		case s.paused():
			s.require(false, "step %d is completed under spec.paused", i)
		case step.Pause != nil:
			s.require(step.Pause.Duration != nil && (step.Pause.Duration.IntVal == 0 || len(was.PauseConditions) > 0 &&
				s.now.Sub(was.PauseConditions[0].StartTime.Time) >= time.Duration(step.Pause.Duration.IntVal)*time.Second), "the pause at step %d is cut short", i)
		case step.Analysis != nil:
			s.require(s.earned(model.StepRun, hash, i), "step %d is passed without analysis", i)
		case step.Experiment != nil:
			s.require(s.earned(model.ExperimentRun, hash, i), "step %d is passed without its experiment", i)
		}
	}
}

// checkScaling holds whenever the controller has had time to act, whatever state the release is in.
func (s *sim) checkScaling() {
	s.checkDeploymentSettled()
	if s.stable == "" {
		return
	}
	all, canary, stable := s.snapshot(), s.inForce.Canary, s.set(s.stableHash).stored.Hash
	switch {
	case s.replicas() == 0:
		s.require(total(all).size == 0, "%d pods run for no replicas", total(all).size)
	case s.rollingFromBefore():
		surge, unavailable := s.deployment.pace()
		size := total(all).size
		s.require(size >= s.replicas()-unavailable && size <= s.replicas()+surge, "%d pods run for %d replicas", size, s.replicas())
	case canary != nil && canary.TrafficRouting == nil:
		most, least := s.pace()
		s.require(total(all).size >= least && total(all).size <= most, "%d pods run for %d replicas", total(all).size, s.replicas())
		if s.version(s.stable).limit == unlimited {
			s.require(total(all).serving >= least, "%d pods are available for %d replicas, although the stable revision works", total(all).serving, s.replicas())
		}
	default:
		fewerPods, _ := s.spelledOut()
		for hash, f := range all {
			s.require(hash == "" || s.carries(f.size, f.share) || hash != stable && (fewerPods || f.size == 0) || s.router.broken,
				"%s stays at %d with a share of %d, for %d replicas", hash, f.size, f.share, s.replicas())
		}
		s.require(canary != nil && canary.DynamicStableScale || all[stable].size == s.replicas(), "the stable revision does not follow replicas")
	}
}

// checkEnd holds once a release has ended, by promotion or by abort.
func (s *sim) checkEnd() {
	s.checkDeploymentEnd()
	status, all := &s.rollout.Status, s.snapshot()
	for hash, f := range all {
		if hash == status.StableRS {
			s.require(f.serving == s.replicas() && f.size == s.replicas(), "it ends with %d of %d stable pods", f.serving, s.replicas())
		} else {
			s.require(f.share == 0 && (f.size == 0 || hash == status.CurrentPodHash && s.keepsAborted()), "it ends with %+v for %s", f, hash)
		}
	}
	for _, r := range s.router.routes {
		s.require(r.managed.Empty() && len(r.extra) == 0, "it ends with managed routes")
	}
	s.require(!slices.ContainsFunc(s.runs, func(r *run) bool { return !r.stored.Phase.Final() }), "it ends with a run going")
	s.require(len(s.sets) <= int(ptr.Deref(s.rollout.Spec.RevisionHistoryLimit, 10))+2, "it ends with %d ReplicaSets", len(s.sets))

	writes := s.writes
	s.runFor(time.Hour)
	s.restartController()
	s.runFor(time.Hour)
	s.require(s.writes == writes, "%d writes at rest", s.writes-writes)
	s.require(s.wake.IsZero() || s.rollout.Restarting(s.now) && s.keepsAborted(), "a timer is set at rest")
}

func (s *sim) keepsAborted() bool {
	if blueGreen := s.inForce.BlueGreen; blueGreen != nil {
		return ptr.Equal(blueGreen.AbortScaleDownDelaySeconds, new(int32))
	}
	return !s.unrouted() && ptr.Equal(s.inForce.Canary.AbortScaleDownDelaySeconds, new(int32))
}
