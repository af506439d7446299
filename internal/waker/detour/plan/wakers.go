package plan

import (
	"cmp"
	"slices"
	"time"
)

const (
	// wakerGrace is how long there may be no waker to use before that is a problem, which wakes every sleeper.
	wakerGrace = 10 * time.Second
	// A detour whose ports the wakers will not listen on gets others after moveAfter, up to mostMoves times.
	moveAfter, mostMoves = 3 * time.Second, 3
	// listenGrace leaves time for those moves.
	listenGrace = 30 * time.Second
)

// listensFor reports whether the waker has confirmed every port of a stored detour.
func (w Waker) listensFor(slice *Slice) bool {
	if slice == nil || len(slice.Ports) == 0 || w.Contact != Following {
		return false
	}
	return !slices.ContainsFunc(slice.Ports, func(port Port) bool { return !slices.Contains(w.Listens[slice.UID], port.Number) })
}

// usable returns the ready wakers that have an address of a family.
func (p *planner) usable(family Family) []Waker {
	return slices.DeleteFunc(slices.Clone(p.Wakers), func(w Waker) bool { return !w.Ready || w.Addresses[family] == "" })
}

// endpoints returns the wakers that an open detour lists. A waker is added only once it listens. One that is listed
// stays until a new leader has heard from it, and also when no other listens, since it may still be better than none.
func (p *planner) endpoints(family Family, found *Slice, listed []Endpoint) (endpoints []Endpoint) {
	wakers := p.usable(family)
	served := slices.ContainsFunc(wakers, func(w Waker) bool { return w.listensFor(found) })
	for _, w := range wakers {
		address := w.Addresses[family]
		isListed := slices.ContainsFunc(listed, func(e Endpoint) bool { return e.Address == address })
		if w.listensFor(found) || isListed && (w.Contact == Unheard || !served) {
			endpoints = append(endpoints, Endpoint{Address: address, Node: w.Node, Zone: w.Zone})
		}
	}
	slices.SortFunc(endpoints, func(a, b Endpoint) int { return cmp.Compare(a.Address, b.Address) })
	return endpoints
}

// watchOver reports whether some waker listens for a detour. If none has for a while, it says why.
func (p *planner) watchOver(r *record, want Slice, found *Slice) (served bool) {
	wakers := p.usable(want.Family)
	if slices.ContainsFunc(wakers, func(w Waker) bool { return w.listensFor(found) }) {
		r.unserved, r.moves = time.Time{}, 0
		return true
	}
	followed := slices.ContainsFunc(wakers, func(w Waker) bool { return w.Contact == Following })
	if followed && found == nil { // The fault, if any, lies with the write.
		r.unserved = time.Time{}
		return false
	}
	if r.unserved.IsZero() {
		r.unserved = p.Now
	}
	switch {
	case followed:
		if p.reached(r.unserved.Add(listenGrace)) {
			p.problem("No waker listens for Service %s. Look for the cause in the logs of the pods behind Service %s.", want.Service, p.WakerService)
		}
	case !p.reached(r.unserved.Add(wakerGrace)):
	case !slices.ContainsFunc(p.Wakers, func(w Waker) bool { return w.Ready }):
		p.problem("No waker is ready, so no request could be held. Look at the pods behind Service %s.", p.WakerService)
	case len(wakers) == 0:
		p.problem("Service %s has an %s address, and no waker has one. Give Service %s that IP family too.", want.Service, want.Family, p.WakerService)
	default:
		p.problem("Evenkeel cannot reach any waker, so it would not learn of a request. Let it connect to the pods behind Service %s, in any NetworkPolicy too.", p.WakerService)
	}
	return false
}

// moves reports whether a detour should get other ports, because the wakers know it and yet none listens for it.
// They rest a port that has lately served another detour, and something else may have bound it.
func (p *planner) moves(r *record, found *Slice) bool {
	if found == nil || r.unserved.IsZero() || r.moves == mostMoves {
		return false
	}
	known := slices.ContainsFunc(p.usable(found.Family), func(w Waker) bool {
		_, reported := w.Listens[found.UID]
		return reported && w.Contact == Following
	})
	if !known || !p.reached(r.unserved.Add(time.Duration(r.moves+1)*moveAfter)) {
		return false
	}
	r.moves++
	return true
}
