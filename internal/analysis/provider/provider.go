// Package provider is the interface between AnalysisRuns and whatever measures for them.
package provider

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// Provider takes the measurements of one kind of metric.
//
// Each call has a goroutine of its own, so it may block until ctx ends. Any call can be repeated, as after a
// restart. All that a later call needs must be in the measurement, which is stored in the run's status and so
// must hold no Secret. The caller sets StartedAt and FinishedAt. The phase of a measurement says what follows:
//
//   - Pending: the provider is rate limited, or found NoData, and has nothing under way. Start is called again at ResumeAt.
//   - Running: it is in flight. Resume is called at ResumeAt, or at once if that is nil.
//   - Any other: it is finished. Error is for a failure that another attempt may not have.
//
// An error means that trying again cannot help, and ends the metric.
type Provider interface {
	// Start begins a measurement.
	Start(ctx context.Context, request Request) (v1alpha1.Measurement, error)
	// Resume follows a measurement in flight.
	Resume(ctx context.Context, request Request, inFlight v1alpha1.Measurement) (v1alpha1.Measurement, error)
	// Stop ends a measurement in flight, because its run is ending. It returns the result if there already is one,
	// and otherwise an Inconclusive measurement. The run's verdict waits for it, so ctx ends within seconds.
	Stop(ctx context.Context, request Request, inFlight v1alpha1.Measurement) (v1alpha1.Measurement, error)
}

// Describer is a Provider that has something to say of a metric as a whole.
type Describer interface {
	// Describe returns the metadata of the metric's result, or nil. It follows the Start of the first measurement.
	Describe(ctx context.Context, request Request) map[string]string
}

// Attempt identifies one measurement of a metric. The first has number 1, and errors are counted.
type Attempt struct {
	Metric string
	Number int32
}

// Request is one measurement to take.
type Request struct {
	Run types.NamespacedName
	UID types.UID
	Attempt
	// Written is the metric as it stands in the spec. Shown has its arguments filled in and Secrets hidden.
	Written, Shown v1alpha1.Metric
	Args           []v1alpha1.Arg
	// WaitsForData asks for NoData in place of a measurement that does not pass only because it found no data.
	WaitsForData bool
}

// Immediate is a Provider whose measurements are never in flight.
type Immediate func(context.Context, Request) (v1alpha1.Measurement, error)

// Start implements Provider.
func (measure Immediate) Start(ctx context.Context, request Request) (v1alpha1.Measurement, error) {
	return measure(ctx, request)
}

// Resume measures anew. It is called only if the metric had another provider when the measurement began.
func (measure Immediate) Resume(ctx context.Context, request Request, _ v1alpha1.Measurement) (v1alpha1.Measurement, error) {
	return measure(ctx, request)
}

// Stop implements Provider.
func (Immediate) Stop(context.Context, Request, v1alpha1.Measurement) (v1alpha1.Measurement, error) {
	return v1alpha1.Measurement{Phase: v1alpha1.AnalysisPhaseInconclusive, Message: "the run was stopped before the measurement had finished"}, nil
}
