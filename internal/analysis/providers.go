package analysis

import (
	"context"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/internal/analysis/job"
	"evenkeel.dev/evenkeel/internal/analysis/measure"
	"evenkeel.dev/evenkeel/internal/analysis/metricplugin"
	"evenkeel.dev/evenkeel/internal/analysis/plan"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

// stopTimeout bounds how long a provider can delay a run's verdict.
const stopTimeout = 5 * time.Second

// providers has each provider under its key in a metric's spec. template.CheckProvider accepts the same keys.
type providers map[string]provider.Provider

func newProviders(measurer *measure.Measurer, jobs *job.Jobs, plugins *metricplugin.Provider) providers {
	all := providers(measurer.Providers())
	all["job"], all["plugin"] = jobs, plugins
	return all
}

// call makes the call that a probe asks for.
func (all providers) call(ctx context.Context, run *Run, probe plan.Probe) (reading plan.Reading, err error) {
	key := template.Providers(probe.Shown.Provider)[0] // The planner has checked that there is exactly one.
	chosen, found := all[key]
	if !found {
		return reading, fmt.Errorf("the %s provider is not supported", key)
	}
	request := provider.Request{
		Run: run.Key, UID: run.UID, Attempt: probe.Attempt, Written: probe.Written, Shown: probe.Shown, Args: run.Spec.Args,
		WaitsForData: probe.WaitsForData,
	}
	switch probe.Method {
	case plan.Start:
		reading.Measurement, err = chosen.Start(ctx, request)
		if describer, is := chosen.(provider.Describer); is && probe.Number == 1 {
			reading.Description = describer.Describe(ctx, request)
		}
	case plan.Resume:
		reading.Measurement, err = chosen.Resume(ctx, request, probe.InFlight)
	case plan.Stop:
		ctx, cancel := context.WithTimeout(ctx, stopTimeout)
		defer cancel()
		reading.Measurement, err = chosen.Stop(ctx, request, probe.InFlight)
	}
	return reading, err
}
