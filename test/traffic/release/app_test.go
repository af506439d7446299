package release_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// app is a Rollout named web, in a namespace of its own.
type app struct {
	t         *testing.T
	namespace string
}

func newApp(t *testing.T) app {
	a := app{t, cluster.Namespace(t)}
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		var events corev1.EventList
		_ = cluster.Client.List(context.Background(), &events, client.InNamespace(a.namespace), client.MatchingFields{"involvedObject.kind": "Rollout"})
		for _, event := range events.Items {
			t.Log(event.LastTimestamp.Format("15:04:05"), event.Reason, event.Message)
		}
	})
	return a
}

func (a app) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a app) stub() *v1alpha1.Rollout {
	rollout := &v1alpha1.Rollout{}
	rollout.Namespace, rollout.Name = a.namespace, "web"
	return rollout
}

func (a app) rollout() *v1alpha1.Rollout {
	a.t.Helper()
	rollout := a.stub()
	a.must(cluster.Client.Get(a.t.Context(), client.ObjectKeyFromObject(rollout), rollout))
	return rollout
}

func (a app) patch(patch string) {
	a.t.Helper()
	a.must(cluster.Client.Patch(a.t.Context(), a.stub(), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (a app) command(status string) {
	a.t.Helper()
	a.must(cluster.Client.Status().Patch(a.t.Context(), a.stub(), client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

func (a app) resume() { a.command(`{"pauseConditions":null}`) }

func (a app) setImage(image string) {
	a.t.Helper()
	patch := fmt.Sprintf(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image)
	a.must(cluster.Client.Patch(a.t.Context(), a.stub(), client.RawPatch(types.JSONPatchType, []byte(patch))))
}

// await waits until the Rollout is in a phase, and has recorded a weight for the canary.
func (a app) await(phase v1alpha1.RolloutPhase, weight int32) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		r := a.rollout()
		status := r.Status
		if status.ObservedGeneration != fmt.Sprint(r.Generation) || status.Phase != phase || status.Canary.Weights == nil || status.Canary.Weights.Canary.Weight != weight {
			return fmt.Errorf("the Rollout is %s (%s) with weights %+v, want %s at %d", status.Phase, status.Message, status.Canary.Weights, phase, weight)
		}
		return nil
	})
}

func (a app) awaitCondition(words string) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		conditions := a.rollout().Status.Conditions
		if !slices.ContainsFunc(conditions, func(c v1alpha1.Condition) bool { return strings.Contains(c.Message, words) }) {
			return fmt.Errorf("no condition says %q: %+v", words, conditions)
		}
		return nil
	})
}

// awaitPods waits until there are so many pods, and all of them run one image.
func (a app) awaitPods(count int, image string) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		var pods corev1.PodList
		a.must(cluster.Client.List(a.t.Context(), &pods, client.InNamespace(a.namespace)))
		images := map[string]int{}
		for _, pod := range pods.Items {
			images[pod.Spec.Containers[0].Image]++
		}
		if len(images) != 1 || images[image] != count {
			return fmt.Errorf("the pods run %v, want %d of %s alone", images, count, image)
		}
		return nil
	})
}
