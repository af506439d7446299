package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// sampleWait is how often to look for the reading that completes idleAfter.
const sampleWait = 2 * time.Second

// sizing is the decision on a workload's size. The HPA's minimum is never
// zero: an HPA stands still while its target is at zero, so Evenkeel itself
// moves between zero and awake, and needs no feature gate.
type sizing struct {
	min, max int32
	// why says what, other than the plain annotations, set the bounds.
	why string
	// asleep is the value of keyAsleep, or empty.
	asleep   string
	fallback bool
	// extraPods is set while the HPA sees the pods of both a Deployment and its Rollout. See move.go.
	extraPods bool
	scale     *Action
}

func (p *Plan) size(w World, previous *HPA) sizing {
	settings, bounds := p.Settings, p.Bounds
	s := sizing{min: max(bounds.Min, 1), max: cmp.Or(bounds.Max, settings.Max)}
	if len(bounds.Open) > 0 {
		s.why = "schedule " + strings.Join(bounds.Open, ", ")
	}
	if !settings.HasMetric() {
		s.max = s.min
	}
	load := p.sumUpQueries(w)
	// A floor from before a restart stays until the query is known again.
	inFallback := previous != nil && InFallback(previous)
	if settings.Fallback > 0 && load.unknown != "" && (load.overdue || inFallback) {
		s.min, s.fallback = min(max(s.min, settings.Fallback), s.max), true
		s.why = fmt.Sprintf("fallback while %s is unknown", load.unknown)
	}
	if w.Replicas == nil {
		return s
	}

	replicas := *w.Replicas
	if replicas == 0 && Asleep(previous) {
		s.asleep = previous.Annotations[keyAsleep]
	}
	switch {
	case settings.Pause.Holds(w.Now):
		s.why = "paused"
		if until := settings.Pause.Until; !until.IsZero() {
			s.why += " until " + until.Format(time.RFC3339)
			p.wakeAt(until)
		}
		if replicas > 0 {
			s.min, s.max = replicas, replicas
		}
	case replicas == 0 && s.asleep == "":
		p.Standing = append(p.Standing, event.Event{Reason: ReasonLeftAtZero,
			Message: "Someone else scaled this workload to zero, so Evenkeel will not wake it; scale it to 1 or more to resume autoscaling"})
	case replicas == 0:
		if why := p.wakeReason(load); why != "" {
			s.scale = new(wake(min(max(load.wants, s.min), s.max), why))
		}
	case w.Now.Before(extraPodsUntil(w, settings)):
		p.Memory.ExtraPodsUntil = extraPodsUntil(w, settings)
		p.wakeAt(p.Memory.ExtraPodsUntil)
		s.min, s.extraPods = min(max(s.min, replicas), s.max), true
		s.why = "its pods are moving between the Deployment and its Rollout"
	default:
		idle := p.idleness(w, load, previous)
		p.Memory.IdleFrom = idle.from
		p.wakeAt(idle.recheck)
		if why := idle.whySleep; why != "" {
			s.asleep = w.Now.UTC().Format(time.RFC3339)
			if Asleep(previous) {
				s.asleep = previous.Annotations[keyAsleep]
			}
			s.scale = &Action{Verb: Scale, Why: why, Event: event.Normalf(ReasonSlept, "Scaled to zero, because %s", why)}
		}
	}
	return s
}

func wake(replicas int32, why string) Action {
	return Action{Verb: Scale, Replicas: replicas, Why: why, Event: event.Normalf(ReasonWoke, "Scaled from zero to %d, because %s", replicas, why)}
}

// wakeReason says why a sleeping workload must wake, or returns "".
func (p *Plan) wakeReason(load load) string {
	switch {
	case p.Bounds.Max == 0:
		return ""
	case load.busy != "":
		return "metric " + load.busy + " shows load"
	case p.Bounds.Min > 0:
		return fmt.Sprintf("its minimum is now %d", p.Bounds.Min)
	case load.overdue:
		return "metric " + load.unknown + " has been unknown for a minute"
	}
	return ""
}

// idleness is how near a running workload is to sleep.
type idleness struct {
	// whySleep is empty unless it should sleep now.
	whySleep string
	// from is the next Memory.IdleFrom, and recheck is when to ask again. Either may be zero.
	from, recheck time.Time
}

func (p *Plan) idleness(w World, load load, previous *HPA) (idle idleness) {
	settings, justWoke := p.Settings, Asleep(previous)
	switch {
	case p.Bounds.Max == 0:
		return idleness{whySleep: "schedule " + strings.Join(p.Bounds.Open, ", ") + " sets a maximum of zero"}
	case p.Bounds.Min == 0 && !settings.HasMetric():
		return idleness{whySleep: "no schedule asks for pods now"}
	}
	// With no query to show idleness, the sign is that the HPA rests at one pod,
	// which says nothing while the HPA cannot measure.
	queried := len(settings.Queries) > 0
	cannotMeasure := !queried && previous != nil && slices.ContainsFunc(previous.Status.Conditions, failing)
	ready := p.Bounds.Min == 0 && *w.Replicas == 1 && !hpa.Disabled(hpa.Rules(settings.Behavior, hpa.Down)) && !cannotMeasure
	if justWoke || queried || ready {
		idle.from = w.Memory.IdleFrom
		if justWoke || idle.from.IsZero() {
			idle.from = w.Now
		}
	}
	if !ready || justWoke || load.busy != "" || load.unknown != "" {
		return idle
	}
	switch due := later(idle.from, load.idleSince).Add(settings.IdleAfter); {
	case w.Now.Before(due):
		idle.recheck = due
	case queried && load.sampled.Before(due):
		idle.recheck = w.Now.Add(sampleWait)
	default:
		idle.whySleep = fmt.Sprintf("it has been idle for %s", settings.IdleAfter)
	}
	return idle
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
