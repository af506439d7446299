package nodes

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/sandbox/internal/behavior"
)

const (
	// Both back-offs are a tenth of a kubelet's, so that tests need not wait.
	firstBackOff, maxBackOff = time.Second, 30 * time.Second
	// glimpse is the least time for which a container is seen to run, or to have ended before it is restarted.
	glimpse = 200 * time.Millisecond
)

// life is the state of a pod at one moment.
type life struct {
	phase corev1.PodPhase
	// networked is set while the pod has its network, which is before its first container starts.
	networked, initialized bool
	inits                  []container
	// first is the container that the pod's behavior describes. The others idle.
	first, others container
	next          time.Time // When it changes by itself; zero for never.
}

// container is the state of one container at one moment.
type container struct {
	state, last corev1.ContainerState
	ready       bool
	restarts    int32
	next        time.Time
	// done is when it ended for good, and zero until then.
	done time.Time
}

// pending is a pod none of whose containers has started.
func pending(pod *corev1.Pod) life {
	l := life{phase: corev1.PodPending, initialized: len(pod.Spec.InitContainers) == 0, first: waiting("ContainerCreating", "")}
	if !l.initialized {
		l.first = waiting("PodInitializing", "")
	}
	for range pod.Spec.InitContainers {
		l.inits = append(l.inits, l.first)
	}
	l.others = l.first
	return l
}

// lifeAt follows a pod from the moment its node took it up to now.
func lifeAt(pod *corev1.Pod, b behavior.Pod, began, now time.Time) life {
	l, start := pending(pod), began.Add(b.CreateDelay)
	if now.Before(start) {
		l.next = start
		return l
	}
	l.networked = true
	for i, program := range b.Inits {
		if pod.Spec.InitContainers[i].RestartPolicy != nil { // A sidecar.
			l.inits[i] = idling(start)
			continue
		}
		c := follow(program, pod.Spec.RestartPolicy != corev1.RestartPolicyNever && program.ExitCode != 0, start, now)
		c.ready = !c.done.IsZero() && program.ExitCode == 0 // For an init container, that means completed.
		if l.inits[i], l.next = c, c.next; !c.ready {
			if !c.done.IsZero() {
				l.phase, l.networked = corev1.PodFailed, false
			}
			return l
		}
		start = c.done
	}
	l.initialized, l.others = true, idling(start)
	if b.Fail == behavior.Pull {
		l.first = pulling(pod.Spec.Containers[0], start, now)
		l.next = l.first.next
		return l
	}

	policy := pod.Spec.RestartPolicy
	l.first = follow(b.Program, policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || b.ExitCode != 0), start, now)
	if !l.first.done.IsZero() {
		return l.ended(b.ExitCode, start, l.first.done)
	}
	l.phase, l.next = corev1.PodRunning, l.first.next
	l.first.ready = l.first.ready && b.Fail == ""
	return l
}

// ended is the pod once all its containers have stopped.
func (l life) ended(exitCode int32, began, at time.Time) life {
	l.phase, l.networked, l.next = corev1.PodSucceeded, false, time.Time{}
	if exitCode != 0 {
		l.phase = corev1.PodFailed
	}
	l.first = container{state: terminated(exitCode, began, at), restarts: l.first.restarts}
	l.others = l.first
	return l
}

// follow runs a program, again and again if it is restarted. Like a kubelet, it backs off from the second restart on.
func follow(p behavior.Program, restarted bool, began, now time.Time) container {
	var c container
	for backOff := time.Duration(0); ; backOff = min(max(2*backOff, firstBackOff), maxBackOff) {
		ends := began.Add(max(p.RunFor, glimpse))
		if now.Before(ends) {
			return c.running(p, began, ends, now)
		}
		c.state = terminated(p.ExitCode, began, ends)
		if !restarted {
			c.done = ends
			return c
		}
		if c.next = ends.Add(glimpse); now.Before(c.next) {
			return c
		}
		c.last = c.state
		if began = c.next.Add(backOff); now.Before(began) {
			c.state, c.next = waiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container", backOff)).state, began
			return c
		}
		c.restarts++
	}
}

func (c container) running(p behavior.Program, began, ends, now time.Time) container {
	c.state, c.next = idling(began).state, time.Time{}
	if p.RunFor != behavior.Forever {
		c.next = ends
	}
	switch readyAt := began.Add(p.ReadyAfter); {
	case p.RunFor == 0 || !readyAt.Before(ends): // It ends before it is ready.
	case now.Before(readyAt):
		c.next = readyAt
	default:
		c.ready = true
	}
	return c
}

// pulling is a container whose image is not to be had. A kubelet shows each try, and the back-off after it.
func pulling(spec corev1.Container, began, now time.Time) container {
	message := fmt.Sprintf("cannot pull image %q", spec.Image)
	switch {
	case !behavior.IsImageName(spec.Image):
		return waiting("InvalidImageName", message)
	case spec.ImagePullPolicy == corev1.PullNever:
		return waiting("ErrImageNeverPull", message)
	}
	for backOff := firstBackOff; ; backOff = min(2*backOff, maxBackOff) {
		c := waiting("ErrImagePull", message)
		if c.next = began.Add(firstBackOff); now.Before(c.next) {
			return c
		}
		began = c.next.Add(backOff)
		if c = waiting("ImagePullBackOff", message); now.Before(began) {
			c.next = began
			return c
		}
	}
}

func idling(since time.Time) container {
	return container{state: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(since)}}, ready: true}
}

func waiting(reason, message string) container {
	return container{state: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

func terminated(exitCode int32, began, at time.Time) corev1.ContainerState {
	reason := "Completed"
	if exitCode != 0 {
		reason = "Error"
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: exitCode, Reason: reason, StartedAt: stamp(began), FinishedAt: stamp(at),
	}}
}

// stamp rounds as the API server does, so that an unchanged status compares equal.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
