// Package wire is what the leader and the wakers agree on. The leader tells the wakers what to listen for by writing
// EndpointSlices, and learns what they see by following a stream that each of them serves.
package wire

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// Manager is the value of discoveryv1.LabelManagedBy on a detour's EndpointSlice.
	Manager = "waker.evenkeel.dev"
	// Selector selects the EndpointSlices of all detours.
	Selector = discoveryv1.LabelManagedBy + "=" + Manager
	// KubernetesManager is the value of that label on the EndpointSlices that Kubernetes keeps for a Service's selector.
	KubernetesManager = "endpointslice-controller.k8s.io"
	// AnnotationWorkload holds Detour.Workload.
	AnnotationWorkload = "status.evenkeel.dev/wakes"
	// AnnotationInstall names the install that last wrote the detour, as namespace/name.
	AnnotationInstall = "status.evenkeel.dev/install"
)

// The ports that a waker listens on for detours. They lie below those that Linux gives to outgoing connections.
const (
	FirstPort = 10000
	LastPort  = 29999
)

// Detour leads one Service to the wakers on behalf of one workload. It is stored as an EndpointSlice of that Service.
type Detour struct {
	Namespace string
	Service   string
	// Workload is written as Kind/name. Detours of one workload share its limits.
	Workload string
	Ports    []Port
	// Wakers is empty while the detour is closed.
	Wakers []discoveryv1.Endpoint
}

// Port is one TCP port of the Service.
type Port struct {
	// Name is the name of the Service's port. It may be empty if that is the only one.
	Name string
	// Number is the port on the wakers, from FirstPort to LastPort. It is all that tells a waker what was called,
	// so no two detours may share one.
	Number int32
	// AppProtocol is that of the Service's port. Only proxies read it.
	AppProtocol string
}

// Open reports whether the Service leads to the wakers now.
func (d Detour) Open() bool { return len(d.Wakers) > 0 }

// Slice returns the EndpointSlice that stores the detour. The caller adds an owner.
func (d Detour) Slice(name string, family discoveryv1.AddressType) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   d.Namespace,
			Name:        name,
			Labels:      map[string]string{discoveryv1.LabelManagedBy: Manager, discoveryv1.LabelServiceName: d.Service},
			Annotations: map[string]string{AnnotationWorkload: d.Workload},
		},
		AddressType: family,
		Endpoints:   slices.Clone(d.Wakers),
	}
	for _, port := range d.Ports {
		stored := discoveryv1.EndpointPort{Name: new(port.Name), Port: new(port.Number), Protocol: new(corev1.ProtocolTCP)}
		if port.AppProtocol != "" {
			stored.AppProtocol = new(port.AppProtocol)
		}
		slice.Ports = append(slice.Ports, stored)
	}
	return slice
}

// ReadDetour returns the detour that an EndpointSlice stores. A slice that it refuses claims no port.
func ReadDetour(slice *discoveryv1.EndpointSlice) (Detour, error) {
	d := Detour{
		Namespace: slice.Namespace,
		Service:   slice.Labels[discoveryv1.LabelServiceName],
		Workload:  slice.Annotations[AnnotationWorkload],
		Wakers:    slice.Endpoints,
	}
	switch {
	case slice.Labels[discoveryv1.LabelManagedBy] != Manager:
		return Detour{}, fmt.Errorf("it lacks the label %s", Selector)
	case d.Service == "":
		return Detour{}, fmt.Errorf("it lacks the label %s", discoveryv1.LabelServiceName)
	case d.Workload == "":
		return Detour{}, fmt.Errorf("it lacks the annotation %s", AnnotationWorkload)
	}
	for _, stored := range slice.Ports {
		port := Port{Name: ptr.Deref(stored.Name, ""), Number: ptr.Deref(stored.Port, 0), AppProtocol: ptr.Deref(stored.AppProtocol, "")}
		switch {
		case ptr.Deref(stored.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP:
			return Detour{}, fmt.Errorf("its port %q is not TCP", port.Name)
		case port.Number < FirstPort || port.Number > LastPort:
			return Detour{}, fmt.Errorf("its port %q is %d, which is not from %d to %d", port.Name, port.Number, FirstPort, LastPort)
		case slices.ContainsFunc(d.Ports, func(other Port) bool { return other.Number == port.Number }):
			return Detour{}, fmt.Errorf("it has port %d twice", port.Number)
		}
		d.Ports = append(d.Ports, port)
	}
	return d, nil
}
