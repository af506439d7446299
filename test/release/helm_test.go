package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/ownership"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/test/harness"
)

// chart is what "helm create" makes, unchanged, as the release web.
type chart struct {
	*app
	program, path string
}

func newChart(t *testing.T, program string) *chart {
	c := &chart{program: harness.Program(t, program), app: newApp(t), path: filepath.Join(t.TempDir(), "web")}
	c.helm("create", c.path)
	return c
}

func (c *chart) try(args ...string) error {
	output, err := exec.CommandContext(c.t.Context(), c.program, append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", c.Namespace)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("helm %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}

func (c *chart) helm(args ...string) { c.t.Helper(); must(c.t, c.try(args...)) }

func (c *chart) tryUpgrade(podAnnotations harness.Keys, flags ...string) error {
	encoded, _ := json.Marshal(podAnnotations) // Maps of strings always encode.
	return c.try(append([]string{"upgrade", "--install", "web", c.path, "--reset-values", "--set-json", "podAnnotations=" + string(encoded)}, flags...)...)
}

func (c *chart) upgrade(podAnnotations harness.Keys, flags ...string) {
	c.t.Helper()
	must(c.t, c.tryUpgrade(podAnnotations, flags...))
}

func with(keys harness.Keys, key, value string) harness.Keys {
	keys = maps.Clone(keys)
	keys[key] = value
	return keys
}

const errorRate = `
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: error-rate}
spec:
  args: [{name: namespace}, {name: canary-hash}]
  metrics:
    - name: errors
      initialDelay: 5s
      successCondition: result[0] < 0.05
      provider:
        prometheus:
          query: |
            (sum(rate(http_requests_total{namespace="{{args.namespace}}",rollouts_pod_template_hash="{{args.canary-hash}}",code="500"}[4s])) or vector(0))
            / sum(rate(http_requests_total{namespace="{{args.namespace}}",rollouts_pod_template_hash="{{args.canary-hash}}"}[4s]))`

const slowPods = "sandbox.evenkeel.test/startDelay"

func TestAStockChartWithOnlyPodAnnotations(t *testing.T) {
	t.Parallel()
	c := newChart(t, "helm")
	c.apply(errorRate)
	c.upgrade(harness.Keys{}, "--wait")
	cluster.SetLoad(t, c.Namespace, "web", 30)
	four := c.runs(map[string]int{"nginx:1.16.0": 4})
	scaled := harness.Keys{"evenkeel.dev/minReplicas": "4", "evenkeel.dev/maxReplicas": "8", "cpu.evenkeel.dev/targetAverageValue": "100m"}
	c.upgrade(scaled)
	c.await(four, c.looks(status.CurrentStatus), c.Scaling(true), c.replicasHaveNoOwner)
	done := c.keepsReady(3) // The chart leaves maxUnavailable at 25%.

	t.Log("Neither adding nor editing our keys starts a pod, and the chart's replicas: 1 takes none away.")
	unchanged := c.startsOnly(nil)
	c.upgrade(with(scaled, steps, "25%, analysis error-rate"), "--wait")
	c.await(c.atRest, four, scaledByHPA(c.Workload, c.rollout))
	first := with(scaled, steps, "50%, analysis error-rate")
	c.upgrade(first, "--wait")
	c.AwaitEvent(string(plan.ReasonRolloutUpdated))
	c.await(c.atRest)
	unchanged()
	v1 := c.stable()

	t.Log("The wait ends with a good release, and fails with a bad one.")
	good := with(first, "example.com/version", "2")
	c.upgrade(good, "--wait")
	v2 := c.stable()
	if err := c.tryUpgrade(with(good, "sandbox.evenkeel.test/errorRate", "50%"), "--wait", "--timeout=10m"); !strings.Contains(fmt.Sprint(err), "status: Failed") {
		t.Fatalf("the upgrade to a bad version ended with %v", err)
	}
	c.AwaitEvent(string(plan.ReasonDegraded), "RolloutAborted")
	c.await(four)
	if v2 == v1 || c.stable() != v2 {
		t.Fatalf("the stable revision went from %s to %s to %s, want it to change only with the good release", v1, v2, c.stable())
	}

	t.Log("helm rollback ends the aborted release. Further back, it skips the steps.")
	c.helm("rollback", "web", "--wait")
	c.await(c.atRest)
	c.helm("rollback", "web", "4", "--wait")
	if got := c.stable(); got != v1 {
		t.Errorf("the stable revision is %s, want %s", got, v1)
	}
	c.AwaitEvent(string(inplace.ReasonRollingBack), v1)
	c.await(c.atRest, four)

	t.Log("Removing the release key starts no pod either.")
	unchanged = c.startsOnly(nil)
	c.upgrade(scaled, "--wait")
	c.await(c.plain, four, scaledByHPA(c.Workload, c.rollout))
	unchanged()
	done()
}

// replicasHaveNoOwner checks that the HPA's last write is no longer in the way of Helm's apply.
func (a *app) replicasHaveNoOwner() error {
	if ownership.ScaleInTheWay(a.deployment()) {
		return errors.New("a write to the scale owns replicas")
	}
	return nil
}

func TestHelm4WaitsForSlowPodsAndRollsBackAFailure(t *testing.T) {
	t.Parallel()
	c := newChart(t, "helm")
	keys := harness.Keys{steps: "50%, pause", slowPods: "8s"}
	values := func(tag string) string { return "--set=replicaCount=2,image.tag=" + tag }
	c.upgrade(keys, values("1"), "--rollback-on-failure", "--timeout=2m")
	must(t, c.runs(map[string]int{"nginx:1": 2})())

	t.Log("The upgrade waits through the pause.")
	upgrading := inBackground(func() error { return c.tryUpgrade(keys, values("2"), "--rollback-on-failure") })
	c.await(c.is(v1alpha1.RolloutPhasePaused), c.runs(map[string]int{"nginx:1": 1, "nginx:2": 1}))
	harness.Consistently(t, 2*time.Second, upgrading.running)
	c.command(promote)
	must(t, upgrading.wait())
	must(t, c.counts("2/2 2")())

	t.Log("An abort fails it at once, and the rollback leaves the stable pods alone.")
	unchanged := c.startsOnly(map[string]int{"nginx:does-not-exist": 1})
	if err := c.tryUpgrade(keys, values("does-not-exist"), "--rollback-on-failure", "--timeout=10m"); !strings.Contains(fmt.Sprint(err), "has been rolled back") {
		t.Fatalf("the upgrade ended with %v", err)
	}
	c.await(c.atRest, c.runs(map[string]int{"nginx:2": 2}))
	unchanged()

	t.Log("An upgrade that follows an abort does not inherit its failure, even with --force-replace.")
	if err := c.tryUpgrade(keys, values("does-not-exist"), "--wait"); err == nil {
		t.Fatal("the upgrade succeeded")
	}
	upgrading = inBackground(func() error {
		return c.tryUpgrade(keys, values("3"), "--wait", "--force-replace", "--server-side=false")
	})
	c.await(c.is(v1alpha1.RolloutPhasePaused), c.runs(map[string]int{"nginx:2": 1, "nginx:3": 1}), upgrading.running)
	c.command(promote)
	must(t, upgrading.wait())
}

// Helm 3 knows no failure but its own timeout, and is done once the new ReplicaSet has nearly all its pods.
func TestHelm3WaitsForSlowPodsAndRollsBackAtItsTimeout(t *testing.T) {
	t.Parallel()
	c := newChart(t, "helm3")
	keys := harness.Keys{steps: "50%, pause", slowPods: "8s"}
	values := func(tag string) string { return "--set=replicaCount=2,image.tag=" + tag }
	if err := c.tryUpgrade(keys, values("does-not-exist"), "--atomic", "--timeout=5s"); err == nil {
		t.Fatal("a first install of an image that cannot be pulled succeeded")
	}
	c.await(c.runs(map[string]int{}))
	c.upgrade(keys, values("1"), "--atomic")
	must(t, c.runs(map[string]int{"nginx:1": 2})())

	upgrading := inBackground(func() error { return c.tryUpgrade(keys, values("2"), "--atomic") })
	c.await(c.is(v1alpha1.RolloutPhasePaused), c.runs(map[string]int{"nginx:1": 1, "nginx:2": 1}))
	harness.Consistently(t, 3*time.Second, upgrading.running)
	c.command(promote)
	must(t, upgrading.wait())
	c.await(c.atRest)

	if err := c.tryUpgrade(keys, values("does-not-exist"), "--atomic", "--timeout=20s"); !strings.Contains(fmt.Sprint(err), "has been rolled back") {
		t.Fatalf("the upgrade ended with %v", err)
	}
	c.await(c.atRest, c.runs(map[string]int{"nginx:2": 2}))
}

// A server-side apply fails on a field that another manager owns, and a
// client-side one merges. Helm 4 does either, and Helm 3 only the second.
func TestHelmUpgradesInMidReleaseWithTheChartsOwnRoute(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c := newChart(t, "helm")
			keys := harness.Keys{steps: "30%, pause", route: "HTTPRoute/web"}
			upgrade := func(keys harness.Keys, values string) {
				c.upgrade(keys, mode, "--set", "httpRoute.enabled=true,"+values)
			}
			upgrade(keys, "replicaCount=3,image.tag=1")
			c.await(c.atRest, c.runs(map[string]int{"nginx:1": 3}), c.routes("web=1"), c.canaryIsScraped)
			done := c.keepsReady(3)

			upgrade(keys, "replicaCount=3,image.tag=2")
			c.await(c.is(v1alpha1.RolloutPhasePaused), c.routes("web=70 web-canary=30"))
			upgrade(keys, "replicaCount=4,image.tag=2")
			c.await(c.runs(map[string]int{"nginx:1": 4, "nginx:2": 2}), c.routes("web=70 web-canary=30"), c.pinnedToStable)

			t.Log("The release under way is not cut short by removing the keys.")
			upgrade(harness.Keys{}, "replicaCount=4,image.tag=2")
			c.AwaitEvent(string(plan.ReasonUnverified), "has not finished its release")
			c.await(c.is(v1alpha1.RolloutPhasePaused), c.runs(map[string]int{"nginx:1": 4, "nginx:2": 2}), c.routes("web=70 web-canary=30"))
			c.command(promote)
			c.await(c.plain, c.runs(map[string]int{"nginx:2": 4}), c.routes("web=1"))
			done()
			upgrade(harness.Keys{}, "replicaCount=2,image.tag=3")
			c.await(c.runs(map[string]int{"nginx:3": 2}))
		})
	}
}

// canaryIsScraped checks that the chart's selector labels match the canary Service, and that Helm would not take it for its own.
func (a *app) canaryIsScraped() error {
	var s corev1.Service
	err := a.get("web-canary", &s)
	if s.Labels["app.kubernetes.io/name"] != "web" || s.Labels["app.kubernetes.io/instance"] != "web" || s.Annotations["meta.helm.sh/release-name"] != "" {
		return errors.Join(err, fmt.Errorf("the canary Service has the labels %v and the annotations %v", s.Labels, s.Annotations))
	}
	return nil
}
