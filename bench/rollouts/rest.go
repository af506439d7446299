package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/bench/measure"
)

// restCost is what a controller spends on a fleet that needs nothing, from its start. Its Usage is that of the time after the start-up.
type restCost struct {
	measure.Usage
	startUp, startUpCPU time.Duration
	writes              int
}

func restRows(memoryGoal, startUpGoal float64) []measure.Row[restCost] {
	return []measure.Row[restCost]{
		{Name: "Most private memory at rest", Unit: "MiB", Goal: memoryGoal, Of: func(c restCost) float64 { return c.Private }},
		{Name: "Most resident memory at rest", Unit: "MiB", Of: func(c restCost) float64 { return c.Resident }},
		{Name: "Peak resident memory", Unit: "MiB", Of: func(c restCost) float64 { return c.Peak }},
		{Name: "Start-up", Unit: "s", Goal: startUpGoal, Of: func(c restCost) float64 { return c.startUp.Seconds() }},
		{Name: "CPU to start up", Unit: "s", Of: func(c restCost) float64 { return c.startUpCPU.Seconds() }},
		{Name: "CPU at rest, with the scrapes", Unit: "m", Of: func(c restCost) float64 { return 1000 * c.CPU.Seconds() / rest.Seconds() }},
		{Name: "Writes of a restart", Of: func(c restCost) float64 { return float64(c.writes) }},
	}
}

// takeUpAndRestart lets one process make a fleet of so many Rollouts its own, and measures the next few. name is for their profiles.
func (s *stage) takeUpAndRestart(ctx context.Context, c *measure.Contender, size int, name string) (restCost, error) {
	first, err := c.Start(ctx)
	if err != nil {
		return restCost{}, err
	}
	_, _, err = settle(ctx, first, size)
	if first.Stop(); err != nil {
		return restCost{}, err
	}
	var runs []restCost
	for i := range *restarts {
		cost, err := s.restart(ctx, c, size, name)
		if err != nil {
			return restCost{}, err
		}
		s.report.Figure(fmt.Sprintf("%s, restart %d: most private memory", c.Name, i+1), cost.Private, "MiB")
		runs = append(runs, cost)
	}
	return typical(runs), nil
}

// typical returns the median of each figure, but the most writes, since a write at rest must not be outvoted.
func typical(runs []restCost) (cost restCost) {
	cost.Private = measure.Median(runs, func(c restCost) float64 { return c.Private })
	cost.Resident = measure.Median(runs, func(c restCost) float64 { return c.Resident })
	cost.Peak = measure.Median(runs, func(c restCost) float64 { return c.Peak })
	cost.CPU = measure.Median(runs, func(c restCost) time.Duration { return c.CPU })
	cost.startUp = measure.Median(runs, func(c restCost) time.Duration { return c.startUp })
	cost.startUpCPU = measure.Median(runs, func(c restCost) time.Duration { return c.startUpCPU })
	for _, run := range runs {
		cost.writes = max(cost.writes, run.writes)
	}
	return cost
}

func (s *stage) restart(ctx context.Context, c *measure.Contender, size int, name string) (cost restCost, err error) {
	mark := s.Mark()
	process, err := c.Start(ctx)
	if err != nil {
		return cost, err
	}
	defer process.Stop()
	if cost.startUp, cost.startUpCPU, err = settle(ctx, process, size); err != nil {
		return cost, err
	}
	if cost.Usage, err = process.Rest(*rest); err != nil {
		return cost, err
	}
	writes, err := c.Writes(mark)
	cost.writes = len(writes)
	return cost, errors.Join(err, process.Profile(name+"-heap", "heap?gc=1"))
}

// settle returns the time and the CPU that a process took to look at so many Rollouts and go quiet. Being quiet alone
// would not do, as a process also is while it waits for a long listing.
func settle(ctx context.Context, process *measure.Running, size int) (took, cpu time.Duration, err error) {
	err = measure.Until(ctx, fmt.Sprintf("a pass over each of %d Rollouts", size), func() (bool, error) {
		quiet, err := process.Quiet(ctx)
		if err != nil {
			return false, err
		}
		usage, usageErr := measure.UsageOf(process.PID)
		took, cpu = quiet.Sub(process.Started), usage.CPU
		// Both controllers have this series for each Rollout from its first pass on.
		metrics, metricsErr := process.Metrics()
		return len(metrics.Series("rollout_reconcile", nil)) >= size, errors.Join(usageErr, metricsErr)
	})
	return took, cpu, err
}
