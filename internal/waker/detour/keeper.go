// Package detour leads the Services of sleeping workloads to the wakers, and tells the autoscaler what those see.
//
// A detour is an EndpointSlice of Evenkeel's own beside those that Kubernetes keeps for a Service. It stays for as
// long as the workload names the Service, so that the wakers are listening already when it is needed. It lists them
// only while it is open.
package detour

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	autoscale "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// workers is enough to take a stopping waker out of a thousand detours within seconds.
const workers = 8

// Config is what a Keeper needs.
type Config struct {
	Cluster *kube.Cluster
	// Install is written on each detour, for Withdraw.
	Install kube.Key
	// Wakers is the wakers' Service. Its name is empty if none is installed.
	Wakers kube.Key
	// Address, if set, is called in place of each waker's own host and port.
	Address string
}

// Want is what one workload's Services should do.
type Want struct {
	autoscale.WantedDetour
	// Owner is the workload, which owns the detours.
	Owner metav1.OwnerReference
	// Selector is that of the workload's scale subresource. If it is empty, the last one stands.
	Selector string
}

// sameButForMode reports whether two wants are about the same Services and pods.
func (w Want) sameButForMode(other Want) bool {
	return slices.Equal(w.Services, other.Services) && w.Owner.UID == other.Owner.UID && w.Selector == other.Selector
}

// Keeper makes and mends the detours. It works only on the leader.
type Keeper struct {
	Config
	loop    *kube.Loop[watch.Ref]
	changed func(watch.Ref)

	slices   *sliceCache
	services *serviceCache
	wakers   *wakerSet
	ports    *portLedger
	// needed is closed once some workload has named a Service. Until then only Evenkeel's own slices are watched.
	needed     chan struct{}
	markNeeded func()

	mu        sync.Mutex
	workloads map[watch.Ref]*entry
	// users has the workloads that name each Service.
	users map[kube.Key][]watch.Ref
}

// entry is what is known of one workload that Set has spoken of.
type entry struct {
	want Want
	// edition counts the changes of want.
	edition int
	// state is what the last pass found. Held and LastUsed are brought up to date when it is asked for.
	state autoscale.Detour
	// told is the state when the handler was last called.
	told autoscale.Detour

	// Only the workload's own pass touches these.
	memory     plan.Memory
	selections map[string]selection
}

// New returns a keeper that collects wants until Run is called.
func New(config Config) *Keeper {
	k := &Keeper{
		Config: config, changed: func(watch.Ref) {}, needed: make(chan struct{}),
		workloads: map[watch.Ref]*entry{}, users: map[kube.Key][]watch.Ref{},
	}
	k.markNeeded = sync.OnceFunc(func() { close(k.needed) })
	k.loop = kube.NewLoop("detour", workers, k.pass)
	k.slices = newSliceCache(config.Cluster, k.sliceChanged)
	k.services = newServiceCache(config.Cluster, k.serviceChanged)
	k.wakers = newWakerSet(config, k.queueAll, k.hear)
	k.ports = &portLedger{stored: k.slices, planned: map[int32]kube.Key{}}
	return k
}

// OnChange sets, before Run, the one handler that is told when a workload needs another look: its State has changed in more
// than LastUsed, it was used while its mode is DetourOn, or it has detours and Set has not spoken of it. It must not block.
func (k *Keeper) OnChange(handler func(watch.Ref)) { k.changed = handler }

// Run keeps the detours until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { k.slices.Run(ctx) })
	running.Go(func() {
		if kube.Await(ctx, k.needed) != nil {
			return
		}
		running.Go(func() { k.services.specs.Run(ctx) })
		running.Go(func() { k.services.endpoints.Run(ctx) })
		running.Go(func() { k.wakers.run(ctx) })
		for _, source := range k.sources(true) {
			if kube.Await(ctx, source.Synced()) != nil {
				return
			}
		}
		k.queueAll()
	})
	return k.loop.Run(ctx)
}

// Set says what a workload's Services should do. With no Services, its detours are removed. It never waits for the cluster.
func (k *Keeper) Set(ref watch.Ref, want Want) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.workloads[ref]
	if e != nil && want.Selector == "" && want.Owner.UID == e.want.Owner.UID {
		want.Selector = e.want.Selector
	}
	switch {
	case e == nil && len(want.Services) == 0 && !k.slices.byOwner.Has(ownerKey(ref)):
		return
	case e == nil:
		e = &entry{}
		k.workloads[ref] = e
	case e.want.sameButForMode(want) && e.want.Mode == want.Mode:
		return
	}
	if !e.want.sameButForMode(want) || want.Mode != autoscale.DetourOn {
		e.state.InPlaceSince = time.Time{}
	}
	k.moveUser(ref, e.want.Services, want.Services)
	e.want = want
	e.edition++
	if k.needsWakers(want) {
		k.markNeeded()
	}
	k.loop.Add(ref)
}

func (k *Keeper) needsWakers(want Want) bool { return len(want.Services) > 0 && k.Wakers.Name != "" }

func (k *Keeper) moveUser(ref watch.Ref, from, to []string) {
	for _, name := range from {
		key := kube.Key{Namespace: ref.Namespace, Name: name}
		if k.users[key] = slices.DeleteFunc(k.users[key], func(user watch.Ref) bool { return user == ref }); len(k.users[key]) == 0 {
			delete(k.users, key)
		}
	}
	for _, name := range to {
		key := kube.Key{Namespace: ref.Namespace, Name: name}
		k.users[key] = append(k.users[key], ref)
	}
}

// State says how a workload's Services stand.
func (k *Keeper) State(ref watch.Ref) autoscale.Detour {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.stateOf(ref, k.workloads[ref])
}

// stateOf reads what is held straight from the streams, so that a wake waits for no pass.
func (k *Keeper) stateOf(ref watch.Ref, e *entry) autoscale.Detour {
	if e == nil || !e.state.Known {
		return autoscale.Detour{}
	}
	e.state.Held = false
	for _, slice := range k.slices.byOwner.List(ownerKey(ref)) {
		held, used := k.wakers.use(slice.UID)
		e.state.Held = e.state.Held || held
		if used.After(e.state.LastUsed) {
			e.state.LastUsed = used // It is kept here, so that it outlasts the waker.
		}
	}
	return e.state
}

// tell calls the handler if a workload's state has changed in a way that matters at once.
func (k *Keeper) tell(ref watch.Ref) {
	k.mu.Lock()
	e, news := k.workloads[ref], false
	if e != nil {
		now, told := k.stateOf(ref, e), e.told
		news = now.Known != told.Known || now.Problem != told.Problem || !slices.Equal(now.Warnings, told.Warnings) ||
			!now.InPlaceSince.Equal(told.InPlaceSince) || now.Held != told.Held ||
			e.want.Mode == autoscale.DetourOn && now.LastUsed.After(told.LastUsed)
		e.told = now
	}
	k.mu.Unlock()
	if news {
		k.changed(ref)
	}
}
