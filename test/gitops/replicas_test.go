package gitops_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// replicasUnderOwnHPA is how low a tool takes a Deployment that has 2 replicas in Git and 4 from an HPA that is not Evenkeel's:
// when a commit changes its image, and when one removes replicas.
type replicasUnderOwnHPA struct{ afterChange, afterRemoval int64 }

func testReplicas(t *testing.T, tool tool, underOwnHPA replicasUnderOwnHPA) {
	// Under Evenkeel's HPA, the replica guard keeps the count whatever the tool does.
	for scaler, want := range map[autoscaler]replicasUnderOwnHPA{byEvenkeel: {4, 4}, byOwnHPA: underOwnHPA} {
		parallel(t, "replicas under "+string(scaler), func(t *testing.T) {
			app := newApp(deployment, "").scaled(scaler)
			s := install(t, setUp{tool: tool, app: app, flags: app.flags()})
			s.await(s.isScaled)
			s.rests(s.isScaled)

			// A tool may not apply a change to an ignored field alone, so each commit has a new image.
			lowestAfterPush := func(image string) int64 {
				counts := s.recordReplicas()
				s.app.Image = image
				s.push()
				s.await(s.says(healthy), s.serves(image), s.isScaled)
				s.rests(s.isScaled)
				return slices.Min(counts.all())
			}
			got := replicasUnderOwnHPA{afterChange: lowestAfterPush("web:2")}
			s.app.Replicas = 0
			got.afterRemoval = lowestAfterPush("web:3")
			if got != want {
				t.Errorf("the lowest counts were %+v, want %+v", got, want)
			}
			if lowest := lowestAfterPush("web:4"); lowest != 4 {
				t.Errorf("with no replicas in Git, a change took the count to %d", lowest)
			}
		})
	}
}

func (s *scene) deployment() ref { return ref{"apps/v1", "Deployment", s.namespace, "web"} }

func (s *scene) recordReplicas() *history[int64] {
	return record(s, s.deployment(), func(live *unstructured.Unstructured) int64 {
		replicas, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
		return replicas
	})
}

func (s *scene) isScaled() error {
	var live appsv1.Deployment
	must(s.t, s.deployment().read(s.t, &live))
	if *live.Spec.Replicas != 4 {
		return fmt.Errorf("the Deployment has %d replicas, want the autoscaler's 4", *live.Spec.Replicas)
	}
	return nil
}
