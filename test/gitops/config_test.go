package gitops_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// settingsName is that of the ConfigMap in Git.
const settingsName = "settings"

// testConfiguration takes a ConfigMap through a good release, an aborted one and a revert. The image never changes.
func testConfiguration(t *testing.T, tool tool, hasChecksum bool) {
	app := newApp(deployment, halfThePods)
	app.Color, app.HasChecksum = "red", hasChecksum
	atPause, afterAbort := []verdict{progressing}, []verdict{failed}
	if _, is := tool.(helmRelease); is && !hasChecksum {
		// Its upgrade leaves the Deployment as it was. If it looks before Evenkeel has seen the change, it ends, and never looks again.
		atPause, afterAbort = append(atPause, healthy), append(afterAbort, healthy)
	}
	began := cluster.Mark()
	s := install(t, setUp{tool: tool, app: app})
	s.await(s.readFromCopies("red", "red"), s.rolloutIs(v1alpha1.RolloutPhaseHealthy), s.says(healthy))
	s.rests(s.readFromCopies("red", "red"))

	t.Log("a good release")
	s.app.Color = "green"
	s.push()
	s.await(s.isPaused, s.readFromCopies("green", "red"), s.says(atPause...))
	s.rests(s.isPaused, s.readFromCopies("green", "red"), s.says(atPause...))
	s.run("promote")
	onlyGreen := s.readFromCopies("green", "green")
	s.await(onlyGreen, s.says(healthy))
	s.rests(onlyGreen)

	t.Log("an aborted release")
	s.app.Color = "blue"
	s.push()
	s.await(s.isPaused, s.readFromCopies("blue", "green"), s.says(atPause...))
	s.run("abort")
	s.await(onlyGreen, s.says(afterAbort...))
	s.rests(onlyGreen, s.says(append(afterAbort, progressing)...))
	s.await(s.says(afterAbort...))

	t.Log("a revert")
	s.app.Color = "green"
	s.push()
	s.await(s.rolloutIs(v1alpha1.RolloutPhaseHealthy), s.says(healthy))
	s.rests(onlyGreen)
	s.await(s.says(healthy))

	s.leftCopiesAlone(began)
}

// livePods are sorted by name, and leave out those that are terminating.
func (s *scene) livePods() []corev1.Pod {
	var pods corev1.PodList
	must(s.t, cluster.Client.List(s.t.Context(), &pods, client.InNamespace(s.namespace)))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// readFromCopies checks that each pod names a copy that exists, and the colors in those, in alphabetical order.
func (s *scene) readFromCopies(want ...string) check {
	return func() error {
		var got []string
		for _, pod := range s.livePods() {
			name := pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
			if name == settingsName {
				return fmt.Errorf("pod %s reads the ConfigMap that is in Git", pod.Name)
			}
			var copied corev1.ConfigMap
			if err := (ref{"v1", "ConfigMap", s.namespace, name}).read(s.t, &copied); err != nil {
				return err
			}
			got = append(got, copied.Data["color"])
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the pods read %v, want %v", got, want)
		}
		return nil
	}
}

// leftCopiesAlone fails the test if the tool has written to a copy, or Evenkeel to the ConfigMap in Git. A pruned copy would be
// made again at once, so only the audit log shows that.
func (s *scene) leftCopiesAlone(since harness.Mark) {
	s.t.Helper()
	writes, err := cluster.Writes(since, "")
	must(s.t, err)
	for _, w := range writes {
		if w.Namespace != s.namespace || w.Resource != "configmaps" {
			continue
		}
		if inGit := w.Name == settingsName; w.User == s.tool.user() && !inGit || w.User == operator.User && inGit {
			s.t.Errorf("%s sent %s", w.User, w)
		}
	}
}
