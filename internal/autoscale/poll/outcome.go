package poll

import (
	"errors"
	"math"
	"time"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/prometheus"
)

const (
	// maxLag is how far a result's own time may trail the request, which allows for skewed clocks.
	maxLag = 2 * time.Minute
	// maxValue is about the most that the HPA controller can hold in thousandths.
	maxValue = 9e15
	// maxReset bounds the wait for a rate limit, during which the workload cannot follow its load.
	maxReset = 5 * time.Minute

	problemEmpty   = `the result is empty; check the query's labels, or set onEmpty to "zero" if no series means no load`
	problemExpired = "the result is stale, as Prometheus is too slow to keep up with the queries"
)

// outcome is one answer of a server. Its problem never quotes a value, so the
// same fault reads the same each time.
type outcome struct {
	// asked is by our clock, and computed by the server's.
	asked, computed time.Time
	value           float64
	empty           bool
	problem         string
	timedOut        bool
	// reset is how long a server that limits the rate of queries asked to be left alone.
	reset time.Duration
}

func read(result prometheus.Result, err error, asked time.Time) outcome {
	o := outcome{asked: asked, computed: asked}
	limit, limited := errors.AsType[*egress.RateLimitError](err)
	_, partial := errors.AsType[*prometheus.PartialError](err)
	switch {
	case limited:
		o.problem, o.reset = "the server limits the rate of queries, so this one waits for the reset: "+err.Error(), min(limit.Reset, maxReset)
	case partial:
		o.problem = err.Error()
	case err != nil:
		o.problem, o.timedOut = "the query failed: "+err.Error(), errors.Is(err, egress.ErrTimeout)
	case result.Kind == prometheus.Matrix:
		o.problem = "the result is a range of values; wrap the query in a function such as rate() or max_over_time()"
	case len(result.Series) > 1:
		o.problem = "the result has several series; wrap the query in sum()"
	case len(result.Values()) == 0:
		o.empty = true
	default:
		sample := result.Series[0].Samples[0]
		o.value, o.computed, o.problem = sample.Value, sample.Time, unusable(sample, asked)
	}
	return o
}

func unusable(sample prometheus.Sample, asked time.Time) string {
	switch {
	case math.IsNaN(sample.Value):
		return "the result is NaN, as when zero is divided by zero"
	case math.IsInf(sample.Value, 0):
		return "the result is infinite, as when a number is divided by zero"
	case sample.Value < 0:
		return "the result is negative; wrap the query in clamp_min(..., 0) if that means no load"
	case sample.Value > maxValue:
		return "the result is too large for an HPA; divide it, and its target"
	case asked.Sub(sample.Time) > maxLag:
		return "the result is stale by its own timestamp; check Prometheus's clock, and any cache in front of it"
	}
	return ""
}

func (o outcome) label() string {
	switch {
	case o.problem != "":
		return "unusable"
	case o.empty:
		return "empty"
	}
	return "value"
}

// judge turns the probe's last outcome into this use's reading, and reports
// whether a plan could tell the difference.
func (u *use) judge(now time.Time) bool {
	last, before := u.probe.last, u.reading
	r := plan.Reading{Question: u.query.Question, Value: last.value, At: last.asked, Since: before.Since, Problem: last.problem}
	if last.empty && !u.query.EmptyIsZero {
		r.Problem = problemEmpty
	}
	switch {
	case r.Problem != "":
		r.Level, r.Value = plan.Unknown, 0
	case r.Value > u.query.WakeAbove:
		r.Level = plan.Busy
	default:
		r.Level = plan.Idle
	}
	if r.Level != before.Level {
		r.Since = now
	}
	u.reading = r
	return r.Level != before.Level || r.Problem != before.Problem
}
