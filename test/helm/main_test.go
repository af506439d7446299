// Package helm tests that real Helm 4 can upgrade and roll back what Evenkeel and its HPAs have written to.
package helm

import (
	"context"
	"fmt"
	"log"
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

// expectedRefusal is for writes to the namespaces of tests that have ended.
const expectedRefusal = "being terminated"

const values = `
autoscaling:
  extraKinds: [{apiGroup: example.test, resources: [widgets]}]
traffic: {settleTime: 0s}
extraArgs: [--enable-leader-election=false]`

var (
	cluster  *harness.Cluster
	operator *harness.Operator
	// replica is replaced only by tests that do not run in parallel.
	replica *harness.Replica
)

func TestMain(m *testing.M) {
	routers, err := schemas.All()
	if err != nil {
		log.Fatal(err)
	}
	options := harness.Options{
		CRDs: append(routers, harness.RolloutCRDs(), "testdata/widgets.yaml"), NoPrometheus: true, HPASyncPeriod: time.Second,
	}
	harness.Main(options, func(c *harness.Cluster) (err error) {
		cluster = c
		if replica, err = c.Run(context.Background(), harness.Install{Values: values}); err != nil {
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

// restart replaces the shared replica, which may be dead already, by one with further arguments until the test ends.
func restart(t *testing.T, args ...string) {
	t.Helper()
	next, err := replica.Replace(expectedRefusal, args...)
	must(t, err)
	replica = next
	if len(args) > 0 {
		t.Cleanup(func() { restart(t) })
	}
}

// writes returns the operator's write requests in a namespace since a mark.
func writes(t *testing.T, namespace string, since harness.Mark) []harness.Write {
	t.Helper()
	all, err := operator.Writes(since)
	must(t, err)
	return slices.DeleteFunc(all, func(w harness.Write) bool { return w.Namespace != namespace })
}

// awaitRest waits until the operator has written nothing in a namespace for five seconds.
func awaitRest(t *testing.T, namespace string) {
	t.Helper()
	harness.Eventually(t, func() error {
		mark := cluster.Mark()
		time.Sleep(5 * time.Second)
		if sent := writes(t, namespace, mark); len(sent) > 0 {
			return fmt.Errorf("the operator sent %v", sent)
		}
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
