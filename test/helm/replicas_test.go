package helm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
)

// autoscaled has a pod for every ten requests a second, once it is offered load. It never shrinks by itself.
const autoscaled = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    evenkeel.dev/maxReplicas: "5"
    cpu.evenkeel.dev/targetAverageValue: 100m
    scaleDown.evenkeel.dev/selectPolicy: Disabled
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "web:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}`

// grow has the HPA controller take a workload to five pods, and then ends the load, so that it would not do so again.
func (r *release) grow(apiVersion, kind string) *harness.Workload {
	r.t.Helper()
	w := cluster.Workload(r.t, apiVersion, kind, r.namespace, "web")
	cluster.SetLoad(r.t, r.namespace, "web", 60)
	harness.Eventually(r.t, w.Wants(5))
	cluster.SetLoad(r.t, r.namespace, "web", 0)
	return w
}

func scaleWrites(t *testing.T, namespace, user string, since harness.Mark) []harness.Write {
	t.Helper()
	all, err := cluster.Writes(since, user)
	must(t, err)
	return slices.DeleteFunc(all, func(w harness.Write) bool { return w.Namespace != namespace || w.Subresource != "scale" })
}

func wantConflict(t *testing.T, err error) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, "conflict") || !strings.Contains(text, ".spec.replicas") {
		t.Fatalf("got %v, want a conflict on replicas", err)
	}
}

func TestUpgradeAndRollbackKeepTheHPAsCount(t *testing.T) {
	t.Parallel()
	for kind, apiVersion := range map[string]string{"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Rollout": rolloutVersion} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r, first := newRelease(t), edit(t, autoscaled, "apps/v1", apiVersion, "Deployment", kind)
			if kind == "Rollout" {
				first = edit(t, first, "  replicas: 2\n", "  replicas: 2\n  strategy: {canary: {}}\n")
			}
			second := edit(t, first, "web:1", "web:2")
			if output := r.upgrade(first); strings.Contains(output, "will conflict") {
				t.Errorf("with the guard on, the install said:\n%s", output)
			}
			web := r.grow(apiVersion, kind)

			r.awaitApplicable(second)
			mark := cluster.Mark()
			if output := r.upgrade(second); !strings.Contains(output, "spec.replicas stays at 5") {
				t.Errorf("the upgrade did not tell of the guard:\n%s", output)
			}
			must(t, web.Wants(5)())
			r.helm("rollback", "web")
			must(t, web.Wants(5)())

			t.Log("The line can be dropped from the chart.")
			r.upgrade(edit(t, first, "  replicas: 2\n", ""))
			must(t, web.Wants(5)())
			awaitRest(t, r.namespace)
			if sent := scaleWrites(t, r.namespace, "", mark); len(sent) > 0 {
				t.Errorf("the count should have stayed with nobody's help, but there were %v", sent)
			}
		})
	}
}

func TestUpgradesOfAWorkloadThatSleepsAndWakes(t *testing.T) {
	t.Parallel()
	const awake = `
apiVersion: example.test/v1
kind: Widget
metadata:
  name: web
  annotations:
    evenkeel.dev/minReplicas: "3"
    evenkeel.dev/maxReplicas: "3"
    schedule.closed.evenkeel.dev/when: 2001-01-01 UTC
    schedule.closed.evenkeel.dev/maxReplicas: "0"
spec: {size: 2}`
	r, asleep := newRelease(t), edit(t, awake, "2001-01-01", "Mon-Sun")
	web := cluster.Workload(t, "example.test/v1", "Widget", r.namespace, "web")
	r.upgrade(asleep)
	harness.Eventually(t, web.Wants(0))
	r.awaitApplicable(asleep)
	r.upgrade(asleep)
	harness.Eventually(t, web.Wants(0))

	t.Log("Evenkeel, and not Helm, wakes it.")
	web.Annotate(harness.Keys{"schedule.closed.evenkeel.dev/when": "2001-01-01 UTC"})
	harness.Eventually(t, web.Wants(3))
	r.awaitApplicable(awake)
	r.upgrade(awake)
	must(t, web.Wants(3)())
}

func TestTheOwnerStaysWhereTheHPAIsNotEvenkeelsOrTheApplierNotHelm(t *testing.T) {
	t.Parallel()
	const foreignHPA = `
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: own}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 5, maxReplicas: 5}`
	mark, foreign, applied := cluster.Mark(), newRelease(t), newRelease(t)
	foreign.upgrade(foreignHPA)
	foreign.upgrade(autoscaled + foreignHPA)
	cluster.Apply(t, applied.namespace, autoscaled)
	for _, r := range []*release{foreign, applied} {
		r.grow("apps/v1", "Deployment")
		awaitRest(t, r.namespace)
		if sent := scaleWrites(t, r.namespace, operator.User, mark); len(sent) > 0 {
			t.Errorf("the operator sent %v", sent)
		}
	}
	_, err := foreign.tryUpgrade(autoscaled + foreignHPA)
	wantConflict(t, err)
}

func TestHelmFailsRatherThanShrinksWhileTheWebhooksCannotBeReached(t *testing.T) {
	// The operator works, but listens on another port than the one that the API server is led to.
	operator.Restart(t, "--serve-addr=127.0.0.1:0")
	r, mark := newRelease(t), cluster.Mark()
	r.upgrade(autoscaled)
	web := r.grow("apps/v1", "Deployment")
	harness.Eventually(t, func() error {
		if !strings.Contains(operator.Log(), "check that the API server can reach Evenkeel's webhooks") {
			return errors.New("the operator has not logged the problem")
		}
		return nil
	})
	if sent := scaleWrites(t, r.namespace, operator.User, mark); len(sent) > 6 {
		t.Errorf("the operator did not back off: %v", sent)
	}
	_, err := r.tryUpgrade(autoscaled)
	wantConflict(t, err)
	must(t, web.Wants(5)())

	t.Log("The next process that can be reached makes up for it.")
	operator.Restart(t)
	r.awaitApplicable(autoscaled)
	r.upgrade(autoscaled)
	must(t, web.Wants(5)())
}

func TestWithoutTheGuardHelmIsWarned(t *testing.T) {
	operator.Restart(t, "--replica-guard=false")
	r := newRelease(t)
	const warning = "will conflict on spec.replicas"
	harness.Eventually(t, func() error { // The webhook fails open on a busy machine.
		if output := r.upgrade(autoscaled); !strings.Contains(output, warning) {
			return fmt.Errorf("the upgrade printed no warning:\n%s", output)
		}
		return nil
	})
	web := r.grow("apps/v1", "Deployment")
	awaitRest(t, r.namespace)
	_, err := r.tryUpgrade(autoscaled)
	wantConflict(t, err)

	t.Log("The remedy works: once the HPA owns the count, the line can be dropped.")
	if output := r.upgrade(edit(t, autoscaled, "  replicas: 2\n", "")); strings.Contains(output, warning) {
		t.Errorf("a chart without replicas was warned:\n%s", output)
	}
	must(t, web.Wants(5)())
}

// This is the advice of docs/webhooks.md, on a workload that the guard leaves alone.
func TestDroppingReplicasWithoutTheGuard(t *testing.T) {
	t.Parallel()
	plain := edit(t, autoscaled, "evenkeel.dev", "example.test")
	for name, c := range map[string]struct {
		scaleTo int
		want    int64
	}{"while Helm owns it": {2, 1}, "after kubectl scale": {3, 3}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t)
			r.upgrade(plain)
			web := cluster.Workload(t, "apps/v1", "Deployment", r.namespace, "web")
			web.Scale(c.scaleTo)
			r.upgrade(edit(t, plain, "  replicas: 2\n", ""))
			must(t, web.Wants(c.want)())
		})
	}
}
