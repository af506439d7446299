package replay

import (
	"math"
	"time"

	"evenkeel.dev/evenkeel/internal/inspect/replay/load"
)

// slack keeps a load that is exactly at a limit from being over it by a rounding error.
const slack = 1 + 1e-9

// scorer measures what the pods make of the load. It adds up whole nanoseconds, so that
// the totals do not depend on the pieces into which a step is cut.
type scorer struct {
	yardstick Yardstick
	values    [][]float64
	start     time.Time

	// Of the present step:
	demand   demand
	share    float64
	overload time.Duration

	scored, overTarget, overloaded, atMaximum, waiting, asleep, unknown time.Duration
	// podSeconds and podNanos are one sum, which a Duration could not hold.
	podSeconds, podNanos int64
	totals               Totals
}

// demand is one step's load, by the yardstick.
type demand struct {
	// pods is the load in pods at their target, or NaN. metric is the index of the one that needs them.
	pods   float64
	metric int
	// present says that some metric is above its Idle, and gap that some is unknown.
	present, gap bool
}

func newScorer(yardstick Yardstick, l load.Load) (*scorer, error) {
	values, err := valuesOf(l, yardstick.Metrics)
	return &scorer{yardstick: yardstick, values: values, start: l.Start, totals: Totals{LeastPods: math.MaxInt32}}, err
}

// begin turns to a step.
func (s *scorer) begin(step int) {
	d := demand{pods: math.NaN()}
	for i := range s.yardstick.Metrics {
		m, value := &s.yardstick.Metrics[i], s.values[i][step]
		if !known(value) {
			d.gap = true
			continue
		}
		var pods float64
		if m.PerPod > 0 {
			pods = value / m.PerPod
		}
		if math.IsNaN(d.pods) || pods > d.pods {
			d.pods, d.metric = pods, i
		}
		d.present = d.present || value > m.Idle
	}
	s.demand, s.share, s.overload = d, math.NaN(), 0
}

// hold scores a part of the step in which nothing changes.
func (s *scorer) hold(from, span time.Duration, pods, ready, most int32) {
	share, waits := s.demand.pods/float64(max(ready, 1)), ready == 0 && s.demand.present
	if waits {
		share = math.Inf(1)
	} else if ready == 0 && share > 0 {
		share = 0
	}
	if math.IsNaN(s.share) || share > s.share {
		s.share = share
	}
	overloaded := share > (1+s.yardstick.Tolerance)*slack
	if overloaded {
		s.overload += span
	}
	add := func(sum *time.Duration, applies bool) {
		if applies {
			*sum += span
		}
	}
	s.scored += span
	add(&s.overTarget, share > slack)
	add(&s.overloaded, overloaded)
	add(&s.atMaximum, overloaded && ready > 0 && ready >= most)
	add(&s.waiting, waits)
	add(&s.asleep, pods == 0)
	add(&s.unknown, s.demand.gap)
	nanos := s.podNanos + int64(pods)*int64(span%time.Second)
	s.podSeconds, s.podNanos = s.podSeconds+int64(pods)*int64(span/time.Second)+nanos/1e9, nanos%1e9
	s.totals.LeastPods, s.totals.MostPods = min(s.totals.LeastPods, pods), max(s.totals.MostPods, pods)
	if ready > 0 && share > s.totals.Worst.Share {
		s.totals.Worst = Peak{Share: share, At: s.start.Add(from), Metric: s.yardstick.Metrics[s.demand.metric].Name, Ready: ready}
	}
}

// resized counts a change of size.
func (s *scorer) resized(from int32) {
	if s.totals.SizeChanges++; from == 0 {
		s.totals.Wakes++
	}
}

func (s *scorer) sum() Totals {
	t := s.totals
	t.Minutes, t.PodHours = s.scored.Minutes(), (float64(s.podSeconds)+float64(s.podNanos)/1e9)/3600
	t.MinutesOverTarget, t.MinutesOverloaded, t.MinutesAtMaximum = s.overTarget.Minutes(), s.overloaded.Minutes(), s.atMaximum.Minutes()
	t.MinutesWaiting, t.MinutesAsleep, t.MinutesUnknown = s.waiting.Minutes(), s.asleep.Minutes(), s.unknown.Minutes()
	return t
}
