package gitops_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

type check = func() error

func all(checks ...check) check {
	return func() (err error) {
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		return err
	}
}

func (s *scene) await(checks ...check) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		err := all(checks...)()
		if err != nil {
			time.Sleep(time.Second) // Many scenes share the machine with the tools.
		}
		return err
	})
}

// quietPeriod has room for two of a tool's comparisons.
const quietPeriod = 12 * time.Second

// holds fails the test unless the check passes throughout the quiet period.
func (s *scene) holds(check check) {
	s.t.Helper()
	harness.Consistently(s.t, quietPeriod, check)
}

// rests waits until neither the tool nor Evenkeel has written for the quiet period, and the checks must hold meanwhile.
func (s *scene) rests(checks ...check) {
	s.t.Helper()
	began := time.Now()
	s.await(func() error {
		must(s.t, all(checks...)())
		if time.Since(began) < quietPeriod {
			return errors.New("the quiet period has not passed")
		}
		for _, write := range s.writes(s.tool.user(), operator.User) {
			if time.Since(write.At) < quietPeriod {
				return fmt.Errorf("%s still writes: %s", write.User, write)
			}
		}
		return nil
	})
	s.wroteEachObjectOnce()
}

// wroteEachObjectOnce fails the test if the tool has written an object twice since the last change, which rules out a slow loop.
func (s *scene) wroteEachObjectOnce() {
	s.t.Helper()
	written := map[string]bool{}
	for _, write := range s.writes(s.tool.user()) {
		object := write.Resource + "/" + write.Name
		if written[object] {
			s.t.Fatalf("the tool wrote %s more than once for one change: %v", object, s.writes(s.tool.user()))
		}
		written[object] = true
	}
}

// writes lists those of some users to the app's objects, since the last change.
func (s *scene) writes(users ...string) []harness.Write {
	resources := []string{"deployments", "statefulsets", "rollouts", "replicasets", "services", "httproutes", "configmaps", "horizontalpodautoscalers"}
	writes, err := cluster.Writes(s.changed, "")
	must(s.t, err)
	return slices.DeleteFunc(writes, func(w harness.Write) bool {
		return w.DryRun || w.Namespace != s.namespace || !slices.Contains(users, w.User) || !slices.Contains(resources, w.Resource)
	})
}

// says checks that the tool's verdict is one of these.
func (s *scene) says(wanted ...verdict) check {
	return func() error {
		if said, status := s.tool.verdict(s); !slices.Contains(wanted, said) {
			return fmt.Errorf("the tool's verdict is %s, want %v: %s", said, wanted, status)
		}
		return nil
	}
}

// isPaused checks that the release waits to be promoted.
func (s *scene) isPaused() error { return s.rolloutIs(v1alpha1.RolloutPhasePaused)() }

// rolloutIs checks the phase of the hand-written Rollout, or of the one that records a Deployment's release.
func (s *scene) rolloutIs(phase v1alpha1.RolloutPhase) check {
	return func() error {
		var ro v1alpha1.Rollout
		if err := cluster.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: "web"}, &ro); err != nil {
			return err
		}
		if ro.Status.Phase != phase {
			return fmt.Errorf("the Rollout is %s, want %s: %s", ro.Status.Phase, phase, ro.Status.Message)
		}
		return nil
	}
}

// serves checks that the main Service selects pods, and only those of one image.
func (s *scene) serves(image string) check {
	return func() error {
		var service corev1.Service
		var pods corev1.PodList
		must(s.t, s.service("web").read(s.t, &service))
		must(s.t, cluster.Client.List(s.t.Context(), &pods, client.InNamespace(s.namespace), client.MatchingLabels(service.Spec.Selector)))
		var images []string
		for _, pod := range pods.Items {
			images = append(images, pod.Spec.Containers[0].Image)
		}
		if images = slices.Compact(images); !slices.Equal(images, []string{image}) {
			return fmt.Errorf("the Service leads to %v, want %s", images, image)
		}
		return nil
	}
}

func (s *scene) laterWaveHas(image string) check {
	return func() error {
		var later corev1.ConfigMap
		if err := cluster.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: laterName}, &later); err != nil {
			return err
		}
		if later.Data["image"] != image {
			return fmt.Errorf("the later wave has %s, want %s", later.Data["image"], image)
		}
		return nil
	}
}

func (s *scene) servicesAreLabelled() error {
	for _, name := range s.app.Services() {
		var service corev1.Service
		must(s.t, s.service(name).read(s.t, &service))
		if got := service.Labels["version"]; got != s.app.ServiceLabel {
			return fmt.Errorf("the Service %s has the label %q, want %q", name, got, s.app.ServiceLabel)
		}
	}
	return nil
}

func (s *scene) routeMatches(path string) check {
	return func() error {
		var route struct {
			Spec struct {
				Rules []struct {
					Matches []struct{ Path struct{ Value string } }
				}
			}
		}
		must(s.t, s.route().read(s.t, &route))
		if got := route.Spec.Rules[0].Matches[0].Path.Value; got != path {
			return fmt.Errorf("the route matches %s, want %s", got, path)
		}
		return nil
	}
}

// weightsWere checks every weight that the canary has had, if the app has a route.
func (s *scene) weightsWere(wanted ...int64) check {
	return func() error {
		if got := s.canaryWeight.all(); s.app.Strategy == canary && !slices.Equal(got, wanted) {
			return fmt.Errorf("the canary has had the weights %v, want %v", got, wanted)
		}
		return nil
	}
}

// weightsBegan checks the first weights that the canary has had, for a tool that goes on resetting them.
func (s *scene) weightsBegan(wanted ...int64) check {
	return func() error {
		if got := s.canaryWeight.all(); !slices.Equal(got[:min(len(got), len(wanted))], wanted) {
			return fmt.Errorf("the canary has had the weights %v, want %v first", got, wanted)
		}
		return nil
	}
}

// keptPins checks that each Service has been pinned, and has never lost its pin. When Evenkeel
// itself lets a Service go, it takes off its mark in the same write. No tool touches that mark.
func (s *scene) keptPins() error {
	if s.app.Strategy == allPods {
		return nil // Traffic follows pod counts.
	}
	for name, history := range s.pins {
		pins := history.all()
		first := slices.IndexFunc(pins, func(p pin) bool { return p.hash != "" && p.managed })
		if first < 0 {
			return fmt.Errorf("the Service %s was never pinned: %v", name, pins)
		}
		if slices.Contains(pins[first:], pin{managed: true}) {
			return fmt.Errorf("%w on the Service %s: %v", errPinLost, name, pins)
		}
	}
	return nil
}

var errPinLost = errors.New("a pin was lost")

func (s *scene) lostAPin() error {
	if !errors.Is(s.keptPins(), errPinLost) {
		return errors.New("no pin was lost")
	}
	return nil
}
