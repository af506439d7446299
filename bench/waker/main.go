// Command waker measures how soon a connection wakes a workload and is answered, and what held connections cost.
// It runs the operator and a waker on the sandbox, in a network namespace, and exits with status 1 if a goal is missed.
package main

import (
	"context"
	"errors"
	"flag"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

type bench struct {
	wakes, connections int
	parts              *measure.Parts

	cluster *harness.Cluster
	install *harness.Operator
	waker   *harness.Waker
	report  measure.Report
}

func main() {
	b := &bench{parts: measure.Only("parts to run: wake, hold", "wake", "hold")}
	flag.IntVar(&b.wakes, "wakes", 20, "sleeping workloads to wake, one after another")
	flag.IntVar(&b.connections, "connections", 10000, "connections to hold at once")
	measure.Main(b.run)
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.wakes < 1 || b.connections < 1 || b.connections > mostHeld {
		return errors.New("-wakes must be at least 1, and -connections from 1 to 10000")
	}
	if err := harness.Isolate(); err != nil {
		return err
	}
	b.cluster, err = harness.Start(harness.Options{CRDs: []string{harness.RolloutCRDs()}, ServePods: true, NoPrometheus: true})
	if err != nil {
		return err
	}
	defer b.cluster.Stop()
	if b.install, err = b.cluster.Install(ctx, harness.Install{}); err != nil {
		return err
	}
	if b.waker, err = b.install.StartWaker(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.waker.Kill()) }()
	operator, err := b.install.Start(ctx)
	if err != nil {
		return err
	}
	defer operator.Kill()

	if b.parts.Any("wake") {
		if err := b.measureWakes(ctx); err != nil {
			return err
		}
	}
	if b.parts.Any("hold") {
		if err := b.measureHolding(ctx); err != nil {
			return err
		}
	}
	return b.report.Err()
}
