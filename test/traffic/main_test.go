// Package traffic_test runs the routing engine on a real API server, under the chart's rights and the routers' real
// schemas. The tests stand in for the Rollout controller; package release has the whole operator.
package traffic_test

import (
	"context"
	"log"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	cluster *harness.Cluster
	install *harness.Operator
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	crds, err := schemas.All()
	if err != nil {
		log.Fatal(err)
	}
	options := harness.Options{
		CRDs: append(crds, harness.RolloutCRDs()), Controllers: []string{"deployment", "replicaset", "endpointslice"}, NoMetrics: true, NoPrometheus: true,
	}
	harness.Main(options, func(c *harness.Cluster) (err error) {
		cluster = c
		if install, err = c.Install(context.Background(), harness.Install{Values: "{replicaCount: 0, traffic: {aws: {verifyTargetGroups: true}}}"}); err != nil {
			return err
		}
		m.Run()
		return nil
	})
}
