package node_test

import (
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

func TestACanaryGetsItsShareThroughKubeProxy(t *testing.T) {
	needEvenkeel(t)
	a := deploy(t, 4, harness.Keys{steps: "25%, pause"})
	a.release("VERSION=2")
	a.run("evenkeel wait deployment/web --until paused")
	eventually(t, a.hasPods(4))

	// The standard deviation of the canary's count is 12, so this fails by chance once in 30,000 runs.
	got := count(800, a.request("web"))
	t.Logf("At 25%%: %v", got.answers)
	if canary := got.answers["version 2"]; canary < 150 || canary > 250 || len(got.failures) > 0 {
		t.Errorf("got %v, want about 200 of 800 from version 2, and no failure", got)
	}

	a.run("evenkeel promote web")
	a.run("kubectl rollout status deployment/web")
	a.awaitOnly("web", "version 2")
}

// The pods have no preStop hook, so a pod that is stopped while kube-proxy still sends to it refuses requests.
func TestBlueGreenFailsNoRequest(t *testing.T) {
	needEvenkeel(t)
	a := newApp(t)
	a.addService("web")
	a.addService("preview")
	a.deploy(2, harness.Keys{"release.evenkeel.dev/blueGreen": "web, preview", "release.evenkeel.dev/autoPromote": "false"})
	a.awaitOnly("web", "version 1")

	stop := keepAsking(t, 50*time.Millisecond, a.request("web"))
	a.release("VERSION=2")
	a.run("evenkeel wait deployment/web --until paused")
	a.awaitOnly("preview", "version 2")
	stopSwitch := keepAsking(t, 50*time.Millisecond, a.request("web"))
	if got := stop(); len(got.failures) > 0 || got.answers["version 1"] == 0 || got.answers["version 2"] > 0 {
		t.Errorf("before the promotion: got %v, want only version 1", got)
	} else {
		t.Logf("Before the promotion: %v", got.answers)
	}

	a.run("evenkeel promote web")
	a.run("kubectl rollout status deployment/web")
	eventually(t, a.hasPods(2))
	if got := stopSwitch(); len(got.failures) > 0 || got.answers["version 1"] == 0 || got.answers["version 2"] == 0 {
		t.Errorf("through the switch: got %v, want both versions and no failure", got)
	} else {
		t.Logf("Through the switch, until the old pods were gone: %v", got.answers)
	}
	a.awaitOnly("web", "version 2")
}

func TestACrashLoopAborts(t *testing.T) {
	needEvenkeel(t)
	a := deploy(t, 2, harness.Keys{steps: "50%, pause"})
	a.awaitOnly("web", "version 1")
	stop := keepAsking(t, 200*time.Millisecond, a.request("web"))
	a.release("VERSION=2 ERROR_RATE=unreadable") // The program ends with an error as it starts.
	a.awaitAbort("container app is in a crash loop")
	eventually(t, a.hasPods(2))
	if got := stop(); len(got.failures) > 0 || got.answers["version 1"] == 0 {
		t.Errorf("got %v, want only version 1", got)
	}
}

// With no readiness probe a container counts as ready for as long as it runs, so this release reaches its pause.
func TestACrashLoopAbortsAtAPause(t *testing.T) {
	needEvenkeel(t)
	a := deploy(t, 2, harness.Keys{steps: "50%, pause"})
	a.run(`kubectl patch deployment/web --patch '{"spec": {"template": {"spec": {"containers": [
  {"name": "app", "image": "busybox:1", "command": ["/busybox", "sh", "-c", "sleep 10; exit 1"], "readinessProbe": null}]}}}}'`)
	a.run("evenkeel wait deployment/web --until paused")
	a.awaitAbort("container app is in a crash loop")
}

func TestAMissingImageAborts(t *testing.T) {
	needEvenkeel(t)
	a := deploy(t, 1, harness.Keys{steps: "50%, pause"})
	a.run(`kubectl patch deployment/web --patch '{"spec": {"template": {"spec": {"containers": [
  {"name": "app", "image": "does-not-exist:1", "imagePullPolicy": "IfNotPresent"}]}}}}'`)
	a.awaitAbort("container app cannot pull")
	if events := a.run("kubectl events"); !strings.Contains(events, "does-not-exist:1: not found") {
		t.Errorf("the node has not asked the tests' own registry:\n%s", events)
	}
}
