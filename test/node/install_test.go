package node_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

const ownNamespace = "evenkeel-system"

// installed is how the tests so far have left Evenkeel.
var installed struct{ atAll, withPrometheus bool }

// needEvenkeel installs the chart with its default values, and so with the image that containerd has imported from the archive.
func needEvenkeel(t *testing.T) {
	t.Helper()
	needNode(t)
	t.Cleanup(func() { checkEvenkeelLogs(t) })
	if installed.atAll {
		return
	}
	cluster.Apply(t, "", `{apiVersion: v1, kind: Namespace, metadata: {name: `+ownNamespace+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	began := time.Now()
	helm(t, "install evenkeel deploy/evenkeel")
	t.Logf("helm install --wait took %s", time.Since(began).Round(time.Second))
	installed.atAll = true
}

// needPrometheus is needEvenkeel with the one value that names the Prometheus.
func needPrometheus(t *testing.T) {
	t.Helper()
	needEvenkeel(t)
	if !installed.withPrometheus {
		helm(t, "upgrade evenkeel deploy/evenkeel --set prometheus.url="+prometheusURL)
		installed.withPrometheus = true
	}
}

func helm(t *testing.T, command string) {
	t.Helper()
	run(t, "helm "+command+" --namespace "+ownNamespace+" --wait --timeout 8m")
}

func evenkeelLogs(t *testing.T) string {
	logs, err := shell(context.Background(), "kubectl logs --namespace "+ownNamespace+" --selector app.kubernetes.io/instance=evenkeel --tail -1 --ignore-errors")
	if err != nil {
		t.Error(err)
	}
	return logs
}

func checkEvenkeelLogs(t *testing.T) {
	for line := range strings.Lines(evenkeelLogs(t)) {
		for _, trouble := range []string{"forbidden", "panic", "not at rest", "PodSecurity"} {
			if strings.Contains(line, trouble) {
				t.Errorf("Evenkeel logged: %s", line)
				return
			}
		}
	}
}

func TestTheWebhooksAnswerThroughTheService(t *testing.T) {
	needEvenkeel(t)
	a := deploy(t, 3, harness.Keys{"evenkeel.dev/minReplicas": "3", "evenkeel.dev/maxReplicas": "4", "cpu.evenkeel.dev/targetAverageUtilization": "70"})
	a.AwaitBounds(3, 4)
	for command, warning := range map[string]string{
		"kubectl annotate deployment/web evenkeel.dev/maxReplica=10":       `did you mean "maxReplicas"?`,
		`kubectl patch deployment/web --patch '{"spec": {"replicas": 1}}'`: "spec.replicas stays at 3",
	} {
		// A webhook that takes over two seconds is skipped, and a first call under emulation may.
		eventually(t, func() error {
			if output := a.run(command + " --dry-run=server"); !strings.Contains(output, warning) {
				return fmt.Errorf("%s printed %q, want the warning %q", command, output, warning)
			}
			return nil
		})
	}
}

func TestUninstallHandsWorkloadsBack(t *testing.T) {
	needEvenkeel(t)
	a := deploy(t, 2, harness.Keys{steps: "50%, pause"})
	a.AwaitEvent("MovedIn")
	const listPods = "kubectl get pods --output name"
	before := a.run(listPods)

	uninstall(t)
	if after := a.run(listPods); after != before {
		t.Errorf("the pods were\n%sand are\n%s", before, after)
	}
	a.release("VERSION=2")
	a.run("kubectl rollout status deployment/web")
	a.awaitOnly("web", "version 2")
}

// uninstall runs the chart's hook as a real pod.
func uninstall(t *testing.T) {
	t.Helper()
	helm(t, "uninstall evenkeel --ignore-not-found")
	installed.atAll, installed.withPrometheus = false, false
}
