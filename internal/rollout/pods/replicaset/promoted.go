package replicaset

import (
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// For a workload that is released in place, a return to an earlier stable revision skips the steps. A Rollout's own
// rollbackWindow cannot do that job: it would also skip them for a revision that was stable once, and that a rollback has since left.

const maxPromoted = 10

func (s *Set) promoted() []string {
	return strings.FieldsFunc(s.Spec.Rollout.Annotations[inplace.KeyPromoted], func(r rune) bool { return r == ',' })
}

// NotePromoted puts the stable revision at the end of the list. Those that a rollback has left are forgotten.
func (s *Set) NotePromoted() []task.Task {
	hashes, recorded := s.promoted(), s.Spec.Recorded()
	switch at := slices.Index(hashes, recorded.StableRS); {
	case at >= 0 && at < len(hashes)-1:
		hashes = hashes[:at+1]
	case at < 0 && recorded.StableRS != "" && (len(hashes) > 0 || recorded.Phase == v1alpha1.RolloutPhaseHealthy):
		hashes = append(hashes, recorded.StableRS) // The first revision is stable before it has proved anything, and waits to be Healthy.
	default:
		return nil
	}
	list := strings.Join(hashes[max(len(hashes)-maxPromoted, 0):], ",")
	return []task.Task{task.New(task.Annotate{Annotations: map[string]string{inplace.KeyPromoted: list}}, "a return to it takes no steps")}
}

// ApprovedRollback describes a return to one of the stable revisions that led to the present one, or returns nil if Next is none of them.
func (s *Set) ApprovedRollback() *progress.Rollback {
	hashes := s.promoted()
	if target := slices.Index(hashes, s.Next.Hash); target >= 0 && target < slices.Index(hashes, s.Stable.Hash) {
		return &progress.Rollback{Approved: true}
	}
	return nil
}
