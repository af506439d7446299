package release

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/test/harness"
)

// uninstallHook returns the arguments that the chart's hook has with these values.
func uninstallHook(t *testing.T, values string) []string {
	t.Helper()
	rendered, err := exec.Command(harness.Program(t, "helm"), "template", operator.Name, filepath.Join(harness.Root(), "deploy", "evenkeel"),
		"--namespace", operator.Namespace, "--kube-version=1.37.0", "--show-only=templates/hooks/hand-back.yaml", "--set", values).Output()
	must(t, err)
	var job batchv1.Job
	must(t, yaml.Unmarshal(rendered, &job))
	return job.Spec.Template.Spec.Containers[0].Args
}

func evenkeel(t *testing.T, kubeconfig string, args ...string) (string, error) {
	t.Helper()
	binary, err := harness.BuildEvenkeel()
	must(t, err)
	output, err := exec.CommandContext(t.Context(), binary, append(args, "--kubeconfig", kubeconfig)...).CombinedOutput()
	return string(output), err
}

// alone waits until the Deployments of earlier tests are gone, because a hand-back is for the whole cluster.
func alone(t *testing.T) {
	harness.Eventually(t, func() error {
		var all appsv1.DeploymentList
		elsewhere := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.namespace", operator.Namespace)}
		if err := cluster.Client.List(t.Context(), &all, elsewhere); err != nil || len(all.Items) == 0 {
			return err
		}
		return fmt.Errorf("there are %d Deployments", len(all.Items))
	})
}

func wantOutput(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("the output lacks %q:\n%s", part, output)
		}
	}
}

func TestTheUninstallHookHandsEverythingBack(t *testing.T) {
	refusing, undoing := uninstallHook(t, "handBack.unapproved=refuse"), uninstallHook(t, "handBack.unapproved=undo")
	alone(t)
	resting, routed, sleeper, moved := deploy(t, 2), deploy(t, 4), deploy(t, 1), toBeMoved(t)
	resting.release(harness.Keys{blueGreen: "web"})
	routed.apply(httpRoute)
	routed.release(harness.Keys{
		steps: "25%, pause", route: "HTTPRoute/web",
		"evenkeel.dev/minReplicas": "4", "evenkeel.dev/maxReplicas": "8", "cpu.evenkeel.dev/targetAverageUtilization": "70",
	})
	routed.setImage("app:2")
	cluster.SetLoad(t, sleeper.Namespace, "web", 0)
	sleeper.release(harness.Keys{
		steps: "50%, pause", "evenkeel.dev/minReplicas": "0", "evenkeel.dev/maxReplicas": "5", "evenkeel.dev/idleAfter": "3s",
		"prometheus.rps.evenkeel.dev/query":              `sum(offered_requests_per_second{namespace="` + sleeper.Namespace + `"})`,
		"prometheus.rps.evenkeel.dev/targetAverageValue": "10",
	})
	keyless := deploy(t, 3)
	keyless.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + keyless.Namespace + `, annotations: {evenkeel.dev/include: all,
  schedule.night.evenkeel.dev/when: 2020-01-01..2099-01-01 UTC, schedule.night.evenkeel.dev/maxReplicas: "0"}}}`)
	sleeper.await(sleeper.Wants(0), sleeper.runs(map[string]int{}), keyless.Wants(0))
	routed.await(routed.is(v1alpha1.RolloutPhasePaused), routed.routes("web=75 web-canary=25"), scaledByHPA(routed.rollout, routed.Workload))
	operator.Kill()
	defer operator.Restart(t)
	moved.asMoved()
	keyless.apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [], metadata: {name: detour,
  labels: {kubernetes.io/service-name: web, endpointslice.kubernetes.io/managed-by: ` + wire.Manager + `}}}`)
	warming, err := routed.rollout.HPA()
	must(t, err)
	must(t, cluster.Client.Patch(t.Context(), warming, client.RawPatch(types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"`+hpa.KeyWarmingUp+`":"12"}},"spec":{"maxReplicas":4}}`))))
	controller := cluster.Workload(t, "apps/v1", "Deployment", operator.Namespace, operator.Name)
	controller.Scale(1) // The hook of another test may have stopped it.
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		if err := cluster.Client.List(t.Context(), &pods, client.InNamespace(operator.Namespace)); err != nil || len(pods.Items) > 0 {
			return err
		}
		return errors.New("the controller has no pod")
	})

	t.Log("It refuses a pod template that has not passed its steps, and a controller that it may not stop. Neither that nor a dry run writes.")
	mark := cluster.Mark()
	output, err := evenkeel(t, operator.Kubeconfig, refusing...)
	wantOutput(t, fmt.Sprint(output, err), "Deployment web in "+routed.Namespace+" has a pod template that has not passed its steps", "exit status 1")
	output, err = evenkeel(t, operator.Kubeconfig, "hand-back", "--unapproved=undo")
	wantOutput(t, fmt.Sprint(output, err), "--stop-controller", "exit status 1")
	output, err = evenkeel(t, operator.Kubeconfig, "hand-back", "-n", resting.Namespace)
	wantOutput(t, fmt.Sprint(output, err), "remove its annotations", "exit status 2")
	output, err = evenkeel(t, operator.Kubeconfig, append(undoing, "--dry-run")...)
	must(t, err)
	wantOutput(t, output, "gets the pod template of ReplicaSet", "is woken", "is resumed at 4 replicas", "queries that only Evenkeel serves",
		"is woken at the size that it had, which is 3", "EndpointSlice detour is deleted")
	if writes, err := operator.Writes(mark); err != nil || len(writes) > 0 {
		t.Fatalf("it sent %v (%v)", writes, err)
	}

	checks := []func(){resting.startsOnly(nil), routed.startsOnly(nil), routed.keepsReady(4), moved.keepsReady(4)}
	if output, err := evenkeel(t, operator.Kubeconfig, undoing...); err != nil {
		t.Fatal(err, output)
	}
	for a, pods := range map[*app]int{resting: 2, routed: 4, sleeper: 1, moved: 4, keyless: 3} {
		a.await(a.plain, a.runs(map[string]int{"app:1": pods}), a.looks(status.CurrentStatus))
	}
	routed.await(routed.routes("web=1"), scaledByHPA(routed.Workload, routed.rollout), controller.Wants(0), policyIs(false))
	must(t, keyless.HasNoHPA())
	if err := keyless.get("detour", &discoveryv1.EndpointSlice{}); !apierrors.IsNotFound(err) {
		t.Errorf("the detour is still there (%v)", err)
	}
	if warm := routed.AwaitBounds(4, 12); warm.Annotations[hpa.KeyWarmingUp] != "" {
		t.Error("the HPA is still marked as warming up")
	}
	for _, check := range checks {
		check()
	}
	resting.setImage("app:3")
	resting.await(resting.runs(map[string]int{"app:3": 2}))
}

func TestHandBackWithTheControllerGoneAnnouncesWhatItPromotes(t *testing.T) {
	alone(t)
	aborted, neverGood, routed, brokenStable := deploy(t, 2), deploy(t, 2), deploy(t, 2), declare(t, 2, "nonexistent:1")
	quarter, whole := declareSet(t), declareSet(t, "25%", "100%")
	quarter.awaitRest()
	whole.awaitRest()
	whole.setImage("db:2")
	quarter.pauseAt("db:2")
	routed.apply(httpRoute)
	routed.release(harness.Keys{steps: "50%, pause", route: "HTTPRoute/web"})
	routed.setImage("app:2")
	brokenStable.Annotate(harness.Keys{steps: "50%, pause"})
	brokenStable.await(brokenStable.is(v1alpha1.RolloutPhaseProgressing))
	brokenStable.setImage("app:2")
	aborted.release(harness.Keys{steps: "50%, pause"})
	neverGood.Annotate(harness.Keys{steps: "50%, puase"})
	aborted.setImage("app:2")
	neverGood.setImage("app:2")
	aborted.await(aborted.is(v1alpha1.RolloutPhasePaused))
	aborted.command(abort)
	aborted.await(aborted.withheld)
	routed.await(routed.is(v1alpha1.RolloutPhasePaused), routed.routes("web=50 web-canary=50"))
	brokenStable.says("revision 2 is at step 2 of 2", "wait", "web", "--until=paused", "--timeout=1m")
	whole.await(whole.is(v1alpha1.RolloutPhasePaused), whole.runs(map[string]int{"db:2": 4}))
	keptReady := routed.keepsReady(2)
	operator.Kill()
	defer operator.Restart(t)
	cluster.Workload(t, "apps/v1", "Deployment", operator.Namespace, operator.Name).Scale(0)

	output, err := evenkeel(t, cluster.Kubeconfig, "hand-back", "--stop-controller", "--unapproved=promote", "--timeout=2m")
	must(t, err)
	wantOutput(t, output, aborted.Namespace+" has a pod template that was aborted. Kubernetes rolls that out",
		neverGood.Namespace+" has a pod template that has not passed its steps. Kubernetes rolls that out")
	for _, a := range []*app{aborted, neverGood, routed, brokenStable} {
		a.await(a.plain, a.runs(map[string]int{"app:2": 2}))
	}
	for _, s := range []set{quarter, whole} {
		wantOutput(t, output, "StatefulSet db in "+s.Namespace+" has a pod template that has not passed its steps. Kubernetes rolls that out")
		s.await(s.givenBack(0), s.runs(map[string]int{"db:2": 4}))
	}
	routed.await(routed.routes("web=1"))
	keptReady()
}
