// Package rollouts tests the Rollout controller on the sandbox, under the chart's own rights.
package rollouts

import (
	"context"
	"fmt"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

var (
	cluster  *harness.Cluster
	operator *harness.Replica
)

func TestMain(m *testing.M) {
	options := harness.Options{
		CRDs: []string{harness.RolloutCRDs()}, StartDelay: 300 * time.Millisecond,
		HPASyncPeriod: 2 * time.Second, HPADownscaleWindow: 6 * time.Second,
	}
	harness.Main(options, func(c *harness.Cluster) (err error) {
		cluster = c
		values := fmt.Sprintf("{traffic: {settleTime: 1s}, rollouts: {warmUp: 3s}, prometheus: {url: %q, interval: 1s}}", c.PrometheusURL)
		if operator, err = c.Run(context.Background(), harness.Install{Values: values}); err != nil {
			return err
		}
		defer operator.Kill()
		m.Run()
		return operator.CheckLog("ValidatingAdmissionPolicy")
	})
}
