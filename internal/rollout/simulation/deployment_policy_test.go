package simulation

import "evenkeel.dev/evenkeel/internal/inplace"

// This file is a model of the admission policy of package release/policy, which judges the Deployment controller's writes.

func (s *sim) heldBack() bool {
	return s.deployment.state == inplace.Releasing || s.deployment.state == inplace.Withheld
}

// policyAllowsCreation lets a first revision pass, and one that looks as it would under the strategy Recreate.
func (s *sim) policyAllowsCreation(number int64, size int32) bool {
	d := s.deployment
	surge, _ := d.pace()
	recreates := size > 0 && size == d.replicas && surge == 0
	return !s.heldBack() && (number == 1 || d.state == "" && (!d.hasKeys || recreates))
}

// policyAllowsSize lets an unlocked ReplicaSet have the Deployment's replicas, and no other size.
func (s *sim) policyAllowsSize(rs *replicaSet, size int32) bool {
	return rs.stored.ScaledBy == "" || rs.stored.ScaledBy == inplace.ByDeployment && size == s.deployment.replicas
}

// policyAllowsCopy keeps the records that an undo has left on the Deployment from overwriting a ReplicaSet's.
func (s *sim) policyAllowsCopy(rs *replicaSet) bool {
	strays := s.deployment.strays
	return rs.stored.ScaledBy == "" || strays == nil || *strays == recordsOf(rs.stored)
}
