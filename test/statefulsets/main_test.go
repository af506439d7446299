// Package statefulsets tests releases of StatefulSets on the sandbox, under the chart's own rights.
package statefulsets

import (
	"context"
	"fmt"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// expectedRefusal is for writes to the namespaces of tests that have ended.
const expectedRefusal = "being terminated"

var (
	cluster  *harness.Cluster
	operator *harness.Operator
	// replica is replaced only by tests that do not run in parallel.
	replica *harness.Replica
)

func TestMain(m *testing.M) {
	harness.Main(harness.Options{CRDs: []string{harness.RolloutCRDs()}, StartDelay: 300 * time.Millisecond}, func(c *harness.Cluster) (err error) {
		cluster = c
		replica, err = c.Run(context.Background(), harness.Install{Values: fmt.Sprintf(`
prometheus: {url: %q, interval: 1s}
rollouts: {warmUp: 1s}
extraArgs: [--enable-leader-election=false]`, c.PrometheusURL)})
		if err != nil {
			return err
		}
		operator = replica.Operator
		defer func() { replica.Kill() }()
		if m.Run() != 0 {
			return fmt.Errorf("the operator's log:\n%s", replica.Log())
		}
		return replica.CheckLog(expectedRefusal)
	})
}

// restart kills the shared replica, and starts one with further arguments.
func restart(t *testing.T, args ...string) {
	t.Helper()
	next, err := replica.Replace(expectedRefusal, args...)
	must(t, err)
	replica = next
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
