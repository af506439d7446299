package waker

import (
	"context"
	"math"
	"net/netip"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// directory is all that a waker reads of the cluster. Each watch lasts until its context ends.
type directory interface {
	// watchDetours reports each change, with nil for a detour that was not there or is no longer.
	// It calls synced once it has reported those that were there at the start.
	watchDetours(ctx context.Context, replace func(old, current *detour), synced func())
	// watchPods reports all addresses of ready pods whenever they may have changed.
	watchPods(ctx context.Context, to destination, changed func([]netip.AddrPort))
}

// detour is one version of a detour's EndpointSlice.
type detour struct {
	uid types.UID
	wire.Detour
}

// destination is what a client has called: one port of a Service, by its name.
type destination struct {
	service kube.Key
	port    string
}

// workload is what limits apply to. Its name is written as Kind/name.
type workload struct{ namespace, name string }

func (d *detour) workload() workload { return workload{d.Namespace, d.Workload} }

// claims returns what each of the detour's ports stands for. A nil detour has none.
func (d *detour) claims() map[int32]claim {
	if d == nil {
		return nil
	}
	byPort := make(map[int32]claim, len(d.Ports))
	for _, port := range d.Ports {
		byPort[port.Number] = claim{destination{kube.Key{Namespace: d.Namespace, Name: d.Service}, port.Name}, d.workload()}
	}
	return byPort
}

// endpointSlices is the directory of a real cluster.
type endpointSlices struct{ cluster *kube.Cluster }

func (e endpointSlices) watchDetours(ctx context.Context, replace func(old, current *detour), synced func()) {
	cache := caches.Detours(e.cluster, func(slice *discoveryv1.EndpointSlice) *detour {
		read, err := wire.ReadDetour(slice)
		if err != nil {
			logr.FromContextOrDiscard(ctx).Info("Ignoring an EndpointSlice", "namespace", slice.Namespace, "name", slice.Name, "reason", err.Error())
			return nil
		}
		return &detour{slice.UID, read}
	})
	cache.OnChange(func(change kube.Change[detour]) { replace(change.Old, change.New) })
	go cache.Run(ctx)
	if kube.Await(ctx, cache.Synced()) == nil {
		synced()
	}
}

func (e endpointSlices) watchPods(ctx context.Context, to destination, changed func([]netip.AddrPort)) {
	cache := caches.EndpointsOf(e.cluster, to.service, func(slice *discoveryv1.EndpointSlice) *[]netip.AddrPort {
		return new(readyPods(slice, to.port))
	})
	cache.OnChange(func(kube.Change[[]netip.AddrPort]) {
		var all []netip.AddrPort
		for _, pods := range cache.List() {
			all = append(all, *pods...)
		}
		// A pod is in two slices for a moment when Kubernetes moves it.
		slices.SortFunc(all, netip.AddrPort.Compare)
		changed(slices.Compact(all))
	})
	cache.Run(ctx)
}

// readyPods returns where a slice's pods take connections for the Service's port of this name.
func readyPods(slice *discoveryv1.EndpointSlice, portName string) []netip.AddrPort {
	var number int32
	for _, port := range slice.Ports {
		if ptr.Deref(port.Name, "") == portName && ptr.Deref(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
			number = ptr.Deref(port.Port, 0)
		}
	}
	if number <= 0 || number > math.MaxUint16 {
		return nil
	}
	var pods []netip.AddrPort
	for _, endpoint := range slice.Endpoints {
		target, conditions := endpoint.TargetRef, endpoint.Conditions
		isPod := target != nil && target.Kind == "Pod" && target.Namespace == slice.Namespace
		// With publishNotReadyAddresses every pod counts as ready, and only serving follows its probe.
		isReady := ptr.Deref(conditions.Ready, true) && ptr.Deref(conditions.Serving, true) && !ptr.Deref(conditions.Terminating, false)
		if !isPod || !isReady || len(endpoint.Addresses) == 0 {
			continue
		}
		if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
			pods = append(pods, netip.AddrPortFrom(address, uint16(number)))
		}
	}
	return pods
}
