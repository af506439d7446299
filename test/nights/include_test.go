package nights

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/test/harness"
)

const (
	keyInclude    = "evenkeel.dev/include"
	keyAwakeUntil = "evenkeel.dev/awakeUntil"
	keyNightWhen  = "schedule.night.evenkeel.dev/when"
	past          = "2020-01-01 UTC"
	always        = "00:00-24:00 UTC"
)

// shop is a Namespace with a night that has yet to come.
type shop struct {
	*harness.Workload
	t *testing.T
}

func newShop(t *testing.T) shop {
	s := shop{cluster.Workload(t, "v1", "Namespace", "", cluster.Namespace(t)), t}
	s.Annotate(harness.Keys{keyInclude: "all", keyNightWhen: past, "schedule.night.evenkeel.dev/maxReplicas": "0"})
	return s
}

func sized(w *harness.Workload, replicas int, keys harness.Keys) string {
	manifest := strings.Replace(w.Manifest(keys, nil), "\nspec:\n", fmt.Sprintf("\nspec:\n  replicas: %d\n", replicas), 1)
	if w.Kind == "Rollout" {
		manifest += "  strategy: {canary: {}}\n"
	}
	return manifest
}

func (s shop) add(kind, name string, replicas int, keys harness.Keys) *harness.Workload {
	s.t.Helper()
	w := cluster.Workload(s.t, "apps/v1", kind, s.Name, name)
	if kind == "Rollout" {
		w.APIVersion = "argoproj.io/v1alpha1"
	}
	cluster.Apply(s.t, s.Name, sized(w, replicas, keys))
	return w
}

func TestANamespaceSleepsAndWakesAsItWas(t *testing.T) {
	s := newShop(t)
	sizes := map[*harness.Workload]int64{
		s.add("Deployment", "web", 3, nil):     3,
		s.add("StatefulSet", "db", 2, nil):     2,
		s.add("Rollout", "api", 2, nil):        2,
		s.add("Deployment", "stopped", 0, nil): 0,
		s.add("Deployment", "released", 2, harness.Keys{"release.evenkeel.dev/steps": "50%, pause"}): 2,
	}
	scaled := s.add("Deployment", "scaled", 4, nil)
	cluster.Apply(t, s.Name, `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaled},
spec: {minReplicas: 4, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}}}`)
	optedOut := s.add("Deployment", "cache", 2, harness.Keys{keyInclude: "none"})
	elsewhere := cluster.Deploy(t, nil)

	s.Annotate(harness.Keys{keyNightWhen: always})
	sizes[s.add("Deployment", "late", 5, nil)] = 5
	for w := range sizes {
		harness.Eventually(t, w.Wants(0))
	}
	harness.Eventually(t, scaled.Wants(0))

	operator.Restart(t)
	// Once this one sleeps, the new process has looked at the namespace.
	harness.Eventually(t, s.add("Deployment", "later", 1, nil).Wants(0))
	must(t, errors.Join(optedOut.Wants(2)(), elsewhere.Wants(1)()))

	s.Annotate(harness.Keys{keyNightWhen: past})
	for w, size := range sizes {
		harness.Eventually(t, w.Wants(size))
		harness.Eventually(t, w.HasNoHPA)
		if slept, woke := len(w.Events("Slept")), len(w.Events("Woke")); slept > 1 || woke > 1 || len(w.Events("HPAUpdated")) > 1 {
			t.Errorf("%s went to and fro: %q", w.Name, w.Events(""))
		}
	}
	harness.Eventually(t, scaled.Wants(4))
	scaled.AwaitBounds(4, 9)
}

func TestAPausedReleaseKeepsOnePodOfEachRevisionAtNight(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	web := s.add("Deployment", "web", 4, harness.Keys{"release.evenkeel.dev/steps": "50%, pause"})
	web.AwaitEvent("MovedIn")
	harness.Eventually(t, rolledOut(t, web))
	web.Patch(`{"spec":{"template":{"metadata":{"labels":{"version":"2"}}}}}`)
	cluster.Workload(t, "argoproj.io/v1alpha1", "Rollout", s.Name, "web").AwaitEvent("RolloutPaused")
	each := func(pods int32) func() error {
		return func() error {
			var sets appsv1.ReplicaSetList
			must(t, cluster.Client.List(t.Context(), &sets, client.InNamespace(s.Name)))
			if a, b := *sets.Items[0].Spec.Replicas, *sets.Items[1].Spec.Replicas; a != pods || b != pods {
				return fmt.Errorf("the revisions have %d and %d pods, want %d each: %q", a, b, pods, web.Events(""))
			}
			return nil
		}
	}
	harness.Eventually(t, each(2))
	s.Annotate(harness.Keys{keyNightWhen: always})
	harness.Eventually(t, each(1))
	s.Annotate(harness.Keys{keyNightWhen: past})
	harness.Eventually(t, each(2))
	harness.Eventually(t, web.Wants(4))
}

func TestAwakeUntilEndsByTheClock(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	web, api := s.add("Deployment", "web", 3, nil), s.add("Deployment", "api", 2, nil)
	s.Annotate(harness.Keys{keyNightWhen: always})
	harness.Eventually(t, web.Wants(0))
	harness.Eventually(t, api.Wants(0))

	web.Annotate(harness.Keys{keyAwakeUntil: time.Now().Add(time.Hour).Format(time.RFC3339)})
	harness.Eventually(t, web.Wants(3))
	must(t, api.Wants(0)())
	s.Annotate(harness.Keys{keyAwakeUntil: time.Now().Add(time.Hour).Format(time.RFC3339)})
	harness.Eventually(t, api.Wants(2))

	end := time.Now().Add(5 * time.Second).Truncate(time.Second)
	s.Annotate(harness.Keys{keyAwakeUntil: end.Format(time.RFC3339)})
	harness.Eventually(t, api.Wants(0))
	if early := time.Until(end); early > 0 {
		t.Errorf("it slept %s early", early)
	}
	must(t, web.Wants(3)())
}

func TestAnApplyAfterANightDoesNotConflict(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	web := cluster.Workload(t, "apps/v1", "Deployment", s.Name, "web")
	apply := func(replicas int) error {
		var object unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(sized(web, replicas, nil)), &object.Object))
		object.SetNamespace(s.Name)
		return cluster.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(&object), client.FieldOwner("pipeline"))
	}
	must(t, apply(3))
	s.Annotate(harness.Keys{keyNightWhen: always})
	harness.Eventually(t, web.Wants(0))
	s.Annotate(harness.Keys{keyNightWhen: past})
	harness.Eventually(t, web.Wants(3))
	harness.Eventually(t, func() error { return apply(2) })
	harness.Consistently(t, 3*time.Second, web.Wants(2))
}
