// Package analysis tests AnalysisRuns and Experiments on the sandbox, under the chart's own RBAC.
package analysis

import (
	"context"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

var (
	cluster *harness.Cluster
	// operator is shared. A test that restarts or reconfigures one installs its own, with an instance id.
	operator *harness.Replica
)

func TestMain(m *testing.M) {
	harness.Main(harness.Options{CRDs: []string{harness.RolloutCRDs()}, NoMetrics: true}, func(c *harness.Cluster) error {
		cluster = c
		values, err := harness.Examples("analysis-providers.md", "# values.yaml")
		if err != nil {
			return err
		}
		if operator, err = c.Run(context.Background(), harness.Install{Values: values[0] + "prometheus: {url: " + c.PrometheusURL + "}"}); err != nil {
			return err
		}
		defer operator.Kill()
		m.Run()
		return nil
	})
}
