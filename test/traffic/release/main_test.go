// Package release_test runs the whole operator through routed releases: each example under its router's real
// schema, and then with a real proxy in front of the simulated pods.
package release_test

import (
	"context"
	"log"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	cluster  *harness.Cluster
	operator *harness.Replica
	// notIsolated is why the tests share the host's network, where pods cannot serve.
	notIsolated error
)

func TestMain(m *testing.M) {
	crds, err := schemas.All() // It may download, so it comes before the network goes.
	if err != nil {
		log.Fatal(err)
	}
	notIsolated = harness.Isolate()
	harness.Main(harness.Options{CRDs: append(crds, harness.RolloutCRDs()), ServePods: notIsolated == nil}, func(c *harness.Cluster) (err error) {
		cluster = c
		if operator, err = c.Run(context.Background(), harness.Install{}); err != nil {
			return err
		}
		defer operator.Kill()
		m.Run()
		return nil
	})
}
