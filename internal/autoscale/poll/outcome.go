package poll

import (
	"errors"
	"math"
	"time"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source"
)

const (
	// maxLag is how far a result's own time may trail the request, which allows for skewed clocks.
	maxLag = 2 * time.Minute
	// maxValue is about the most that the HPA controller can hold in thousandths.
	maxValue = 9e15
	// maxReset bounds the wait for a rate limit, during which the workload cannot follow its load.
	maxReset = 5 * time.Minute
	// slowFailure is how long a failure must take to count as a timeout, since a server may have a shorter one than ours.
	slowFailure = Timeout / 4

	problemExpired = "the result is stale, as the source is too slow to keep up with the queries"
)

// outcome is one answer of a server. Its problem never quotes a value, so the
// same fault reads the same each time.
type outcome struct {
	// asked is by our clock, and computed by the server's.
	asked, computed time.Time
	value           float64
	problem         string
	// reset is how long a server that limits the rate of queries asked to be left alone.
	reset    time.Duration
	mostPods int32
	// inFlight is set while consumers hold messages that they have yet to acknowledge.
	inFlight bool
	empty    bool
	// slow is set for a failure that took long.
	slow bool
}

func read(answer source.Answer, family source.Family, asked time.Time, took time.Duration) outcome {
	o := outcome{asked: asked, computed: asked}
	limit, limited := errors.AsType[*egress.RateLimitError](answer.Err)
	switch {
	case limited:
		o.problem, o.reset = "the server limits the rate of queries, so this one waits for the reset: "+answer.Err.Error(), min(limit.Reset, maxReset)
	case answer.Err != nil:
		o.problem, o.slow = answer.Err.Error(), took >= slowFailure || errors.Is(answer.Err, egress.ErrTimeout)
	case answer.Empty:
		o.empty = true
	default:
		if !answer.At.IsZero() {
			o.computed = answer.At
		}
		o.value, o.inFlight, o.mostPods = answer.Value, answer.InFlight > 0, answer.MostPods
		o.problem = o.unusable(family)
	}
	return o
}

func (o outcome) unusable(family source.Family) string {
	switch {
	case math.IsNaN(o.value):
		return "the result is NaN, as when zero is divided by zero"
	case math.IsInf(o.value, 0):
		return "the result is infinite, as when a number is divided by zero"
	case o.value < 0 && family == source.Prometheus:
		return "the result is negative; wrap the query in clamp_min(..., 0) if that means no load"
	case o.value < 0:
		return "the result is negative; have the query yield zero if that means no load"
	case o.value > maxValue:
		return "the result is too large for an HPA; divide it, and its target"
	case o.asked.Sub(o.computed) > maxLag:
		return "the result is stale by its own timestamp; check the server's clock, and any cache in front of it"
	}
	return ""
}

func problemEmpty(family source.Family) string {
	if family == source.Prometheus {
		return `the result is empty; check the query's labels, or set onEmpty to "zero" if no series means no load`
	}
	return `the result is empty; check the query, or set onEmpty to "zero" if no row, or NULL, means no load`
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
	r := plan.Reading{Question: u.query.Question, Value: last.value, MostPods: last.mostPods, At: last.asked, Since: before.Since, Problem: last.problem}
	if last.empty && !u.query.EmptyIsZero {
		r.Problem = problemEmpty(u.query.Kind)
	}
	switch {
	case r.Problem != "":
		r.Level, r.Value = plan.Unknown, 0
	case last.inFlight:
		r.Level = plan.Busy
	default:
		r.Level = plan.LevelOf(r.Value, u.query.WakeAbove)
	}
	r.EverKnown = before.EverKnown || r.Level != plan.Unknown
	if r.Level != before.Level {
		r.Since = now
	}
	u.reading = r
	return r.Level != before.Level || r.Problem != before.Problem
}

// served is the value for the HPA, which must not ask for more pods than can share the work.
func (u *use) served() float64 {
	if each := u.query.Target.AverageValue; u.reading.MostPods > 0 && each != nil {
		return min(u.reading.Value, float64(u.reading.MostPods)*each.AsApproximateFloat64())
	}
	return u.reading.Value
}
