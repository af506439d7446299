package nodes

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/sandbox/internal/behavior"
)

var began = time.Unix(1_800_000_000, 0)

// story follows a pod through its first changes, waking only when it asks.
func story(policy corev1.RestartPolicy, b behavior.Pod, changes int) []string {
	pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: policy, Containers: []corev1.Container{{Image: "app"}}}}
	var lines []string
	for now := began; !now.IsZero() && len(lines) < changes; {
		l := lifeAt(pod, b, began, now)
		state := "running"
		switch c := l.first; {
		case c.ready:
			state = "ready"
		case c.state.Waiting != nil:
			state = c.state.Waiting.Reason
		case c.state.Terminated != nil:
			state = fmt.Sprint("exit ", c.state.Terminated.ExitCode)
		}
		lines = append(lines, fmt.Sprintf("%s %s %s x%d", now.Sub(began), l.phase, state, l.first.restarts))
		now = l.next
	}
	return lines
}

// The order of states is checked against a real kubelet's in test/harness/podstory. This checks their times.
func TestLife(t *testing.T) {
	server := behavior.Program{ReadyAfter: time.Second, RunFor: behavior.Forever}
	for _, test := range []struct {
		name   string
		policy corev1.RestartPolicy
		acts   behavior.Pod
		want   []string
	}{
		{"server", corev1.RestartPolicyAlways, behavior.Pod{CreateDelay: time.Second, Program: server},
			[]string{"0s Pending ContainerCreating x0", "1s Running running x0", "2s Running ready x0"}},
		{"never ready", corev1.RestartPolicyAlways, behavior.Pod{Fail: behavior.Unready, Program: server},
			[]string{"0s Running running x0", "1s Running running x0"}},
		{"missing image", corev1.RestartPolicyAlways, behavior.Pod{Fail: behavior.Pull}, []string{
			"0s Pending ErrImagePull x0", "1s Pending ImagePullBackOff x0", "2s Pending ErrImagePull x0", "3s Pending ImagePullBackOff x0",
			"5s Pending ErrImagePull x0", "6s Pending ImagePullBackOff x0",
		}},
		{"crash loop", corev1.RestartPolicyAlways, behavior.Pod{Fail: behavior.Crash, Program: behavior.Program{ExitCode: 1}}, []string{
			"0s Running running x0", "200ms Running exit 1 x0", "400ms Running running x1", "600ms Running exit 1 x1",
			"800ms Running CrashLoopBackOff x1", "1.8s Running running x2",
		}},
		{"job", corev1.RestartPolicyOnFailure, behavior.Pod{Program: behavior.Program{RunFor: 2 * time.Second}},
			[]string{"0s Running ready x0", "2s Succeeded exit 0 x0"}},
		{"failing job", corev1.RestartPolicyNever, behavior.Pod{Program: behavior.Program{RunFor: time.Second, ExitCode: 3}},
			[]string{"0s Running ready x0", "1s Failed exit 3 x0"}},
	} {
		if diff := cmp.Diff(test.want, story(test.policy, test.acts, 6)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}

func TestReadinessGate(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{ReadinessGates: []corev1.PodReadinessGate{{ConditionType: "registered"}}}}
	report := func(after time.Duration) corev1.PodStatus {
		return statusOf(pod, life{phase: corev1.PodRunning, first: container{ready: true}}, "10.244.0.1", began, began.Add(after))
	}
	const ready = 3 // Its place among the conditions.
	if pod.Status = report(0); pod.Status.Conditions[ready].Reason != "ReadinessGatesNotReady" {
		t.Errorf("with a closed gate: %v", pod.Status.Conditions)
	}
	setCondition(&pod.Status, "registered", true, "", began)
	if pod.Status = report(time.Second); pod.Status.Conditions[ready].Status != corev1.ConditionTrue {
		t.Errorf("with an open gate: %v", pod.Status.Conditions)
	}
	if diff := cmp.Diff(pod.Status, report(time.Hour)); diff != "" {
		t.Errorf("time alone changed the status:\n%s", diff)
	}
}

func TestAddressesRotateAndRunOut(t *testing.T) {
	pool := newAddresses(netip.MustParsePrefix("10.0.0.0/30"))
	pool.mark("10.0.0.2", true)
	var got []string
	for i := range 4 {
		ip, err := pool.take()
		if err != nil {
			ip = "none"
		}
		if got = append(got, ip); i == 0 {
			pool.mark(ip, false)
		}
	}
	if diff := cmp.Diff([]string{"10.0.0.1", "10.0.0.3", "10.0.0.1", "none"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
