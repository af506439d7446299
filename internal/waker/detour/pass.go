package detour

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// syncRecheck is how often a pass looks whether the caches have been filled, or have been forbidden.
const syncRecheck = 2 * time.Second

// pass is one look at one workload.
type pass struct {
	*Keeper
	ref   watch.Ref
	entry *entry
	// want and edition are the entry's when the pass began.
	want       Want
	edition    int
	selections map[string]selection
	recheck    time.Duration
}

func (k *Keeper) pass(ctx context.Context, ref watch.Ref) (time.Duration, error) {
	p := &pass{Keeper: k, ref: ref, selections: map[string]selection{}}
	k.mu.Lock()
	if p.entry = k.workloads[ref]; p.entry != nil {
		p.want, p.edition = p.entry.want, p.entry.edition
	}
	k.mu.Unlock()
	if p.entry == nil {
		return 0, nil
	}
	err := p.run(ctx)
	return p.recheck, err
}

func (p *pass) run(ctx context.Context) error {
	if !p.synced() {
		p.recheckWithin(syncRecheck)
		return nil
	}
	world, err := p.observe(ctx)
	next, release := p.ports.plan(p.ref.Namespace, world)
	defer release()
	p.entry.memory, p.entry.selections = next.Memory, p.selections
	p.recheckWithin(next.Recheck)
	// The state goes out before the writes, so that nobody relies on a detour that is being closed.
	p.publish(next)
	for _, write := range next.Writes {
		err = errors.Join(err, p.apply(ctx, write))
	}
	return err
}

// source is a cache that plans are made from.
type source interface {
	Synced() <-chan struct{}
	Err() error
}

func (k *Keeper) sources(withWakers bool) []source {
	if !withWakers {
		return []source{k.slices}
	}
	return []source{k.slices, k.services.specs, k.services.endpoints, k.wakers}
}

// synced reports whether there is enough to plan from. A right that is missing is a problem; an outage only leaves the state unknown.
func (p *pass) synced() bool {
	synced := true
	for _, source := range p.sources(p.needsWakers(p.want)) {
		if kube.Closed(source.Synced()) {
			continue
		}
		if err := source.Err(); err != nil && kube.Refused(err) {
			p.publish(plan.Plan{Problem: fmt.Sprintf("Evenkeel may not watch Services and EndpointSlices: %v. Give it the roles of its chart.", err)})
			return false
		}
		synced = false
	}
	return synced
}

// observe returns a world to plan from, even with an error.
func (p *pass) observe(ctx context.Context) (world plan.World, err error) {
	world = plan.World{
		Workload: plan.Workload{Group: p.ref.Kind.Group, Kind: p.ref.Kind.Kind, Name: p.ref.Name, UID: p.want.Owner.UID},
		Mode:     p.want.Mode, Memory: p.entry.memory,
	}
	if p.Wakers.Name != "" {
		world.WakerService = p.Wakers.String()
	}
	keys := p.slices.byOwner.Keys(ownerKey(p.ref))
	for _, name := range p.want.Services {
		key := kube.Key{Namespace: p.ref.Namespace, Name: name}
		service := plan.Service{Name: name, Spec: p.services.specs.Get(key), HasReadyPod: p.services.ready.Has(key)}
		if service.Spec != nil && service.Spec.Obstacle == "" {
			var failure error
			service.Selects, failure = p.selects(ctx, name, service.Spec)
			err = errors.Join(err, failure)
		}
		world.Services = append(world.Services, service)
		// A detour that has lost its owner is still found by its name.
		for _, family := range []plan.Family{discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6} {
			if key.Name = plan.SliceName(world.Workload, name, family); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		if stored := p.slices.Get(key); stored != nil {
			world.Slices = append(world.Slices, stored.Slice)
		}
	}
	world.Wakers, world.Now = p.wakers.list(world.Slices), time.Now()
	return world, err
}

// publish makes a plan's findings the workload's state, unless its want has changed meanwhile.
func (p *pass) publish(next plan.Plan) {
	defer p.tell(p.ref)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entry.edition != p.edition {
		return
	}
	if len(p.want.Services) == 0 && len(next.Writes) == 0 {
		delete(p.workloads, p.ref)
		return
	}
	state := &p.entry.state
	state.Known = state.Known || next.Problem != "" || p.wakers.asked()
	state.Problem, state.Warnings = next.Problem, next.Warnings
	switch {
	case !next.InPlace:
		state.InPlaceSince = time.Time{}
	case state.InPlaceSince.IsZero():
		state.InPlaceSince = time.Now()
	}
}

func (p *pass) recheckWithin(wait time.Duration) {
	if wait > 0 && (p.recheck == 0 || wait < p.recheck) {
		p.recheck = wait
	}
}
