package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/names"
)

// OrphanedRevisions returns the hashes of a Rollout's ReplicaSets that have no owner and still ask for pods.
// kubectl delete --cascade=orphan leaves such ReplicaSets, and so does a restore that has yet to reach the Rollout.
// Those of a Deployment that is released in place outlive its Rollout too.
func OrphanedRevisions(rollout string, replicaSets []appsv1.ReplicaSet) []string {
	var hashes []string
	for _, rs := range replicaSets {
		hash := rs.Labels[v1alpha1.LabelPodTemplateHash]
		running := rs.DeletionTimestamp == nil && ptr.Deref(rs.Spec.Replicas, 1) > 0
		left := metav1.GetControllerOf(&rs) == nil || rs.Labels[inplace.LabelScaledBy] != ""
		if running && left && rs.Name == names.Fit(rollout, "-"+hash, names.Subdomain) {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// OrphansNeedRoutes reports whether a deleted Rollout's routes must stay as they are. stable is the hash that its
// stable side selects, or empty for any.
//
// That is so while a revision other than the stable one has pods. Stable may have been scaled down, with nobody left to
// scale it up for the traffic that would return, and a subset that lost its pin would lead to unapproved pods.
func OrphansNeedRoutes(orphans []string, stable string) bool {
	return len(orphans) > 1 || len(orphans) == 1 && stable != "" && orphans[0] != stable
}
