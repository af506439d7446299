package annotation

import (
	"maps"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// Input is everything that a workload's autoscaling settings come from.
type Input struct {
	// Keys are the workload's own, as chosen by Select.
	Keys Keys
	// Exemptions are the workload's too, as chosen by Exemptions.
	Exemptions Keys
	// Namespace holds the Inherited keys, which lie beneath the profile and the workload's.
	Namespace Keys
	Profiles  Profiles
	Sources   Sources
	// Pod describes the pod template, if the workload has one.
	Pod *Pod
}

// Autoscaling is what a workload's annotations ask for.
type Autoscaling struct {
	Min, Max  int32
	Metrics   []autoscalingv2.MetricSpec
	Queries   []Query
	Behavior  *autoscalingv2.HorizontalPodAutoscalerBehavior
	Schedules []schedule.Schedule
	Sleep
	// WarmUp is how long after its start a pod's CPU causes no scale-up.
	WarmUp time.Duration
	// Fallback is a floor while a query's value is unknown. Zero means none.
	Fallback int32
	Pause    Pause
	// Resolved holds the workload's keys merged with its profile's. Parsing
	// them over the same namespace keys gives these settings again.
	Resolved Keys
}

// Pause holds a workload at its present size.
type Pause struct {
	On bool
	// Until is zero for a pause with no end.
	Until time.Time
}

// Holds reports whether the pause is in force.
func (p Pause) Holds(now time.Time) bool { return p.On && (p.Until.IsZero() || now.Before(p.Until)) }

// HasMetric reports whether anything but schedules sizes the workload.
func (a *Autoscaling) HasMetric() bool { return len(a.Metrics)+len(a.Queries) > 0 }

// BoundsAt returns the bounds that the schedules and awakeUntil give at a moment.
func (a *Autoscaling) BoundsAt(now time.Time) schedule.Bounds {
	schedules := a.Schedules
	if a.KeptAwake(now) {
		schedules = slices.DeleteFunc(slices.Clone(schedules), schedule.Schedule.Sleeps)
	}
	bounds := schedule.At(now, a.Min, a.Max, schedules)
	if a.KeptAwake(now) || a.KeepsSize && !a.WakesOnRequest() {
		bounds.Min = max(bounds.Min, min(bounds.Max, 1))
	}
	if a.KeptAwake(now) && (bounds.Next.IsZero() || a.AwakeUntil.Before(bounds.Next)) {
		bounds.Next = a.AwakeUntil
	}
	return bounds
}

// MaySleep reports whether the minimum is ever zero.
func (a *Autoscaling) MaySleep() bool {
	return a.Min == 0 || slices.ContainsFunc(a.Schedules, func(s schedule.Schedule) bool {
		return (s.Min != nil && *s.Min == 0) || s.Sleeps()
	})
}

// scalingReader reads autoscaling keys.
type scalingReader struct{ reader }

// add lays keys over those added before. Within them, our domain wins over hpa-operator's.
func (r *scalingReader) add(keys Keys, origin string) {
	for _, text := range r.beginLayer(keys, origin) {
		s := setting{key: text, value: trim(keys[text]), origin: origin, rank: 2 * r.layers}
		k, ours := parseKey(text)
		if !ours {
			r.fail(s, "is not an autoscaling key; write it in full, like %s", subject{}.key(fieldMax))
			continue
		}
		if k.legacy {
			s.rank, s.legacy = s.rank-1, true
		}
		if field, problem := k.check(); problem != "" {
			r.fail(s, "%s", problem)
		} else {
			r.set(subject{k.kind, k.name}, field, s)
		}
	}
}

// Parse reads autoscaling settings. They are nil if any fault is fatal: one bad
// key must not leave a workload with half of what its owner meant.
func Parse(in Input) (*Autoscaling, Faults) {
	var r, own scalingReader
	own.add(in.Keys, "")
	r.add(in.Namespace, OnNamespace)
	if s := own.group(subject{})[fieldProfile]; s.given() {
		r.add(r.profile(s, in.Profiles).withoutRelease(), "in profile "+s.value)
	}
	r.add(in.Keys.With(in.Exemptions), "")
	// A misspelt key would otherwise be reported again as a missing one.
	if r.faults.Fatal() {
		return nil, r.faults
	}
	if r.optedOut() && len(in.Namespace) > 0 {
		in.Namespace = nil
		return Parse(in)
	}

	a := &Autoscaling{Min: 1, Sleep: r.sleep(in.Namespace)}
	top := r.group(subject{})
	if least, ok := read(&r, top[fieldMin], parseCount); ok {
		a.Min = least
	} else if a.WakesOnRequest() {
		a.Min = 0
	}
	a.Max, _ = read(&r, top[fieldMax], parseCount)
	a.Fallback, _ = read(&r, top[fieldFallback], parseCount)
	a.Pause, _ = read(&r, top[fieldPaused], parsePause)
	a.WarmUp, _ = read(&r, top[fieldWarmUp], parseWarmUp)
	a.Metrics, a.Queries, a.Behavior, a.Schedules = r.metrics(), r.queries(in.Sources), r.behavior(), r.schedules()
	switch a.KeepsSize = r.keepsSize(a, in.Namespace.IncludesAll()); {
	case a.KeepsSize:
		a.Max = 1
	case top[fieldWakeOn].given() && !a.WakesOnRequest(): // Mending that key may be all that it takes.
	case !top[fieldMax].given() && top[fieldIdleAfter].given() && !top[fieldWakeOn].given() && !a.HasMetric() && len(in.Keys.Schedules()) == 0:
		r.fail(top[fieldIdleAfter], "has no effect without %s or %s; add one, or remove this key", subject{}.key(fieldWakeOn), subject{}.key(fieldMax))
	case !top[fieldMax].given():
		r.missing(subject{}, fieldMax, `set it to the most pods that the workload may have, like "10"`)
	}
	if !r.faults.Fatal() {
		r.checkBounds(a)
		r.checkSignals(a, in.Sources)
		r.checkSleep(a)
		r.checkWarmUp(a)
		r.checkPod(in.Pod)
	}
	if r.faults.Fatal() {
		return nil, r.faults
	}
	a.Resolved = r.resolved()
	return a, r.faults
}

func (r *scalingReader) checkBounds(a *Autoscaling) {
	top := r.group(subject{})
	switch {
	case a.Max == 0:
		r.fail(top[fieldMax], `would never let the workload run; use 1 or more, and set minReplicas or a schedule's maxReplicas to "0" for sleep`)
	case a.Min > a.Max:
		r.minOverMax(top[fieldMin], top[fieldMax])
	case a.Fallback > a.Max && !a.KeepsSize:
		r.minOverMax(top[fieldFallback], top[fieldMax])
	}
	for _, s := range a.Schedules {
		// A namespace cannot know each workload's maximum, so its minimum is capped instead.
		least := r.group(subject{kindSchedule, s.Name})[fieldMin]
		if a.Max > 0 && s.Min != nil && s.Max == nil && *s.Min > a.Max && least.origin != OnNamespace {
			r.fail(least, "is above %s: %q; lower it, or give the schedule a maxReplicas of its own", top[fieldMax].key, top[fieldMax].value)
		}
	}
}

// checkSignals makes sure that something sizes the workload, and can wake it.
func (r *scalingReader) checkSignals(a *Autoscaling, sources Sources) {
	top := r.group(subject{})
	wakes := a.WakesOnRequest() || slices.ContainsFunc(a.Schedules, func(s schedule.Schedule) bool { return s.Min != nil && *s.Min > 0 })
	queried := len(a.Queries) > 0 && sources.Runs(a.Queries...)
	switch count := len(a.Metrics) + len(a.Queries); {
	case count == 0 && len(a.Schedules) == 0 && !a.KeepsSize:
		r.fail(top[fieldMax], `has no metric or schedule to scale on; add one, like %s: "70"`, subject{kind: kindCPU}.key(fieldUtilization))
	case count > maxMetrics:
		r.fail(top[fieldMax], "comes with %d metrics; use at most %d", count, maxMetrics)
	case a.Min == 0 && !queried && len(a.Queries) > 0:
		r.fail(top[fieldMin], needsPrometheus)
	case a.Min == 0 && !queried && !wakes:
		r.fail(top[fieldMin], "leaves nothing to wake the workload, as no pod reports metrics at zero; "+
			"add %s, a Prometheus, queue or SQL metric, or a schedule with a minReplicas of 1 or more", subject{}.key(fieldWakeOn))
	}
	if s := top[fieldFallback]; a.Fallback > 0 && len(a.Queries) == 0 {
		r.warn(s, "has no effect without a Prometheus, queue or SQL metric; add one, or remove this key")
	} else if a.Fallback > 0 && !queried {
		r.fail(s, needsPrometheus)
	}
}

func (r *scalingReader) checkWarmUp(a *Autoscaling) {
	onCPU := slices.ContainsFunc(a.Metrics, func(m autoscalingv2.MetricSpec) bool { return hpa.KindOf(m) == hpa.CPU })
	if a.WarmUp > 0 && !onCPU {
		r.warn(r.group(subject{})[fieldWarmUp], "has no effect without a CPU metric; add one, or remove this key")
		a.WarmUp = 0
	}
}

// resolved returns the settings that count as keys in our own domain, leaving out the namespace's.
func (r *scalingReader) resolved() Keys {
	keys := Keys{}
	for sub, g := range r.groups {
		g = maps.Clone(g)
		if slices.Contains(grammar[sub.kind].fields, fieldValue) {
			if g[fieldValue].rank >= g[fieldAverageValue].rank {
				delete(g, fieldAverageValue)
			} else {
				delete(g, fieldValue)
			}
		}
		for field, s := range g {
			if s.origin != OnNamespace && (sub != subject{} || field != fieldProfile) {
				keys[sub.key(field)] = s.value
			}
		}
	}
	return keys
}
