package plan

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

const (
	retryAfterError = 10 * time.Second
	// minInterval is the resolution of the times in status.
	minInterval = time.Second
	// maxRateLimited is how long a measurement waits for rate limits in all. It outlasts one limit on requests an hour.
	maxRateLimited = 2 * time.Hour
)

// latest is nil for a metric without measurements.
func latest(r *v1alpha1.MetricResult) *v1alpha1.Measurement {
	if r == nil || len(r.Measurements) == 0 {
		return nil
	}
	return &r.Measurements[len(r.Measurements)-1]
}

// unsettled reports whether a metric's latest measurement is in flight, is rate limited or awaits data.
func unsettled(r *v1alpha1.MetricResult) bool { return latest(r) != nil && latest(r).FinishedAt == nil }

func rateLimited(r *v1alpha1.MetricResult) bool {
	return unsettled(r) && !inFlight(r) && !awaitsData(r)
}

func awaitsData(r *v1alpha1.MetricResult) bool { return provider.AwaitsData(latest(r)) }

func inFlight(r *v1alpha1.MetricResult) bool { return unsettled(r) && latest(r).Phase != pending }

// nextCall is what a metric's provider is to be asked next, unless the run is ending.
func (p *planner) nextCall(m template.Metric) Call {
	r := p.result(m)
	call := Call{Attempt: provider.Attempt{Metric: m.Name, Number: 1}, Method: Start}
	if r != nil {
		call.Number += r.Count + r.Error
	}
	if inFlight(r) {
		call.Method = Resume
	}
	if unsettled(r) && latest(r).ResumeAt != nil {
		call.ResumeAt = latest(r).ResumeAt.Unix()
	}
	return call
}

func (p *planner) stopCall(m template.Metric) Call {
	return Call{Attempt: p.nextCall(m).Attempt, Method: Stop}
}

// due is when nextCall is to be made.
func (p *planner) due(m template.Metric) time.Time {
	switch last := latest(p.result(m)); {
	case last == nil:
		return p.plan.Status.StartedAt.Add(m.InitialDelay)
	case last.FinishedAt == nil:
		return cmp.Or(last.ResumeAt, p.stamp()).Time
	case last.Phase == errored:
		return last.FinishedAt.Add(retryAfterError)
	default:
		return last.FinishedAt.Add(max(m.Interval, minInterval))
	}
}

// record stores what a provider answered. It takes the place of an unsettled measurement, which it continues.
func (p *planner) record(m template.Metric, measurement v1alpha1.Measurement) {
	if p.result(m) == nil {
		first := v1alpha1.MetricResult{Name: m.Name, DryRun: m.DryRun}
		if prometheus := m.Spec.Provider.Prometheus; prometheus != nil {
			first.Metadata = map[string]string{keyResolvedQuery: fmt.Sprintf("%.2000s", prometheus.Query)}
		}
		if newRelic := m.Spec.Provider.NewRelic; newRelic != nil {
			first.Metadata = map[string]string{"ResolvedNewRelicQuery": fmt.Sprintf("%.2000s", newRelic.Query)}
		}
		p.plan.Status.MetricResults = append(p.plan.Status.MetricResults, first)
	}
	r := p.result(m)
	continues := unsettled(r)
	// Only a rate limit has a longest wait, and time spent waiting for data is no part of it.
	if inFlight(r) || continues && measurement.Phase == pending && awaitsData(r) == provider.AwaitsData(&measurement) {
		measurement.StartedAt = cmp.Or(latest(r).StartedAt, measurement.StartedAt)
	}
	if inFlight(r) && measurement.Metadata == nil {
		measurement.Metadata = latest(r).Metadata
	}
	if provider.AwaitsData(&measurement) {
		r.ConsecutiveError = 0 // The provider has answered.
		measurement.ResumeAt = Stamp(p.Now.Add(min(cmp.Or(m.Interval, retryAfterError), retryAfterError)))
	} else if awaitsData(r) && measurement.Phase == running { // It lacks data until this attempt shows otherwise.
		measurement.Message = latest(r).Message
		measurement.Metadata = labels.Merge(measurement.Metadata, labels.Set{provider.KeyNoData: "true"})
	}
	if continues {
		r.Measurements = r.Measurements[:len(r.Measurements)-1]
	}
	r.Phase, r.Measurements = running, append(r.Measurements, measurement)
	switch last := latest(r); {
	case last.Phase.Final():
		last.ResumeAt = nil
		count(r)
	case continues || last.ResumeAt != nil:
		last.ResumeAt = Stamp(p.resumeAt(*last))
	}
}

// resumeAt is when to ask again about an unsettled measurement: when the provider said, rounded up to a second.
// Each answer costs a write, so a rate limit or a lack of data that lasts is asked about less and less often.
func (p *planner) resumeAt(m v1alpha1.Measurement) time.Time {
	wait := minInterval
	if m.Phase == pending {
		wait = max(wait, min(p.Now.Sub(m.StartedAt.Time)/10, time.Minute))
	}
	if m.ResumeAt != nil {
		wait = max(wait, m.ResumeAt.Sub(p.Now))
	}
	return p.Now.Add(wait + time.Second - time.Nanosecond)
}

// abandon finishes an unsettled measurement that will have no result.
func (p *planner) abandon(r *v1alpha1.MetricResult, why string) {
	last := latest(r)
	last.Phase, last.Message, last.FinishedAt, last.ResumeAt = inconclusive, why, p.stamp(), nil
	count(r)
}

// count adds the latest measurement to the counters.
func count(r *v1alpha1.MetricResult) {
	phase := latest(r).Phase
	tally(phase, &r.Successful, &r.Failed, &r.Inconclusive, &r.Error)
	switch phase {
	case errored:
		r.ConsecutiveError, r.ConsecutiveSuccess = r.ConsecutiveError+1, 0
	case successful:
		r.Count, r.ConsecutiveError, r.ConsecutiveSuccess = r.Count+1, 0, r.ConsecutiveSuccess+1
	default:
		r.Count, r.ConsecutiveError, r.ConsecutiveSuccess = r.Count+1, 0, 0
	}
}
