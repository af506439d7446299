package model

import (
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

func TestWhenItCountsThatASizeWasSeen(t *testing.T) {
	changingRole := &revision.Role{Next: &v1alpha1.Metadata{}}
	for name, c := range map[string]struct {
		was, is ReplicaSet
		alike   bool
	}{
		"it grows":               {ReplicaSet{Desired: 2, Pods: 1}, ReplicaSet{Desired: 2, Pods: 1}, true},
		"its last pod is to go":  {ReplicaSet{Pods: 1}, ReplicaSet{Pods: 1}, true},
		"it has a role":          {ReplicaSet{Desired: 1, Role: &revision.Role{}}, ReplicaSet{Desired: 1, Role: &revision.Role{}}, true},
		"a pod has come too":     {ReplicaSet{Desired: 2, Pods: 1}, ReplicaSet{Desired: 2, Pods: 2}, false},
		"it turns out empty":     {ReplicaSet{}, ReplicaSet{}, false},
		"its pods await a label": {ReplicaSet{Desired: 1, Pods: 1, Role: changingRole}, ReplicaSet{Desired: 1, Pods: 1, Role: changingRole}, false},
	} {
		if c.is.Observed = true; c.was.PlansLike(&c.is) != c.alike {
			t.Errorf("%s: want alike=%t", name, c.alike)
		}
	}
}
