package release

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/test/harness"
)

func (a *app) setValue(value string) {
	a.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {value: %q}}`, value))
}

// onCopies starts an app whose two pods read a copy of the value "good".
func onCopies(t *testing.T) *app {
	a := declare(t, 2, "app:1")
	a.setValue("good")
	a.Patch(`{"spec":{"template":{"spec":{"volumes":[{"name":"values","configMap":{"name":"values"}}]}}}}`)
	a.await(a.readsGood(false))
	a.Annotate(harness.Keys{steps: "50%, pause", annotation.KeyConfig: "all"})
	return a
}

// readsGood checks that there are two ready pods, that they read the value "good", and whether that is from a copy.
func (a *app) readsGood(copied bool) func() error {
	return func() error {
		var pods corev1.PodList
		if err := cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.Namespace)); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			var source corev1.ConfigMap
			if volumes := pod.Spec.Volumes; len(volumes) == 0 || volumes[0].ConfigMap == nil {
				return fmt.Errorf("pod %s reads nothing", pod.Name)
			}
			if err := a.get(pod.Spec.Volumes[0].ConfigMap.Name, &source); err != nil {
				return err
			}
			if source.Data["value"] != "good" || copied != (source.Name != "values") {
				return fmt.Errorf("pod %s reads %q from %s", pod.Name, source.Data["value"], source.Name)
			}
		}
		return a.runs(map[string]int{"app:1": 2})()
	}
}

func TestRemovingTheKeysTakesADeploymentOffItsCopies(t *testing.T) {
	t.Parallel()
	a := onCopies(t)
	a.await(a.readsGood(true), a.is(v1alpha1.RolloutPhaseHealthy))
	a.Annotate(harness.Keys{steps: "", annotation.KeyConfig: ""})
	a.await(a.is(v1alpha1.RolloutPhasePaused))
	a.command(promote)
	a.await(a.plain, a.readsGood(false))
}

func TestTheUninstallHookHandsBackStatefulSetsAndCopies(t *testing.T) {
	refusing, undoing := uninstallHook(t, "handBack.unapproved=refuse"), uninstallHook(t, "handBack.unapproved=undo")
	alone(t)
	resting, paused, broken := declareSet(t, "serviceName: db", "updateStrategy: {rollingUpdate: {partition: 2}}"), declareSet(t), declareSet(t)
	same, aborted, unseen := onCopies(t), onCopies(t), onCopies(t)
	for _, s := range []set{resting, paused, broken} {
		s.awaitRest()
	}
	for _, a := range []*app{same, aborted, unseen} {
		a.await(a.readsGood(true), a.is(v1alpha1.RolloutPhaseHealthy))
	}
	aborted.setValue("bad")
	broken.Annotate(harness.Keys{annotation.KeyAbortOnCrash: "false"})
	paused.pauseAt("db:2")
	broken.setImage("nonexistent:1")
	broken.await(broken.runs(map[string]int{"db:1": 3, "nonexistent:1 (not ready)": 1}))
	aborted.await(aborted.is(v1alpha1.RolloutPhasePaused))
	aborted.command(abort)
	aborted.await(aborted.is(v1alpha1.RolloutPhaseDegraded), aborted.readsGood(true))
	operator.Kill()
	defer operator.Restart(t)
	unseen.setValue("bad")

	output, err := evenkeel(t, operator.Kubeconfig, refusing...)
	wantOutput(t, fmt.Sprint(output, err), "exit status 1",
		"StatefulSet db in "+paused.Namespace+" has a pod template that has not passed its steps",
		aborted.Namespace+" has configuration in ConfigMap/values that was aborted",
		unseen.Namespace+" has configuration in ConfigMap/values that has not passed its steps")
	if strings.Contains(output, resting.Namespace) || strings.Contains(output, same.Namespace) {
		t.Errorf("it refuses a workload that is at rest:\n%s", output)
	}

	output, err = evenkeel(t, operator.Kubeconfig, undoing...)
	if err != nil {
		t.Fatal(err, output)
	}
	wantOutput(t, output, same.Namespace+" keeps its pod template. A rolling update replaces its pods", "names that revision's copies")
	for s, partition := range map[set]int32{resting: 2, paused: 0, broken: 0} {
		s.await(s.givenBack(partition), s.runs(map[string]int{"db:1": 4}))
	}
	same.await(same.plain, same.readsGood(false))
	for _, a := range []*app{aborted, unseen} {
		a.await(a.nothingLeft, a.readsGood(true), a.looks(status.CurrentStatus))
	}
	paused.setImage("db:3")
	paused.await(paused.runs(map[string]int{"db:3": 4}))
}
