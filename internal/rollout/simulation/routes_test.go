package simulation

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

const (
	// settleTime is what the routers allow for proxies, and proxyLag what those take.
	settleTime = 5 * time.Second
	proxyLag   = 3 * time.Second
	// allTraffic is the share of a revision that has all of it, whatever a route counts to.
	allTraffic   = 1000
	routeMissing = "the route does not exist"
	// absent is the name of a Service or a route that does not exist.
	absent = "typo"
)

// serviceNames are the Services that exist, whether or not the Rollout names them.
var serviceNames = []string{"active", "preview", "canary", "stable", "ping", "pong", "spare"}

// service returns nil for one that does not exist.
func (s *sim) service(name string) *model.Service {
	for _, service := range s.services {
		if service.Name == name {
			return service
		}
	}
	return nil
}

func (s *sim) removeService(name string) {
	s.services = slices.DeleteFunc(slices.Clone(s.services), func(service *model.Service) bool { return service.Name == name })
}

func (s *sim) setUnpinned(name, managedBy string) {
	s.removeService(name)
	s.services = append(s.services, &model.Service{Name: name, ManagedBy: managedBy})
}

func (s *sim) pin(a task.Pin) {
	s.removeService(a.Service)
	s.services = append(s.services, &model.Service{Name: a.Service, HashLabel: a.Label, Hash: a.Hash, ManagedBy: s.rollout.Name})
}

// pinOf returns the hash that a Service selects, or nothing if it selects every revision or does not exist.
func (s *sim) pinOf(name string) string {
	if service := s.service(name); service != nil {
		return service.Hash
	}
	return ""
}

// router is the routes in the cluster, and the engine that writes them.
type router struct {
	routes []*route
	// verifies is true for one that confirms its weights, two seconds late.
	verifies, broken bool
	// version counts the writes to the routes, and outlasts the engine.
	version int

	want               traffic.Routing
	changed, confirmed time.Time
}

// route splits traffic between two destinations. It goes on doing that whatever the Rollout says.
type route struct {
	routeID
	// weights are by Service, or by subset where the router picks pods itself. They count to whole.
	weights map[string]int32
	whole   int32
	subsets map[string]string
	managed traffic.Routes
	extra   []traffic.Destination
	// stable is the destination that gets all traffic when the route is put back.
	stable string
}

// routeID tells routes apart. The destinations are in alphabetical order.
type routeID struct {
	name, first, second string
	bySubset            bool
}

// sides returns the names of the two destinations that a target means.
func sides(target traffic.Target) (canary, stable string) {
	if bySubset(target) {
		return "canary", "stable"
	}
	return target.PingPongServices()
}

func bySubset(target traffic.Target) bool {
	return target.Spec.Istio != nil && target.Spec.Istio.DestinationRule != nil
}

// idOf returns the route that a target names, and whether the user has made it. Those named web lead only to the usual
// pairs of Services, and an Ingress must lead to the stable one. Those of any other name but absent fit every pair.
func idOf(target traffic.Target) (id routeID, exists bool) {
	canary, stable := sides(target)
	id, exists = routeID{first: min(canary, stable), second: max(canary, stable), bySubset: bySubset(target)}, canary != stable
	var name string
	switch spec := target.Spec; {
	case spec.Istio != nil && spec.Istio.VirtualService != nil:
		name, id.name = spec.Istio.VirtualService.Name, "VirtualService "
	case spec.Nginx != nil:
		name, id.name, exists = spec.Nginx.StableIngress, "Ingress ", exists && stable == "stable"
	case spec.ALB != nil:
		name, id.name = spec.ALB.Ingress, "ALB "
	}
	id.name += name
	usual := id.first == "canary" && id.second == "stable" || id.first == "ping" && id.second == "pong"
	return id, exists && name != "" && name != absent && (name != "web" || usual)
}

// routeOf returns the route that a target names, or nil. Until it is first written, it sends all traffic to the stable side.
func (s *sim) routeOf(target traffic.Target) *route {
	id, exists := idOf(target)
	if !exists {
		return nil
	}
	for _, r := range s.router.routes {
		if r.routeID == id {
			return r
		}
	}
	r := &route{routeID: id, whole: max(target.MaxWeight(), 1)}
	_, r.stable = sides(target)
	r.putBack()
	s.router.routes = append(s.router.routes, r)
	return r
}

// targetOf returns what routers know of a Rollout with this strategy.
func targetOf(strategy v1alpha1.Strategy, status *v1alpha1.RolloutStatus) (traffic.Target, bool) {
	return traffic.TargetOf(&v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Strategy: strategy}, Status: *status})
}

func (r *route) allToStable() {
	r.weights = map[string]int32{r.first: 0, r.second: 0}
	r.weights[r.stable] = r.whole
}

func (r *route) putBack() {
	r.allToStable()
	if r.managed, r.extra = (traffic.Routes{}), nil; r.bySubset {
		r.subsets = map[string]string{}
	}
}

// claimed reports whether the route would have to be put back if the Rollout were deleted now.
func (r *route) claimed() bool {
	return r.weights[r.stable] != r.whole || !r.managed.Empty() || r.subsets["canary"] != "" || r.subsets["stable"] != ""
}

func (s *sim) hashBehind(r *route, destination string) string {
	if r.bySubset {
		return r.subsets[destination]
	}
	return s.pinOf(destination)
}

func (s *sim) readRouter(ro *model.Rollout) (*traffic.Carried, *traffic.Problem) {
	target, routed := traffic.TargetOf(&ro.Rollout)
	if !routed {
		return nil, nil
	}
	r := s.routeOf(target)
	if r == nil || s.router.broken {
		return &traffic.Carried{}, &traffic.Problem{Message: routeMissing}
	}
	canary, stable := sides(target)
	carried := &traffic.Carried{
		ManagedRoutes: !r.managed.Empty(), Pinned: r.bySubset, CanaryHash: r.subsets[canary], StableHash: r.subsets[stable],
	}
	split := traffic.Split{Canary: int64(r.weights[canary]), Stable: int64(r.weights[stable])}
	split.Experiments = int64(r.whole) - split.Canary - split.Stable
	carried.Add(split, target.MaxWeight())
	return carried, nil
}

func (s *sim) route(done *task.Outcomes, target traffic.Target, want traffic.Routing) (wrote bool) {
	r, engine := s.routeOf(target), &s.router
	canary, stable := sides(target.Following(want))
	weights := map[string]int32{canary: want.Canary.Weight, stable: want.Stable.Weight}
	wrote = !maps.Equal(weights, r.weights) || !reflect.DeepEqual(r.managed, want.Routes) || !slices.Equal(r.extra, want.Experiments)
	if wrote && s.policies[undoRoute] {
		// The engine backs off from a write that does not last, much as the reconciler does.
		write := task.Pin{Service: r.name, Hash: strconv.Itoa(int(want.Canary.Weight))}
		if until := s.undone.Admit(write, s.now).Until; !until.IsZero() {
			done.Routed = append(done.Routed, task.Routed{Routing: want, Result: traffic.Result{Verified: new(false), Recheck: until.Sub(s.now)}})
			return false
		}
		s.undone.Done(write, s.now)
	}
	r.weights, r.whole, r.stable, r.managed, r.extra = weights, want.MaxWeight, stable, want.Routes, want.Experiments
	if r.bySubset {
		subsets := map[string]string{canary: want.Canary.PodTemplateHash, stable: want.Stable.PodTemplateHash}
		wrote, r.subsets = wrote || !maps.Equal(subsets, r.subsets), subsets
	}
	if wrote = s.putRoutesBack(r) || wrote; wrote {
		engine.version++
	}
	if wrote || !reflect.DeepEqual(engine.want, want) {
		engine.want, engine.changed = want, s.now
	}
	result := traffic.Result{Recheck: engine.changed.Add(settleTime).Sub(s.now)}
	result.Settling, result.SettleTime, result.Version = result.Recheck > 0, settleTime, strconv.Itoa(engine.version)
	if engine.verifies {
		if wrote {
			engine.confirmed = s.now.Add(2 * time.Second)
		}
		result.Verified, result.Waiting = new(!s.now.Before(engine.confirmed)), "the gateway has not accepted the route"
		result.RecheckWithin(engine.confirmed.Sub(s.now))
	}
	done.Routed = append(done.Routed, task.Routed{Routing: want, Result: result})
	return wrote
}

// putRoutesBack gives up every route but one, which may be nil.
func (s *sim) putRoutesBack(kept *route) (wrote bool) {
	for _, r := range s.router.routes {
		if r != kept && r.claimed() {
			s.require(r != s.routeInForce(), "the route that carries the traffic is put back")
			r.putBack()
			wrote = true
		}
	}
	return wrote
}

// giveBackUnused is what the reconciler does beside its plans: it gives back the routes, and then the Services, that
// the strategy in force does not use.
func (s *sim) giveBackUnused(w *model.World) {
	named := w.Rollout.ServiceNames()
	unnamed := func(service *model.Service) bool {
		return service.ManagedBy != "" && !slices.Contains(named, service.Name)
	}
	routed := w.Rollout.TrafficRouting() != nil
	if w.Former == nil && !slices.ContainsFunc(s.services, unnamed) && (routed || !slices.ContainsFunc(s.router.routes, (*route).claimed)) {
		return // This only saves time.
	}
	spec, _ := model.Resolve(w, nil)
	ro := spec.Rollout
	if ro.Fault.Wiring || !spec.StrategySettled(w) {
		return
	}
	if ro.TrafficRouting() == nil && !routed && slices.ContainsFunc(s.router.routes, (*route).claimed) {
		if s.policies[refuseRoute] {
			return
		}
		before := s.snapshot()
		s.putRoutesBack(nil)
		s.wrote(before, nil, "put the route back", "the Rollout no longer names it")
	}
	used := ro.ServiceNames()
	if s.policies[refusePin] || slices.ContainsFunc(used, func(name string) bool { return s.service(name) == nil }) {
		return
	}
	for _, service := range s.services {
		if service.ManagedBy == ro.Name && !slices.Contains(used, service.Name) && !slices.Contains(w.Rollout.ServiceNames(), service.Name) {
			before := s.snapshot()
			s.require(!slices.Contains(s.liveServices(), service.Name), "Service %s carries traffic, and is unpinned", service.Name)
			s.setUnpinned(service.Name, "")
			delete(s.lastPins, service.Name)
			s.wrote(before, nil, "unpin Service "+service.Name, "the Rollout no longer names it")
		}
	}
}
