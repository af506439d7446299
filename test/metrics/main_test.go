// Package metrics_test drives Kubernetes' own HPA controller through the
// aggregation layer, with Evenkeel serving the values of Prometheus queries.
package metrics_test

import (
	"context"
	"fmt"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

var (
	cluster  *harness.Cluster
	operator *harness.Operator
	// replica is replaced only by tests that do not run in parallel.
	replica *harness.Replica
)

func TestMain(m *testing.M) {
	harness.Main(harness.Options{}, func(c *harness.Cluster) error {
		cluster = c
		if err := install(context.Background()); err != nil {
			return err
		}
		defer func() { replica.Kill() }()
		if m.Run() != 0 {
			return fmt.Errorf("the operator's log:\n%s", replica.Log())
		}
		return nil
	})
}

func install(ctx context.Context) (err error) {
	operator, err = cluster.Install(ctx, harness.Install{Values: fmt.Sprintf(`
prometheus:
  url: %[1]s
  interval: 1s
  sources: {second: {url: %[1]q}}
extraArgs: [--lease-duration=8s]`, cluster.PrometheusURL)})
	if err == nil {
		replica, err = operator.Start(ctx)
	}
	return err
}

// restart replaces the shared replica by one with further arguments.
func restart(t *testing.T, args ...string) {
	t.Helper()
	_ = replica.Stop() // The test may have killed it.
	next, err := operator.Start(context.Background(), args...)
	must(t, err)
	replica = next
}

const (
	keyMin   = "evenkeel.dev/minReplicas"
	keyQuery = "prometheus.queue.evenkeel.dev/query"
)

// queued is a workload that scales on a queue's length, ten to a pod.
type queued struct {
	*harness.Workload
	keys harness.Keys
}

func deploy(t *testing.T, length int, more harness.Keys) queued {
	t.Helper()
	q := queued{Workload: cluster.Deploy(t, nil)}
	q.keys = harness.Keys{
		"evenkeel.dev/maxReplicas": "10", "prometheus.queue.evenkeel.dev/targetAverageValue": "10",
		keyQuery: fmt.Sprintf(`sum(queue{namespace=%q})`, q.Namespace),
	}
	for key, value := range more {
		q.keys[key] = value
	}
	q.set(t, length)
	q.Annotate(q.keys)
	return q
}

func (q queued) set(t *testing.T, length int) {
	t.Helper()
	cluster.Workload(t, "v1", "Service", q.Namespace, "web").Annotate(harness.Keys{"gauge.sandbox.evenkeel.test/queue": fmt.Sprint(length)})
}

func (q queued) strip() {
	none := harness.Keys{}
	for key := range q.keys {
		none[key] = ""
	}
	q.Annotate(none)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
