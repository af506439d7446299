package wire

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

var web = Detour{
	Namespace: "shop", Service: "web", Workload: "Deployment/web",
	Ports:  []Port{{Number: FirstPort}, {Name: "grpc", Number: LastPort, AppProtocol: "kubernetes.io/h2c"}},
	Wakers: []discoveryv1.Endpoint{{Addresses: []string{"10.0.0.1"}}},
}

func TestADetourIsReadAsItWasWritten(t *testing.T) {
	got, err := ReadDetour(web.Slice("web-1", discoveryv1.AddressTypeIPv4))
	if diff := cmp.Diff(web, got); err != nil || diff != "" {
		t.Errorf("%v (-written +read):\n%s", err, diff)
	}
}

func TestASliceThatIsNoDetourIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*discoveryv1.EndpointSlice){
		Selector:                     func(s *discoveryv1.EndpointSlice) { s.Labels[discoveryv1.LabelManagedBy] = KubernetesManager },
		discoveryv1.LabelServiceName: func(s *discoveryv1.EndpointSlice) { delete(s.Labels, discoveryv1.LabelServiceName) },
		AnnotationWorkload:           func(s *discoveryv1.EndpointSlice) { s.Annotations = nil },
		"is not TCP":                 func(s *discoveryv1.EndpointSlice) { s.Ports[0].Protocol = new(corev1.ProtocolUDP) },
		"is 8080":                    func(s *discoveryv1.EndpointSlice) { s.Ports[0].Port = new(int32(DefaultStatusPort)) },
		"is 30000":                   func(s *discoveryv1.EndpointSlice) { s.Ports[0].Port = new(int32(LastPort + 1)) },
		"is 0":                       func(s *discoveryv1.EndpointSlice) { s.Ports[0].Port = nil },
		"twice":                      func(s *discoveryv1.EndpointSlice) { s.Ports[0].Port = s.Ports[1].Port },
	} {
		slice := web.Slice("web-1", discoveryv1.AddressTypeIPv4)
		edit(slice)
		if _, err := ReadDetour(slice); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
