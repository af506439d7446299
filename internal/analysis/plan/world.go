// Package plan decides everything about an AnalysisRun. It is pure: Next takes the run
// and what its providers have answered, and returns the status to record and what to do then.
package plan

import (
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/event"
)

// keyResolvedQuery is in the metadata of a result, spelled as Argo Rollouts' tools expect it.
const keyResolvedQuery = "ResolvedPrometheusQuery"

// ReasonRateLimited tells that a measurement has begun to wait for its provider's rate limit.
const ReasonRateLimited event.Reason = "MetricRateLimited"

// World is everything that a decision may depend on. Next changes none of it.
type World struct {
	Now    time.Time
	Spec   v1alpha1.AnalysisRunSpec
	Status v1alpha1.AnalysisRunStatus
	// Unreadable says why the spec could not be decoded.
	Unreadable string
	// WaitsForData is true if the run has provider.KeyWaitsForData.
	WaitsForData bool
	// Readings are the calls that have come back. Any that the status already holds are ignored,
	// so one may be offered again after a write whose outcome is unknown.
	Readings map[Call]Reading
}

// Method names a method of provider.Provider.
type Method int

// The methods.
const (
	Start Method = iota
	Resume
	Stop
)

// Call identifies one call to a provider.
type Call struct {
	provider.Attempt
	Method Method
	// ResumeAt is that of the measurement which the call continues, as a Unix time. It tells repeated calls apart.
	ResumeAt int64
}

// Reading is what came of a call. It has StartedAt, and FinishedAt if its phase is final.
type Reading struct {
	v1alpha1.Measurement
	// Fault is set, beside an Error phase, when trying again cannot help.
	Fault bool
	// Description is the metadata of the metric's result, from a provider.Describer.
	Description map[string]string
}

// Plan is a status to record, and what to do once that has succeeded.
type Plan struct {
	Status v1alpha1.AnalysisRunStatus
	// Events tell what Status changes.
	Events []event.Event
	// Probes are all the calls that should be waiting or under way. Any other is to be cancelled.
	Probes []Probe
	// Expired asks for the run to be deleted.
	Expired bool
	// Wake is how long it has left until then. Zero means that it does not expire.
	Wake time.Duration
}

// Probe asks for a call to a provider.
type Probe struct {
	Call
	// At is when to begin, and may be past.
	At time.Time
	// Written is the metric as it stands in the spec. Shown has its arguments filled in and Secrets hidden.
	Written, Shown v1alpha1.Metric
	// InFlight is the measurement to resume or stop.
	InFlight v1alpha1.Measurement
	// WaitsForData is passed on in the request. It is false in a dry run, which must hold nothing up.
	WaitsForData bool
}

// PhaseEvent tells that subject, such as "AnalysisRun", has reached a phase.
func PhaseEvent(subject string, phase v1alpha1.AnalysisPhase, message string) event.Event {
	return event.Event{Reason: event.Reason(subject + string(phase)), Message: message, Warning: phase == failed || phase == errored}
}

var severity = map[v1alpha1.AnalysisPhase]int{
	v1alpha1.AnalysisPhaseInconclusive: 1, v1alpha1.AnalysisPhaseError: 2, v1alpha1.AnalysisPhaseFailed: 3,
}

// Worse reports whether phase a is Inconclusive, Error or Failed, and comes later than b in that order.
func Worse(a, b v1alpha1.AnalysisPhase) bool { return severity[a] > severity[b] }
