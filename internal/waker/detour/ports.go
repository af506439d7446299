package detour

import (
	"maps"
	"slices"
	"sync"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// portLedger keeps passes that run at once from choosing the same port.
type portLedger struct {
	stored *sliceCache

	mu sync.Mutex
	// planned has the slice that each port is about to be written to.
	planned map[int32]kube.Key
}

// plan plans for a workload of a namespace. The ports of its writes are reserved until release is called.
func (l *portLedger) plan(namespace string, world plan.World) (next plan.Plan, release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	world.Ports = plan.Ports{First: wire.FirstPort, Last: wire.LastPort, Namespace: namespace, Claimed: func(number int32, except string) bool {
		own := kube.Key{Namespace: namespace, Name: except}
		if slice, reserved := l.planned[number]; reserved && slice != own {
			return true
		}
		return slices.ContainsFunc(l.stored.byPort.Keys(portKey(number)), func(slice kube.Key) bool { return slice != own })
	}}
	next = plan.Next(world)
	var written []kube.Key
	for _, write := range next.Writes {
		if write.Action != plan.Store {
			continue
		}
		key := kube.Key{Namespace: namespace, Name: write.Slice.Name}
		written = append(written, key)
		for _, port := range write.Slice.Ports {
			l.planned[port.Number] = key
		}
	}
	return next, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		maps.DeleteFunc(l.planned, func(_ int32, slice kube.Key) bool { return slices.Contains(written, slice) })
	}
}
