package plan

import (
	"cmp"
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/event"
)

// result is nil until a metric's first measurement.
func (p *planner) result(m template.Metric) *v1alpha1.MetricResult {
	results := p.plan.Status.MetricResults
	if at := slices.IndexFunc(results, func(r v1alpha1.MetricResult) bool { return r.Name == m.Name }); at >= 0 {
		return &results[at]
	}
	return nil
}

func (p *planner) unfinished(m template.Metric) bool {
	r := p.result(m)
	return r == nil || !r.Phase.Final()
}

// collect records what has come in for a metric, and ends the metric if that settles it.
func (p *planner) collect(m template.Metric) {
	if !p.unfinished(m) {
		return
	}
	wasRateLimited := rateLimited(p.result(m))
	reading, arrived := p.Readings[p.nextCall(m)]
	if arrived {
		p.record(m, *reading.DeepCopy())
	}
	if len(reading.Description) > 0 {
		p.result(m).Metadata = reading.Description
	}
	switch r := p.result(m); {
	case rateLimited(r) && !wasRateLimited:
		p.plan.Events = append(p.plan.Events, event.Normalf(ReasonRateLimited, "%s", waiting(r)))
	case rateLimited(r) && arrived && p.Now.Sub(latest(r).StartedAt.Time) >= maxRateLimited:
		p.abandon(r, fmt.Sprintf("its provider was rate limited for %.0f hours: %s", maxRateLimited.Hours(), latest(r).Message))
		p.end(r, verdict{inconclusive, latest(r).Message})
	case reading.Fault:
		p.end(r, verdict{errored, reading.Message})
	case latest(r) != nil && !unsettled(r):
		p.end(r, assess(m, r))
	}
}

func waiting(r *v1alpha1.MetricResult) string {
	if awaitsData(r) {
		return fmt.Sprintf("Metric %q waits for traffic: %s", r.Name, latest(r).Message)
	}
	return fmt.Sprintf("Metric %q waits for its provider's rate limit to reset: %s", r.Name, latest(r).Message)
}

// assess applies a metric's limits to its counters.
func assess(m template.Metric, r *v1alpha1.MetricResult) verdict {
	broke := func(phase v1alpha1.AnalysisPhase, n int32, what, limit string, allowed int32) verdict {
		return verdict{phase, fmt.Sprintf("%s (%s: %d, %s: %d)", lastProblem(r), what, n, limit, allowed)}
	}
	switch {
	case r.ConsecutiveError > m.ErrorLimit:
		return broke(errored, r.ConsecutiveError, "errors in a row", "consecutiveErrorLimit", m.ErrorLimit)
	case r.Inconclusive > m.InconclusiveLimit:
		return broke(inconclusive, r.Inconclusive, "inconclusive", "inconclusiveLimit", m.InconclusiveLimit)
	case m.FailureLimit >= 0 && r.Failed > m.FailureLimit:
		return broke(failed, r.Failed, "failures", "failureLimit", m.FailureLimit)
	case m.SuccessStreak > 0 && r.ConsecutiveSuccess >= m.SuccessStreak:
		return verdict{phase: successful}
	case m.Count == 0 || r.Count < m.Count:
		return verdict{phase: running}
	case m.SuccessStreak == 0:
		return verdict{phase: successful}
	case m.FailureLimit < 0:
		return broke(failed, r.ConsecutiveSuccess, "successes in a row at the end", "consecutiveSuccessLimit", m.SuccessStreak)
	}
	return broke(inconclusive, r.ConsecutiveSuccess, "successes in a row at the end", "consecutiveSuccessLimit", m.SuccessStreak)
}

// lastProblem explains the latest measurement that did not pass. It holds the value and the condition.
func lastProblem(r *v1alpha1.MetricResult) string {
	for _, measurement := range slices.Backward(r.Measurements) {
		if measurement.Phase != successful {
			return cmp.Or(measurement.Message, "measured "+measurement.Value) // Argo Rollouts leaves the message empty.
		}
	}
	return "too few measurements passed"
}

// end gives a metric its verdict, if v is one.
func (p *planner) end(r *v1alpha1.MetricResult, v verdict) {
	if v.phase.Final() {
		r.Phase, r.Message = v.phase, v.message
		p.plan.Events = append(p.plan.Events, PhaseEvent("Metric", r.Phase, sentence(r)))
	}
}

// stop ends a metric early. What it has measured stands, but neither errors alone nor a measurement that
// was cut short make a pass. If a measurement is in flight, the reading of its stopCall must have arrived.
func (p *planner) stop(m template.Metric) {
	r := p.result(m)
	if r == nil || r.Phase.Final() {
		return
	}
	interrupted := unsettled(r)
	if rateLimited(r) {
		p.abandon(r, "the run was stopped while its provider was rate limited: "+latest(r).Message)
	} else if interrupted && !inFlight(r) {
		p.abandon(r, "the run was stopped while it waited for traffic: "+latest(r).Message)
	} else if reading := p.Readings[p.stopCall(m)]; interrupted && reading.Phase.Final() && reading.Phase != errored {
		p.record(m, *reading.DeepCopy())
	} else if interrupted {
		p.abandon(r, "the run was stopped before the measurement had finished: "+cmp.Or(reading.Message, "its provider did not stop it"))
	}
	switch v := assess(m, r); {
	case Worse(v.phase, successful):
		p.end(r, v)
	case interrupted && latest(r).Phase == inconclusive:
		p.end(r, verdict{inconclusive, latest(r).Message})
	case v.phase.Final():
		p.end(r, v)
	case r.Count == 0 && r.Error > 0:
		p.end(r, verdict{inconclusive, "it was stopped after nothing but errors: " + lastProblem(r)})
	default:
		p.end(r, verdict{successful, "it was stopped early"})
	}
}

// nextProbes returns the next call for each unfinished metric.
func (p *planner) nextProbes(metrics []template.Metric) (probes []Probe) {
	for i, m := range metrics {
		if p.unfinished(m) {
			probe := Probe{Call: p.nextCall(m), At: p.due(m), Written: p.Spec.Metrics[i], Shown: m.Spec, WaitsForData: p.WaitsForData && !m.DryRun}
			if probe.Method == Resume {
				probe.InFlight = *latest(p.result(m)).DeepCopy()
			}
			probes = append(probes, probe)
		}
	}
	return probes
}

// stopProbes returns the calls that stop the measurements in flight.
func (p *planner) stopProbes(metrics []template.Metric) (probes []Probe) {
	for _, probe := range p.nextProbes(metrics) {
		if probe.Method == Resume {
			probe.Call, probe.At = Call{Attempt: probe.Attempt, Method: Stop}, p.Now
			probes = append(probes, probe)
		}
	}
	return probes
}

func (p *planner) awaits(probe Probe) bool {
	_, arrived := p.Readings[probe.Call]
	return !arrived
}
