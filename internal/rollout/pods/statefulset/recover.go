package statefulset

import (
	"slices"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// recordedStable returns the revision that the StatefulSet itself calls stable, or model.Absent.
// After a restore from a backup, Kubernetes takes the pod template for the current revision, and only the annotation knows better.
func (s *Set) recordedStable() *model.ReplicaSet {
	if stable := s.named(s.statefulSet().StableRevision); stable.Exists() {
		return stable
	}
	return s.named(s.statefulSet().Status.CurrentRevision)
}

// Awaited says what a Rollout that has no status must wait for before it can tell which revision is stable, if anything.
func (s *Set) Awaited() progress.Pending {
	set, end := s.statefulSet(), s.Spec.Rollout.CreationTimestamp.Add(model.RestoreGrace)
	switch {
	case s.Spec.Recorded().StableRS != "":
	case !set.Rolling:
		return progress.Pending{Wait: progress.Wait{For: progress.ForHold, Hold: progress.HeldByInvalidSpec, Detail: s.Spec.Fault.Message}}
	case !set.Held, set.Status.CurrentRevision == "", !s.Match().Exists():
		return progress.Pending{Wait: progress.Wait{For: progress.ForStatefulSet, Detail: s.World.Ungated}}
	case set.StableRevision != "" && !s.named(set.StableRevision).Exists() && s.World.Now.Before(end):
		return progress.Pending{Wait: progress.Wait{For: progress.ForStatefulSet, Detail: "its ControllerRevisions may yet be restored"}, Wake: end}
	}
	return progress.Pending{}
}

// Recover works out what status would say, for a StatefulSet that has just been taken up or whose Rollout has lost it.
func (s *Set) Recover() *progress.Recovered {
	stable, match := s.recordedStable(), s.Match()
	if s.Spec.Recorded().StableRS != "" || !stable.Exists() {
		return nil
	}
	// A record that replaces another revision than the stable one is left from an earlier release.
	recorded := slices.DeleteFunc(slices.Clone(s.All), func(rs *model.ReplicaSet) bool {
		return rs.Record == nil || rs != stable && rs.Record.Replaces != stable.Hash
	})
	found := &progress.Recovered{Stable: stable.Hash, Current: stable.Hash, First: s.statefulSet().StableRevision == "" && len(recorded) == 0}
	last := ptr.Deref(recorded.Newest().Record, model.Record{})
	if found.AbortsNext = last.AbortsNext; match != stable && recorded.Newest() == match {
		found.Current, found.Aborted, found.Unconfirmed = match.Hash, last.Aborted, last.Unconfirmed
	}
	return found
}
