package strategy

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file keeps Services' pins as they were left, whatever the strategy goes on to do with them.

// wasPinned reports whether a Service that has no pin is to get it back without regard to capacity: a manifest was
// applied over it, and until it is pinned it leads to the pods of every revision. A Service that
// was never pinned may lead to pods that are not ours, and is left alone until ours can replace them.
func (in *Input) wasPinned(service *model.Service, recordedHash string) bool {
	if service.ManagedBy != "" {
		return true
	}
	others := slices.ContainsFunc(in.All, func(rs *model.ReplicaSet) bool { return rs != in.Stable && rs.Desired > 0 })
	return (others || in.Release.Updating()) && in.everPinned() &&
		(recordedHash != "" || slices.Contains(in.Spec.MainServices(), service.Name))
}

// everPinned reports whether the Rollout has ever pinned its traffic to a revision.
func (in *Input) everPinned() bool {
	return model.WasPinned(in.Spec.Recorded()) || in.Next.Record != nil && in.Next.Record.Pinned
}

// leaks reports whether the stable or active Service has no pin and cannot be given one. The newest revision
// then gets traffic that is not its own for as long as it has pods, so it must do without.
func (in *Input) leaks() bool {
	return in.Release.Hold() == progress.HeldByRefusedWrite && slices.ContainsFunc(in.Spec.MainServices(), func(name string) bool {
		failure := in.Failed.Of(task.Pin{Service: name})
		return failure != nil && (failure.Cause == task.Refused || failure.Cause == task.Undone) && in.sideOf(name).unpinned()
	})
}

const whyLeaks = "a Service that cannot be pinned would lead to its pods"

// restorePins points each Service that has lost its pin at the revision that status last gave it.
func (b *builder) restorePins() {
	recorded, last := b.Spec.Recorded(), map[string]string{}
	if weights := recorded.Canary.Weights; weights != nil && b.Spec.Routed() {
		last[weights.Canary.ServiceName], last[weights.Stable.ServiceName] = weights.Canary.PodTemplateHash, weights.Stable.PodTemplateHash
	}
	if b.Spec.Unrouted() && b.Release.Releasing() && b.Next.Serving() > 0 {
		last[b.Spec.Canary.CanaryService] = b.Next.Hash
	}
	if blueGreen := b.Spec.BlueGreen; blueGreen != nil {
		last[blueGreen.ActiveService], last[blueGreen.PreviewService] = recorded.BlueGreen.ActiveSelector, recorded.BlueGreen.PreviewSelector
	}
	for _, name := range b.Spec.Rollout.ServiceNames() {
		s := b.sideOf(name)
		if !s.unpinned() || !b.wasPinned(s.services[0], last[name]) {
			continue
		}
		if b.Spec.Fault.Wiring && s.services[0].ManagedBy == "" && last[name] == "" {
			continue // Its name may be the mistake.
		}
		to := b.All.ByHash(last[name])
		if b.Spec.BlueGreen != nil && name == b.Spec.BlueGreen.PreviewService && b.previewFollowsNext() {
			to = b.Next
		} else if b.givesWay(to) {
			b.noteUnavailable(side{hashes: []string{to.Hash}})
			to = b.Stable
		}
		if to.Exists() {
			b.pin(s, to, "it has lost its pin")
		}
	}
}

// givesWay reports whether a lost pin goes to the stable revision in place of this one: because this one
// has no pods to serve with, or is on its way out and the stable one can take all traffic.
func (in *Input) givesWay(rs *model.ReplicaSet) bool {
	leaving := rs != in.Next || in.Release.Retreating()
	return rs.Desired == 0 || rs.Serving() == 0 && in.Stable.Serving() > 0 || leaving && in.Stable.Serving() >= in.Replicas
}

// pinNewServices points the stable or active Service that an edit names at the stable revision, while
// the edit has yet to take effect. Its clients may be there already, and must not reach the other revisions.
func (b *builder) pinNewServices() {
	if !b.Spec.Rewiring || b.Stable.Serving() == 0 {
		return
	}
	for _, name := range model.MainServices(b.Spec.Edit.After, b.Spec.Recorded().Canary.StablePingPong) {
		if s := b.sideOf(name); s.unpinned() && !slices.Contains(b.Spec.Rollout.ServiceNames(), name) {
			b.pin(s, b.Stable, "it is about to follow the stable revision")
		}
	}
}

// unpin gives the Services back, so that they lead to whatever pods have taken the Rollout's place.
func (b *builder) unpin() {
	for _, service := range b.sideOf(b.Spec.Rollout.ServiceNames()...).services {
		if service.Hash != "" {
			told := event.Normalf("SwitchService", "Switched selector for service '%s' from '%s' to ''", service.Name, service.Hash)
			b.do(task.Unpin{Service: service.Name}, whyVacated, told)
		}
	}
}

const whyVacated = "the Rollout is scaled to zero, and other pods may have taken its place"
