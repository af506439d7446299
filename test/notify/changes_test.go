package notify

import (
	"fmt"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/cli"
	"evenkeel.dev/evenkeel/test/harness"
)

// send runs a command that must succeed.
func (a *app) send(args ...string) {
	a.Helper()
	var output strings.Builder
	if cli.Run(a.Context(), append([]string{"evenkeel", "--kubeconfig", cluster.Kubeconfig, "-n", a.Namespace}, args...), nil, &output, &output) != 0 {
		a.Fatalf("evenkeel %s: %s", args, &output)
	}
}

func TestAStatefulSetsFreezeAndOverrideAreToldOf(t *testing.T) {
	t.Parallel()
	a := newApp(t, "StatefulSet")
	a.deploy(harness.Keys{
		"release.evenkeel.dev/steps": "50%, pause", notifyKey: a.Namespace,
		"release.evenkeel.dev/freeze": "2099-01-05T00:00:00Z", "release.evenkeel.dev/freezeReason": "stocktaking",
	}, "")
	a.release("web:2", "")
	a.wantIn(a.awaitKinds("held").String(), "The release of statefulset/web is held", "Revision 2 (web:2)", "(stocktaking)", "Jan 2099",
		"evenkeel promote statefulset/web --override-freeze")
	a.send("promote", "web", "--override-freeze")
	waiting := a.awaitKinds("held", "overridden", "started", "waiting")
	a.wantIn(a.notices()[1].Cause, "asked for that")
	a.wantIn(waiting.String(), "waiting for someone to promote it")
}

func TestConfigurationAndAnAbortByTheGroupAreToldOf(t *testing.T) {
	t.Parallel()
	a := newApp(t, "Rollout")
	settings := func(colour string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %s}}", colour)
	}
	member := func(name, notify string) string {
		return fmt.Sprintf(`
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: %s, annotations: {release.evenkeel.dev/config: all, release.evenkeel.dev/group: shop, %s: %s}}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: settings}}]}]}
  strategy: {canary: {steps: [{pause: {}}]}}`, name, notifyKey, notify)
	}
	cluster.Apply(t, a.Namespace, settings("blue")+member("web", a.Namespace)+member("api", "none"))
	a.await(v1alpha1.RolloutPhaseHealthy)
	a.send("wait", "--group", "shop", "--timeout", "3m")

	cluster.Apply(t, a.Namespace, settings("s3cr3t"))
	a.send("wait", "--group", "shop", "--until", "paused", "--timeout", "3m")
	a.send("abort", "api")
	aborted := a.awaitKinds("started", "waiting", "aborted")
	a.wantIn(a.notices()[0].Cause, "Revision 2 (configuration) is being released", "other values of ConfigMap/settings")
	a.wantIn(aborted.String(), "api, of group shop, was aborted", "evenkeel undo --group shop")
	if all := strings.Join(a.bodies(), "\n"); strings.Contains(all, "s3cr3t") {
		t.Errorf("a message has the ConfigMap's contents: %s", all)
	}
}
