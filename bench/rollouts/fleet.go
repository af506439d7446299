package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

// compareFleets measures the controllers on a fleet at rest, and then on one ten times as large.
func (s *stage) compareFleets(ctx context.Context) error {
	small, err := s.compareAtRest(ctx, "fleet", 0, *fleetSize, 1.0/6)
	if err != nil {
		return err
	}
	if err := s.compareAborts(ctx); err != nil || !only.Any("tenfold") {
		return err
	}
	if err := s.stopPods(); err != nil {
		return err
	}
	large, err := s.compareAtRest(ctx, "tenfold", *fleetSize, 10**fleetSize, 1.0/10)
	if err != nil {
		return err
	}
	s.report.AtMost("Evenkeel's CPU to start up", large.startUpCPU.Seconds(), 10, "s")
	s.report.Title("Evenkeel on that fleet, and on a tenth of it")
	measure.Compare(s.report, []measure.Column[restCost]{{Name: "now", Figures: large}, {Name: "before", Figures: small}}, restRows(10, 10)...)
	return nil
}

// compareAtRest grows the fleet from one size to another, and returns what it costs Evenkeel. memoryGoal is a share of Argo's.
func (s *stage) compareAtRest(ctx context.Context, name string, from, size int, memoryGoal float64) (restCost, error) {
	s.report.Title(fmt.Sprintf("%d Rollouts, each with a Service and %d revisions: the median of %d restarts", size, revisions, *restarts))
	if err := s.seedFleet(ctx, from, size); err != nil {
		return restCost{}, err
	}
	// Argo goes first. It caches whole objects, and would otherwise be charged for the records that Evenkeel leaves on them.
	columns := make([]measure.Column[restCost], len(s.contenders))
	for i, c := range slices.Backward(s.contenders) {
		cost, err := s.measureFleet(ctx, c, size, name)
		if err != nil {
			return restCost{}, fmt.Errorf("measure %s: %w", c.Name, err)
		}
		columns[i] = measure.Column[restCost]{Name: c.Name, Figures: cost}
	}
	measure.Compare(s.report, columns, restRows(memoryGoal, 0)...)
	s.report.AtMost("Evenkeel's writes of a restart", float64(columns[0].Figures.writes), 0, "")
	return columns[0].Figures, nil
}

// measureUnrelated compares Evenkeel on a fleet before and after the cluster fills with other objects.
// It has a stage of its own, because those objects would cost Argo memory.
func (s *stage) measureUnrelated(ctx context.Context) error {
	s.report.Title(fmt.Sprintf("Evenkeel on %d Rollouts, with %d unrelated Pods, Services, ReplicaSets and Secrets added", *fleetSize, *unrelated))
	if err := errors.Join(s.seedFleet(ctx, 0, *fleetSize), s.stopPods()); err != nil {
		return err
	}
	before, err := s.measureFleet(ctx, s.contenders[0], *fleetSize, "alone")
	if err != nil {
		return err
	}
	if err := s.seedUnrelated(ctx); err != nil {
		return err
	}
	now, err := s.measureFleet(ctx, s.contenders[0], *fleetSize, "unrelated")
	if err != nil {
		return err
	}
	measure.Compare(s.report, []measure.Column[restCost]{{Name: "now", Figures: now}, {Name: "before", Figures: before}}, restRows(1.1, 0)...)
	s.report.AtMost("Evenkeel's writes of a restart", float64(now.writes), 0, "")
	return nil
}

// measureFleet is takeUpAndRestart for what seedFleet has made. The figures count only if the contender leaves all of it Healthy.
func (s *stage) measureFleet(ctx context.Context, c *measure.Contender, size int, name string) (restCost, error) {
	cost, err := s.takeUpAndRestart(ctx, c, size, name)
	if err != nil {
		return cost, err
	}
	return cost, s.awaitPhase(ctx, "", size, v1alpha1.RolloutPhaseHealthy, fmt.Sprint("app:", revisions))
}

// stopPods ends the parts of the sandbox that make and run pods, which would only slow the seeding down.
func (s *stage) stopPods() error {
	return errors.Join(s.Kill(harness.ControllerManager), s.Kill(harness.Nodes))
}
