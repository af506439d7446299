package annotation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Pod is what matters of a pod template to metrics on CPU and memory.
type Pod struct {
	Containers []Container
}

// Container says which resources a container requests.
type Container struct {
	Name        string
	CPU, Memory bool
}

// PodOf summarises a pod spec. It returns nil for one with no containers.
func PodOf(spec *corev1.PodSpec) *Pod {
	if len(spec.Containers) == 0 {
		return nil
	}
	pod := &Pod{}
	for i, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		if i >= len(spec.Containers) && !sidecar {
			continue
		}
		pod.Containers = append(pod.Containers, Container{
			Name:   c.Name,
			CPU:    requests(&c.Resources, corev1.ResourceCPU) || requests(spec.Resources, corev1.ResourceCPU),
			Memory: requests(&c.Resources, corev1.ResourceMemory) || requests(spec.Resources, corev1.ResourceMemory),
		})
	}
	return pod
}

// requests counts a limit too, as the request defaults to it.
func requests(r *corev1.ResourceRequirements, name corev1.ResourceName) bool {
	if r == nil {
		return false
	}
	_, requested := r.Requests[name]
	_, limited := r.Limits[name]
	return requested || limited
}

// checkPod only warns: admission may yet add a sidecar or a default request.
func (r *scalingReader) checkPod(pod *Pod) {
	if pod == nil {
		return
	}
	for _, sub := range r.subjects(kindCPU, kindMemory) {
		g := r.group(sub)
		var names, lacking []string
		found := sub.name == ""
		for _, c := range pod.Containers {
			names = append(names, c.Name)
			if sub.name != "" && !strings.EqualFold(sub.name, c.Name) {
				continue
			}
			found = true
			if (sub.kind == kindCPU && !c.CPU) || (sub.kind == kindMemory && !c.Memory) {
				lacking = append(lacking, c.Name)
			}
		}
		s := g[fieldUtilization]
		if s.given() && len(lacking) > 0 {
			r.warn(s, "is a share of the %s request, and container %s has none; set resources.requests.%[1]s unless a LimitRange does, or use %[3]s",
				sub.kind, strings.Join(lacking, ", "), fieldAverageValue)
		}
		if !s.given() {
			s = g[fieldAverageValue]
		}
		if !found {
			r.warn(s, "names a container that the pod template lacks; %s", suggest(sub.name, names))
		}
	}
}
