package release

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// canaryErrors has no data while the new revision gets no requests, and tolerates no error of its own.
const canaryErrors = `
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: error-rate}
spec:
  args: [{name: namespace}, {name: canary-hash}]
  metrics:
    - name: error-rate
      interval: 1s
      count: COUNT
      consecutiveErrorLimit: 0
      successCondition: result[0] < 0.01
      provider:
        prometheus:
          query: |
            (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.canary-hash}}", code="500"}[5s])) or vector(0))
            / sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.canary-hash}}"}[5s]))`

// sleeper is a workload named web that scales on the requests that its Service is offered, down to zero.
type sleeper struct{ *app }

// newSleeper starts one without load. spec has further fields, each followed by a comma. Its analysis takes count measurements.
func newSleeper(t *testing.T, kind, spec string, count int, keys harness.Keys) sleeper {
	s := sleeper{newApp(t)}
	if s.Workload = cluster.Workload(t, "apps/v1", kind, s.Namespace, "web"); kind == "Rollout" {
		s.Workload = s.rollout
	}
	s.apply(strings.Replace(canaryErrors, "COUNT", fmt.Sprint(count), 1))
	s.apply(fmt.Sprintf(`
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: preview}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {%s replicas: 1, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}}}`, s.APIVersion, kind, spec))
	s.await(s.runs(map[string]int{"app:1": 1}))
	cluster.SetLoad(t, s.Namespace, "web", 0)
	all := harness.Keys{
		"evenkeel.dev/minReplicas": "0", "evenkeel.dev/maxReplicas": "2", "evenkeel.dev/idleAfter": "1h",
		"prometheus.rps.evenkeel.dev/query":              `sum(offered_requests_per_second{namespace="` + s.Namespace + `"})`,
		"prometheus.rps.evenkeel.dev/targetAverageValue": "10",
	}
	maps.Copy(all, keys)
	s.Annotate(all)
	s.AwaitBounds(1, 2)
	s.await(s.says(v1alpha1.RolloutPhaseHealthy, ""))
	return s
}

func (s sleeper) fallAsleep() {
	s.t.Helper()
	s.Annotate(harness.Keys{"evenkeel.dev/idleAfter": "3s"})
	s.await(s.Wants(0))
}

func (s sleeper) status() v1alpha1.RolloutStatus {
	var ro v1alpha1.Rollout
	_ = s.get("web", &ro) // One that has yet to be made has no status.
	return ro.Status
}

// says checks the Rollout's phase, and a part of its message.
func (s sleeper) says(phase v1alpha1.RolloutPhase, part string) func() error {
	return func() error {
		if status := s.status(); status.Phase != phase || !strings.Contains(status.Message, part) {
			return fmt.Errorf("the Rollout is %s (%s), want %s (%s)", status.Phase, status.Message, phase, part)
		}
		return nil
	}
}

// holds checks that the release comes to wait with this in its message, and stays there.
func (s sleeper) holds(part string) {
	s.t.Helper()
	waits := s.says(v1alpha1.RolloutPhaseProgressing, part)
	harness.Eventually(s.t, func() error {
		if aborts := s.rollout.Events(v1alpha1.ReasonRolloutAborted); len(aborts) > 0 {
			s.t.Fatalf("it was aborted: %q", aborts)
		}
		if done := s.rollout.Events(v1alpha1.ReasonRolloutCompleted); strings.Contains(strings.Join(done, ""), "revision 2") {
			s.t.Fatalf("it was promoted with no traffic: %q", done)
		}
		return waits()
	})
	harness.Consistently(s.t, 5*time.Second, waits)
	output, err := evenkeel(s.t, cluster.Kubeconfig, "explain", "web", "-n", s.Namespace)
	must(s.t, err)
	wantOutput(s.t, output, "it has been "+part)
}

func TestAReleaseOfASleeperWaitsForTraffic(t *testing.T) {
	t.Parallel()
	const (
		analysis = "release.evenkeel.dev/analysis"
		use      = `{templates: [{templateName: error-rate}], args: [{name: canary-hash, valueFrom: {podTemplateHashValue: Latest}},
  {name: namespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]}`
		traffic, pods = "waiting for traffic", "waiting for pods"
	)
	for name, c := range map[string]struct {
		kind, spec string
		keys       harness.Keys
		// endless is for a background analysis, and awake starts the release before the workload sleeps.
		endless, awake bool
		// asleep is in the message while it sleeps.
		asleep string
	}{
		"a step of a Deployment": {kind: "Deployment", keys: harness.Keys{steps: "50%, analysis error-rate"}, asleep: traffic},
		"the background of a Deployment that falls asleep": {
			kind: "Deployment", keys: harness.Keys{steps: "50%", analysis: "error-rate"}, endless: true, awake: true, asleep: traffic,
		},
		"a step of a StatefulSet that falls asleep": {
			kind: "StatefulSet", keys: harness.Keys{steps: "50%, analysis error-rate"}, awake: true, asleep: pods,
		},
		"the switch of a Rollout": {
			kind: "Rollout", asleep: traffic,
			spec: "strategy: {blueGreen: {activeService: web, scaleDownDelaySeconds: 1, postPromotionAnalysis: " + use + "}},",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSleeper(t, c.kind, c.spec, map[bool]int{false: 2}[c.endless], c.keys)
			if c.awake {
				s.setImage("app:2")
				s.holds(traffic)
				s.fallAsleep()
			} else {
				s.fallAsleep()
				s.setImage("app:2")
			}
			s.holds(c.asleep)
			cluster.SetLoad(t, s.Namespace, "web", 20)
			s.await(s.says(v1alpha1.RolloutPhaseHealthy, ""), s.runs(map[string]int{"app:2": 2}))
		})
	}
}

func TestTrafficShowsThatASleepersReleaseIsBad(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, "Deployment", "", 2, harness.Keys{steps: "50%, analysis error-rate"})
	s.fallAsleep()
	s.Patch(`{"spec":{"template":{"metadata":{"annotations":{"sandbox.evenkeel.test/errorRate":"50%"}},"spec":{"containers":[{"name":"app","image":"app:2"}]}}}}`)
	s.holds("waiting for traffic")
	cluster.SetLoad(t, s.Namespace, "web", 20)
	s.await(s.says(v1alpha1.RolloutPhaseDegraded, "successCondition"), s.runs(map[string]int{"app:1": 2}))
}
