// Command autoscale measures the cost of autoscaling a fleet, on the
// sandbox: for Evenkeel and, given its operator, for KEDA.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

var (
	deployments = flag.Int("deployments", 5000, "Deployments in the cluster")
	annotated   = flag.Int("annotated", 1000, "how many of them are autoscaled")
	rest        = flag.Duration("rest", time.Minute, "how long to watch the operator at rest: a multiple of "+round.String())
	only        = measure.Only("the parts to run", "cpu", "prometheus", "redis")
	keda        = flag.String("keda", os.Getenv("KEDA_OPERATOR"), "path of KEDA's operator, to measure beside Evenkeel")
	kedaCRDs    = flag.String("keda-crds", os.Getenv("KEDA_CRDS"), "file or folder of KEDA's CRDs")
)

func main() { measure.Main(run) }

func run(ctx context.Context) error {
	if *rest <= 0 || *rest%round != 0 {
		return fmt.Errorf("-rest must be a multiple of %s, so that it holds whole rounds of requests", round)
	}
	if *keda != "" {
		if *kedaCRDs == "" {
			return errors.New("-keda needs -keda-crds")
		}
		if err := harness.Isolate(); err != nil {
			return err
		}
	}
	var report measure.Report
	for _, part := range []struct {
		name, metric string
		run          func(context.Context, *measure.Report) error
	}{{"cpu", "CPU", onCPU}, {"prometheus", "a Prometheus query each", onPrometheus}, {"redis", "a Redis list each", onRedis}} {
		if !only.Any(part.name) {
			continue
		}
		report.Title(fmt.Sprintf("%d of %d Deployments, scaled on %s", *annotated, *deployments, part.metric))
		if err := part.run(ctx, &report); err != nil {
			return err
		}
	}
	return report.Err()
}
