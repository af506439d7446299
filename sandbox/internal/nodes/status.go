package nodes

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// statusOf is what a kubelet would report for a pod in state l.
func statusOf(pod *corev1.Pod, l life, ip string, began, now time.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.Phase, status.StartTime = l.phase, cmp.Or(status.StartTime, new(stamp(began)))
	if l.networked {
		status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for i, spec := range pod.Spec.InitContainers {
		status.InitContainerStatuses = append(status.InitContainerStatuses, l.inits[i].status(spec))
	}
	for i, spec := range pod.Spec.Containers {
		c := l.others
		if i == 0 {
			c = l.first
		}
		status.ContainerStatuses = append(status.ContainerStatuses, c.status(spec))
	}

	var notReady string
	switch {
	case l.phase == corev1.PodSucceeded:
		notReady = "PodCompleted"
	case l.phase == corev1.PodFailed:
		notReady = "PodFailed"
	case !l.first.ready:
		notReady = "ContainersNotReady"
	}
	setCondition(&status, corev1.PodReadyToStartContainers, l.networked, "", now)
	setCondition(&status, corev1.PodInitialized, l.initialized, "ContainersNotInitialized", now)
	setCondition(&status, corev1.ContainersReady, l.first.ready, notReady, now)
	setCondition(&status, corev1.PodReady, l.first.ready && gatesOpen(pod), cmp.Or(notReady, "ReadinessGatesNotReady"), now)
	return status
}

func (c container) status(spec corev1.Container) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, State: c.state, LastTerminationState: c.last,
		Ready: c.ready, Started: new(c.state.Running != nil), RestartCount: c.restarts,
	}
}

func gatesOpen(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			return false
		}
	}
	return true
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, whyNot string, now time.Time) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: whyNot, LastTransitionTime: stamp(now)}
	if holds {
		want.Status, want.Reason = corev1.ConditionTrue, ""
	}
	for i, have := range status.Conditions {
		if have.Type == kind {
			if have.Status == want.Status {
				want.LastTransitionTime = have.LastTransitionTime
			}
			status.Conditions[i] = want
			return
		}
	}
	status.Conditions = append(status.Conditions, want)
}
