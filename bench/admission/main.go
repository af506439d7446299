// Command admission measures the time that Evenkeel's webhooks and its admission policy add to a request.
//
// The API server times each of its admission plugins, but its histograms' first bucket ends at 5 ms. So requests are sent one at
// a time to an idle cluster, with a scrape after each: what the histograms' sums have gained is then that one request's time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	samples    = flag.Int("samples", 300, "how often each request is timed")
	neighbours = flag.Int("neighbours", 100, "further annotated Deployments in the namespace")
	only       = measure.Only("the requests to time: those for objects that are Evenkeel's concern, or the others", "ours", "others")
)

// goal is for the 99th percentile, in milliseconds.
const goal = 5

// stage is a sandbox with Evenkeel running.
type stage struct {
	*harness.Cluster
	process *measure.Running
	// asController acts as Kubernetes' Deployment controller.
	asController client.Client
	report       *measure.Report
}

func main() { measure.Main(run) }

func run(ctx context.Context) error {
	if *samples < 1 {
		return errors.New("-samples must be at least 1")
	}
	gateway, err := schemas.Gateway()
	if err != nil {
		return err
	}
	cluster, err := harness.Start(harness.Options{
		CRDs: []string{harness.RolloutCRDs(), gateway}, NoMetrics: true, NoPrometheus: true,
		Controllers: []string{"deployment", "replicaset", "statefulset", "endpointslice", "serviceaccount"},
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	evenkeel, err := measure.Evenkeel(ctx, cluster, "")
	if err != nil {
		return err
	}
	s := &stage{Cluster: cluster, report: &measure.Report{}}
	if s.process, err = evenkeel.Start(ctx); err != nil {
		return err
	}
	defer s.process.Stop()
	if err := s.setUp(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.checkCovered(ctx, s.ours()), s.checkPolicy(ctx)); err != nil {
		return err
	}
	if only.Any("ours") {
		profiled := s.process.ProfileCPU("admission-cpu", time.Minute)
		if err := errors.Join(s.timeAll(ctx, s.ours()), profiled()); err != nil {
			return err
		}
	}
	if only.Any("others") {
		if err := s.timeAll(ctx, s.others()); err != nil {
			return err
		}
	}
	return s.report.Err()
}

func (s *stage) timeAll(ctx context.Context, requests []request) error {
	for _, r := range requests {
		s.report.Title(r.title)
		before, beforeErr := measure.UsageOf(s.process.PID)
		timings, err := s.time(ctx, r)
		after, afterErr := measure.UsageOf(s.process.PID)
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return fmt.Errorf("%s: %w", r.title, err)
		}
		s.reportTimings(r, timings)
		if len(r.webhooks) > 0 {
			s.report.Figure("Evenkeel's CPU for each", 1000*(after.CPU-before.CPU).Seconds()/float64(warmUp+*samples), "ms")
		}
	}
	return nil
}

func (s *stage) reportTimings(r request, timings []timing) {
	millis := func(share float64, figure func(timing) time.Duration) float64 {
		var values []float64
		for _, t := range timings {
			values = append(values, 1000*figure(t).Seconds())
		}
		return measure.Quantile(values, share)
	}
	s.report.Figure("The whole request: median", millis(0.5, func(t timing) time.Duration { return t.request }), "ms")
	s.report.Figure("Of that, admission: median", millis(0.5, timing.admission), "ms")
	s.report.Figure("  to decide whether to call a webhook", millis(0.5, func(t timing) time.Duration { return t.webhooks - t.inCalls }), "ms")
	s.report.Figure("  in the policy", millis(0.5, func(t timing) time.Duration { return t.policy }), "ms")
	if len(r.webhooks) > 0 {
		s.report.Figure("  in calls of "+strings.Join(r.webhooks, ", "), millis(0.5, func(t timing) time.Duration { return t.inCalls }), "ms")
	}
	s.report.AtMost("Admission: 99th percentile", millis(0.99, timing.admission), goal, "ms")
	if len(r.webhooks) == 0 {
		calls := 0
		for _, t := range timings {
			calls += len(t.called)
		}
		s.report.AtMost("Calls of webhooks", float64(calls), 0, "")
	}
}

func shortName(webhook string) string { return strings.TrimSuffix(webhook, "."+annotation.Domain) }
