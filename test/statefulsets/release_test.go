package statefulsets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	paused, degraded = v1alpha1.RolloutPhasePaused, v1alpha1.RolloutPhaseDegraded

	parallel = "podManagementPolicy: Parallel"
	claims   = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)

func (a *app) budget(spec string) {
	a.t.Helper()
	a.apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}, " + spec + "}}")
}

// removals returns the pods that Evenkeel has evicted or deleted since a mark, in order.
func (a *app) removals(since harness.Mark) (removed []string) {
	a.t.Helper()
	writes, err := operator.Writes(since)
	must(a.t, err)
	for _, w := range writes {
		switch {
		case w.Namespace != a.Namespace || w.Resource != "pods" || w.DryRun || w.Code >= 300:
		case w.Subresource == "eviction":
			removed = append(removed, "evict "+w.Name)
		case w.Verb == "delete":
			removed = append(removed, "delete "+w.Name)
		}
	}
	return removed
}

func (a *app) removed(since harness.Mark, want ...string) func() error {
	return func() error {
		if got := a.removals(since); !slices.Equal(got, want) {
			return fmt.Errorf("Evenkeel removed %q, want %q", got, want)
		}
		return nil
	}
}

// refused checks that a budget has refused an eviction since a mark.
func (a *app) refused(since harness.Mark) func() error {
	return func() error {
		writes, err := operator.Writes(since)
		if !slices.ContainsFunc(writes, func(w harness.Write) bool { return w.Namespace == a.Namespace && w.Code == 429 }) {
			return errors.Join(err, errors.New("no eviction has been refused"))
		}
		return nil
	}
}

func (a *app) claimUIDs() (uids []types.UID) {
	var list corev1.PersistentVolumeClaimList
	must(a.t, cluster.Client.List(a.t.Context(), &list, client.InNamespace(a.Namespace)))
	for _, claim := range list.Items {
		if claim.DeletionTimestamp == nil {
			uids = append(uids, claim.UID)
		}
	}
	return uids
}

func TestStepsAbortRetryAndUndo(t *testing.T) {
	t.Parallel()
	a := deploy(t, 4, claims, "ordinals: {start: 3}", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}")
	a.budget("maxUnavailable: 1")
	before, first, mark := a.claimUIDs(), a.pods()[0].UID, cluster.Mark()
	a.release(harness.Keys{steps: "25%, pause, 50%, pause"})
	a.setTag("2")
	a.await(a.is(paused), a.runs("1 1 1 2"), a.closed, a.labelled)
	a.command(promote)
	a.await(a.runs("1 1 2 2"), a.is(paused), a.closed)
	a.command(abort)
	a.await(a.runs("1 1 1 1"), a.is(degraded), a.removed(mark, "evict db-6", "evict db-5"))
	a.command(retry)
	a.await(a.runs("1 1 1 2"), a.is(paused))
	if a.pods()[0].UID != first {
		t.Error("the lowest pod was replaced before its step")
	}
	a.command(promoteFull)
	a.await(a.runs("2 2 2 2"), a.atRest)

	// A return to an earlier stable revision takes no steps.
	_, err := a.run("kubectl", "", "rollout", "undo", "statefulset/db")
	must(t, err)
	a.await(a.runs("1 1 1 1"), a.atRest)
	if after := a.claimUIDs(); len(before) != 4 || !slices.Equal(before, after) {
		t.Errorf("the claims were %v, and are %v", before, after)
	}
}

// Kubernetes would make the new revision the current one here, and an evicted pod would come back as it.
func TestAbortOnceEveryPodIsUpdated(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2, "revisionHistoryLimit: 0", "minReadySeconds: 1")
	a.release(harness.Keys{steps: "100%, pause"})
	stable := a.statefulSet().Status.CurrentRevision
	a.setTag("2")
	a.await(a.is(paused), a.runs("2 2"), func() error {
		set := a.statefulSet()
		if s := set.Status; s.CurrentRevision != stable || s.AvailableReplicas != 2 || s.UpdatedReplicas != 2 || s.ObservedGeneration != set.Generation {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	})
	a.command(abort)
	a.await(a.runs("1 1"), a.is(degraded))
}

func TestABrokenCanaryBlocksNothing(t *testing.T) {
	t.Parallel()
	a := deploy(t, 1)
	a.budget("maxUnavailable: 1") // This allows no eviction of the only pod unless that is ready.
	a.release(harness.Keys{steps: "50%, pause"})
	mark := cluster.Mark()
	a.Patch(`{"spec":{"template":{"metadata":{"annotations":{"sandbox.evenkeel.test/fail":"unready"}}}}}`)
	a.await(a.runs("1?"), func() error { // No budget applies to a pod that is still pending.
		if !slices.ContainsFunc(a.pods(), func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning && len(pod.Annotations) > 0 }) {
			return errors.New("the canary is not running yet")
		}
		return nil
	})
	a.Patch(`{"spec":{"template":{"metadata":{"annotations":null},"spec":{"containers":[{"name":"db","image":"db:2"}]}}}}`)
	a.await(a.runs("2"), a.is(paused), a.removed(mark, "delete db-0"))

	a.Annotate(harness.Keys{"release.evenkeel.dev/abortOnCrash": "true"})
	a.setTag(broken)
	a.await(a.is(degraded), a.runs("1"))
	a.rollout.AwaitEvent("RolloutAborted", "cannot pull")
}

func TestABrokenFirstRevisionIsRepairedByAFullPromotion(t *testing.T) {
	t.Parallel()
	a := declare(t, 3, broken)
	a.Annotate(harness.Keys{steps: "30%, pause"})
	a.await(a.closed, a.runs(broken+"?"))
	a.setTag("2")
	a.rollout.AwaitEvent("RolloutNotCompleted")
	harness.Consistently(t, time.Second, a.runs(broken+"?"))
	a.command(promoteFull)
	a.await(a.runs("2 2 2"), a.atRest)
}

func TestABudgetHoldsBothDirections(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2, parallel)
	a.release(harness.Keys{steps: "50%, pause"})
	a.budget("minAvailable: 2")
	mark := cluster.Mark()
	a.setTag("2")
	a.await(a.refused(mark))
	a.await(a.explains("a disruption budget: Pod db-1 cannot be replaced: The disruption budget db"))
	must(t, a.runs("1 1")())
	a.budget("minAvailable: 1")
	a.await(a.runs("1 2"), a.is(paused))

	second := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "second"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: a.statefulSet().Spec.Selector, MaxUnavailable: new(intstr.FromInt32(1))},
	}
	must(t, cluster.Client.Create(t.Context(), second))
	a.command(abort)
	a.await(a.explains("Pod db-1 cannot be replaced: This pod has more than one PodDisruptionBudget"))
	must(t, a.runs("1 2")())
	must(t, cluster.Client.Delete(t.Context(), second))
	a.await(a.runs("1 1"))
}

// explains checks what status and explain say.
func (a *app) explains(text string) func() error {
	return func() error {
		binary, err := harness.BuildEvenkeel()
		for _, command := range []string{"status", "explain"} {
			output, _ := a.run(binary, "", command, "db")
			if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
				return errors.Join(err, fmt.Errorf("%s lacks %q:\n%s", command, text, output))
			}
		}
		return nil
	}
}

func TestTheLossOfTheStableRevisionAbortsAndIsTold(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2, parallel)
	a.release(harness.Keys{steps: "50%, pause"})
	a.setTag("2")
	a.await(a.runs("1 2"), a.is(paused))
	must(t, cluster.Client.DeleteAllOf(t.Context(), &appsv1.ControllerRevision{}, client.InNamespace(a.Namespace)))
	// Kubernetes makes the pod template's revision again at its next look, which any write brings on.
	touch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"touched": "yes"}}}`))
	must(t, cluster.Client.Patch(t.Context(), a.statefulSet(), touch))
	a.await(a.is(degraded), a.explains("the stable ControllerRevision"))
	a.setTag("1")
	a.await(a.runs("1 1"), a.atRest)
}

func TestScalingKeepsTheShare(t *testing.T) {
	t.Parallel()
	a := deploy(t, 4, parallel)
	a.release(harness.Keys{steps: "25%, pause"})
	a.setTag("2")
	a.await(a.runs("1 1 1 2"), a.is(paused))
	// The HPA's floor does the scaling.
	a.Annotate(harness.Keys{"evenkeel.dev/minReplicas": "8", "evenkeel.dev/maxReplicas": "8", "cpu.evenkeel.dev/targetAverageUtilization": "80"})
	a.await(a.runs("1 1 1 2 1 1 1 2"), a.closed, a.rollout.Wants(8))
	a.Annotate(harness.Keys{"evenkeel.dev/minReplicas": "3", "evenkeel.dev/maxReplicas": "3"})
	a.await(a.runs("1 1 2"), a.is(paused))
}

func TestZeroReplicas(t *testing.T) {
	t.Parallel()
	a := deploy(t, 0)
	a.release(harness.Keys{steps: "50%, pause", "release.evenkeel.dev/whenAsleep": "defer"})
	a.setTag("2")
	a.await(a.is(v1alpha1.RolloutPhaseProgressing))
	a.Scale(2)
	a.await(a.runs("1 2"), a.is(paused))
}

func TestAnalysisGoesByTheHash(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	a.apply(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors}
spec:
  args: [{name: namespace}, {name: canary-hash}]
  metrics:
    - name: errors
      interval: 1s
      successCondition: result[0] == 0
      provider:
        prometheus:
          address: %s
          query: sum(http_requests_total{namespace="{{args.namespace}}",rollouts_pod_template_hash="{{args.canary-hash}}",code="500"}) or vector(0)`,
		cluster.PrometheusURL))
	cluster.SetLoad(t, a.Namespace, "db", 20)
	a.release(harness.Keys{steps: "50%, pause", "release.evenkeel.dev/analysis": "errors"})
	a.Patch(`{"spec":{"template":{"metadata":{"annotations":{"sandbox.evenkeel.test/errorRate":"0.5"}}}}}`)
	a.rollout.AwaitEvent("RolloutAborted", "background analysis", "Failed")
	a.await(a.runs("1 1"), func() error {
		if s := a.statefulSet().Status; s.CurrentReplicas != 2 || s.UpdatedReplicas != 0 {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	})
}

func TestRestartInMidRelease(t *testing.T) {
	t.Parallel()
	a := deploy(t, 3)
	a.release(harness.Keys{steps: "30%, pause"})
	a.setTag("2")
	a.await(a.runs("1 1 2"), a.is(paused))
	mark, at := cluster.Mark(), time.Now().Add(time.Second).UTC().Format(time.RFC3339)
	a.rollout.Patch(`{"spec":{"restartAt":"` + at + `"}}`)
	a.await(func() error {
		var ro v1alpha1.Rollout
		if err := a.get("db", &ro); err != nil || ro.Status.RestartedAt == nil {
			return errors.Join(err, errors.New("the restart is not done"))
		}
		return nil
	}, a.runs("1 1 2"), a.closed)
	// The canary pod goes twice if Kubernetes starts it before it has seen the partition.
	if got := slices.Compact(a.removals(mark)); !slices.Equal(got, []string{"evict db-2", "evict db-1", "evict db-0"}) {
		t.Errorf("Evenkeel removed %q", got)
	}
}

func TestAnAbortOutlivesTheRollout(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	a.release(harness.Keys{steps: "50%, pause"})
	a.setTag("2")
	a.await(a.runs("1 2"), a.is(paused))
	a.command(abort)
	a.await(a.runs("1 1"), a.is(degraded), func() error {
		var revision appsv1.ControllerRevision
		if err := a.get(a.statefulSet().Status.UpdateRevision, &revision); err != nil || !strings.Contains(fmt.Sprint(revision.Annotations), `"aborted":true`) {
			return errors.Join(err, errors.New("the abort is not recorded"))
		}
		return nil
	})
	a.rollout.Delete()
	a.rollout.AwaitEvent("StatusRecovered")
	a.await(a.is(degraded))
	harness.Consistently(t, time.Second, a.runs("1 1"))
}

func TestAFreezeHoldsTheStart(t *testing.T) {
	t.Parallel()
	const freeze = "release.evenkeel.dev/freeze"
	a := deploy(t, 2)
	a.release(harness.Keys{steps: "50%, pause", freeze: "true"})
	a.setTag("2")
	a.rollout.AwaitEvent("ReleaseFrozen")
	harness.Consistently(t, time.Second, a.runs("1 1"))
	a.Annotate(harness.Keys{freeze: ""})
	a.await(a.runs("1 2"), a.is(paused))
}

func TestAGroupIsAbortedTogether(t *testing.T) {
	t.Parallel()
	const group = "release.evenkeel.dev/group"
	a := deploy(t, 2)
	a.release(harness.Keys{steps: "50%", group: "shop"})
	peer := cluster.Workload(t, v1alpha1.GroupVersion.String(), "Rollout", a.Namespace, "web")
	a.apply(peer.Manifest(harness.Keys{group: "shop"}, nil) + "  strategy: {canary: {steps: [{pause: {}}]}}")
	peer.AwaitEvent("RolloutCompleted")
	peer.Patch(`{"spec":{"template":{"metadata":{"annotations":{"release":"2"}}}}}`)
	peer.AwaitEvent("RolloutPaused")
	a.setTag("2")
	a.await(a.runs("1 2"))
	harness.Consistently(t, 2*time.Second, a.runs("1 2"))
	var ro v1alpha1.Rollout
	must(t, a.get("web", &ro))
	must(t, cluster.Client.Status().Patch(t.Context(), &ro, client.RawPatch(types.MergePatchType, []byte(`{"status":`+abort+`}`))))
	a.rollout.AwaitEvent("RolloutAborted", "web, of group shop, was aborted")
	a.await(a.runs("1 1"))
}

func TestACostlyCanaryIsAborted(t *testing.T) {
	t.Parallel()
	a := deploy(t, 2)
	cluster.SetLoad(t, a.Namespace, "db", 20)
	a.release(harness.Keys{steps: "50%, pause", "release.evenkeel.dev/maxCostRatio": "1.5"})
	a.Patch(`{"spec":{"template":{"metadata":{"annotations":{"sandbox.evenkeel.test/cpuPerRequest":"30m"}}}}}`)
	a.rollout.AwaitEvent("RolloutAborted", "CPU")
}

func TestASleeperTakesItsStepsOnceItWakes(t *testing.T) {
	t.Parallel()
	const when, most = "schedule.night.evenkeel.dev/when", "schedule.night.evenkeel.dev/maxReplicas"
	a := deploy(t, 2)
	a.release(harness.Keys{
		steps: "50%, pause", "evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "2", "cpu.evenkeel.dev/targetAverageUtilization": "80",
	})
	a.Annotate(harness.Keys{when: "00:00-24:00 UTC", most: "0"})
	a.await(a.runs(""), a.rollout.Wants(0))
	a.setTag("2")
	a.rollout.AwaitEvent("RolloutNotCompleted")
	harness.Consistently(t, time.Second, func() error {
		if s := a.statefulSet().Status; s.CurrentRevision == s.UpdateRevision && s.ObservedGeneration == a.statefulSet().Generation {
			return errors.New("the new revision has become the current one")
		}
		return nil
	})
	a.Annotate(harness.Keys{when: "", most: ""})
	a.await(a.runs("1 2"), a.is(paused))
}
