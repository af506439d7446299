package charts_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// chart is one Helm release named web, in a namespace of its own.
type chart struct {
	t                    *testing.T
	helmProgram          string
	path, namespace      string
	valuesFile, workload string
}

// newChart skips the test unless the variable leads to a chart. values are those of every install and upgrade.
func newChart(t *testing.T, variable, workload, values string) *chart {
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("set %s to run this test (see this package's comment)", variable)
	}
	c := &chart{
		t: t, helmProgram: harness.Program(t, "helm"), path: path, namespace: cluster.Namespace(t),
		valuesFile: filepath.Join(t.TempDir(), "values.yaml"), workload: workload,
	}
	must(t, os.WriteFile(c.valuesFile, []byte("fullnameOverride: web\n"+values), 0o600))
	operator.LogOnFailure(t, c.namespace)
	return c
}

func (c *chart) try(program string, args ...string) error {
	output, err := exec.CommandContext(c.t.Context(), program, append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", c.namespace)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, output)
	}
	return nil
}

// helm always waits, and for longer than any release here takes.
func (c *chart) helm(args ...string) error {
	return c.try(c.helmProgram, append(args, "--wait", "--timeout=3m")...)
}

func (c *chart) upgrade(set string) error {
	return c.helm("upgrade", "--install", "web", c.path, "--values", c.valuesFile, "--set-string", set)
}

func (c *chart) startUpgrade(set string) <-chan error {
	return inBackground(func() error { return c.upgrade(set) })
}

// inBackground returns where the outcome of a command will arrive.
func inBackground(command func() error) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- command() }()
	return outcome
}

// keepsWaiting fails the test if a command has ended, or does within a few seconds.
func (c *chart) keepsWaiting(outcome <-chan error) {
	c.t.Helper()
	select {
	case err := <-outcome:
		c.t.Fatalf("the command has not waited for the release, and ended with: %v", err)
	case <-time.After(5 * time.Second):
	}
}

// failedAtOnce fails the test unless Helm has been told of a failure. Running out of time is not that.
func (c *chart) failedAtOnce(err error) {
	c.t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, "status: Failed") || strings.Contains(text, "context deadline exceeded") {
		c.t.Fatalf("want Helm to fail with the release, but it ended with: %v", err)
	}
}

// evenkeel runs a command on the workload.
func (c *chart) evenkeel(command string) error {
	program, err := harness.BuildEvenkeel()
	if err != nil {
		return err
	}
	return c.try(program, command, c.workload)
}

func (c *chart) get(name string, object client.Object) error {
	return cluster.Client.Get(c.t.Context(), client.ObjectKey{Namespace: c.namespace, Name: name}, object)
}

func (c *chart) list(list client.ObjectList) {
	c.t.Helper()
	must(c.t, cluster.Client.List(c.t.Context(), list, client.InNamespace(c.namespace)))
}

// pods are sorted by name, and leave out those that are terminating.
func (c *chart) pods() []corev1.Pod {
	var pods corev1.PodList
	c.list(&pods)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// await waits until all the checks pass at once.
func (c *chart) await(checks ...func() error) {
	c.t.Helper()
	harness.Eventually(c.t, func() (err error) {
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		return err
	})
}

func (c *chart) is(phase v1alpha1.RolloutPhase) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		if err := c.get("web", &ro); err != nil {
			return err
		}
		if ro.Status.Phase != phase {
			return fmt.Errorf("the Rollout is %s, want %s: %s", ro.Status.Phase, phase, ro.Status.Message)
		}
		return nil
	}
}

// tagOf returns the tag of a pod's image, and says so if the pod is not ready.
func tagOf(pod *corev1.Pod) string {
	_, tag, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
	if !harness.PodReady(pod) {
		return tag + " (not ready)"
	}
	return tag
}
