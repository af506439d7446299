package plan

import (
	"cmp"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/source"
)

// unknownLimit is how long a query may have no value before the workload
// wakes and fallbackReplicas applies.
const unknownLimit = time.Minute

// Level is what a reading means for sleep and fallback.
type Level int

// A query with no result yet is Unknown.
const (
	Unknown Level = iota
	Idle
	Busy
)

// LevelOf returns what a value that is known means, for a query with this wakeAbove.
func LevelOf(value, wakeAbove float64) Level {
	if value > wakeAbove {
		return Busy
	}
	return Idle
}

// Reading is the latest result of a query.
type Reading struct {
	// Question is the one that was asked, which lags the annotation after an edit.
	Question source.Question
	Level    Level
	Value    float64
	// MostPods is how many pods can share the work, or zero for any number.
	MostPods int32
	// At is when it was taken, and Since when the query first had this Level.
	At, Since time.Time
	// Problem says why the value is Unknown. It is empty before the first result.
	Problem string
	// EverKnown is true once this process has had a value for the Question.
	EverKnown bool
}

// load sums up a workload's queries.
type load struct {
	// busy and unknown each name one query at that level, if there is any.
	busy, unknown string
	// overdue is set once unknown has been so for unknownLimit.
	overdue bool
	// wants is the size that the busiest query calls for.
	wants int32
	// idleSince is when the last query became idle, and sampled when the
	// stalest was last read.
	idleSince, sampled time.Time
}

func (p *Plan) sumUpQueries(w World, previous earlier) load {
	l := load{sampled: w.Now}
	for _, query := range p.Settings.Queries {
		if w.Sources.None() || !w.Sources.Runs(query) {
			// Nobody here will ever see this value, though the last good settings may count on it.
			l.unknown, l.overdue = cmp.Or(l.unknown, query.Name), true
			continue
		}
		r := w.Readings[query.Name]
		if r.Question != query.Question {
			r = Reading{Since: w.Now}
		}
		switch r.Level {
		case Busy:
			target := cmp.Or(query.Target.AverageValue, query.Target.Value).AsApproximateFloat64()
			wants := hpa.Replicas(r.Value / target)
			if r.MostPods > 0 {
				wants = min(wants, r.MostPods)
			}
			l.busy, l.wants = query.Name, max(l.wants, wants)
		case Idle:
			l.idleSince = later(l.idleSince, r.Since)
			if r.At.Before(l.sampled) {
				l.sampled = r.At
			}
		case Unknown:
			if r.Problem != "" {
				p.warn(ReasonMetricUnknown, fmt.Sprintf("Metric %s is unknown, so it will not shrink the workload: %s", query.Name, r.Problem))
			}
			if limit := p.unknownSince(w, previous, query.Question, r).Add(unknownLimit); w.Now.Before(limit) {
				l.unknown = cmp.Or(l.unknown, query.Name)
				p.wakeAt(limit)
			} else {
				l.unknown, l.overdue = query.Name, true
			}
		}
	}
	return l
}

// unknownSince returns since when a query has had no value.
//
// Every replica polls, so a new leader usually knows that, and a failure of the source costs no writes. Only
// a process that has never had the value goes by the HPA's record, and makes one if the workload waits for that.
func (p *Plan) unknownSince(w World, previous earlier, question source.Question, r Reading) time.Time {
	wakes := previous.asleep != "" && p.Bounds.Max > 0 && !p.Settings.Pause.Holds(w.Now)
	fallsBack := p.Settings.Fallback > 0 && !previous.fallback
	if !r.EverKnown && r.Problem != "" && (wakes || fallsBack) {
		return p.resume(previous, forValue(question), r.Since)
	}
	if !r.EverKnown {
		p.keepWait(previous, forValue(question))
	}
	return r.Since
}
