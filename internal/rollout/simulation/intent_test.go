package simulation

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// intent is the checks' own reading of what the user wants, from the specs that have reached the controller.
type intent struct {
	// inForce is the last good strategy. One with other wiring waits until the stable revision alone has pods.
	inForce v1alpha1.Strategy
	steps   revision.StepHashes
	// rewiring is true while a good strategy waits for that.
	rewiring bool
	// everScaled is true if the steps have, or once had, a setCanaryScale.
	everScaled bool
	// namedRoute is the route that the strategy routeFor names.
	routeFor   v1alpha1.Strategy
	namedRoute *route
}

// wiring is the part of a strategy that says which way traffic takes.
type wiring struct {
	blueGreen, routed bool
	services          [4]string
	route             routeID
	whole             int32
}

func wiringOf(strategy v1alpha1.Strategy) (w wiring) {
	if blueGreen := strategy.BlueGreen; blueGreen != nil {
		return wiring{blueGreen: true, services: [4]string{blueGreen.ActiveService, blueGreen.PreviewService}}
	}
	pair := ptr.Deref(strategy.Canary.PingPong, v1alpha1.PingPong{})
	w.services = [4]string{strategy.Canary.StableService, strategy.Canary.CanaryService, pair.PingService, pair.PongService}
	if target, routed := targetOf(strategy, &v1alpha1.RolloutStatus{}); routed {
		w.route, w.routed = idOf(target)
		w.whole = target.MaxWeight()
	}
	return w
}

// readIntent takes up the strategy that the controller sees, if the spec is valid.
func (s *sim) readIntent() {
	given := s.seen.Spec.Strategy
	if s.rewiring = false; given == s.inForce || !s.valid() {
		return
	}
	if s.inForce != (v1alpha1.Strategy{}) && wiringOf(given) != wiringOf(s.inForce) && !s.stableAlone() {
		s.rewiring = true
		return
	}
	s.inForce, s.steps = given, s.seen.Steps
	s.everScaled = s.everScaled || slices.ContainsFunc(s.seen.CanarySteps(), func(step v1alpha1.Step) bool { return step.SetCanaryScale != nil })
}

// stableAlone reports whether the caches show no pods but the stable version's, and no Service leads to the newest version instead.
// If the stable version is gone, one other may serve in its place.
func (s *sim) stableAlone() bool {
	if s.restoring() {
		// Nothing tells the Rollout from a new one. That is also so once Kubernetes has made a Deployment's first revision again.
		return slices.Contains(s.unsaved, "") || s.deployment != nil && len(s.sets) > 0 && s.seen.Revision() <= 1
	}
	if s.stableGone() {
		return len(slices.DeleteFunc(slices.Clone(s.sets), func(rs *replicaSet) bool { return rs.seen.Desired+rs.seen.Pods == 0 })) <= 1
	}
	return !slices.ContainsFunc(s.sets, func(rs *replicaSet) bool {
		pinned := slices.ContainsFunc(s.services, func(service *model.Service) bool { return service.Hash == rs.seen.Hash })
		return rs.image != s.stable && rs.seen.Owner != stranger && (rs.seen.Desired+rs.seen.Pods > 0 || rs.image == s.current && pinned)
	})
}

// wiringExists reports whether the cluster has the Services and the route that a Rollout names.
func (s *sim) wiringExists(ro *model.Rollout) bool {
	if target, routed := targetOf(ro.Spec.Strategy, &ro.Status); routed && (s.router.broken || s.routeOf(target) == nil) {
		return false
	}
	return !slices.ContainsFunc(ro.ServiceNames(), func(name string) bool { return s.service(name) == nil })
}

// seenTemplate is the pod template that the controller sees.
func (s *sim) seenTemplate() revision.Template {
	if s.deployment != nil {
		return templateOf(s.seenDeployment.image)
	}
	return s.seen.Template
}

func (s *sim) seenImage() string {
	if s.tracksConfig {
		return s.seenApplied().version
	}
	return s.seenTemplate().Labels["version"]
}

// paused reports whether the controller sees that a user has paused the Rollout or its Deployment.
func (s *sim) paused() bool {
	d := s.seenDeployment
	return s.seen.Spec.Paused || d != nil && d.paused && d.move == nil
}

// valid reports whether nothing is wrong with the Rollout that the controller sees.
func (s *sim) valid() bool {
	ro, template := s.seen, s.seenTemplate()
	return ro.Fault.Message == "" && template.Fault == "" && ro.Selector.Selector != nil && ro.Selector.Matches(labels.Set(template.Labels)) &&
		s.analysisFault == "" && s.wiringExists(ro) && !rolesHidePods(ro)
}

// rolesHidePods reports whether a role would take pods out of the selector.
func rolesHidePods(ro *model.Rollout) bool {
	stable, next := ro.Roles()
	return slices.ContainsFunc([]*v1alpha1.Metadata{stable, next}, func(role *v1alpha1.Metadata) bool {
		return role != nil && role.Labels["app"] != ""
	})
}

// routeInForce returns the route of the strategy in force, or nil.
func (s *sim) routeInForce() *route {
	if s.routeFor != s.inForce {
		s.routeFor, s.namedRoute = s.inForce, nil
		if target, routed := targetOf(s.inForce, &s.seen.Status); routed {
			s.namedRoute = s.routeOf(target)
		}
	}
	return s.namedRoute
}

// unrouted is true where traffic follows pod counts.
func (s *sim) unrouted() bool {
	return s.inForce.Canary != nil && s.inForce.Canary.TrafficRouting == nil
}

// liveServices are those by which users reach the stable revision, or a share of their traffic reaches any.
func (s *sim) liveServices() (names []string) {
	if s.inForce.BlueGreen != nil {
		return []string{s.inForce.BlueGreen.ActiveService}
	}
	if name := s.inForce.Canary.StableService; name != "" {
		names = append(names, name)
	}
	if r := s.routeInForce(); r != nil && !r.bySubset {
		for _, name := range []string{r.first, r.second} {
			if r.weights[name] > 0 {
				names = append(names, name)
			}
		}
	}
	return names
}

// lastSize is what the stable version was last scaled for, or else another that has pods.
func (s *sim) lastSize() (size int32) {
	for _, rs := range s.sets {
		if rs.stored.Desired > 0 && rs.image == s.stable {
			return s.sizedAt[rs.stored.Hash]
		} else if rs.stored.Desired > 0 {
			size = max(size, s.sizedAt[rs.stored.Hash])
		}
	}
	return size
}

// replicas is the size that the controller has been asked for. A number that is no size leaves the last one in force.
func (s *sim) replicas() int32 {
	replicas := ptr.Deref(s.seen.Spec.Replicas, 1)
	if d := s.seenDeployment; d != nil && !d.move.RolloutScales() && s.seen.Annotations[inplace.KeyReplicas] != strconv.Itoa(int(d.replicas)) {
		replicas = d.replicas // It was scaled after its Rollout.
	}
	switch {
	case replicas < 0:
		return s.lastSize()
	case s.hpa != nil:
		// A release can hold another size than the HPA's, but none below both that and the load.
		// The size that the planner claims to hold can only raise what is asked of it.
		// A rise in load since the HPA's latest reading is one that the controller cannot know of yet.
		return max(s.claimedSize, min(replicas, int32(min(s.load, s.hpa.load)/1.1)))
	}
	return replicas
}
