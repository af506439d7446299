// Package nights tests namespaces that sleep, and warm-ups, on the sandbox under the chart's own rights.
package nights

import (
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

var (
	cluster  *harness.Cluster
	operator harness.SharedReplica
)

func TestMain(m *testing.M) {
	harness.Main(harness.Options{CRDs: []string{harness.RolloutCRDs()}, StartDelay: 500 * time.Millisecond}, func(c *harness.Cluster) error {
		cluster = c
		return operator.RunTests(m, c, harness.Install{Values: `extraArgs: [--enable-leader-election=false]`})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
