package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
)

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
	// usualMax is set while a warm-up has lowered max from it.
	usualMax int32
	scale    *Action
}

// earlier is what a decision on size needs of the HPA that the last one left. It is empty if there is none.
type earlier struct {
	// asleep is the value of keyAsleep, and asleepSince the time in it.
	asleep      string
	asleepSince time.Time
	fallback    bool
	// warmUpLimit is the maximum while a warm-up holds that down, and otherwise zero.
	warmUpLimit int32
	// failing is set while the HPA cannot measure.
	failing bool
	// wakeSize is what a workload with no bounds wakes to.
	wakeSize int32
	waits    waits
}

func earlierOf(previous *HPA, settings *annotation.Autoscaling) (e earlier) {
	if settings.KeepsSize {
		e.wakeSize = sizeToWakeTo(previous)
	}
	if previous == nil {
		return e
	}
	e.asleep, e.asleepSince = previous.Annotations[keyAsleep], AsleepSince(previous)
	e.fallback, e.failing = InFallback(previous), slices.ContainsFunc(previous.Status.Conditions, failing)
	e.waits = waitsOf(previous)
	if WarmingUp(previous) {
		e.warmUpLimit = previous.Spec.MaxReplicas
	}
	return e
}

// size decides by the plan's Settings and Bounds.
func (p *Plan) size(w World, previous earlier) sizing {
	p.Memory.Restless = w.Memory.Restless
	p.Memory.Restless.fallingAsleep = time.Time{}
	settings, bounds := p.Settings, p.Bounds
	s := sizing{min: max(bounds.Min, 1), max: cmp.Or(bounds.Max, settings.Max)}
	if len(bounds.Open) > 0 {
		s.why = "schedule " + strings.Join(bounds.Open, ", ")
	}
	if !settings.HasMetric() {
		s.max = s.min
	}
	load := p.sumUpQueries(w, previous)
	// A floor from before a restart stays until the query is known again.
	if settings.Fallback > 0 && load.unknown != "" && (load.overdue || previous.fallback) {
		s.min, s.fallback = min(max(s.min, settings.Fallback), s.max), true
		s.why = fmt.Sprintf("fallback while %s is unknown", load.unknown)
	}
	p.wantDetour(DetourIfUnready)
	if w.Replicas == nil {
		return s
	}

	replicas := *w.Replicas
	if replicas == 0 {
		s.asleep = previous.asleep
	}
	if bounds.Max == 0 || replicas == 0 {
		p.wantDetour(DetourOff)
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
	case replicas == 0 && s.asleep == "" && len(w.Workload.Keys) == 0: // Nobody asked for this workload to run.
	case replicas == 0 && s.asleep == "":
		p.Standing = append(p.Standing, event.Event{Reason: ReasonLeftAtZero,
			Message: "Someone else scaled this workload to zero, so Evenkeel will not wake it; scale it to 1 or more to resume autoscaling"})
	case replicas == 0:
		if bounds.Max > 0 {
			p.wantDetour(DetourOn)
		}
		if why := p.wakeReason(w, load, previous); why != "" {
			s.scale = new(wake(min(max(load.wants, s.min), s.max), why))
		}
	case w.Now.Before(extraPodsUntil(w, settings)):
		p.Memory.ExtraPodsUntil = extraPodsUntil(w, settings)
		p.wakeAt(p.Memory.ExtraPodsUntil)
		s.min, s.extraPods = min(max(s.min, replicas), s.max), true
		s.why = "its pods are moving between the Deployment and its Rollout"
	default:
		if why := p.sleepReason(w, load, previous); why != "" {
			s.asleep = cmp.Or(previous.asleep, w.Now.UTC().Format(time.RFC3339))
			s.scale = new(sleep(why))
		} else if settings.WarmUp > 0 {
			if limit := p.warmUpLimit(w, previous); limit > 0 && max(limit, s.min) < s.max {
				s.usualMax, s.max, s.why = s.max, max(limit, s.min), "new pods are warming up"
			}
		}
	}
	if settings.KeepsSize {
		return keepSize(s, cmp.Or(replicas, previous.wakeSize))
	}
	return s
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
