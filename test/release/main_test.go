// Package release tests releases by annotation on the sandbox, under the chart's own rights.
package release

import (
	"fmt"
	"log"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	cluster  *harness.Cluster
	operator harness.SharedReplica
)

func TestMain(m *testing.M) {
	gateway, err := schemas.Gateway()
	if err != nil {
		log.Fatal(err)
	}
	harness.Main(harness.Options{CRDs: []string{harness.RolloutCRDs(), gateway}, StartDelay: 500 * time.Millisecond}, func(c *harness.Cluster) error {
		cluster = c
		return operator.RunTests(m, c, harness.Install{Values: fmt.Sprintf(`
prometheus: {url: %q, interval: 1s}
traffic: {settleTime: 1s}
extraArgs: [--enable-leader-election=false]`, c.PrometheusURL)})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
