package detour

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

func TestAnyEditThatMattersShowsInTheDigest(t *testing.T) {
	planned := plan.Slice{
		Name: "web-evenkeel-1", Service: "web", Family: discoveryv1.AddressTypeIPv4, Workload: "Deployment/web", Owner: "1",
		Ports: []plan.Port{{Name: "http", Number: wire.FirstPort, AppProtocol: "http"}}, Endpoints: []plan.Endpoint{{Address: "10.0.0.1", Node: "a", Zone: "z"}},
	}
	object := sliceObject("shop", planned, metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: "1"})
	if _, err := wire.ReadDetour(object); err != nil {
		t.Errorf("a waker would refuse it: %v", err)
	}
	if got := readSlice(object); !got.Same(&planned) || got.owner.String() != "Deployment shop/web" {
		t.Fatalf("it reads back as %+v", got)
	}
	for name, edit := range map[string]func(*discoveryv1.EndpointSlice){
		"unready":        func(s *discoveryv1.EndpointSlice) { s.Endpoints[0].Conditions.Ready = new(false) },
		"not serving":    func(s *discoveryv1.EndpointSlice) { s.Endpoints[0].Conditions.Serving = new(false) },
		"second address": func(s *discoveryv1.EndpointSlice) { s.Endpoints[0].Addresses = []string{"10.0.0.1", "10.0.0.2"} },
		"UDP":            func(s *discoveryv1.EndpointSlice) { s.Ports[0].Protocol = new(corev1.ProtocolUDP) },
		"no manager":     func(s *discoveryv1.EndpointSlice) { delete(s.Labels, discoveryv1.LabelManagedBy) },
		"no workload":    func(s *discoveryv1.EndpointSlice) { s.Annotations = nil },
		"no owner":       func(s *discoveryv1.EndpointSlice) { s.OwnerReferences = nil },
	} {
		edited := object.DeepCopy()
		if edit(edited); readSlice(edited).Same(&planned) {
			t.Errorf("%s: it goes unnoticed", name)
		}
	}
}

func TestAWakerWithTwoFamiliesIsFollowedOnce(t *testing.T) {
	slice := func(family plan.Family, portName string, endpoints ...discoveryv1.Endpoint) *discoveryv1.EndpointSlice {
		return &discoveryv1.EndpointSlice{AddressType: family, Endpoints: endpoints, Ports: []discoveryv1.EndpointPort{{Name: &portName, Port: new(int32(8080))}}}
	}
	pod := func(name, address string, ready bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{Addresses: []string{address}, TargetRef: &corev1.ObjectReference{Name: name}, Conditions: discoveryv1.EndpointConditions{Ready: &ready}}
	}
	got := podsOf([]*discoveryv1.EndpointSlice{
		slice("IPv6", wire.StatusPortName, pod("a", "fd00::1", true), pod("b", "fd00::2", false)),
		slice("IPv4", wire.StatusPortName, pod("a", "10.0.0.1", true)),
		slice("IPv4", "other", pod("c", "10.0.0.3", true)),
	})
	want := map[string]plan.Waker{
		"10.0.0.1:8080":  {Addresses: map[plan.Family]string{"IPv4": "10.0.0.1", "IPv6": "fd00::1"}, Ready: true},
		"[fd00::2]:8080": {Addresses: map[plan.Family]string{"IPv6": "fd00::2"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
