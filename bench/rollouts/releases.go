package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

// lateWrites is how long after a release its last write may come. Evenkeel stores the end in the history five seconds later.
const lateWrites = 6 * time.Second

// releaseCost is what all the releases cost together.
type releaseCost struct {
	// writes counts every request to change something other than an Event, refused or not, by what it asked for.
	writes    map[string]int
	events    int
	cpu, took time.Duration
}

func (c *releaseCost) count(write harness.Write) {
	if write.Resource == "events" {
		c.events++
		return
	}
	kind := write.Verb + " " + path.Join(write.Resource, write.Subresource)
	if write.Code >= http.StatusMultipleChoices {
		kind += fmt.Sprintf(", refused with %d", write.Code)
	}
	c.writes[kind]++
}

func (c releaseCost) allWrites() (sum int) {
	for _, count := range c.writes {
		sum += count
	}
	return sum
}

func (s *stage) compareReleases(ctx context.Context) error {
	s.report.Title(fmt.Sprintf("%d releases at once, of 5 pods in 4 weight steps", *atOnce))
	if err := measure.Each(*atOnce, func(i int) error { return s.Client.Create(ctx, canary(measure.Place(i), 5)) }); err != nil {
		return err
	}
	running := "app:1"
	columns, err := inTurn(s, func(c *measure.Contender) (releaseCost, error) {
		from := running
		running = "app:" + strings.ToLower(c.Name)
		return s.releaseAll(ctx, c, from, running)
	})
	if err != nil {
		return err
	}
	measure.Compare(s.report, columns, releaseRows(columns)...)
	return nil
}

func releaseRows(columns []measure.Column[releaseCost]) []measure.Row[releaseCost] {
	type row = measure.Row[releaseCost]
	each := func(total int) float64 { return float64(total) / float64(*atOnce) }
	rows := []row{{Name: "Writes for each release, but for Events", Goal: 0.7, Of: func(c releaseCost) float64 { return each(c.allWrites()) }}}
	kinds := map[string]int{}
	for _, column := range columns {
		maps.Copy(kinds, column.Figures.writes)
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		rows = append(rows, row{Name: "  " + kind, Of: func(c releaseCost) float64 { return each(c.writes[kind]) }})
	}
	return append(rows,
		row{Name: "Events for each release", Of: func(c releaseCost) float64 { return each(c.events) }},
		row{Name: "CPU for each release", Unit: "ms", Goal: 0.2, Of: func(c releaseCost) float64 { return each(int(c.cpu.Milliseconds())) }},
		row{Name: "Until all are Healthy", Unit: "s", Of: func(c releaseCost) float64 { return c.took.Seconds() }},
	)
}

func (s *stage) releaseAll(ctx context.Context, c *measure.Contender, from, to string) (cost releaseCost, err error) {
	process, err := c.Start(ctx)
	if err != nil {
		return cost, err
	}
	defer process.Stop()
	if err := s.awaitPhase(ctx, "", *atOnce, v1alpha1.RolloutPhaseHealthy, from); err != nil {
		return cost, err
	}
	if _, err := process.Quiet(ctx); err != nil {
		return cost, err
	}
	profiled := make(chan error, 1)
	go func() { profiled <- process.Profile("releases-cpu", "profile?seconds=20") }()
	before, err := measure.UsageOf(process.PID)
	mark, began := s.Mark(), time.Now()
	if err := errors.Join(err,
		measure.Each(*atOnce, func(i int) error { return s.setImage(ctx, measure.Place(i), to) }),
		s.awaitPhase(ctx, "", *atOnce, v1alpha1.RolloutPhaseHealthy, to),
	); err != nil {
		return cost, err
	}
	cost.took = time.Since(began)
	time.Sleep(lateWrites)
	if _, err := process.Quiet(ctx); err != nil {
		return cost, err
	}
	after, usageErr := measure.UsageOf(process.PID)
	profileErr := errors.Join(<-profiled, process.Profile("releases-allocs", "allocs"))
	process.Stop() // It sends the Events that are still queued.
	writes, writesErr := c.Writes(mark)
	cost.writes, cost.cpu = map[string]int{}, after.CPU-before.CPU
	for _, write := range writes {
		cost.count(write)
	}
	return cost, errors.Join(usageErr, writesErr, profileErr)
}
