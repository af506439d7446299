package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/source"
)

// This file says what will wake a sleeper, and when. It follows the planner: nothing does during a pause or
// while the maximum is zero. Otherwise a minimum above zero does, and so do a request and a query.

// waking is the forecast for one sleeper. Each of its times is zero if it is not in sight, and may be the present.
type waking struct {
	*sleeping
	// from is when neither a pause nor a schedule keeps it asleep any more.
	from time.Time
	// at is when it wakes whatever its load, and then are its bounds at that time.
	at   time.Time
	then schedule.Bounds
}

func (z *sleeping) forecast() waking {
	w, start := waking{sleeping: z}, z.now
	if z.Paused {
		if start = z.settings.Pause.Until; start.IsZero() {
			return w
		}
	}
	w.from, w.then = firstBounds(z.settings, start, func(b schedule.Bounds) bool { return b.Max > 0 })
	switch {
	case w.from.IsZero():
	case z.WakeFault != "": // The controller does not leave it asleep with nothing to hold its requests.
		w.at = w.from
	case w.then.Min > 0 || hasFloor(z.settings):
		w.at, w.then = firstBounds(z.settings, w.from, func(b schedule.Bounds) bool { return b.Min > 0 })
	}
	return w
}

// hasFloor reports whether the minimum is ever above zero. If not, that saves searching a year of windows for it.
func hasFloor(settings *annotation.Autoscaling) bool {
	return settings.Min > 0 || slices.ContainsFunc(settings.Schedules, func(s schedule.Schedule) bool { return s.Min != nil && *s.Min > 0 })
}

// triggers complete "asleep until". There are none if it wakes as soon as they could count.
func (w waking) triggers() (all []string) {
	if w.from.IsZero() || w.at.Equal(w.from) {
		return nil
	}
	if w.settings.WakesOnRequest() {
		all = append(all, "there is "+w.request())
	}
	for _, query := range w.settings.Queries {
		if query.Kind == source.Queue {
			all = append(all, "queue "+query.Question.Queue+" has work")
		} else {
			all = append(all, "metric "+query.Name+" shows load")
		}
	}
	return slices.Compact(all)
}

// cause says what happens at a time that the forecast names, like "schedule office begins".
func (w waking) cause(at time.Time) string {
	if w.Paused && at.Equal(w.settings.Pause.Until) {
		return "its pause ends"
	}
	return list(scheduleChanges(w.settings.BoundsAt(at.Add(-time.Second)), w.settings.BoundsAt(at)))
}

// headline says what a sleeper waits for.
func (w waking) headline() string {
	asleep := "asleep"
	switch {
	case w.Paused && w.settings.Pause.Until.IsZero():
		return "asleep, and nothing wakes it while autoscaling is paused"
	case w.at.Equal(w.now):
		return "about to wake"
	case w.Paused:
		asleep = "asleep and paused"
	case w.bounds.Max == 0:
		asleep = "asleep by " + scheduleNames(w.windows(true))
	}
	triggers := w.triggers()
	switch {
	case w.from.IsZero():
		return asleep
	case len(triggers) == 0 && w.at.IsZero():
		return "asleep, and nothing is set to wake it within a year"
	case len(triggers) == 0 && w.at.Equal(w.from):
		return asleep + " until " + w.clock(w.at)
	case len(triggers) == 0:
		return fmt.Sprintf("asleep until %s, when %s", w.clock(w.at), w.cause(w.at))
	}
	until := "until " + strings.Join(triggers, ", or ")
	if !w.at.IsZero() {
		until += ", or until " + w.clock(w.at)
	}
	if w.from.After(w.now) {
		return fmt.Sprintf("%s until %s, and then %s", asleep, w.clock(w.from), until)
	}
	return asleep + " " + until
}

func (w waking) tell(s *story) {
	w.tellTriggers(s)
	if !w.from.IsZero() && !w.at.Equal(w.from) && len(w.triggers()) == 0 && w.settings.HasMetric() {
		s.say("Load cannot wake it: that takes a query, a queue or wakeOnRequest, and it has none")
	}
	switch {
	case w.at.Equal(w.now):
		s.say("It is about to wake%s", w.sizeAndFault())
		return
	case !w.at.IsZero():
		s.say("At %s %s; it then wakes%s", w.moment(w.at), w.cause(w.at), w.sizeAndFault())
	case w.Paused && w.settings.Pause.Until.IsZero():
	case len(w.triggers()) == 0:
		s.say("Nothing is set to wake it within a year")
	}
	if !w.Paused {
		s.offer(w.command("evenkeel keep-awake", "--for 1h"), "wake it now")
	}
	if w.WakesTo > 0 && w.at.IsZero() {
		s.say("It wakes with the %s that it had", pods(w.WakesTo))
	}
}

// sizeAndFault completes "it wakes".
func (w waking) sizeAndFault() string {
	text := " with " + pods(max(w.then.Min, 1))
	switch {
	case w.WakesTo > 0:
		text = fmt.Sprintf(" with the %s that it had", pods(w.WakesTo))
	case len(w.settings.Queries) > 0 && w.then.Max > max(w.then.Min, 1):
		text += " or more"
	}
	if w.then.Min == 0 {
		text += ", because no request could wake it later"
	}
	return text
}

func (w waking) tellTriggers(s *story) {
	if len(w.triggers()) == 0 {
		return
	}
	if w.from.After(w.now) {
		s.say("At %s %s, and it sleeps on until it is needed", w.moment(w.from), w.cause(w.from))
	}
	wakes := "It wakes"
	if w.from.After(w.now) {
		wakes = "From then on it wakes"
	}
	if w.settings.WakesOnRequest() {
		s.say("%s on %s, which is held until a pod is ready", wakes, w.request())
	}
	var rises []string
	for _, query := range w.settings.Queries {
		rises = append(rises, fmt.Sprintf("%s rises above %s", describeQuery(query), decimal(query.WakeAbove)))
	}
	if len(rises) == 0 {
		return
	}
	s.say("%s when %s, or has no value for a minute", wakes, strings.Join(rises, " or "))
	// The HPA does not measure at zero, so only the controller knows of a source that has failed since.
	if at := slices.IndexFunc(w.events, func(e Event) bool {
		return event.Reason(e.Reason) == scaleplan.ReasonMetricUnknown && !e.At.Before(w.since)
	}); at >= 0 {
		w.repeat(s, w.events[at])
	}
}
