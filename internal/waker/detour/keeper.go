// Package detour leads the Services of sleeping workloads to the wakers.
package detour

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// Want is what one workload's Services should do.
type Want struct {
	plan.WantedDetour
	// Owner is the workload, which owns the detours.
	Owner metav1.OwnerReference
	// Selector is that of the workload's scale subresource.
	Selector string
}

// Keeper makes and mends the detours. It works only on the leader.
type Keeper struct{ changed func(watch.Ref) }

// Set says what a workload's Services should do. With no Services, its detours are removed. It never blocks.
func (k *Keeper) Set(watch.Ref, Want) {}

// State says how a workload's Services stand.
func (k *Keeper) State(watch.Ref) plan.Detour { return plan.Detour{} }

// OnChange sets the one handler that is told when a workload needs another look. It must not block.
func (k *Keeper) OnChange(handler func(watch.Ref)) { k.changed = handler }
