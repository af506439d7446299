package plan

import (
	"fmt"
	"slices"
	"time"

	autoscale "evenkeel.dev/evenkeel/internal/autoscale/plan"
)

const (
	// doubtFor is how long a pod that was about to be put to sleep may still be listed as ready.
	doubtFor = 15 * time.Second
	// freeRepairs is how often a detour is repaired at once. It has that many again after it has been left alone for calmAfter.
	freeRepairs, calmAfter = 3, time.Minute
)

type planner struct {
	World
	plan Plan
	// given has the ports of the detours that are planned so far.
	given map[int32]bool
}

// Next plans the detours of one workload. Once its writes have been made and noted in its Memory, plan again.
func Next(w World) Plan {
	p := &planner{World: w, given: map[int32]bool{}}
	p.plan.Memory = Memory{doubts: map[string]time.Time{}, records: map[string]record{}}
	// A detour that is open only for want of a ready pod may close at any moment, and the cause may be a wrong selector.
	p.plan.InPlace = len(w.Services) > 0 && w.Mode == autoscale.DetourOn
	for _, service := range w.Services {
		p.planService(service)
	}
	for _, slice := range w.Slices {
		if _, kept := p.plan.Memory.records[slice.Name]; !kept {
			p.write(Delete, slice)
		}
	}
	return p.plan
}

func (p *planner) planService(s Service) {
	switch {
	case p.WakerService == "":
		p.problem("No waker is installed, so no request could be held. Set waker.enabled in Evenkeel's chart.")
		return
	case s.Spec == nil:
		p.problem("Service %s does not exist. Create it, or correct its name in evenkeel.dev/wakeOnRequest.", s.Name)
		return
	case s.Spec.Obstacle != "":
		p.problem("Service %s %s", s.Name, s.Spec.Obstacle)
		return
	}
	p.plan.Warnings = append(p.plan.Warnings, s.warnings()...)

	open := p.doubts(s) || p.Mode == autoscale.DetourOn || p.Mode == autoscale.DetourIfUnready && !s.HasReadyPod
	if s.Selects == Unchecked {
		p.plan.InPlace = false
	}
	if s.Selects == NotSelected {
		p.problem("Service %s selects none of this workload's pods, so a request for it would wait in vain. Correct its selector, or name another Service.", s.Name)
		open = false
	}
	for _, family := range s.Spec.Families {
		p.planSlice(s, family, open)
	}
}

// doubts reports whether the Service's ready pods may be about to go. When a workload is woken just as it falls asleep,
// Kubernetes lists its old pods for a moment more. A detour that closed for them would then leave the Service with nothing.
// The doubt ends once the Service has been seen with no pod, since any that comes after that is new.
func (p *planner) doubts(s Service) bool {
	until, doubted := p.Memory.doubts[s.Name]
	switch {
	case !s.HasReadyPod || p.Mode == autoscale.DetourOff:
		return false
	case p.Mode == autoscale.DetourOn:
		until = time.Time{} // The wait begins when the mode changes.
	case !doubted:
		return false
	default:
		if until.IsZero() {
			until = p.Now.Add(doubtFor)
		}
		if p.reached(until) {
			return false
		}
	}
	p.plan.Memory.doubts[s.Name] = until
	return true
}

func (p *planner) planSlice(s Service, family Family, open bool) {
	name := SliceName(p.Workload, s.Name, family)
	r := p.Memory.records[name]
	defer func() { p.plan.Memory.records[name] = r }()

	var found *Slice
	if at := slices.IndexFunc(p.Slices, func(slice Slice) bool { return slice.Name == name }); at >= 0 {
		found = &p.Slices[at]
	}
	// What Evenkeel wrote counts for more than what someone has made of it.
	var earlier Slice
	switch {
	case r.stored != nil:
		earlier = *r.stored
	case found != nil:
		earlier = *found
	}

	want := Slice{Name: name, Service: s.Name, Family: family, Workload: p.Workload.String(), Owner: p.Workload.UID}
	served := p.watchOver(&r, want, found)
	if p.moves(&r, found) {
		earlier.Ports = nil
	}
	var numbered bool
	if want.Ports, numbered = p.number(name, s.Spec, earlier.Ports, r.moves); !numbered {
		p.problem("The wakers have no port left for Service %s. Remove evenkeel.dev/wakeOnRequest from workloads that do not need it.", s.Name)
		return
	}
	if open {
		want.Endpoints = p.endpoints(family, found, earlier.Endpoints)
	}
	if !served || !found.open() || !found.Same(&want) && !onlyWakersDiffer(found, want) {
		p.plan.InPlace = false
	}
	p.store(&r, want, found)
}

// onlyWakersDiffer reports whether a detour stays in place through a write, because some waker is listed before and after it.
func onlyWakersDiffer(found *Slice, want Slice) bool {
	stays := slices.ContainsFunc(want.Endpoints, func(e Endpoint) bool { return slices.Contains(found.Endpoints, e) })
	want.Endpoints = found.Endpoints
	return stays && found.Same(&want)
}

// store plans the write that makes a detour what it should be, unless such writes have lately been refused or undone.
func (p *planner) store(r *record, want Slice, found *Slice) {
	meddled := r.stored != nil && !found.Same(r.stored) && r.setback == nil
	if r.undos > 0 && !meddled && p.reached(r.repaired.Add(calmAfter)) {
		r.undos = 0
	}
	switch {
	case found.Same(&want):
		r.stored = &want
		if !r.setback.outlasts(found) {
			r.setback = nil
		} else if p.reached(r.setback.retry) {
			trial := want
			trial.Endpoints = r.setback.slice.Endpoints
			p.write(Try, trial)
		}
	case r.setback != nil && r.setback.slice.Same(&want) && !p.reached(r.setback.retry):
	case meddled && r.undos > freeRepairs && !p.reached(r.repaired.Add(doubled(firstHold, r.undos-freeRepairs))):
	default:
		if meddled {
			r.undos, r.repaired = r.undos+1, p.Now
		}
		p.write(Store, want)
	}
	if r.setback != nil && r.setback.problem != "" {
		p.problem("%s", r.setback.problem)
	}
	if r.undos > freeRepairs {
		p.problem("Something keeps changing or deleting EndpointSlice %s, which leads Service %s to the waker. Have it leave Evenkeel's EndpointSlices alone.",
			want.Name, want.Service)
	}
}

func (p *planner) write(action Action, slice Slice) {
	p.plan.Writes = append(p.plan.Writes, Write{action, slice})
}

func (p *planner) problem(format string, args ...any) {
	p.plan.InPlace = false
	if p.plan.Problem == "" {
		p.plan.Problem = fmt.Sprintf(format, args...)
	}
}

// reached reports whether a moment has come, and otherwise asks for another plan then.
func (p *planner) reached(moment time.Time) bool {
	left := moment.Sub(p.Now)
	if left > 0 && (p.plan.Recheck == 0 || left < p.plan.Recheck) {
		p.plan.Recheck = left
	}
	return left <= 0
}
