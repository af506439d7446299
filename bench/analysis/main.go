// Command analysis measures whether many concurrent AnalysisRuns stay on schedule, and what they
// cost. It runs the operator on the sandbox, and exits with status 1 if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	namespace = "default"
	// tolerance is how late a measurement may begin.
	tolerance = time.Second
)

type bench struct {
	runs, stuck, count int
	interval           time.Duration

	cluster  *harness.Cluster
	operator *harness.Replica
	provider *provider
	report   measure.Report
}

func main() {
	b := &bench{provider: newProvider()}
	flag.IntVar(&b.runs, "runs", 500, "runs that measure side by side")
	flag.IntVar(&b.stuck, "stuck", 50, "further runs whose provider never answers")
	flag.IntVar(&b.count, "count", 12, "measurements in each run")
	flag.DurationVar(&b.interval, "interval", 10*time.Second, "time between a run's measurements")
	measure.Main(b.run)
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.runs < 1 || b.count < 2 || b.interval < time.Second {
		return errors.New("-runs must be at least 1, -count 2 and -interval 1s")
	}
	server := httptest.NewServer(b.provider)
	defer server.Close()
	b.cluster, err = harness.Start(harness.Options{CRDs: []string{harness.RolloutCRDs()}, Controllers: []string{"none"}, NoMetrics: true, NoPrometheus: true})
	if err != nil {
		return err
	}
	defer b.cluster.Stop()
	if b.operator, err = b.cluster.Run(ctx, harness.Install{}); err != nil {
		return err
	}
	defer b.operator.Kill()

	if err := b.create(ctx, server.URL, stuckPrefix, b.stuck); err != nil {
		return err
	}
	mark := b.cluster.Mark()
	b.report.Title(fmt.Sprintf("%d runs that measure %d times, every %s, beside %d whose provider hangs", b.runs, b.count, b.interval, b.stuck))
	if err := b.create(ctx, server.URL, "run", b.runs); err != nil {
		return err
	}
	steady := time.Duration(b.count-1) * b.interval
	usage, err := measure.Watch(b.operator.Process.Pid, steady)
	if err != nil {
		return err
	}
	recorded, err := b.awaitVerdicts(ctx)
	if err != nil {
		return err
	}
	b.reportSchedule()
	if err := b.reportWrites(mark, recorded); err != nil {
		return err
	}
	b.report.Figure("operator CPU", 1000*usage.CPU.Seconds()/steady.Seconds(), "millicores")
	b.report.Figure("operator private memory", usage.Private, "MiB")
	return b.report.Err()
}

func (b *bench) create(ctx context.Context, address, prefix string, n int) error {
	return measure.Each(n, func(i int) error {
		name := fmt.Sprintf("%s-%d", prefix, i)
		run := &v1alpha1.AnalysisRun{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"bench": prefix}},
			Spec: v1alpha1.AnalysisRunSpec{Args: []v1alpha1.Arg{{Name: "run", Value: &name}}, Metrics: []v1alpha1.Metric{{
				Name: "error-rate", Count: new(intstr.FromInt(b.count)), Interval: v1alpha1.Duration(b.interval.String()), SuccessCondition: "result[0] < 0.01",
				Provider: v1alpha1.MetricProvider{Prometheus: &v1alpha1.PrometheusMetric{Address: address, Query: "{{args.run}}", Timeout: new(int64(3600))}},
			}}},
		}
		return b.cluster.Client.Create(ctx, run)
	})
}

func (b *bench) reportSchedule() {
	gaps := b.provider.gaps()
	slices.Sort(gaps)
	b.report.Figure("shortest gap between a run's requests", gaps[0].Seconds(), "s")
	b.report.Figure("median gap", gaps[len(gaps)/2].Seconds(), "s")
	b.report.Figure("99th percentile", gaps[len(gaps)*99/100].Seconds(), "s")
	b.report.AtMost("longest gap", gaps[len(gaps)-1].Seconds(), (b.interval + tolerance).Seconds(), "s")
}

func (b *bench) reportWrites(since harness.Mark, recorded int) error {
	writes, err := b.operator.Writes(since)
	if err != nil {
		return err
	}
	writes = slices.DeleteFunc(writes, func(w harness.Write) bool {
		return w.Resource != "analysisruns" || strings.HasPrefix(w.Name, stuckPrefix)
	})
	b.report.Figure("measurements recorded", float64(recorded), "")
	b.report.AtMost("requests whose answer was not recorded", float64(b.provider.answered()-recorded), 0, "")
	b.report.AtMost("writes to the runs, with one to start each", float64(len(writes)), float64(recorded+b.runs), "")
	return nil
}

// awaitVerdicts returns the number of measurements recorded, once every run has passed.
func (b *bench) awaitVerdicts(ctx context.Context) (recorded int, err error) {
	err = measure.Until(ctx, "every run to pass", func() (bool, error) {
		if b.provider.answered() < b.runs*b.count { // Listing the runs any sooner would hold them up.
			return false, nil
		}
		var runs v1alpha1.AnalysisRunList
		err := b.cluster.Client.List(ctx, &runs, client.InNamespace(namespace), client.MatchingLabels{"bench": "run"})
		recorded = 0
		for _, run := range runs.Items {
			if run.Status.Phase == v1alpha1.AnalysisPhaseSuccessful {
				recorded += int(run.Status.MetricResults[0].Count)
			}
		}
		return recorded == b.runs*b.count, err
	})
	return recorded, err
}
