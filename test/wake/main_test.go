// Package wake_test runs the operator and two wakers behind a real Traefik, in a network namespace where the simulated pods answer.
package wake_test

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	cluster  *harness.Cluster
	install  *harness.Operator
	operator harness.SharedReplica
	// wakers are replaced only by a test that does not run in parallel.
	wakers [2]*harness.Waker
	// notIsolated is why the tests share the host's network, where neither pods nor wakers can serve.
	notIsolated error
)

func TestMain(m *testing.M) {
	testing.Init()
	_ = flag.Set("test.parallel", "16") // Tests mostly wait, so more can run at once than there are cores.
	flag.Parse()
	gatewayCRDs, err := schemas.Gateway() // It may download, so it comes before the network goes.
	if err != nil {
		log.Fatal(err)
	}
	if notIsolated = harness.Isolate(); notIsolated != nil {
		m.Run()
		return
	}
	harness.Main(harness.Options{CRDs: []string{gatewayCRDs, harness.RolloutCRDs()}, ServePods: true, NoPrometheus: true}, func(c *harness.Cluster) (err error) {
		cluster = c
		ctx := context.Background()
		if install, err = c.Install(ctx, harness.Install{}); err != nil {
			return err
		}
		if operator.Replica, err = install.Start(ctx); err != nil {
			return err
		}
		defer func() { operator.Kill() }()
		for i := range wakers {
			if wakers[i], err = startWaker(ctx); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, wakers[i].Kill()) }()
		}
		m.Run()
		return operator.CheckLog("being terminated")
	})
}

// startWaker shortens the drain, which is all that a test of it would wait for.
func startWaker(ctx context.Context) (*harness.Waker, error) {
	return install.StartWaker(ctx, "--drain-delay=3s")
}

func needIsolation(t *testing.T) {
	t.Helper()
	if notIsolated != nil && os.Getenv("CI") != "" {
		t.Fatal(notIsolated)
	} else if notIsolated != nil {
		t.Skip(notIsolated)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
