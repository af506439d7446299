package detour

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// sliceChanged queues the workloads that a change of a detour concerns.
func (k *Keeper) sliceChanged(change kube.Change[storedSlice]) {
	for _, slice := range []*storedSlice{change.Old, change.New} {
		if slice == nil {
			continue
		}
		// An edit may have taken its owner off, so those that name its Service are queued too.
		k.serviceChanged(kube.Key{Namespace: change.Key.Namespace, Name: slice.Service})
		if spokenOf := k.queue(slice.owner); !spokenOf && slice == change.New && slice.owner.Name != "" {
			k.changed(slice.owner)
		}
		for _, port := range slice.Ports {
			for _, rival := range k.slices.byPort.List(portKey(port.Number)) {
				k.queue(rival.owner)
			}
		}
	}
}

func (k *Keeper) serviceChanged(service kube.Key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if users := k.users[service]; len(users) > 0 {
		k.loop.Add(users...)
	}
}

// hear takes in what a waker has reported of one detour. Only a change of ports needs a pass.
func (k *Keeper) hear(uid types.UID, portsChanged bool) {
	for _, slice := range k.slices.byUID.List(uidKey(uid)) {
		k.tell(slice.owner)
		if portsChanged {
			k.queue(slice.owner)
		}
	}
}

// queue asks for a pass of a workload, and reports false if Set has not spoken of it.
func (k *Keeper) queue(ref watch.Ref) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.workloads[ref] == nil {
		return false
	}
	k.loop.Add(ref)
	return true
}

func (k *Keeper) queueAll() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.loop.Add(slices.Collect(maps.Keys(k.workloads))...)
}
