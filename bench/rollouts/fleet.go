package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

// restCost is what a controller spends on a fleet that needs nothing, from its start.
type restCost struct {
	measure.Usage
	startUp, startUpCPU time.Duration
	writes              int
}

type restRow = measure.Row[restCost]

func restRows(memoryGoal, startUpGoal float64) []restRow {
	return []restRow{
		{Name: "Most private memory at rest", Unit: "MiB", Goal: memoryGoal, Of: func(c restCost) float64 { return c.Private }},
		{Name: "Most resident memory at rest", Unit: "MiB", Of: func(c restCost) float64 { return c.Resident }},
		{Name: "Peak resident memory", Unit: "MiB", Of: func(c restCost) float64 { return c.Peak }},
		{Name: "Start-up", Unit: "s", Goal: startUpGoal, Of: func(c restCost) float64 { return c.startUp.Seconds() }},
		{Name: "CPU to start up", Unit: "s", Of: func(c restCost) float64 { return c.startUpCPU.Seconds() }},
		{Name: "Writes of a restart", Of: func(c restCost) float64 { return float64(c.writes) }},
	}
}

func (s *stage) compareFleets(ctx context.Context) error {
	s.report.Title(fmt.Sprintf("%d Rollouts, each with a Service and %d revisions", *fleetSize, revisions))
	if err := s.seedFleet(ctx, 0, *fleetSize); err != nil {
		return err
	}
	columns, err := inTurn(s, func(c *measure.Contender) (restCost, error) { return s.takeUpAndRestart(ctx, c, "fleet") })
	if err != nil {
		return err
	}
	measure.Compare(s.report, columns, restRows(0.25, 0)...)
	s.report.AtMost("Evenkeel's writes of a restart", float64(columns[0].Figures.writes), 0, "")
	if err := s.compareAborts(ctx); err != nil {
		return err
	}
	// They would only slow the seeding down.
	if err := errors.Join(s.Kill(harness.ControllerManager), s.Kill(harness.Nodes)); err != nil {
		return err
	}
	base := measure.Column[restCost]{Name: "before", Figures: columns[0].Figures}
	if only.Any("unrelated") {
		s.report.Title(fmt.Sprintf("Evenkeel, with %d unrelated Pods, Services, ReplicaSets and Secrets added", *unrelated))
		if err := s.grow(ctx, "unrelated", base, *fleetSize, s.seedUnrelated, restRows(1.1, 0)); err != nil {
			return err
		}
	}
	if !only.Any("tenfold") {
		return nil
	}
	s.report.Title(fmt.Sprintf("Evenkeel, with the fleet grown to %d Rollouts", 10**fleetSize))
	return s.grow(ctx, "tenfold", base, 10**fleetSize, func(ctx context.Context) error { return s.seedFleet(ctx, *fleetSize, 10**fleetSize) }, restRows(10, 10))
}

// grow adds objects, after which the fleet has this size, and measures Evenkeel again.
func (s *stage) grow(ctx context.Context, name string, base measure.Column[restCost], size int, seed func(context.Context) error, rows []restRow) error {
	if err := seed(ctx); err != nil {
		return err
	}
	cost, err := s.takeUpAndRestart(ctx, s.contenders[0], name)
	if err != nil {
		return err
	}
	measure.Compare(s.report, []measure.Column[restCost]{{Name: "now", Figures: cost}, base}, rows...)
	s.report.AtMost("Evenkeel's writes of a restart", float64(cost.writes), 0, "")
	// The figures count only if the whole fleet was taken up.
	return s.awaitPhase(ctx, "", size, v1alpha1.RolloutPhaseHealthy, fmt.Sprint("app:", revisions))
}

// takeUpAndRestart lets one process make the fleet its own, and measures the next.
func (s *stage) takeUpAndRestart(ctx context.Context, c *measure.Contender, name string) (cost restCost, err error) {
	first, err := c.Start(ctx)
	if err != nil {
		return cost, err
	}
	_, err = first.Quiet(ctx)
	if first.Stop(); err != nil {
		return cost, err
	}
	mark := s.Mark()
	process, err := c.Start(ctx)
	if err != nil {
		return cost, err
	}
	defer process.Stop()
	quiet, err := process.Quiet(ctx)
	if err != nil {
		return cost, err
	}
	started, err := measure.UsageOf(process.PID)
	if err != nil {
		return cost, err
	}
	cost.startUp, cost.startUpCPU = quiet.Sub(process.Started), started.CPU
	if cost.Usage, err = process.Rest(*rest); err != nil {
		return cost, err
	}
	writes, err := c.Writes(mark)
	cost.writes = len(writes)
	return cost, errors.Join(err, process.Profile(name+"-heap", "heap?gc=1"))
}
