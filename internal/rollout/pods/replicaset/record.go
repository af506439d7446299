package replicaset

import (
	"cmp"

	"slices"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Record brings the newest ReplicaSet's record up to date with a release. A Rollout at rest
// that has none, as after a takeover or an upgrade, gets none until its next release.
func (s *Set) Record(release *progress.Release) []task.Task {
	rs := s.Next
	if !rs.Exists() || !s.writable(rs) || rs.Record == nil && !release.Updating() && !release.Status.Abort {
		return nil
	}
	record := s.recordFor(rs, &release.Status)
	record.Unconfirmed, record.AbortsNext = release.Unconfirmed(), model.NewAbort(&release.Status)
	record.FrozenAt = release.FrozenAt()
	if rs.Record != nil && *rs.Record == record {
		return s.copyStrategy(record.Strategy)
	}
	return s.Failed.Untried(task.New(task.Record{ReplicaSet: rs, Record: record}, "it must outlive status"))
}

// copyStrategy keeps the strategy in force on the stable ReplicaSet too, for when the newest one is deleted.
func (s *Set) copyStrategy(strategy model.StrategyJSON) []task.Task {
	rs := s.Stable
	if rs.Record == nil || rs.Record.Strategy == strategy || strategy == "" || !s.writable(rs) {
		return nil
	}
	record := *rs.Record
	record.Strategy = strategy
	return s.Failed.Untried(task.New(task.Record{ReplicaSet: rs, Record: record}, "the strategy must outlive the newest ReplicaSet"))
}

// recordFor returns the record that a ReplicaSet, which may be yet to be made, is to have as the newest under a status.
func (s *Set) recordFor(rs *model.ReplicaSet, status *v1alpha1.RolloutStatus) model.Record {
	had := ptr.Deref(rs.Record, model.Record{})
	record := model.Record{Strategy: cmp.Or(had.Strategy, ptr.Deref(s.Stable.Record, model.Record{}).Strategy)}
	// An invalid spec's strategy is known to be good only if it is the former one, or was valid until a write was rejected.
	if !s.Spec.Invalid() || s.Spec.UnderFormer || s.Spec.Edit != nil {
		record.Strategy = s.Spec.Rollout.Strategy
	}
	if status.StableRS == "" || rs.Hash == status.StableRS {
		return record
	}
	record.Replaces, record.Unproven = status.StableRS, s.unproven(rs)
	if had.Replaces == record.Replaces {
		record.ReplacesTemplate = had.ReplacesTemplate
	}
	if s.Stable.Native && s.Stable.Hash == record.Replaces && s.Stable.Sum.Hash(nil) != s.Stable.Hash {
		record.ReplacesTemplate = s.Stable.Sum.Hash(nil)
	}
	if record.StableAs = had.StableAs; rs != s.Next && had.Replaces == "" && !record.Unproven {
		record.StableAs = rs.Revision // It is about to be renumbered.
	}
	record.Pinned = had.Pinned || s.Next.Record != nil && s.Next.Record.Pinned || model.WasPinned(status) ||
		slices.ContainsFunc(s.Spec.MainServices(), func(name string) bool { return s.pinnedTo(name).Exists() })
	// An abort that has no abortedAt yet is also meant for a template that came with it.
	record.Aborted = status.Abort && (rs.Hash == status.CurrentPodHash || status.AbortedAt == nil)
	return record
}

// unproven reports whether a revision was never stable. Without a record, one that is older than the stable one counts as proven.
func (s *Set) unproven(rs *model.ReplicaSet) bool {
	if rs.Record != nil {
		return rs.Record.Unproven
	}
	return !rs.Exists() || rs.Created.After(s.Stable.Created) || rs.History == "" && rs.Revision > s.Stable.Revision
}
