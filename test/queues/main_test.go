// Package queues_test scales workloads on real brokers and a real database, through Kubernetes' own HPA controller.
// Kafka is the in-process kfake, and SQS a stand-in.
package queues_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/test/harness"
)

var (
	cluster  *harness.Cluster
	operator *harness.Operator
	replica  *harness.Replica

	// sources is the chart's value. The first is there so that the replica starts with the flag, and nothing asks it.
	sources   = map[string]entry{"unused": {"redis": map[string]string{"address": "127.0.0.1:1"}}}
	sourcesMu sync.Mutex
)

// holds is longer than the sandbox's scale-down window, and than idleAfter.
const holds = 8 * time.Second

func TestMain(m *testing.M) {
	harness.Main(harness.Options{NoPrometheus: true}, func(c *harness.Cluster) (err error) {
		cluster = c
		if operator, err = cluster.Install(context.Background(), chart()); err != nil {
			return err
		}
		if replica, err = operator.Start(context.Background()); err != nil {
			return err
		}
		defer replica.Kill()
		if m.Run() != 0 {
			return fmt.Errorf("the operator's log:\n%s", replica.Log())
		}
		return nil
	})
}

// entry is one source in the chart's values.
type entry map[string]any

func chart() harness.Install {
	values, _ := json.Marshal(sources) // Settings always encode.
	return harness.Install{Values: fmt.Sprintf("{prometheus: {interval: 1s}, sources: %s}", values)}
}

// offer upgrades the chart with a source that is named after the test, and returns that name. The replica is never restarted.
func offer(t *testing.T, e entry) string {
	t.Helper()
	name := strings.ToLower(strings.ReplaceAll(t.Name(), "/", "-"))
	sourcesMu.Lock()
	defer sourcesMu.Unlock()
	sources[name] = e
	must(t, operator.Upgrade(t.Context(), chart()))
	return name
}

const password = "queues-s3cret"

// start runs a server that asks for a password until the test ends, and returns what its source needs to know.
func start[S sourcetest.Server](t *testing.T, start func(sourcetest.Options) (S, error)) (S, sourcetest.Client) {
	t.Helper()
	server, err := start(sourcetest.Options{Dir: t.TempDir(), Password: password})
	must(t, err)
	t.Cleanup(server.Kill)
	return server, sourcetest.Client{Address: server.Address(), PasswordFile: sourcetest.SecretFile(t, password)}
}

var sleepy = harness.Keys{"evenkeel.dev/minReplicas": "0", "evenkeel.dev/idleAfter": "3s"}

// asking returns the keys of a worker that takes ten of what the question counts.
func asking(from string, question source.Question) harness.Keys {
	prefix := "queue.work.evenkeel.dev/"
	fields := map[string]string{"queue": question.Queue, "consumer": question.Consumer}
	if question.Text != "" {
		prefix, fields = "sql.work.evenkeel.dev/", map[string]string{"query": question.Text}
	}
	keys := harness.Keys{"evenkeel.dev/maxReplicas": "10", prefix + "source": from, prefix + "targetAverageValue": "10"}
	for field, value := range fields {
		if value != "" {
			keys[prefix+field] = value
		}
	}
	return keys
}

func deploy(t *testing.T, keys ...harness.Keys) *harness.Workload {
	t.Helper()
	all := harness.Keys{}
	for _, some := range keys {
		maps.Copy(all, some)
	}
	return cluster.Deploy(t, all)
}

func must(t *testing.T, err error) {
	t.Helper()
	sourcetest.Must(t, err)
}
