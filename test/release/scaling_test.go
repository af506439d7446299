package release

import (
	"fmt"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// theirHPA is one that a chart might have, with a target of 100% of a resource's request.
func theirHPA(kind, resource string, least int) string {
	apiVersion := map[string]string{"Deployment": "apps/v1", "Rollout": v1alpha1.GroupVersion.String()}[kind]
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: theirs}, spec: {
  minReplicas: %d, maxReplicas: 40, scaleTargetRef: {apiVersion: %s, kind: %s, name: web},
  metrics: [{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: 100}}}]}}`, least, apiVersion, kind, resource)
}

func TestAnothersHPAGoesOnWorkingAndTheCanaryHolds(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "Rollout"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			a := deploy(t, 1)
			a.release(harness.Keys{steps: "25%, pause"})
			cluster.SetLoad(t, a.Namespace, "web", 38)
			a.apply(theirHPA(kind, "cpu", 1))
			a.await(a.atRest, a.counts("4/4 4"))
			a.setImage("app:2")
			a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 3, "app:2": 1}))
			// The HPA may stop at 7 on its way, so this load is outside its tolerance there.
			cluster.SetLoad(t, a.Namespace, "web", 79)
			a.await(a.runs(map[string]int{"app:1": 6, "app:2": 2}), a.counts("8/8 2"))
			a.command(abort)
			a.await(a.withheld)
			cluster.SetLoad(t, a.Namespace, "web", 28)
			a.await(a.runs(map[string]int{"app:1": 3}))
		})
	}
}

// Each pod uses 80% of the memory target, so twice the pods would ask for 1.6 times the size, again and again.
func TestExtraPodsDoNotPassForDemandForMemory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		autoscale func(*app)
		// most is the largest size afterwards: another's HPA has seen six pods.
		most int32
	}{
		"own": {func(a *app) {
			a.Annotate(harness.Keys{"evenkeel.dev/minReplicas": "3", "evenkeel.dev/maxReplicas": "40", "memory.evenkeel.dev/targetAverageUtilization": "100"})
		}, 3},
		"another's": {func(a *app) { a.apply(theirHPA("Deployment", "memory", 3)) }, 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := deploy(t, 3)
			c.autoscale(a)
			a.await(a.Scaling(true))
			a.release(harness.Keys{blueGreen: "web", autoPromote: "false"})
			testify := a.witness()
			a.setImage("app:2")
			both := a.runs(map[string]int{"app:1": 3, "app:2": 3})
			a.await(a.is(v1alpha1.RolloutPhasePaused), both)
			harness.Consistently(t, 15*time.Second, both)
			a.command(promote)
			a.await(a.atRest)
			if most, size := testify().mostPods, *a.deployment().Spec.Replicas; most > 6 || size > c.most {
				t.Errorf("it ran %d pods and ended at %d, want at most 6 and %d", most, size, c.most)
			}
		})
	}
}

func TestEvenkeelsHPAFollowsLoadThroughARelease(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	cluster.SetLoad(t, a.Namespace, "web", 38)
	a.release(harness.Keys{steps: "50%, pause", "evenkeel.dev/maxReplicas": "10", "cpu.evenkeel.dev/targetAverageUtilization": "100"})
	a.await(a.counts("4/4 4"), scaledByHPA(a.Workload, a.rollout))
	a.setImage("app:2")
	a.await(a.is(v1alpha1.RolloutPhasePaused), scaledByHPA(a.rollout, a.Workload))
	cluster.SetLoad(t, a.Namespace, "web", 58)
	a.await(a.runs(map[string]int{"app:1": 3, "app:2": 3}), a.counts("6/6 3"))
	a.command(promote)
	a.await(a.atRest, a.counts("6/6 6"), scaledByHPA(a.Workload, a.rollout))
}

func TestASleeperWakesOnItsStableRevision(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.Patch(`{"spec":{"revisionHistoryLimit":0}}`)
	cluster.SetLoad(t, a.Namespace, "web", 0)
	a.release(harness.Keys{
		steps: "50%, pause", "evenkeel.dev/minReplicas": "0", "evenkeel.dev/maxReplicas": "5", "evenkeel.dev/idleAfter": "3s",
		"prometheus.rps.evenkeel.dev/query":              `sum(offered_requests_per_second{namespace="` + a.Namespace + `"})`,
		"prometheus.rps.evenkeel.dev/targetAverageValue": "10",
	})
	a.AwaitEvent("Slept")
	a.await(a.atRest, a.Wants(0), a.runs(map[string]int{}))

	t.Log("A release is verified on pods of its own, and aborted.")
	a.setImage("app:2")
	a.await(a.is(v1alpha1.RolloutPhasePaused), a.runs(map[string]int{"app:1": 1, "app:2": 1}), a.Wants(0))
	a.command(abort)
	a.await(a.runs(map[string]int{}))
	gated := a.startsOnly(map[string]int{"app:1": 3})
	cluster.SetLoad(t, a.Namespace, "web", 30)
	a.await(a.runs(map[string]int{"app:1": 3}), a.withheld)
	gated()
	cluster.SetLoad(t, a.Namespace, "web", 0)
	a.await(a.Wants(0), a.runs(map[string]int{}))

	t.Log("Without the key it stays asleep, and can still wake.")
	a.setImage("app:1")
	a.Annotate(harness.Keys{steps: ""})
	a.await(a.plain, a.Wants(0))
	cluster.SetLoad(t, a.Namespace, "web", 20)
	a.await(a.runs(map[string]int{"app:1": 2}))
}
