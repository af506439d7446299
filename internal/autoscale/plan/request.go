package plan

import (
	"time"

	"evenkeel.dev/evenkeel/internal/event"
)

// A workload that wakes on request goes to sleep in three steps. Its Services come to lead to the waker as well as to its
// pod. The proxies get SettleTime to follow, and any connection that reaches the waker in that time calls the sleep off.
// Only then is the workload scaled to zero.
const (
	// recentUse is how long after a connection a sleeper is still woken for it, though the client has gone.
	recentUse = 10 * time.Second
	// problemGrace is how long a running workload's Services may have a problem before that is told.
	problemGrace = 5 * time.Second
	// problemLimit is how long a sleeper's Services may have a known problem before it is woken. That rides out a waker's restart.
	problemLimit = 15 * time.Second
	// firstLook is how long a new leader may take to see that a sleeper's Services do lead to a waker.
	firstLook = 2 * time.Second
)

// wantDetour asks for the workload's Services to lead to the waker in some mode.
func (p *Plan) wantDetour(mode DetourMode) {
	p.Detour = &WantedDetour{Services: p.Settings.WakeOnRequest, Mode: mode}
}

// DetourTrouble is since when a workload's Services have had a problem, and whether the last one was told.
type DetourTrouble struct {
	since time.Time
	told  bool
}

// warnOfDetour tells what keeps requests from being held.
func (p *Plan) warnOfDetour(w World) {
	if !p.Settings.WakesOnRequest() {
		return
	}
	trouble := w.Memory.DetourTrouble
	switch problem := w.Detour.Problem; {
	case problem != "":
		if trouble.since.IsZero() {
			trouble = DetourTrouble{since: w.Now}
		}
		// A Service often comes a moment after its workload. A sleeper has had one, so its loss is told at once.
		if due := trouble.since.Add(problemGrace); w.Now.Before(due) && *w.Replicas > 0 {
			p.wakeAt(due)
			break
		}
		trouble.told = true
		p.warn(ReasonCannotWake, "A request could not wake this workload, so it does not sleep when idle. "+problem)
	case w.Detour.Known:
		if trouble.since = (time.Time{}); trouble.told {
			p.Standing = append(p.Standing, event.Normalf(ReasonCanWake, "A request can now wake this workload"))
		}
	}
	p.Memory.DetourTrouble = trouble
	for _, warning := range w.Detour.Warnings {
		p.warn(ReasonSuspect, warning)
	}
}

// wakeOnRequest says why a sleeper must wake for its Services' sake, or returns "".
func (p *Plan) wakeOnRequest(w World, previous earlier) string {
	detour := w.Detour
	if detour.Held || detour.LastUsed.After(later(previous.asleepSince, w.Now.Add(-recentUse))) {
		return "a request arrived"
	}
	if detour.inPlace() {
		return ""
	}
	limit := unknownLimit
	if detour.Problem != "" {
		limit = problemLimit
	}
	if due := p.uncoveredSince(w, previous).Add(limit); w.Now.Before(due) {
		p.wakeAt(due)
		return ""
	}
	return "no waker holds its requests"
}

// uncoveredSince returns since when a sleeper's Services have not led to a waker.
func (p *Plan) uncoveredSince(w World, previous earlier) time.Time {
	since := w.Memory.UncoveredSince
	if since.IsZero() {
		since = w.Now
	}
	p.Memory.UncoveredSince = since
	if sure := since.Add(firstLook); w.Now.Before(sure) {
		p.wakeAt(sure)
	} else if w.Detour.Known {
		return p.resume(previous, forWaker, since)
	}
	p.keepWait(previous, forWaker)
	return since
}

func (d Detour) inPlace() bool { return d.Known && d.Problem == "" && !d.InPlaceSince.IsZero() }

// detourSettled opens the detour of an idle workload, and reports whether the proxies have had time to follow.
func (p *Plan) detourSettled(w World) bool {
	p.wantDetour(DetourOn)
	p.Memory.Restless.fallingAsleep = w.Now
	if !w.Memory.Restless.fallingAsleep.IsZero() {
		p.Memory.Restless.fallingAsleep = w.Memory.Restless.fallingAsleep
	}
	if !w.Detour.inPlace() {
		return false
	}
	due := w.Detour.InPlaceSince.Add(w.SettleTime)
	if w.Now.Before(due) {
		p.wakeAt(due)
	}
	return !w.Now.Before(due)
}

// Restlessness is how often in a row a workload was needed again as soon as it slept. Each time doubles the wait for its next sleep.
type Restlessness struct {
	count int
	// fallingAsleep is when the detour was opened for a sleep that has yet to begin.
	fallingAsleep time.Time
	// counted is the start of the last sleep that count has taken in.
	counted time.Time
}

const (
	// maxDoublings makes the longest wait 16 times idleAfter.
	maxDoublings = 4
	// leastStretched is what is doubled in place of a shorter idleAfter.
	leastStretched = 5 * time.Second
)

// stretch returns how long the workload must be idle before it sleeps.
func (r Restlessness) stretch(idleAfter time.Duration) time.Duration {
	if r.count == 0 {
		return idleAfter
	}
	return max(idleAfter, leastStretched) << r.count
}

// after takes in a sleep that has just ended, or that a request has called off.
func (r Restlessness) after(w World, idleAfter time.Duration, previous earlier) Restlessness {
	switch opened := w.Memory.Restless.fallingAsleep; {
	case previous.asleep != "" && !previous.asleepSince.Equal(r.counted):
		r.counted = previous.asleepSince
		if slept := w.Now.Sub(r.counted); slept < max(idleAfter, leastStretched) {
			r.count++
		} else {
			r.count--
		}
	case !opened.IsZero() && (w.Detour.Held || w.Detour.LastUsed.After(opened)):
		r.count++
	}
	r.count = min(max(r.count, 0), maxDoublings)
	return r
}
