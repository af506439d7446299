package handback

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/workload"
)

func TestTheFloorOfAnOutageIsNotKept(t *testing.T) {
	const worker = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker", "namespace": "shop", "annotations": {
		"evenkeel.dev/minReplicas": "2", "evenkeel.dev/maxReplicas": "10",
		"evenkeel.dev/fallbackReplicas": "8",
		"schedule.day.evenkeel.dev/when": "Mon-Fri 08:00-18:00 UTC",
		"schedule.day.evenkeel.dev/minReplicas": "4",
		"queue.jobs.evenkeel.dev/source": "cache", "queue.jobs.evenkeel.dev/targetAverageValue": "5"}}}`
	o, err := workload.Decode([]byte(worker))
	if err != nil {
		t.Fatal(err)
	}
	for hour, want := range map[int]int32{3: 2, 12: 4} {
		now := time.Date(2026, time.March, 2, hour, 0, 0, 0, time.UTC)
		planned := plan.Next(plan.World{
			Now: now, Workload: plan.WorkloadOf(o), Replicas: new(int32(8)), Sources: annotation.Sources{Unknown: true}, API: plan.ViaExternal,
		})
		object := planned.Memory.Wanted
		if object == nil {
			t.Fatal(planned.Standing)
		}
		object.Spec.MinReplicas, object.Annotations[hpa.KeyFallback] = new(int32(8)), "true"
		api := fake.NewClientBuilder().WithObjects(object).Build()

		if err := (&autoscaler{from: object, ours: true, now: now}).handBack(t.Context(), api); err != nil {
			t.Fatal(err)
		}
		var left plan.HPA
		if err := api.Get(t.Context(), client.ObjectKeyFromObject(object), &left); err != nil {
			t.Fatal(err)
		}
		if got := *left.Spec.MinReplicas; got != want || plan.InFallback(&left) {
			t.Errorf("at %d:00 the minimum is %d, want %d; marked as in fallback: %t", hour, got, want, plan.InFallback(&left))
		}
	}
}
