package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// ServiceSpec is the little that is kept of a Service.
type ServiceSpec struct {
	Selector map[string]string
	Families []Family
	Ports    []ServicePort
	// Obstacle says why no detour can serve it, and the fix, in words that follow its name. It is empty if one can.
	Obstacle string
}

// ServicePort is one port of a Service.
type ServicePort struct {
	Name, AppProtocol string
	Protocol          corev1.Protocol
	Port              int32
}

// NewServiceSpec digests a Service.
func NewServiceSpec(service *corev1.Service) *ServiceSpec {
	spec := &ServiceSpec{Selector: service.Spec.Selector}
	for _, family := range service.Spec.IPFamilies {
		spec.Families = append(spec.Families, Family(family))
	}
	for _, port := range service.Spec.Ports {
		kept := ServicePort{Name: port.Name, Protocol: port.Protocol, Port: port.Port}
		if port.AppProtocol != nil {
			kept.AppProtocol = *port.AppProtocol
		}
		spec.Ports = append(spec.Ports, kept)
	}
	spec.Obstacle = obstacleOf(service.Spec, len(spec.tcpPorts()))
	return spec
}

// mostPorts is how many ports one EndpointSlice can have, on every supported version of Kubernetes.
const mostPorts = 100

func obstacleOf(spec corev1.ServiceSpec, tcpPorts int) string {
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
		return "is of type ExternalName, so it leads to no pod. Name the Service that selects this workload's pods."
	case spec.ClusterIP == corev1.ClusterIPNone:
		return "is headless, so its clients call pods directly and would not find the waker's port. Name a Service that has a cluster IP."
	case len(spec.Selector) == 0:
		return "has no selector, so Kubernetes does not lead it to this workload's pods. Name a Service that selects them."
	case tcpPorts == 0:
		return "has no TCP port, and only TCP connections can be held. Name a Service that has one."
	case tcpPorts > mostPorts:
		return fmt.Sprintf("has %d TCP ports, and at most %d can be held. Name a Service that has fewer.", tcpPorts, mostPorts)
	case spec.PublishNotReadyAddresses:
		return "sets publishNotReadyAddresses, so requests would go to pods that are still starting. Remove that field, or name another Service."
	case spec.InternalTrafficPolicy != nil && *spec.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal:
		return "has internalTrafficPolicy: Local, so nodes that run no waker would drop its requests. Set that to Cluster."
	case spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal:
		return "has externalTrafficPolicy: Local, so nodes that run no waker would drop its requests. Set that to Cluster."
	}
	return ""
}

func (s *ServiceSpec) tcpPorts() (ports []ServicePort) {
	for _, port := range s.Ports {
		if port.Protocol == corev1.ProtocolTCP {
			ports = append(ports, port)
		}
	}
	return ports
}

// warnings names each port that is not held.
func (s Service) warnings() (warnings []string) {
	for _, port := range s.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			warnings = append(warnings, fmt.Sprintf("Port %d of Service %s is %s, so what is sent there is not held and does not wake the workload.",
				port.Port, s.Name, port.Protocol))
		}
	}
	return warnings
}
