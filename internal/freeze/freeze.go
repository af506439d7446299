// Package freeze says whether releases may move forward at a given time, by the freezes and windows of a workload and of
// its Namespace. It is pure, and remembers nothing.
package freeze

import (
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
)

// Freeze is a time in which no release moves forward. Its zero value is none, and at most one field is set.
type Freeze struct {
	// Endless lasts until someone removes it.
	Endless bool
	Until   time.Time
	During  []schedule.Window
}

// Rules are what one object says about when releases may move forward. Their zero value always lets them.
type Rules struct {
	// Place names the object in a sentence, such as "Namespace shop".
	Place  string
	Freeze Freeze
	// Reason is the user's own, for the freeze.
	Reason string
	// Windows, if there are any, are the only times that are open.
	Windows []schedule.Window
	// Fault says why the rules cannot be read. They may be meant to hold releases, so they do.
	Fault string
}

// Cause is why releases are held. The values are reasons of a Rollout's condition.
type Cause string

// The causes.
const (
	Frozen        Cause = "Freeze"
	OutsideWindow Cause = "OutsideWindow"
	Unreadable    Cause = "UnreadableKey"
)

// Verdict is what all rules together say at one moment. Its zero value lets releases move forward.
type Verdict struct {
	// Cause is empty if they may. Place is that of the rules that hold them, and Detail their Reason or their Fault.
	Cause         Cause
	Place, Detail string
	// Until is when all rules next let them go on, or zero if no such time is in sight.
	Until time.Time
	// Next is when to ask again, or zero for never.
	Next time.Time
}

// Holds reports whether releases must stand still.
func (v Verdict) Holds() bool { return v.Cause != "" }

// Describe says why releases are held and until when, with times as clock writes them.
func (v Verdict) Describe(clock func(time.Time) string) string {
	var text string
	switch v.Cause {
	case Frozen:
		if text = v.Place + " is frozen"; v.Detail != "" {
			text += " (" + v.Detail + ")"
		}
	case OutsideWindow:
		text = v.Place + " is outside its release window"
	case Unreadable:
		return "the freeze or window of " + v.Place + " cannot be read: " + v.Detail
	default:
		return ""
	}
	if v.Until.IsZero() {
		return text + ", with no end in sight"
	}
	return text + "; releases go on at " + clock(v.Until)
}

// maxLeaps bounds the search for an opening. Rules that take turns to be closed, such as two windows that never overlap, have none.
const maxLeaps = 400

// lookAhead is when to ask again about windows that do not change for as far as package schedule looks.
const lookAhead = 365 * 24 * time.Hour

// At returns the verdict of all rules. Each must let a release go on, so none can lift another. The first that holds is the one that is named.
func At(now time.Time, all ...Rules) (verdict Verdict) {
	for _, rules := range all {
		verdict.Next = earlier(verdict.Next, rules.nextChange(now))
		if cause := rules.cause(now); cause != "" && !verdict.Holds() {
			verdict.Cause, verdict.Place, verdict.Detail = cause, rules.Place, rules.Fault
			if cause == Frozen {
				verdict.Detail = rules.Reason
			}
		}
	}
	if verdict.Holds() {
		verdict.Until = opening(now, all)
	}
	return verdict
}

// opening returns the first time from t on at which no rules hold, or zero if none is found.
func opening(t time.Time, all []Rules) time.Time {
	for range maxLeaps {
		at := slices.IndexFunc(all, func(rules Rules) bool { return rules.cause(t) != "" })
		if at < 0 {
			return t
		}
		if t = all[at].endOfCause(t); t.IsZero() {
			break
		}
	}
	return time.Time{}
}

func (r Rules) cause(t time.Time) Cause {
	switch {
	case r.Fault != "":
		return Unreadable
	case r.Freeze.Endless, t.Before(r.Freeze.Until), anyOpen(r.Freeze.During, t):
		return Frozen
	case len(r.Windows) > 0 && !anyOpen(r.Windows, t):
		return OutsideWindow
	}
	return ""
}

// endOfCause returns the first time at which what holds releases at t may have ended, or zero if it does not end.
func (r Rules) endOfCause(t time.Time) time.Time {
	switch {
	case r.Fault != "", r.Freeze.Endless:
		return time.Time{}
	case t.Before(r.Freeze.Until):
		return r.Freeze.Until
	}
	for _, window := range r.Freeze.During {
		if window.Open(t) {
			return window.Next(t)
		}
	}
	return nextEdge(r.Windows, t)
}

func (r Rules) nextChange(t time.Time) time.Time {
	var next time.Time
	if windows := slices.Concat(r.Windows, r.Freeze.During); len(windows) > 0 {
		next = earlier(nextEdge(windows, t), t.Add(lookAhead))
	}
	if t.Before(r.Freeze.Until) {
		next = earlier(next, r.Freeze.Until)
	}
	return next
}

func anyOpen(windows []schedule.Window, t time.Time) bool {
	return slices.ContainsFunc(windows, func(window schedule.Window) bool { return window.Open(t) })
}

func nextEdge(windows []schedule.Window, t time.Time) (edge time.Time) {
	for _, window := range windows {
		edge = earlier(edge, window.Next(t))
	}
	return edge
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
