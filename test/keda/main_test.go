// Package keda tests the move from KEDA: what preflight prints, and what comes of pasting it.
package keda

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/cli"
	"evenkeel.dev/evenkeel/internal/inspect/preflight"
	"evenkeel.dev/evenkeel/test/harness"
)

func TestMain(m *testing.M) {
	if os.Getenv("KEDA_OPERATOR") != "" {
		if err := harness.Isolate(); err != nil { // KEDA's operator listens on every address.
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	m.Run()
}

func start(t *testing.T, options harness.Options) *harness.Cluster {
	t.Helper()
	options.NoMetrics, options.NoPrometheus = true, true
	cluster, err := harness.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster
}

// report runs evenkeel preflight.
func report(t *testing.T, cluster *harness.Cluster, args ...string) (output string, status int) {
	var out bytes.Buffer
	status = cli.Run(t.Context(), append([]string{"evenkeel", "preflight", "--kubeconfig", cluster.Kubeconfig}, args...), strings.NewReader(""), &out, &out)
	return out.String(), status
}

// findings returns those on KEDA, from the JSON output.
func findings(t *testing.T, cluster *harness.Cluster, args ...string) (found []preflight.Finding) {
	t.Helper()
	output, _ := report(t, cluster, append(args, "-o", "json")...)
	var all struct{ Items []preflight.Finding }
	if err := json.Unmarshal([]byte(output), &all); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, finding := range all.Items {
		if finding.Topic == preflight.KEDA {
			found = append(found, finding)
		}
	}
	return found
}
