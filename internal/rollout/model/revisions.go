package model

import (
	"cmp"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/names"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// RestoreGrace is how long an object that may have just been restored from a backup waits for
// the others: a Rollout for its ReplicaSets, and a pinned Service or route for its Rollout.
const RestoreGrace = 30 * time.Second

// Absent stands for a ReplicaSet that does not exist. It has no name and no pods.
var Absent = &ReplicaSet{}

// ReplicaSets are a Rollout's revisions, oldest first.
type ReplicaSets []*ReplicaSet

// ReplicaSetName returns the name for a Rollout's revision.
func ReplicaSetName(rollout, hash string) string {
	return names.Fit(rollout, "-"+hash, names.Subdomain)
}

// HashesTo reports whether a pod template of the Rollout has this hash, ours or that of Argo Rollouts 1.8.
func (ro *Rollout) HashesTo(template *revision.Template, hash string) bool {
	return hash == template.Sum.Hash(ro.Status.CollisionCount) || hash == template.LegacySum.Hash(ro.Status.CollisionCount)
}

// RunsOn reports whether a ReplicaSet runs a pod template of the Rollout. After an undo it does so under another hash,
// because the copied template has the server's defaults in it.
func (ro *Rollout) RunsOn(template *revision.Template, rs *ReplicaSet) bool {
	stableRole, nextRole := ro.Roles()
	sameValues := !template.ConfigKnown || slices.Equal(rs.Copies.Versions(), template.Config)
	return sameValues && (ro.HashesTo(template, rs.Hash) || rs.Shape.Runs(template.Shape, stableRole, nextRole))
}

// Members returns the ReplicaSets that are the Rollout's revisions, but for those that are being deleted. Who owns
// one now does not decide that: a revision that has lost its owner reference still has its pods and its traffic.
func Members(w *World) (members ReplicaSets) {
	ro, selector := w.Rollout, selectorOf(w.Rollout, w.Workload)
	for _, rs := range w.ReplicaSets {
		var member bool
		switch {
		case w.Owns(rs):
			member = true
		case rs.Owner == "":
			member = selector.Selector != nil && selector.Matches(rs.Labels) || rs.Name == ReplicaSetName(ro.Name, rs.Hash)
		default:
			// Another controller has taken it. It cannot be scaled, so it is of use only while it has pods.
			member = rs.Hash == ro.Status.StableRS && rs.Desired > 0
		}
		if member && !rs.Deleting {
			members = append(members, rs)
		}
	}
	slices.SortFunc(members, func(a, b *ReplicaSet) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})
	return members
}

// ByHash returns the ReplicaSet with that hash, or Absent.
func (all ReplicaSets) ByHash(hash string) *ReplicaSet {
	for _, rs := range all {
		if rs.Hash == hash {
			return rs
		}
	}
	return Absent
}

// Newest returns the ReplicaSet with the highest revision number, or Absent.
func (all ReplicaSets) Newest() *ReplicaSet {
	newest := Absent
	for _, rs := range all {
		// Numbers can be equal after a restore that came too late. The one that was scaled down has been replaced.
		if rs.Revision > newest.Revision || rs.Revision == newest.Revision && rs.Desired >= newest.Desired {
			newest = rs
		}
	}
	return newest
}

// Revisions are a Rollout's ReplicaSets, sorted by their parts in a release.
type Revisions struct {
	All ReplicaSets
	// Next is the newest revision. It and Stable may be the same, or Absent.
	Next, Stable *ReplicaSet
	// Old are the others, highest revision first.
	Old []*ReplicaSet
}

// NewRevisions gives each ReplicaSet its part.
func NewRevisions(all ReplicaSets, next *ReplicaSet, stableHash string) Revisions {
	r := Revisions{All: all, Next: next, Stable: all.ByHash(stableHash)}
	for _, rs := range all {
		if rs != r.Next && rs != r.Stable {
			r.Old = append(r.Old, rs)
		}
	}
	slices.SortStableFunc(r.Old, func(a, b *ReplicaSet) int { return cmp.Compare(b.Revision, a.Revision) })
	return r
}

// RevisionKind names the kind of object that holds one of the Rollout's revisions.
func (ro *Rollout) RevisionKind() string {
	if ro.OfStatefulSet() {
		return "ControllerRevision"
	}
	return "ReplicaSet"
}
