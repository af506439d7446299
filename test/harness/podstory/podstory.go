// Package podstory holds what a kubelet reports of pods that start, crash, end or cannot run.
// The same stories are checked on a real node and on the sandbox's, which keeps the two alike.
package podstory

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/test/harness"
)

//go:embed stories.yaml
var stories []byte

type story struct {
	Name  string
	Spec  corev1.PodSpec
	Story string
}

// Check runs each story as a subtest. At most atOnce pods run together.
func Check(t *testing.T, cluster *harness.Cluster, atOnce int) {
	var all []story
	if err := yaml.UnmarshalStrict(stories, &all); err != nil {
		t.Fatal(err)
	}
	namespace, places := cluster.Namespace(t), make(chan struct{}, atOnce)
	for _, s := range all {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			places <- struct{}{}
			defer func() { <-places }()
			if seen, err := s.follow(t.Context(), cluster, namespace); err != nil {
				t.Errorf("%v. The pod's states:\n%s\nIts story:\n%s", err, strings.Join(seen, "\n"), s.Story)
			}
		})
	}
}

// follow makes the pod, and watches it to the story's last line.
func (s story) follow(ctx context.Context, cluster *harness.Cluster, namespace string) (seen []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	pods := cluster.Clientset.CoreV1().Pods(namespace)
	created, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Spec: s.Spec}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = pods.Delete(ctx, s.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))}) }() // It may be gone.
	changes, err := pods.Watch(ctx, metav1.SingleObject(created.ObjectMeta))
	if err != nil {
		return nil, err
	}
	defer changes.Stop()

	rest := strings.Split(strings.TrimSpace(s.Story), "\n")
	for change := range changes.ResultChan() {
		pod, ok := change.Object.(*corev1.Pod)
		if !ok || len(pod.Status.ContainerStatuses) == 0 || len(seen) > 0 && seen[len(seen)-1] == describe(pod) {
			continue
		}
		state := describe(pod)
		seen = append(seen, state)
		for len(rest) > 0 && strings.HasPrefix(rest[0], "? ") && rest[0] != "? "+state {
			rest = rest[1:]
		}
		if strings.TrimPrefix(rest[0], "? ") != state {
			return seen, fmt.Errorf("want %q", rest[0])
		}
		if rest = rest[1:]; len(rest) == 0 {
			return seen, nil
		}
		if pod.DeletionTimestamp == nil && strings.HasPrefix(rest[0], "deleted") {
			if err := pods.Delete(ctx, s.Name, metav1.DeleteOptions{}); err != nil {
				return seen, err
			}
		}
	}
	return seen, fmt.Errorf("the watch ended before %q", rest[0])
}

func describe(pod *corev1.Pod) string {
	conditions := map[corev1.PodConditionType]corev1.PodCondition{}
	for _, c := range pod.Status.Conditions {
		conditions[c.Type] = c
	}
	var words, containers []string
	if pod.DeletionTimestamp != nil {
		words = append(words, "deleted")
	}
	words = append(words, string(pod.Status.Phase))
	if conditions[corev1.PodReadyToStartContainers].Status != corev1.ConditionTrue {
		words = append(words, "no network")
	}
	if conditions[corev1.PodInitialized].Status != corev1.ConditionTrue {
		words = append(words, "not initialized")
	}
	if ready := conditions[corev1.PodReady]; ready.Status == corev1.ConditionTrue {
		words = append(words, "Ready")
	} else {
		words = append(words, ready.Reason)
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		containers = append(containers, describeContainer(c))
	}
	return strings.Join(words, ", ") + ": " + strings.Join(containers, ", ")
}

func describeContainer(c corev1.ContainerStatus) string {
	state := "running"
	switch {
	case c.State.Waiting != nil:
		state = c.State.Waiting.Reason
	case c.State.Terminated != nil:
		state = fmt.Sprint("exit ", c.State.Terminated.ExitCode)
	case c.Ready:
		state = "ready"
	}
	if c.RestartCount > 0 {
		return fmt.Sprintf("%s %s x%d", c.Name, state, c.RestartCount)
	}
	return c.Name + " " + state
}
