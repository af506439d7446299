// Command mixed measures Evenkeel, with the chart's default values, on a fleet of annotated Deployments that has everything
// switched on: pods, HPAs, routes, tracked configuration, notifications and history.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	deployments = flag.Int("deployments", 2000, "annotated Deployments in the fleet")
	namespaces  = flag.Int("namespaces", 100, "how many namespaces they are spread over")
	releases    = flag.Int("releases", 50, "how many of them release at once")
	aborts      = flag.Int("aborts", 10, "how many more are aborted meanwhile")
	rest        = flag.Duration("rest", time.Minute, "how long to watch the operator at rest")
)

// aftermath outlasts the writes that Evenkeel puts off. The last is the history's, a minute after a change of size.
const aftermath = 70 * time.Second

// stage is a sandbox with Evenkeel running.
type stage struct {
	*harness.Cluster
	evenkeel *measure.Contender
	process  *measure.Running
	receiver *harness.Receiver
	report   *measure.Report
	// memoryLimit is the chart's, in MiB.
	memoryLimit float64
	// installed is when the whole fleet was in force.
	installed time.Time
}

func main() { measure.Main(run) }

func run(ctx context.Context) error {
	if min(*namespaces, *releases, *aborts) < 1 || *releases+*aborts > *deployments {
		return errors.New("-namespaces, -releases and -aborts must be at least 1, and -deployments at least the last two together")
	}
	gateway, err := schemas.Gateway()
	if err != nil {
		return err
	}
	cluster, err := harness.Start(harness.Options{
		CRDs: []string{harness.RolloutCRDs(), gateway}, NoPrometheus: true, HPASyncPeriod: 15 * time.Second,
		Controllers: []string{"deployment", "replicaset", "endpointslice", "serviceaccount", "horizontal-pod-autoscaler"},
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	s := &stage{Cluster: cluster, receiver: harness.NewReceiver(), report: &measure.Report{}}
	defer s.receiver.Close()
	if err := s.install(ctx); err != nil {
		return err
	}
	defer func() { s.process.Stop() }()
	for _, part := range []func(context.Context) error{s.setUp, s.releaseAndAbort, s.restAfterwards, s.restart} {
		if err := part(ctx); err != nil {
			return fmt.Errorf("%w\n%s", err, s.process.LastWords())
		}
	}
	return s.report.Err()
}

func (s *stage) install(ctx context.Context) (err error) {
	if s.evenkeel, err = measure.Evenkeel(ctx, s.Cluster, ""); err != nil {
		return err
	}
	var installed appsv1.Deployment
	if err := errors.Join(s.Client.Get(ctx, measure.Install, &installed), measure.NotifyAt(ctx, s.Client, s.receiver)); err != nil {
		return err
	}
	s.memoryLimit = installed.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().AsApproximateFloat64() / (1 << 20)
	s.process, err = s.evenkeel.Start(ctx)
	return err
}

func (s *stage) restAfterwards(context.Context) error {
	s.report.Title("At rest, after all that")
	time.Sleep(aftermath)
	return s.watchRest("mixed", s.Mark())
}

func (s *stage) restart(ctx context.Context) error {
	s.report.Title("A restart, and the rest that follows")
	mark := s.Mark()
	s.process.Stop()
	next, err := s.evenkeel.Start(ctx)
	if err != nil {
		return err
	}
	s.process = next
	err = measure.Until(ctx, "a pass over each Deployment", func() (bool, error) {
		time.Sleep(5 * time.Second) // A scrape is costly.
		metrics, err := s.process.Metrics()
		return metrics.Sum("workqueue_depth", nil) == 0 && len(metrics.Series("rollout_reconcile", nil)) >= *deployments, err
	})
	started, usageErr := measure.UsageOf(s.process.PID)
	reads, readsErr := s.process.Reads()
	if err := errors.Join(err, usageErr, readsErr); err != nil {
		return err
	}
	s.report.Figure("CPU to start up", started.CPU.Seconds(), "s")
	s.report.Figure("Reads to start up", reads, "")
	return s.watchRest("mixed-restarted", mark)
}

// watchRest reports what the process costs while nothing changes, and its writes since a mark. name is for its profiles.
func (s *stage) watchRest(name string, since harness.Mark) error {
	resting, profiled := s.Mark(), s.process.ProfileCPU(name+"-cpu", *rest)
	before, beforeErr := s.process.Reads()
	usage, usageErr := s.process.Rest(*rest)
	after, afterErr := s.process.Reads()
	writes, writesErr := s.evenkeel.Writes(since)
	all, allErr := s.Writes(resting, "")
	if err := errors.Join(beforeErr, usageErr, afterErr, writesErr, allErr, profiled()); err != nil {
		return err
	}
	s.report.AtMost("Writes", float64(len(writes)), 0, "")
	for _, write := range writes[:min(len(writes), 5)] {
		fmt.Println("    such as", write)
	}
	refused := slices.DeleteFunc(all, func(w harness.Write) bool { return w.Code != http.StatusUnprocessableEntity })
	s.report.Figure("Writes that the policy refuses in a minute", float64(len(refused))/rest.Minutes(), "")
	s.report.Figure("Reads in a minute", (after-before)/rest.Minutes(), "")
	s.report.Figure("CPU", 1000*usage.CPU.Seconds()/rest.Seconds(), "m")
	s.report.Figure("Most private memory", usage.Private, "MiB")
	s.report.AtMost("Peak resident memory, since the process started", usage.Peak, s.memoryLimit, "MiB")
	return s.process.Profile(name+"-heap", "heap?gc=1")
}
