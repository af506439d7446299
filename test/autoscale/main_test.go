// Package autoscale_test runs the operator, with no Prometheus, against the real control plane.
package autoscale_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/test/harness"
)

const chart = "../../deploy/evenkeel"

const values = `
autoscaling:
  extraKinds: [{apiGroup: example.test, resources: [widgets]}]
rollouts: {mode: "off"}
extraArgs: [--lease-duration=8s]
`

var (
	cluster  *harness.Cluster
	operator *harness.Operator
	// replica is replaced only by tests that do not run in parallel.
	replica *harness.Replica
)

func TestMain(m *testing.M) {
	harness.Main(harness.Options{NoPrometheus: true, CRDs: []string{harness.RolloutCRDs()}}, func(c *harness.Cluster) (err error) {
		cluster = c
		install := harness.Install{Namespace: "platform", Values: values}
		if _, err := exec.LookPath("helm"); err == nil {
			install.Apply = helmInstall
		}
		if replica, err = c.Run(context.Background(), install); err != nil {
			return err
		}
		operator = replica.Operator
		defer func() { replica.Kill() }()
		if m.Run() != 0 {
			return fmt.Errorf("the operator's log:\n%s", replica.Log())
		}
		return nil
	})
}

func helm(args ...string) (string, error) {
	output, err := exec.Command("helm", append(args, "--kubeconfig", cluster.Kubeconfig)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s", args[0], err, output)
	}
	return string(output), nil
}

func helmInstall(release deploy.Release) error {
	args := []string{"install", release.Name, chart, "--namespace", release.Namespace, "--create-namespace"}
	for i, text := range release.Values {
		path := filepath.Join(cluster.Dir, fmt.Sprintf("%s-%d.yaml", release.Name, i))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
		args = append(args, "--values", path)
	}
	_, err := helm(args...)
	return err
}

// restart replaces the shared replica by one with further arguments, until the test ends.
func restart(t *testing.T, args ...string) {
	t.Helper()
	swap := func(args ...string) {
		if err := replica.Stop(); err != nil {
			t.Errorf("the operator did not shut down cleanly: %v\n%s", err, replica.Log())
		}
		next, err := operator.Start(context.Background(), args...)
		if err != nil {
			t.Fatal(err)
		}
		replica = next
	}
	swap(args...)
	if len(args) > 0 {
		t.Cleanup(func() { swap() })
	}
}

const (
	keyMin = "evenkeel.dev/minReplicas"
	keyMax = "evenkeel.dev/maxReplicas"
	keyCPU = "cpu.evenkeel.dev/targetAverageUtilization"
)

func onCPU(most int) harness.Keys { return harness.Keys{keyMax: fmt.Sprint(most), keyCPU: "50"} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
