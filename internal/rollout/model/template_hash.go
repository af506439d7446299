package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// ConditionTemplateHash is present during the release of a ReplicaSet that Kubernetes made. Kubernetes hashes in another way, so
// if that ReplicaSet is deleted, only this tells its pod template from a new one, which would be rid of the abort and the holds.
const ConditionTemplateHash v1alpha1.ConditionType = "TemplateHash"

// templateHashReason has the hash of a revision, and then the one that Evenkeel gives its pod template.
func templateHashReason(hash string, sum revision.Sum) string { return hash + "_" + sum.Hash(nil) }

// WithTemplateHash returns the conditions with ConditionTemplateHash if the newest revision needs it. One that is deleted keeps it.
func (c Conditions) WithTemplateHash(now time.Time, next *ReplicaSet, updating bool) Conditions {
	switch {
	case updating && !next.Exists():
		return c
	case updating && next.Native && next.Sum.Hash(nil) != next.Hash:
		return c.With(now, ConditionTemplateHash, corev1.ConditionTrue, templateHashReason(next.Hash, next.Sum),
			"The newest revision has the hash that Kubernetes gave it")
	}
	return c.Without(ConditionTemplateHash)
}

// NewestHasTemplate reports whether ConditionTemplateHash says that a status' newest revision is of the pod template with this sum.
func NewestHasTemplate(status *v1alpha1.RolloutStatus, sum revision.Sum) bool {
	recorded := Conditions(status.Conditions).Get(ConditionTemplateHash).Reason
	return recorded != "" && recorded == templateHashReason(status.CurrentPodHash, sum)
}
