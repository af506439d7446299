package model

import "reflect"

// PlansLike reports whether no plan could tell two versions of a ReplicaSet apart, so that the change needs no pass.
//
// After each scaling, the ReplicaSet's controller first reports only that it has seen the new size. That counts
// for a ReplicaSet that is to be Empty, and for one whose running pods have yet to follow its role.
func (rs *ReplicaSet) PlansLike(other *ReplicaSet) bool {
	compared := *other
	if rs.Desired+rs.Pods > 0 && (rs.Role == nil || rs.Role.Next == nil) {
		compared.Observed = rs.Observed
	}
	return reflect.DeepEqual(rs, &compared)
}
