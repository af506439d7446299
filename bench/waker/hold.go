package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

const (
	// holders is how many workloads it takes to hold mostHeld connections within the default limits.
	holders  = 5
	mostHeld = 10000
	goalMiB  = 100
	// holdFor is how long the waker is watched while it holds them.
	holdFor = 10 * time.Second
)

func (b *bench) measureHolding(ctx context.Context) error {
	b.report.Title(fmt.Sprintf("%d requests that one waker holds for %d workloads with no ready pod", b.connections, holders))
	name := func(i int) string { return fmt.Sprintf("holder-%d", i) }
	addresses := make([]string, holders)
	err := measure.Each(holders, func(i int) (err error) {
		if err = b.applyApp(ctx, name(i), time.Hour, "sandbox.evenkeel.test/fail: unready"); err == nil {
			addresses[i], err = b.awaitDetour(ctx, name(i))
		}
		return err
	})
	if err != nil {
		return err
	}
	before, err := measure.Watch(b.waker.Process.Pid, time.Second)
	if err != nil {
		return err
	}
	b.report.Figure("resident memory before", before.Resident, "MiB")

	var clients [holders][]net.Conn
	for i := range b.connections {
		conn, err := request(addresses[i%holders])
		if err != nil {
			return fmt.Errorf("open connection %d: %w", i+1, err)
		}
		defer conn.Close()
		clients[i%holders] = append(clients[i%holders], conn)
	}
	holding, err := measure.Watch(b.waker.Process.Pid, holdFor)
	if err != nil {
		return err
	}
	held, err := b.held(ctx)
	if err != nil {
		return err
	}
	b.report.AtMost("connections that it does not hold", float64(b.connections-held), 0, "")
	b.report.AtMost("resident memory, at its peak", holding.Peak, goalMiB, "MiB")
	b.report.Figure("private memory", holding.Private, "MiB")
	b.report.Figure("CPU", 1000*holding.CPU.Seconds()/holdFor.Seconds(), "millicores")
	return b.measureJoining(ctx, name(0), clients[0])
}

// measureJoining gives one workload a pod that becomes ready, and keeps its connections open.
func (b *bench) measureJoining(ctx context.Context, name string, clients []net.Conn) error {
	b.report.Title(fmt.Sprintf("%d of them joined to one pod", len(clients)))
	if err := b.applyApp(ctx, name, time.Hour, ""); err != nil {
		return err
	}
	var first, last time.Time
	for _, conn := range clients {
		var err error
		if last, err = awaitAnswer(conn); err != nil {
			return fmt.Errorf("read an answer: %w\n%s", err, b.waker.Log())
		}
		if first.IsZero() {
			first = last
		}
	}
	joined, err := measure.Watch(b.waker.Process.Pid, time.Second)
	if err != nil {
		return err
	}
	b.report.Figure("from the first answer to the last", 1000*last.Sub(first).Seconds(), "ms")
	b.report.Figure("resident memory", joined.Resident, "MiB")
	return nil
}

// held asks the waker how many connections it holds.
func (b *bench) held(ctx context.Context) (held int, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var whole *wire.Report
	err := wire.Follow(ctx, b.waker.StatusAddr, func(report wire.Report) {
		if whole == nil {
			whole = &report
		}
		cancel()
	})
	if whole == nil {
		return 0, err
	}
	for _, status := range whole.Detours {
		held += status.Held
	}
	return held, nil
}
