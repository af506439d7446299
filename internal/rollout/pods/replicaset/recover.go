package replicaset

import (
	"cmp"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// StableMissing reports whether there is no ReplicaSet of the revision that status calls stable, or status names none.
// Much follows from that, so it must not rest on a cache.
func (s *Set) StableMissing() bool { return !s.Stable.Exists() }

// Awaited says what a Rollout that has no status must wait for before it can tell which revision is stable, if anything.
func (s *Set) Awaited() progress.Pending {
	ro, newest := s.Spec.Rollout, s.All.Newest()
	if ro.Status.StableRS != "" {
		return progress.Pending{}
	}
	// The garbage collector is about to delete or orphan those of a deleted Rollout of the same name.
	for _, rs := range s.World.ReplicaSets {
		if !s.writable(rs) && !rs.Deleting {
			return progress.Pending{Wait: progress.Wait{For: progress.ForEarlierOwner, Name: rs.Name}}
		}
	}
	incomplete := max(newest.Revision, 1) < ro.Revision() ||
		newest.Record != nil && newest.Record.Replaces != "" && !s.All.ByHash(newest.Record.Replaces).Exists()
	if end := ro.CreationTimestamp.Add(model.RestoreGrace); incomplete && s.World.Now.Before(end) {
		return progress.Pending{Wait: progress.Wait{For: progress.ForRestore, Until: end}, Wake: end}
	}
	return progress.Pending{}
}

// Recover works out what a lost status said. It returns nil if status is not lost, or there was nothing to lose.
func (s *Set) Recover() *progress.Recovered {
	newest := s.All.Newest()
	replaces := newest.Record != nil && newest.Record.Replaces != ""
	first := len(s.All) == 1 && newest.Revision <= 1 && !replaces && !s.Spec.Invalid() && s.Match() == newest
	if s.Spec.Recorded().StableRS != "" || !newest.Exists() || first {
		return nil
	}
	found := &progress.Recovered{Current: newest.Hash}
	if record := newest.Record; record != nil {
		found.Stable, found.Aborted, found.Unconfirmed = cmp.Or(record.Replaces, newest.Hash), record.Aborted, record.Unconfirmed
		found.AbortsNext = record.AbortsNext
	} else {
		stable := s.inferStable()
		// A release keeps its pods, or is about to get them. In doubt, it waits for a retry.
		found.Stable, found.Aborted = stable.Hash, stable != newest && (newest.Desired == 0 || !newest.Deadline.IsZero())
	}
	if canary := s.Spec.Canary; canary != nil && canary.PingPong != nil {
		found.PingPong = v1alpha1.Pong
		if s.pinnedTo(canary.PingPong.PongService).Hash != found.Stable {
			found.PingPong = v1alpha1.Ping
		}
	}
	return found
}

// inferStable finds the stable revision among ReplicaSets that have no record, such as those that Argo Rollouts made.
// It is the oldest whose pods are not set to go: whatever is newer may never have been approved.
func (s *Set) inferStable() *model.ReplicaSet {
	stable := s.All.Newest()
	for _, rs := range s.All {
		if rs.Desired > 0 && rs.Deadline.IsZero() && rs.Revision > 0 && rs.Revision < stable.Revision {
			stable = rs
		}
	}
	return stable
}

func (s *Set) pinnedTo(service string) *model.ReplicaSet {
	if found := s.World.OwnService(service); found != nil && found.Hash != "" {
		return s.All.ByHash(found.Hash)
	}
	return model.Absent
}
