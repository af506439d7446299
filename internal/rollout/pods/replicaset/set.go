// Package replicaset runs a Rollout's revisions as ReplicaSets: it finds or makes them, sizes
// them, gives their pods the labels of their roles, restarts them, and prunes the old ones.
package replicaset

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Set is a Rollout's ReplicaSets. Its methods return tasks, and change nothing.
type Set struct {
	World *model.World
	Spec  *model.Spec
	model.Revisions
	Failed task.Failures
}

var _ pods.Scaler = (*Set)(nil)

// Rollback describes the return to an earlier revision that a release of Next is, or returns nil if it is none.
func (s *Set) Rollback() *progress.Rollback {
	// A release that was begun and dropped renumbers its revision, and must not bring it nearer to the stable one.
	stableAs := func(rs *model.ReplicaSet) int64 { return ptr.Deref(rs.Record, model.Record{}).StableAs }
	previous := cmp.Or(stableAs(s.Next), s.Next.PreviousRevision())
	if previous == 0 || previous >= s.Stable.Revision {
		return nil
	}
	// Nor do the pods that such a release has left behind count as those from when it was stable.
	running := s.World.Now.Before(s.Next.Deadline) && previous == s.Next.PreviousRevision()
	back := &progress.Rollback{Unproven: s.unproven(s.Next), Running: running}
	for _, rs := range s.Old {
		if number := cmp.Or(stableAs(rs), rs.Revision); previous < number && number < s.Stable.Revision {
			back.Between++
		}
	}
	return back
}

// writable is false for a ReplicaSet that another controller has taken.
func (s *Set) writable(rs *model.ReplicaSet) bool {
	return rs.Owner == "" || s.World.Owns(rs)
}

// StableTaken reports whether another controller owns the stable revision.
func (s *Set) StableTaken() bool { return !s.writable(s.Stable) }

// Prune deletes the empty ReplicaSets that are past revisionHistoryLimit, from the lowest revision up.
func (s *Set) Prune() (tasks []task.Task) {
	keep := min(int(s.Spec.Rollout.HistoryLimit()), len(s.Old))
	for _, rs := range slices.Backward(s.Old[keep:]) {
		if rs.Empty() && s.World.Owns(rs) {
			tasks = append(tasks, task.New(task.DeleteReplicaSet{ReplicaSet: rs}, "it is past revisionHistoryLimit"))
		}
	}
	return s.Failed.Untried(tasks...)
}
