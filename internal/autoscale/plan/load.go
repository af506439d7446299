package plan

import (
	"cmp"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/internal/hpa"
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

// Reading is the latest result of a query.
type Reading struct {
	// PromQL is the query that was run, which lags the annotation after an edit.
	PromQL string
	Level  Level
	Value  float64
	// At is when it was taken, and Since when the query first had this Level.
	At, Since time.Time
	// Problem says why the value is Unknown. It is empty before the first result.
	Problem string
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

func (p *Plan) sumUpQueries(w World) load {
	l := load{sampled: w.Now}
	if w.Sources.None() && len(p.Settings.Queries) > 0 {
		// Nobody here will ever see these values, though the last good settings may count on them.
		l.unknown, l.overdue = p.Settings.Queries[0].Name, true
		return l
	}
	for _, query := range p.Settings.Queries {
		r := w.Readings[query.Name]
		if r.PromQL != query.PromQL {
			r = Reading{Since: w.Now}
		}
		switch r.Level {
		case Busy:
			target := cmp.Or(query.Target.AverageValue, query.Target.Value).AsApproximateFloat64()
			l.busy, l.wants = query.Name, max(l.wants, hpa.Replicas(r.Value/target))
		case Idle:
			l.idleSince = later(l.idleSince, r.Since)
			if r.At.Before(l.sampled) {
				l.sampled = r.At
			}
		case Unknown:
			if r.Problem != "" {
				p.warn(ReasonMetricUnknown, fmt.Sprintf("Metric %s is unknown, so it will not shrink the workload: %s", query.Name, r.Problem))
			}
			if limit := r.Since.Add(unknownLimit); w.Now.Before(limit) {
				l.unknown = cmp.Or(l.unknown, query.Name)
				p.wakeAt(limit)
			} else {
				l.unknown, l.overdue = query.Name, true
			}
		}
	}
	return l
}
