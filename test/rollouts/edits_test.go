package rollouts

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/test/harness"
)

// evenkeel runs a command in the app's namespace, and fails the test unless that succeeds.
func (a *app) evenkeel(args ...string) {
	a.Helper()
	binary, err := harness.BuildEvenkeel()
	a.must(err)
	command := exec.CommandContext(a.Context(), binary, append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", a.namespace)...)
	if output, err := command.CombinedOutput(); err != nil {
		a.Fatalf("evenkeel %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func deployment(annotations, spec string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {%s}}, "+
		"spec: {selector: {matchLabels: {app: web}}, template: %s, %s}}\n---\n", annotations, podTemplate, spec)
}

// annotatedApp is a Deployment with these steps, once it has been taken up.
func annotatedApp(t *testing.T, steps, spec string) *app {
	t.Helper()
	a := newApp(t, deployment(fmt.Sprintf("release.evenkeel.dev/steps: %q", steps), spec))
	cluster.Workload(t, "apps/v1", "Deployment", a.namespace, "web").AwaitEvent("MovedIn")
	a.awaitPhase(healthy, "")
	return a
}

func TestSwitchToBlueGreenInMidReleaseGoesOnScaling(t *testing.T) {
	a := healthyApp(t, routedObjects, "replicas: 2, strategy: {canary: {"+nginx+", steps: [{setWeight: 50}, {pause: {}}]}}")
	a.workload().Annotate(harness.Keys{
		"evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "8", "memory.evenkeel.dev/targetAverageUtilization": "65",
	})
	a.workload().AwaitBounds(2, 8)
	a.release("2")
	a.awaitPause(1)
	await(a, "the condition SizeHeld", model.ConditionSizeHeld, func() v1alpha1.ConditionType { return a.condition(model.ConditionSizeHeld).Type })

	a.edit("strategy: {canary: null, blueGreen: {activeService: stable, autoPromotionEnabled: false}}")
	a.workload().Annotate(harness.Keys{"evenkeel.dev/minReplicas": "4"})
	a.evenkeel("status")
	a.evenkeel("explain", "web")
	a.awaitPhase(paused, "StrategyEdited")
	await(a, "available stable pods", 4, func() int32 { return a.revisions()["1"].Status.AvailableReplicas })

	a.promote()
	a.awaitPhase(paused, "BlueGreenPause")
	a.awaitSizes("1=4 2=4")
	expect(a, "the stable revision and the active one", a.stableTag()+a.selected("stable"), "11")
	a.evenkeel("abort", "web")
	a.awaitPhase(degraded, "RolloutAborted")
}

func TestInvalidEditTakesNoPodsFromTraffic(t *testing.T) {
	a := pausedApp(t, routedObjects,
		"replicas: 8, strategy: {canary: {"+nginx+", dynamicStableScale: true, steps: [{setWeight: 75}, {pause: {}}]}}")
	a.awaitSizes("1=2 2=6")
	a.edit("strategy: {canary: {stableService: canary, canaryService: stable, " + quarterThenPause + "}}")
	a.awaitPhase(degraded, "InvalidSpec")
	stays(a, "the release", "1=2 2=6 at 75%, Services 12", moment, func() string {
		return fmt.Sprintf("%s at %d%%, Services %s", a.sizes(), a.weight(), a.selected("stable")+a.selected("canary"))
	})
}

func TestRemovingThePauseDoesNotPassIt(t *testing.T) {
	a := pausedApp(t, "", "replicas: 4, strategy: {canary: {"+quarterThenPause+"}}")
	canary := a.largestCanary()
	a.edit("strategy: {canary: {steps: [{setWeight: 75}]}}")
	a.awaitPhase(paused, "StrategyEdited")
	stays(a, "the canary's largest size", 1, moment, canary)
	a.promote()
	a.awaitSizes("2=4")
}

func TestAbortWorksUnderAnInvalidStrategy(t *testing.T) {
	t.Parallel()
	for name, strategy := range map[string]string{"both": "blueGreen: {activeService: stable}", "neither": "canary: null"} {
		t.Run(name, func(t *testing.T) {
			a := pausedApp(t, routedObjects, routedQuarter)
			a.edit("strategy: {" + strategy + "}")
			a.awaitPhase(degraded, "InvalidSpec")
			a.evenkeel("abort", "web")
			a.awaitSizes("1=4")
			expect(a, "the weight", a.weight(), 0)
			expect(a, "the stable Service's revision", a.selected("stable"), "1")
		})
	}
}

func TestEditOfTheStepsDoesNotEndAnAbort(t *testing.T) {
	a := annotatedApp(t, "50%, pause 10m", "replicas: 2")
	a.evenkeel("set", "image", "web", "web=web:2")
	a.awaitPause(1)
	a.command("abort: true")
	a.awaitSizes("1=2")
	aborted, before := a.largestCanary(), get(a, a.object(), "web").GetGeneration()

	a.patch(&appsv1.Deployment{ObjectMeta: a.named("web")}, `metadata: {annotations: {release.evenkeel.dev/steps: "50%, pause 1s"}}`)
	await(a, "the edit to reach the Rollout", true, func() bool { return get(a, a.object(), "web").GetGeneration() > before })
	a.awaitPhase(degraded, "RolloutAborted")
	stays(a, "the aborted revision's largest size", 0, moment, aborted)
	a.command("abort: false")
	a.awaitSizes("2=2")
}

func TestAbortBeforeTheReplicaSetExists(t *testing.T) {
	a := healthyApp(t, "", "replicas: 2, strategy: {canary: {}}")
	lift := a.enforce(harness.Policy{Resource: "replicasets", When: "request.operation == 'CREATE'"})
	aborted := a.largestCanary()
	a.release("2")
	await(a, "a refused creation", true, func() bool {
		return slices.ContainsFunc(a.writes(harness.Mark{}), func(w harness.Write) bool { return w.Resource == "replicasets" && w.Code == 422 })
	})
	a.command("abort: true")
	stays(a, "the abort", true, moment, func() bool { status, _ := a.status(); return status.Abort })

	lift()
	a.edit("replicas: 3")
	a.awaitSizes("1=3")
	a.awaitPhase(degraded, "RolloutAborted")
	stays(a, "the aborted revision's largest size", 0, moment, aborted)
	a.command("abort: false")
	a.awaitSizes("2=3")
}
