package nodes

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"evenkeel.dev/evenkeel/sandbox/internal/behavior"
)

// kubelet acts for every node.
type kubelet struct {
	Settings
	client    kubernetes.Interface
	pods      listers.PodLister
	events    record.EventRecorder
	addresses *addresses
	scheduled atomic.Uint32

	mu      sync.Mutex
	running map[cache.ObjectName]*running
}

// running is what a node remembers of a pod. The API keeps times only to the second.
type running struct {
	uid             types.UID
	ip              string
	began, stopping time.Time
	// configured is set once the pod's Secrets and ConfigMaps have all been found.
	configured bool
	warned     string
	server     podServer
}

// sync moves one pod on, and returns when it next changes by itself.
func (k *kubelet) sync(ctx context.Context, name cache.ObjectName) (time.Time, error) {
	pod, err := k.pods.Pods(name.Namespace).Get(name.Name)
	if apierrors.IsNotFound(err) {
		k.forget(name)
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	b, fault := behavior.OfPod(pod, k.StartDelay)
	if pod.Spec.NodeName == "" {
		return time.Time{}, k.schedule(ctx, pod, b)
	}
	now := time.Now()
	r, err := k.admit(name, pod, now)
	if err != nil {
		return time.Time{}, err
	}
	if fault != nil && fault.Error() != r.warned {
		r.warned = fault.Error()
		k.events.Event(pod, corev1.EventTypeWarning, "InvalidAnnotation", r.warned)
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return k.stop(ctx, pod, r, b, now)
	case finished(pod):
		return time.Time{}, nil
	}
	if !r.configured {
		blocked, err := k.awaitConfig(ctx, pod)
		if err != nil {
			return time.Time{}, err
		}
		if blocked != nil {
			r.began = now
			return now.Add(firstBackOff), k.report(ctx, pod, statusOf(pod, *blocked, r.ip, r.began, now))
		}
		r.configured = true
	}
	l := lifeAt(pod, b, r.began, now)
	if k.ServePods && l.first.ready {
		if err := r.server.start(pod, r.ip, b.ErrorRate); err != nil {
			return time.Time{}, err
		}
	} else {
		r.server.stop()
	}
	return l.next, k.report(ctx, pod, statusOf(pod, l, r.ip, r.began, now))
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (k *kubelet) schedule(ctx context.Context, pod *corev1.Pod, b behavior.Pod) error {
	if pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	if b.Fail == behavior.Unschedulable {
		status := *pod.Status.DeepCopy()
		setCondition(&status, corev1.PodScheduled, false, corev1.PodReasonUnschedulable, time.Now())
		return k.report(ctx, pod, status)
	}
	return k.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName(int(k.scheduled.Add(1) % nodeCount))},
	}, metav1.CreateOptions{})
}

// stop lets a deleted pod use its grace period, then removes it.
func (k *kubelet) stop(ctx context.Context, pod *corev1.Pod, r *running, b behavior.Pod, now time.Time) (time.Time, error) {
	if r.stopping.IsZero() {
		r.stopping = now
	}
	var grace time.Duration
	if seconds := pod.DeletionGracePeriodSeconds; seconds != nil {
		grace = time.Duration(*seconds) * time.Second
	}
	if ends := r.stopping.Add(min(b.StopDelay, grace)); pod.Status.Phase == corev1.PodRunning && now.Before(ends) {
		return ends, nil
	}
	r.server.stop()
	// A pod is seen to have ended before it goes. A server stops cleanly, and any other program is cut short.
	if !finished(pod) {
		exitCode := int32(128 + syscall.SIGTERM)
		if pod.Status.Phase == corev1.PodRunning && b.RunFor == behavior.Forever {
			exitCode = 0
		}
		return time.Time{}, k.report(ctx, pod, statusOf(pod, lifeAt(pod, b, r.began, now).ended(exitCode, r.began, now), r.ip, r.began, now))
	}
	if grace == 0 {
		return time.Time{}, nil
	}
	return time.Time{}, k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
	})
}

func (k *kubelet) report(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(pod.Status, status) {
		return nil
	}
	updated := *pod
	updated.Status = status
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err
}

func (k *kubelet) admit(name cache.ObjectName, pod *corev1.Pod, now time.Time) (*running, error) {
	k.mu.Lock()
	r := k.running[name]
	k.mu.Unlock()
	if r != nil && r.uid == pod.UID {
		return r, nil
	}
	k.forget(name)
	r = &running{uid: pod.UID, ip: pod.Status.PodIP, began: now, configured: pod.Status.Phase != corev1.PodPending}
	if pod.Status.StartTime != nil {
		r.began = pod.Status.StartTime.Time
	}
	if r.ip == "" {
		var err error
		if r.ip, err = k.addresses.take(); err != nil {
			return nil, err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running[name] = r
	return r, nil
}

func (k *kubelet) forget(name cache.ObjectName) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.running[name]; r != nil {
		r.server.stop()
		k.addresses.mark(r.ip, false)
		delete(k.running, name)
	}
}

// recoverAddresses keeps the addresses given out before a restart from being given again.
func (k *kubelet) recoverAddresses() error {
	pods, err := k.pods.List(labels.Everything())
	for _, pod := range pods {
		k.addresses.mark(pod.Status.PodIP, true)
	}
	return err
}
