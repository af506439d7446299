package simulation

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/inplace"
)

// This file is a model of the admission policy of package release/policy, which judges the Deployment controller's writes.

// policyAllowsCreation lets a first revision pass, and one that looks as it would under the strategy Recreate.
func (s *sim) policyAllowsCreation(number int64, size int32) bool {
	d := s.deployment
	return !d.state.Gated() && (number == 1 || d.state == "" && !d.hasKeys || s.looksRecreated(size))
}

// looksRecreated is also true under maxSurge: 0, for a Deployment that has lost its marks and is woken from zero.
func (s *sim) looksRecreated(size int32) bool {
	surge, _ := s.deployment.pace()
	return s.deployment.state == "" && size > 0 && size == s.deployment.replicas && surge == 0
}

// policyHasGap reports whether looksRecreated can be true of the Deployment, once it has been replaced.
func (s *sim) policyHasGap() bool { return ptr.Equal(s.deployment.maxSurge, new(intstr.FromInt32(0))) }

// policyAllowsSize lets an unlocked ReplicaSet have the Deployment's replicas, and no other size.
func (s *sim) policyAllowsSize(rs *replicaSet, size int32) bool {
	return rs.stored.ScaledBy == "" || rs.stored.ScaledBy == inplace.ByDeployment && size == s.deployment.replicas
}

// policyAllowsCopy keeps the records that an undo has left on the Deployment from overwriting a ReplicaSet's.
func (s *sim) policyAllowsCopy(rs *replicaSet) bool {
	strays := s.deployment.strays
	return rs.stored.ScaledBy == "" || strays == nil || *strays == recordsOf(rs.stored)
}

// policyAllowsStatus lets Kubernetes only count the pods of a Deployment whose ReplicaSets read copies.
func policyAllowsStatus(before, after *deployment) bool {
	was, is := before.status, after.status
	is.Updated, is.Progressing, is.HasMinimum = was.Updated, was.Progressing, was.HasMinimum
	return !before.onCopies || is != was && is.ObservedGeneration == was.ObservedGeneration
}
