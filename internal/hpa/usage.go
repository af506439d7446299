package hpa

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// StaleUsage is the age at which a reading of CPU counts as none.
const StaleUsage = 3 * time.Minute

// CPUUse is in cores.
type CPUUse struct {
	Container     string
	Request, Used float64
}

// CPUOf digests a pod's metrics, which may be nil. It returns the start of their window, an entry for each container, and one
// without a name for the whole pod. With no reading that counts, it returns neither.
func CPUOf(pod *corev1.Pod, metrics *metricsv1beta1.PodMetrics, now time.Time) (from time.Time, uses []CPUUse) {
	if metrics == nil || now.Sub(metrics.Timestamp.Time) > StaleUsage {
		return time.Time{}, nil
	}
	var whole CPUUse
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if at := slices.IndexFunc(metrics.Containers, func(m metricsv1beta1.ContainerMetrics) bool { return m.Name == c.Name }); at >= 0 {
			use := CPUUse{c.Name, c.Resources.Requests.Cpu().AsApproximateFloat64(), metrics.Containers[at].Usage.Cpu().AsApproximateFloat64()}
			uses, whole.Request, whole.Used = append(uses, use), whole.Request+use.Request, whole.Used+use.Used
		}
	}
	if own := orZero(pod.Spec.Resources).Requests; !own.Cpu().IsZero() {
		whole.Request = own.Cpu().AsApproximateFloat64()
	}
	return metrics.Timestamp.Add(-metrics.Window.Duration), append(uses, whole)
}

// UseOf returns the entry for a container, or with no name for the whole pod.
func UseOf(uses []CPUUse, container string) (use CPUUse, found bool) {
	if at := slices.IndexFunc(uses, func(use CPUUse) bool { return use.Container == container }); at >= 0 {
		return uses[at], true
	}
	return CPUUse{}, false
}

// Allows returns the cores at which a pod is at the target of a CPU metric. That is zero for a share of no request.
func (m Metric) Allows(use CPUUse) float64 { return m.Cores + m.Utilization*use.Request }

// ReadySince returns when a pod became ready, or the zero time if it is not.
func ReadySince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}
