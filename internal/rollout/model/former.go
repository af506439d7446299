package model

import (
	"encoding/json"
	"reflect"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// Former is a Rollout under the strategy that was in force before an edit, with what that strategy's routers say.
type Former struct {
	Rollout     *Rollout
	Carried     *traffic.Carried
	RouterFault *traffic.Problem
}

// FormerOf returns the Rollout with the strategy that its newest ReplicaSet records, or nil if that is the one that it has.
// It is for the caller to ask the routers.
func FormerOf(w *World) *Former {
	ro, all := w.Rollout, Members(w)
	newest := all.Newest()
	// Status knows better than revision numbers which is the newest. If that is gone, the stable one has a copy.
	if current := all.ByHash(ro.Status.CurrentPodHash); current.Exists() {
		newest = current
	} else if ro.Status.CurrentPodHash != "" && newest.Revision < ro.Revision() {
		newest = all.ByHash(ro.Status.StableRS)
	}
	if newest.Record == nil || newest.Record.Strategy == "" || newest.Record.Strategy == ro.Strategy {
		return nil
	}
	former := *ro
	former.Spec.Strategy = v1alpha1.Strategy{}
	if json.Unmarshal([]byte(newest.Record.Strategy), &former.Spec.Strategy) != nil {
		return nil
	}
	former.digestStrategy()
	// Anyone who may edit a ReplicaSet can have written the record.
	if former.Fault = validateSpec(&v1alpha1.RolloutSpec{Strategy: former.Spec.Strategy}); former.Fault.Wiring {
		return nil
	}
	former.Fault, former.Strategy = Fault{}, newest.Record.Strategy
	return &Former{Rollout: &former}
}

// ServiceNames returns the Services that the Rollout names, and those that its former strategy does.
func (w *World) ServiceNames() []string {
	if w.Former == nil {
		return w.Rollout.ServiceNames()
	}
	return append(w.Rollout.ServiceNames(), w.Former.Rollout.ServiceNames()...)
}

// StrategySettled reports whether the strategy in force is sure to stay so until the next edit: the spec
// is valid, no edit waits to be recorded, and the revisions that would hold such a record are in sight.
// Where they hold none, as after a takeover, an edit of the wiring cannot be seen, so the stable revision must be alone.
func (s *Spec) StrategySettled(w *World) bool {
	all, status := Members(w), &w.Rollout.Status
	newest := all.ByHash(status.CurrentPodHash)
	return !s.Invalid() && s.Edit == nil && all.ByHash(status.StableRS).Exists() && newest.Exists() && (newest.Record != nil || stableAlone(w, nil))
}

// Edit is a valid change of spec.strategy that has yet to be recorded as in force.
type Edit struct {
	Before, After *v1alpha1.Strategy
	// Rewires is true if it changes the kind of strategy, a Service or a router.
	Rewires bool
}

// inForce returns the world under the strategy that is to be carried out. That is the former one while the spec
// is invalid, and while an edit of the wiring waits for the stable revision to be the only one with pods, or for a router plugin.
// Until then the old Services and routes carry traffic, and only the old strategy knows how to move it.
func inForce(w *World) (_ *World, edit *Edit, rewiring bool) {
	if w.Former == nil {
		return w, nil, false
	}
	former := *w.Former.Rollout
	if fault, _ := newSpec(w.Rollout, w.Workload).validate(w, nil); fault.Message != "" {
		former.Fault = Fault{Message: fault.Message, Reason: fault.Reason}
	} else {
		edit = &Edit{Before: &former.Spec.Strategy, After: &w.Rollout.Spec.Strategy}
		edit.Rewires = !reflect.DeepEqual(wiringOf(edit.Before), wiringOf(edit.After))
		if rewiring = edit.Rewires && (!stableAlone(w, former.ServiceNames()) || withdrawing(w, edit)); !rewiring {
			return w, edit, false
		}
	}
	under := *w
	under.Rollout, under.Carried, under.RouterFault, under.AnalysisFault = &former, w.Former.Carried, w.Former.RouterFault, ""
	return &under, edit, rewiring
}

// wiringOf returns the fields of a strategy that say where traffic goes.
func wiringOf(s *v1alpha1.Strategy) (wiring v1alpha1.Strategy) {
	if bg := s.BlueGreen; bg != nil {
		wiring.BlueGreen = &v1alpha1.BlueGreenStrategy{ActiveService: bg.ActiveService, PreviewService: bg.PreviewService}
	}
	if c := s.Canary; c != nil {
		routing := c.TrafficRouting.DeepCopy()
		wiring.Canary = &v1alpha1.CanaryStrategy{StableService: c.StableService, CanaryService: c.CanaryService,
			PingPong: c.PingPong, TrafficRouting: routing}
		if routing != nil {
			routing.ManagedRoutes = nil
		}
		if routing != nil && routing.Nginx != nil {
			routing.Nginx.AdditionalIngressAnnotations, routing.Nginx.CanaryIngressAnnotations = nil, nil
		}
	}
	return wiring
}

// stableAlone reports whether only the stable revision has pods, and none of these Services is pinned to an unpromoted one.
func stableAlone(w *World, services []string) bool {
	all, status := Members(w), &w.Rollout.Status
	others := 0
	for _, rs := range all {
		if rs.Hash != status.StableRS && rs.Desired+rs.Pods > 0 {
			others++
		}
	}
	if !all.ByHash(status.StableRS).Exists() {
		return others <= 1 // That one serves in its place.
	}
	return others == 0 && !slices.ContainsFunc(services, func(name string) bool {
		service := w.OwnService(name)
		return service != nil && service.Hash == status.CurrentPodHash && service.Hash != status.StableRS
	})
}
