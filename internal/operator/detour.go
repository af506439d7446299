package operator

import "evenkeel.dev/evenkeel/internal/waker/detour"

// setUpDetours adds the keeper of the ways from sleeping workloads' Services to the wakers.
func (o *operator) setUpDetours() *detour.Keeper {
	return &detour.Keeper{}
}
