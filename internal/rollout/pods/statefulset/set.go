// Package statefulset runs a Rollout's revisions as the pods of a StatefulSet, which are replaced in place and one at a time.
//
// Kubernetes starts a pod from the pod template if its index is at or above the partition, and otherwise from
// status.currentRevision. The partition is kept above every index, and that revision is kept at the stable one.
// So a pod goes back by being evicted, and a scale-up starts stable pods. A pod goes forward by the
// partition being lowered to its index, for just as long as it takes Kubernetes to replace it.
package statefulset

import (
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods/replicaset"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Set is a StatefulSet's revisions and pods. Its methods return tasks, and change nothing.
type Set struct {
	*replicaset.Set
	Release *progress.Release
	// Confirmed is true once the server has been asked for the StatefulSet, its revisions and its pods.
	Confirmed bool
}

func (s *Set) statefulSet() *model.StatefulSet { return s.World.StatefulSet() }

// Prepare returns the tasks that come before any decision.
func (s *Set) Prepare() []task.Task {
	if s.statefulSet().Deleting {
		return nil
	}
	return s.Failed.FirstUntried(s.hold, s.confirmTemplate, s.mirrorSize, s.NotePromoted)
}

// hold takes the StatefulSet up, and closes a partition that is open to another pod template than that of the release.
func (s *Set) hold() []task.Task {
	set := s.statefulSet()
	switch {
	case !set.Rolling:
		return nil
	case !set.Held && s.Spec.Recorded().StableRS == "" && (s.rolling() || s.World.Ungated != ""):
		return nil
	case set.Held && (set.Partition == inplace.ClosedPartition || s.Next.Exists() && s.Match() == s.Next):
		return nil
	}
	return []task.Task{task.New(task.SetPartition{To: inplace.ClosedPartition}, "no pod template may roll out by itself")}
}

// rolling reports whether a rolling update from before the release annotations is under way. Kubernetes is left to finish it.
func (s *Set) rolling() bool {
	set := s.statefulSet()
	return !set.Held && set.Partition == 0 && set.Status.CurrentRevision != set.Status.UpdateRevision
}

// AbortUnconfirmed reports whether a new abort may be meant for a pod template that the cache has yet to show.
func (s *Set) AbortUnconfirmed() bool {
	return model.NewAbort(s.Spec.Recorded()) && !s.Confirmed
}

func (s *Set) confirmTemplate() []task.Task {
	if !s.AbortUnconfirmed() {
		return nil
	}
	return []task.Task{task.New(task.ReadStatefulSet{}, "the abort may be meant for a new pod template")}
}

// mirrorSize shows the StatefulSet's size on its Rollout. Nothing goes the other way, as a scale-down may delete claims.
func (s *Set) mirrorSize() []task.Task {
	if shown := s.Spec.Rollout.Spec.Replicas; shown != nil && *shown == s.Spec.Replicas {
		return nil
	}
	return []task.Task{task.New(task.SetReplicas{To: s.Spec.Replicas}, "that is the StatefulSet's size")}
}

// named returns the revision of that name, or model.Absent.
func (s *Set) named(name string) *model.ReplicaSet { return s.All.ByHash(model.RevisionHash(name)) }

// Match returns the revision of the pod template, or model.Absent.
func (s *Set) Match() *model.ReplicaSet { return s.named(s.World.Ordinals.Update) }

// Find takes up the revision of the pod template, once Kubernetes has made it.
func (s *Set) Find(int32) replicaset.Found {
	if match := s.Match(); match.Exists() && !s.Spec.Invalid() && !s.statefulSet().Deleting {
		return s.Take(match)
	}
	found := s.Stay()
	found.Stuck = !s.Match().Exists() || s.Match() != s.Next
	return found
}

// Rollback knows only the stable revisions that led to the present one, as Kubernetes keeps no earlier numbers.
func (s *Set) Rollback() *progress.Rollback { return s.ApprovedRollback() }

// AssignRoles does nothing. With further labels, the pod template would be another revision to Kubernetes.
func (s *Set) AssignRoles(bool) []task.Task { return nil }

// Prune does nothing. Kubernetes applies revisionHistoryLimit, and keeps the current revision whatever that says.
func (s *Set) Prune() []task.Task { return nil }
