package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/source/redis/redistest"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/test/harness"
)

// Each workload has a list of its own, with work for one pod in it.
const listLength, listTarget = 5, "10"

func list(i int) string { return fmt.Sprintf("jobs-%d", i) }

// onRedis has Kubernetes' HPA controller ask for every value, as onPrometheus does.
func onRedis(ctx context.Context, report *measure.Report) error {
	f, err := startFleet(harness.Options{NoPrometheus: true})
	if err != nil {
		return err
	}
	defer f.stop()
	dir, err := os.MkdirTemp(f.Dir, "redis")
	if err != nil {
		return err
	}
	server, err := redistest.Start(sourcetest.Options{Dir: dir})
	if err != nil {
		return fmt.Errorf("start Redis: %w", err)
	}
	defer server.Kill()
	if err := errors.Join(
		measure.Each(*annotated, func(i int) error { return server.SetList(list(i), listLength) }),
		f.seed(ctx, func(i int) harness.Keys {
			const subject = "queue.jobs.evenkeel.dev/"
			return harness.Keys{keyMax: "10", subject + "source": "cache", subject + "queue": list(i), subject + "targetAverageValue": listTarget}
		}),
	); err != nil {
		return err
	}

	spent, err := f.startAndRestart(ctx, fmt.Sprintf("sources: {cache: {redis: {address: %q}}}", server.Address()), 55, report)
	if err == nil {
		err = reportRedis(ctx, server, "Evenkeel", report)
	}
	if err != nil {
		return err
	}
	if err := f.compare(ctx, spent, costRows(0.2, 0), report, func(i int) string {
		return fmt.Sprintf("{type: redis, metadata: {address: %q, listName: %q, listLength: %q}}", server.Address(), list(i), listTarget)
	}); err != nil || *keda == "" {
		return err
	}
	return errors.Join(f.awaitActive(ctx), reportRedis(ctx, server, "KEDA", report))
}

var connectedClients = regexp.MustCompile(`connected_clients:(\d+)`)

// reportRedis counts the connections of the one contender that is running.
func reportRedis(ctx context.Context, server *redistest.Server, contender string, report *measure.Report) error {
	info, err := server.Admin.Info(ctx, "clients").Result()
	match := connectedClients.FindStringSubmatch(info)
	if match == nil {
		return errors.Join(errors.New("no count of clients came from Redis"), err)
	}
	all, _ := strconv.Atoi(match[1]) // The pattern admits only digits.
	report.Figure("Connections of "+contender+" to Redis", float64(all-int(server.Admin.PoolStats().TotalConns)), "")
	return nil
}
