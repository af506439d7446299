// Package statefulsets tests releases of StatefulSets on the sandbox, under the chart's own rights.
package statefulsets

import (
	"fmt"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

var (
	cluster  *harness.Cluster
	operator harness.SharedReplica
)

func TestMain(m *testing.M) {
	harness.Main(harness.Options{CRDs: []string{harness.RolloutCRDs()}, StartDelay: 300 * time.Millisecond}, func(c *harness.Cluster) error {
		cluster = c
		return operator.RunTests(m, c, harness.Install{Values: fmt.Sprintf(`
prometheus: {url: %q, interval: 1s}
rollouts: {warmUp: 1s}
extraArgs: [--enable-leader-election=false]`, c.PrometheusURL)})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
