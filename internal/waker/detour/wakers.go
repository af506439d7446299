package detour

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// redialAfter is the pause between two calls of a waker that does not answer.
const redialAfter = 500 * time.Millisecond

// wakerSet finds the wakers in the EndpointSlices of their Service, and follows the stream of each.
// That includes one that is stopping, since the connections that it holds still need a pod.
type wakerSet struct {
	cache  *kube.Cache[discoveryv1.EndpointSlice]
	synced chan struct{}
	// address is Config.Address.
	address string
	// changed is called when a waker comes, goes or changes, and heard when one has reported on a detour. No lock is held.
	changed func()
	heard   func(slice types.UID, portsChanged bool)

	mu sync.Mutex
	// wakers is by the address of the stream.
	wakers map[string]*waker
}

type waker struct {
	// pod has what the Service says, and contact and the fields after it what the stream does.
	pod      plan.Waker
	contact  plan.Contact
	draining bool
	detours  map[types.UID]sighting
	stop     context.CancelFunc
}

// sighting is what one waker last said of one detour.
type sighting struct {
	ports []int32
	held  bool
	used  time.Time
}

func newWakerSet(config Config, changed func(), heard func(types.UID, bool)) *wakerSet {
	return &wakerSet{address: config.Address, changed: changed, heard: heard, synced: make(chan struct{}),
		cache: caches.WakerEndpoints(config.Cluster, config.Wakers, func(slice *discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice {
			return &discoveryv1.EndpointSlice{AddressType: slice.AddressType, Ports: slice.Ports, Endpoints: slice.Endpoints}
		})}
}

// run follows the wakers until ctx ends.
func (s *wakerSet) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	moved, markSynced := make(chan struct{}, 1), sync.OnceFunc(func() { close(s.synced) })
	s.cache.OnChange(func(kube.Change[discoveryv1.EndpointSlice]) { kube.Signal(moved) })
	running.Go(func() { s.cache.Run(ctx) })
	for next := s.cache.Synced(); kube.Await(ctx, next) == nil; next = moved {
		s.update(ctx, &running, podsOf(s.cache.List()))
		markSynced()
		s.changed()
	}
}

// Synced is closed once the wakers are known. Until then, an empty list would close every detour.
func (s *wakerSet) Synced() <-chan struct{} { return s.synced }

// Err returns why their Service is not being followed, or nil.
func (s *wakerSet) Err() error { return s.cache.Err() }

// podsOf returns the wakers by the address of their streams. A pod with two IP families is in two slices, and is called by the first.
func podsOf(all []*discoveryv1.EndpointSlice) map[string]plan.Waker {
	slices.SortFunc(all, func(a, b *discoveryv1.EndpointSlice) int { return cmp.Compare(a.AddressType, b.AddressType) })
	pods, streams := map[string]plan.Waker{}, map[string]string{}
	for _, slice := range all {
		at := slices.IndexFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool {
			return ptr.Deref(port.Name, "") == wire.StatusPortName && port.Port != nil
		})
		if at < 0 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			address := endpoint.Addresses[0] // The API server requires one.
			name := address
			if endpoint.TargetRef != nil {
				name = endpoint.TargetRef.Name
			}
			if streams[name] == "" {
				streams[name] = net.JoinHostPort(address, strconv.Itoa(int(*slice.Ports[at].Port)))
				pods[streams[name]] = plan.Waker{
					Addresses: map[plan.Family]string{}, Node: ptr.Deref(endpoint.NodeName, ""), Zone: ptr.Deref(endpoint.Zone, ""), Ready: isReady(endpoint),
				}
			}
			pods[streams[name]].Addresses[slice.AddressType] = address
		}
	}
	return pods
}

func (s *wakerSet) update(ctx context.Context, running *sync.WaitGroup, pods map[string]plan.Waker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.wakers
	s.wakers = map[string]*waker{}
	for address, pod := range pods {
		w := before[address]
		if w == nil {
			following, stop := context.WithCancel(ctx)
			w = &waker{stop: stop}
			running.Go(func() { s.follow(following, w, cmp.Or(s.address, address)) })
		}
		w.pod, s.wakers[address] = pod, w
	}
	for address, w := range before {
		if s.wakers[address] == nil {
			w.stop()
		}
	}
}

// follow calls one waker again and again, until ctx ends.
func (s *wakerSet) follow(ctx context.Context, w *waker, address string) {
	for {
		err := wire.Follow(ctx, address, func(report wire.Report) { s.receive(w, report) })
		if ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		news, expected := w.contact != plan.Lost, w.draining || !w.pod.Ready
		w.contact, w.detours = plan.Lost, nil
		s.mu.Unlock()
		if news {
			if !expected {
				log.FromContext(ctx).Info("Cannot follow a waker; retrying in the background", "reason", err.Error())
			}
			s.changed()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(redialAfter):
		}
	}
}

func (s *wakerSet) receive(w *waker, report wire.Report) {
	now, portsChanged := time.Now(), map[types.UID]bool{}
	s.mu.Lock()
	news := w.contact != plan.Following || w.draining != report.Draining
	if w.contact != plan.Following {
		w.detours = map[types.UID]sighting{}
	}
	w.contact, w.draining = plan.Following, report.Draining
	for _, status := range report.Detours {
		before, known := w.detours[status.UID]
		portsChanged[status.UID] = !known || !slices.Equal(before.ports, status.Ports)
		w.detours[status.UID] = sighting{ports: status.Ports, held: status.Held > 0, used: status.LastUsed(now)}
	}
	for _, uid := range report.Gone {
		portsChanged[uid] = true
		delete(w.detours, uid)
	}
	s.mu.Unlock()
	for uid, changed := range portsChanged {
		s.heard(uid, changed)
	}
	if news {
		s.changed()
	}
}

// asked reports whether some waker has answered, or none is left to wait for.
func (s *wakerSet) asked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := false
	for _, w := range s.wakers {
		if w.contact == plan.Following {
			return true
		}
		waiting = waiting || w.contact == plan.Unheard
	}
	return !waiting
}

// use says whether any waker holds a connection for a detour, and when one last used it.
func (s *wakerSet) use(slice types.UID) (held bool, used time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.wakers {
		seen := w.detours[slice]
		held = held || seen.held
		if seen.used.After(used) {
			used = seen.used
		}
	}
	return held, used
}

// list returns the wakers, with what each has said of these detours.
func (s *wakerSet) list(detours []plan.Slice) (wakers []plan.Waker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, address := range slices.Sorted(maps.Keys(s.wakers)) {
		w := s.wakers[address]
		listed := w.pod
		listed.Ready, listed.Contact, listed.Listens = w.pod.Ready && !w.draining, w.contact, map[types.UID][]int32{}
		for _, slice := range detours {
			if seen, known := w.detours[slice.UID]; known {
				listed.Listens[slice.UID] = seen.ports
			}
		}
		wakers = append(wakers, listed)
	}
	return wakers
}
