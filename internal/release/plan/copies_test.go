package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

func TestLeavingTakesADeploymentOffItsCopies(t *testing.T) {
	w := takenUpWorld(t)
	keys := w.Deployment.Annotations
	keys[annotation.KeyConfig], keys[annotation.KeyFreeze], keys[inplace.KeyOnCopies] = "all", "true", "true"
	w.Rollout.Annotations[inplace.KeyGroup] = "record"
	w.settle(t)
	if got := w.Rollout.Annotations; got[annotation.KeyConfig] != "all" || got[annotation.KeyFreeze] != "true" {
		t.Fatalf("the Rollout has %v", got)
	}
	stable := &w.ReplicaSets[0].Spec.Template
	podconfig.Versions{{Ref: podconfig.Ref{Kind: podconfig.ConfigMap, Name: "app"}, ID: "1"}}.CopiesFor("web-new").PointAt(stable)

	for key := range annotation.Keys(keys).Release() {
		delete(keys, key)
	}
	if writes, last := w.settle(t); !cmp.Equal(writes, []string{"update Rollout web"}) || !last.FollowsRelease {
		t.Fatalf("on copies it writes %q, and waits for a release: %t", writes, last.FollowsRelease)
	}
	if diff := cmp.Diff(map[string]string{annotation.KeyAbortOnCrash: "true", inplace.KeyGroup: "record"}, w.Rollout.Annotations); diff != "" {
		t.Errorf("the Rollout's annotations (-want +got):\n%s", diff)
	}

	*stable = *podconfig.Original(stable)
	if w.settle(t); w.Rollout != nil || len(w.Deployment.Annotations) > 0 {
		t.Errorf("off its copies it has the annotations %v, and a Rollout: %t", w.Deployment.Annotations, w.Rollout != nil)
	}
}
