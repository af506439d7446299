package replay

import (
	"time"

	"evenkeel.dev/evenkeel/internal/hpa"
)

// Yardstick says what counts as too much load. Scenarios with different targets can be compared only by one yardstick.
type Yardstick struct {
	// Metrics count by their Name, PerPod and Idle.
	Metrics []Metric
	// Tolerance is how far over target the load may be before it is an overload. 0.1 is 10%.
	Tolerance float64
}

// Yardstick returns the scenario's own: its targets, and how far over them its HPA may rest without adding a pod. That is the
// HPA's tolerance, and for a utilization a little more, as the HPA rounds that down to a whole percent.
func (s *Scenario) Yardstick() Yardstick {
	tolerance := hpa.ToleranceOf(s.behavior)
	y := Yardstick{Metrics: s.Metrics(), Tolerance: tolerance.Up}
	for _, t := range s.targets {
		if t.Rounded() {
			y.Tolerance = max(y.Tolerance, t.RestsUpTo(tolerance)-1)
		}
	}
	return y
}

// Result is what came of a replay.
type Result struct {
	Totals Totals
	// Trace has an entry for each step of the load, if it was asked for.
	Trace []Step
}

// Totals sum up all the steps. They are exact to the moment, so a pod that is ready 20 s into a step counts from then.
//
// The share is the load over what the ready pods carry at their target, for the known metric where that is highest.
// Load waits when there is no ready pod and a metric is above its Idle.
type Totals struct {
	// Minutes is the length of the load.
	Minutes float64
	// PodHours counts a pod from when it is asked for until it is removed, ready or not.
	PodHours float64
	// MinutesOverTarget is the time with a share above 1, or with load waiting. An HPA is content to rest
	// a little above its target, so this may be most of the time while nothing is wrong.
	MinutesOverTarget float64
	// MinutesOverloaded is the part of that with a share above 1 plus the tolerance, or with load waiting.
	MinutesOverloaded float64
	// MinutesAtMaximum is the part of MinutesOverloaded in which all the pods that the bounds allow were ready. More pods would have helped, and faster ones not.
	MinutesAtMaximum float64
	// MinutesWaiting is the part of MinutesOverloaded with load waiting.
	MinutesWaiting float64
	// MinutesAsleep is the time at zero pods.
	MinutesAsleep float64
	// MinutesUnknown is the time with a gap in any series. Pods count in a gap, and the series that are known are scored.
	MinutesUnknown float64
	// Worst is the highest share with a ready pod, when it first came. It is under 1 if the load never reached the target.
	Worst Peak
	// SizeChanges counts the changes of the replica count, and Wakes those among them that were from zero.
	SizeChanges, Wakes int
	// LeastPods and MostPods are the extremes of the replica count.
	LeastPods, MostPods int32
}

// Peak is a moment of high load. It is the zero value if no load was ever known while a pod was ready.
type Peak struct {
	// Share is 1.5 for a load of 150% of the target.
	Share  float64
	At     time.Time
	Metric string
	Ready  int32
}

// Step is how one step of the load went.
type Step struct {
	// Pods and Ready are as at the end of the step.
	Pods, Ready int32
	// Min and Max are the bounds at its end, with schedules, fallback and a pause. Min is zero while the workload may sleep,
	// and Max while it must. A warm-up's passing limit is left out.
	Min, Max int32
	// Open names the schedules that are open at its end. Steps share the slice.
	Open []string
	// Share is the highest in the step. It is +Inf if load waited, and NaN if no series is known.
	Share float64
	// Needed is the load in pods at their target, not rounded, or NaN if no series is known.
	Needed float64
	// MinutesOverloaded is this step's part of that total.
	MinutesOverloaded float64
}
