// Package charts_test takes other projects' Helm charts, unmodified, through good and bad releases by their values alone.
//
// The charts are those of github.com/prometheus-community/helm-charts. A test skips unless its variable has the chart's absolute path:
//
//	BLACKBOX_EXPORTER_CHART  charts/prometheus-blackbox-exporter, a Deployment with checksum/config
//	ALERTMANAGER_CHART       charts/alertmanager, a StatefulSet
package charts_test

import (
	"os"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

const blackboxExporter, alertmanager = "BLACKBOX_EXPORTER_CHART", "ALERTMANAGER_CHART"

var (
	cluster  *harness.Cluster
	operator harness.SharedReplica
)

func TestMain(m *testing.M) {
	if os.Getenv(blackboxExporter) == "" && os.Getenv(alertmanager) == "" {
		m.Run() // Every test skips.
		return
	}
	harness.Main(harness.Options{CRDs: []string{harness.RolloutCRDs()}, NoPrometheus: true}, func(c *harness.Cluster) error {
		cluster = c
		install := harness.Install{Values: "{rollouts: {copySecrets: true}, extraArgs: [--enable-leader-election=false]}"}
		return operator.RunTests(m, c, install)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
