package replay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/inspect/replay/load"
)

const (
	// maxSpan and maxSyncs bound the time that a replay takes.
	maxSpan  = 10 * 366 * 24 * time.Hour
	maxSyncs = 50_000_000
)

// RunOptions say what to report.
type RunOptions struct {
	// Trace asks for an entry for each step.
	Trace bool
	// Yardstick is nil for the scenario's own.
	Yardstick *Yardstick
}

// Run replays a load, which needs a series for each of the scenario's metrics and the yardstick's, and may have more.
// It changes neither the scenario nor the load, and the same input gives the same result.
func Run(s *Scenario, l load.Load, options RunOptions) (Result, error) {
	sim, err := newSimulation(s, l, options)
	if err != nil {
		return Result{}, err
	}
	return sim.run(), nil
}

func checkLoad(s *Scenario, l load.Load) error {
	switch steps := l.Len(); {
	case steps == 0:
		return errors.New("the load has no values")
	case l.Step <= 0:
		return fmt.Errorf("the load has a step of %s; it needs one above zero", l.Step)
	case l.Step > maxSpan/time.Duration(steps):
		return errors.New("the load spans more than 10 years; replay a part of it")
	case l.Step*time.Duration(steps)/s.options.SyncPeriod > maxSyncs:
		return fmt.Errorf("the load spans more than %d periods of the HPA; replay a part of it, or use a longer period", maxSyncs)
	}
	return nil
}

// valuesOf returns the series of each metric.
func valuesOf(l load.Load, metrics []Metric) ([][]float64, error) {
	var values [][]float64
	for _, m := range metrics {
		at := slices.IndexFunc(l.Series, func(series load.Series) bool { return series.Name == m.Name })
		if at < 0 {
			return nil, fmt.Errorf("the load has no series for metric %s; add one, or remove that metric's keys for the replay", m.Name)
		}
		if n := len(l.Series[at].Values); n != l.Len() {
			return nil, fmt.Errorf("the series for metric %s has %d values, but the load has %d steps", m.Name, n, l.Len())
		}
		values = append(values, l.Series[at].Values)
	}
	return values, nil
}

// known reports whether a value is a measurement. The controller takes one that is negative, or too large for an HPA, for none.
func known(value float64) bool { return value >= 0 && value <= 9e15 }
