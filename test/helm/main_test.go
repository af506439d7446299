// Package helm tests that real Helm 4 can upgrade and roll back what Evenkeel and its HPAs have written to.
package helm

import (
	"fmt"
	"log"
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

const values = `
autoscaling:
  extraKinds: [{apiGroup: example.test, resources: [widgets]}]
traffic: {settleTime: 0s}
extraArgs: [--enable-leader-election=false]`

var (
	cluster  *harness.Cluster
	operator harness.SharedReplica
)

func TestMain(m *testing.M) {
	routers, err := schemas.All()
	if err != nil {
		log.Fatal(err)
	}
	options := harness.Options{
		CRDs: append(routers, harness.RolloutCRDs(), "testdata/widgets.yaml"), NoPrometheus: true, HPASyncPeriod: time.Second,
	}
	harness.Main(options, func(c *harness.Cluster) error {
		cluster = c
		return operator.RunTests(m, c, harness.Install{Values: values})
	})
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
