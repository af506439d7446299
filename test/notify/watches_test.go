package notify

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// This test is here because the notification controller is the last to add caches of its own.
func TestTheControllersShareOneWatchOfEachKind(t *testing.T) {
	t.Parallel()
	a := newApp(t, "Deployment")
	cluster.Apply(t, a.Namespace, "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web-deployment}, ports: [{port: 80}]}}")
	a.deploy(harness.Keys{
		"release.evenkeel.dev/steps": "50%, pause", notifyKey: a.Namespace,
		"evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "4", "cpu.evenkeel.dev/targetAverageUtilization": "50",
	}, "")
	a.release("web:2", "")
	a.await(v1alpha1.RolloutPhasePaused)
	harness.Eventually(t, func() error {
		page, err := operator.Metrics()
		for _, resource := range []string{
			"horizontalpodautoscalers.autoscaling", "services", "deployments.apps", "replicasets.apps",
			"rollouts.argoproj.io", "analysisruns.argoproj.io", "experiments.argoproj.io",
		} {
			series := fmt.Sprintf("evenkeel_open_watches{resource=%q} ", resource)
			if _, rest, _ := strings.Cut(page, series); !strings.HasPrefix(rest, "1\n") {
				err = errors.Join(err, fmt.Errorf("%s is %.1q, want 1", series, rest))
			}
		}
		return err
	})
}
