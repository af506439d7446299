package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// sampleWait is how often to look for the reading that completes idleAfter.
const sampleWait = 2 * time.Second

func wake(replicas int32, why string) Action {
	return Action{Verb: Scale, Replicas: replicas, Why: why, Event: event.Normalf(ReasonWoke, "Scaled from zero to %d, because %s", replicas, why)}
}

func sleep(why string) Action {
	return Action{Verb: Scale, Why: why, Event: event.Normalf(ReasonSlept, "Scaled to zero, because %s", why)}
}

// wakeReason says why a sleeping workload must wake, or returns "".
func (p *Plan) wakeReason(w World, load load, previous earlier) string {
	switch {
	case p.Bounds.Max == 0:
		return ""
	case load.busy != "":
		return "metric " + load.busy + " shows load"
	case p.Settings.KeptAwake(w.Now):
		return "it is kept awake"
	case p.Bounds.Min > 0 && p.Settings.KeepsSize:
		return "no schedule has it sleep now"
	case p.Bounds.Min > 0:
		return fmt.Sprintf("its minimum is now %d", p.Bounds.Min)
	case load.overdue:
		return "metric " + load.unknown + " has been unknown for a minute"
	case p.Settings.WakesOnRequest():
		return p.wakeOnRequest(w, previous)
	}
	return ""
}

// sleepReason says why a running workload should sleep now, or returns "".
func (p *Plan) sleepReason(w World, load load, previous earlier) string {
	settings := p.Settings
	switch {
	case p.Bounds.Max == 0:
		return "schedule " + strings.Join(p.Bounds.Open, ", ") + " sets a maximum of zero"
	case p.Bounds.Min == 0 && !settings.HasMetric() && !settings.WakesOnRequest():
		return "no schedule asks for pods now"
	}
	if settings.WakesOnRequest() {
		p.Memory.Restless = p.Memory.Restless.after(w, settings.IdleAfter, previous)
	}
	wait := p.Memory.Restless.stretch(settings.IdleAfter)
	if !p.idleFor(wait, w, load, previous) || settings.WakesOnRequest() && !p.detourSettled(w) {
		return ""
	}
	if wait > settings.IdleAfter {
		return fmt.Sprintf("it has been idle for %s, which is longer than idleAfter as it was soon needed again last time", wait)
	}
	return fmt.Sprintf("it has been idle for %s", wait)
}

// idleFor reports whether a running workload has been seen to be idle for all of wait.
func (p *Plan) idleFor(wait time.Duration, w World, load load, previous earlier) bool {
	settings, justWoke, queried := p.Settings, previous.asleep != "", len(p.Settings.Queries) > 0
	atRest := p.Bounds.Min == 0 && (*w.Replicas == 1 || settings.KeepsSize) && !hpa.Disabled(hpa.Rules(settings.Behavior, hpa.Down))
	switch {
	case queried:
	case settings.WakesOnRequest():
		atRest = atRest && p.idleOnCPU(w)
		if atRest {
			load.sampled = w.Pods.At
		}
	default:
		// The only sign is that the HPA rests at one pod, which says nothing while the HPA cannot measure.
		atRest = atRest && !previous.failing
	}

	if justWoke || queried || atRest {
		from := w.Memory.IdleFrom
		if justWoke || from.IsZero() || w.Detour.Held {
			from = w.Now
		}
		p.Memory.IdleFrom = later(from, w.Detour.LastUsed)
	}
	if !atRest || justWoke || load.busy != "" || load.unknown != "" || w.Detour.Held {
		return false
	}
	switch due := later(p.Memory.IdleFrom, load.idleSince).Add(wait); {
	case w.Now.Before(due):
		p.wakeAt(due)
	case load.sampled.Before(due):
		p.wakeAt(w.Now.Add(sampleWait))
	default:
		return true
	}
	return false
}

// idleOnCPU reports whether the latest sample shows every pod ready, and using no more than idleCPU.
func (p *Plan) idleOnCPU(w World) bool {
	const shortest, longest = time.Second, 30 * time.Second
	interval := min(max(p.Settings.IdleAfter/4, shortest), longest)
	p.sampleEvery(w, interval)
	sample := w.Pods
	if sample == nil || w.Now.Sub(sample.At) > interval+sampleLife {
		return false
	}
	if sample.Fault != "" {
		p.warn(ReasonMetricUnknown, "The pods' CPU is unknown, so the workload will not sleep: "+sample.Fault)
		return false
	}
	return len(sample.Pods) > 0 && !slices.ContainsFunc(sample.Pods, func(pod Pod) bool {
		use, measured := hpa.UseOf(pod.CPU, "")
		return pod.ReadySince.IsZero() || !measured || use.Used > p.Settings.IdleCPU
	})
}
