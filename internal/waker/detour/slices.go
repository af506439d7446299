package detour

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// storedSlice is what is kept of a detour.
type storedSlice struct {
	plan.Slice
	// owner has no name if the slice has no owner.
	owner watch.Ref
}

// sliceCache follows the EndpointSlices that have Evenkeel's label.
type sliceCache struct {
	*kube.Cache[storedSlice]
	byOwner, byPort, byUID *kube.Index[storedSlice]
}

func newSliceCache(cluster *kube.Cluster, changed func(kube.Change[storedSlice])) *sliceCache {
	c := &sliceCache{Cache: caches.Detours(cluster, readSlice)}
	c.byOwner = c.Index(func(s *storedSlice) []kube.Key { return []kube.Key{ownerKey(s.owner)} })
	c.byUID = c.Index(func(s *storedSlice) []kube.Key { return []kube.Key{uidKey(s.UID)} })
	c.byPort = c.Index(func(s *storedSlice) (keys []kube.Key) {
		for _, port := range s.Ports {
			keys = append(keys, portKey(port.Number))
		}
		return keys
	})
	c.OnChange(changed)
	return c
}

func ownerKey(ref watch.Ref) kube.Key {
	return kube.Key{Namespace: ref.Namespace, Name: ref.Kind.Group + "/" + ref.Kind.Kind + "/" + ref.Name}
}

func uidKey(uid types.UID) kube.Key { return kube.Key{Name: string(uid)} }

func portKey(number int32) kube.Key { return kube.Key{Name: strconv.Itoa(int(number))} }

// readSlice digests a detour, whatever has been done to it.
func readSlice(object *discoveryv1.EndpointSlice) *storedSlice {
	s := &storedSlice{Slice: plan.Slice{
		Name: object.Name, UID: object.UID, Family: object.AddressType,
		Service: object.Labels[discoveryv1.LabelServiceName], Workload: object.Annotations[wire.AnnotationWorkload],
		Spoilt: object.Labels[discoveryv1.LabelManagedBy] != wire.Manager,
	}}
	if len(object.OwnerReferences) > 0 {
		owner := object.OwnerReferences[0]
		s.Owner = owner.UID
		s.owner = watch.Ref{Kind: schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), Key: kube.Key{Namespace: object.Namespace, Name: owner.Name}}
	}
	for _, port := range object.Ports {
		s.Ports = append(s.Ports, plan.Port{Name: ptr.Deref(port.Name, ""), Number: ptr.Deref(port.Port, 0), AppProtocol: ptr.Deref(port.AppProtocol, "")})
		s.Spoilt = s.Spoilt || ptr.Deref(port.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP
	}
	for _, endpoint := range object.Endpoints {
		if len(endpoint.Addresses) != 1 || !isReady(endpoint) || !ptr.Deref(endpoint.Conditions.Serving, true) {
			s.Spoilt = true
			continue
		}
		s.Endpoints = append(s.Endpoints, plan.Endpoint{Address: endpoint.Addresses[0], Node: ptr.Deref(endpoint.NodeName, ""), Zone: ptr.Deref(endpoint.Zone, "")})
	}
	return s
}

func isReady(endpoint discoveryv1.Endpoint) bool {
	return ptr.Deref(endpoint.Conditions.Ready, true) && !ptr.Deref(endpoint.Conditions.Terminating, false)
}

// sliceObject is the inverse of readSlice.
//
// It copies none of the Service's labels, by which Helm or Argo CD would take it for their own. Its endpoints name no pod,
// since the wakers are in another namespace. They have no topology hints, so kube-proxy uses them from every zone.
func sliceObject(namespace string, slice plan.Slice, owner metav1.OwnerReference) *discoveryv1.EndpointSlice {
	detour := wire.Detour{Namespace: namespace, Service: slice.Service, Workload: slice.Workload}
	for _, port := range slice.Ports {
		detour.Ports = append(detour.Ports, wire.Port(port))
	}
	for _, waker := range slice.Endpoints {
		detour.Wakers = append(detour.Wakers, discoveryv1.Endpoint{
			Addresses:  []string{waker.Address},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)},
			NodeName:   unlessEmpty(waker.Node), Zone: unlessEmpty(waker.Zone),
		})
	}
	object := detour.Slice(slice.Name, slice.Family)
	// To block the owner's deletion would take a right to its finalizers, and gain nothing.
	owner.BlockOwnerDeletion = nil
	object.OwnerReferences = []metav1.OwnerReference{owner}
	return object
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
