package gitops_test

import (
	"fmt"
	"slices"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// testStatefulSet takes a StatefulSet through a good release, an aborted one and a revert. Each tool takes a set with
// a partition for done once its pods are ready, so it is healthy at the pause and after the abort. That also shows that it finds no drift.
func testStatefulSet(t *testing.T, tool tool, spellsOutPartition bool) {
	app := newApp(statefulSet, halfThePods)
	app.SpellsOutPartition = spellsOutPartition
	s := install(t, setUp{tool: tool, app: app, flags: app.flags()})
	s.await(s.rolloutIs(v1alpha1.RolloutPhaseHealthy), s.ordinalsRun("web:1", "web:1"))
	s.rests(s.ordinalsRun("web:1", "web:1"))

	t.Log("a good release")
	s.startRelease()
	s.await(s.ordinalsRun("web:1", "web:2"), s.says(healthy))
	s.rests(s.isPaused, s.ordinalsRun("web:1", "web:2"), s.says(healthy, progressing))
	s.run("promote")
	onlyGood := s.ordinalsRun("web:2", "web:2")
	s.await(onlyGood, s.rolloutIs(v1alpha1.RolloutPhaseHealthy), s.says(healthy))
	s.rests(onlyGood)

	t.Log("an aborted release")
	s.app.Image = "web:3"
	s.push()
	s.await(s.isPaused, s.ordinalsRun("web:2", "web:3"))
	s.run("abort")
	s.await(onlyGood, s.rolloutIs(v1alpha1.RolloutPhaseDegraded), s.says(healthy))
	s.rests(onlyGood, s.rolloutIs(v1alpha1.RolloutPhaseDegraded), s.says(healthy, progressing))

	t.Log("a revert")
	s.app.Image = "web:2"
	s.push()
	s.await(s.rolloutIs(v1alpha1.RolloutPhaseHealthy), s.says(healthy))
	s.rests(onlyGood)
	s.await(s.says(healthy))
}

// ordinalsRun checks each pod's image, from the first ordinal on.
func (s *scene) ordinalsRun(want ...string) check {
	return func() error {
		var got []string
		for _, pod := range s.livePods() {
			got = append(got, pod.Spec.Containers[0].Image)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the ordinals run %v, want %v", got, want)
		}
		return nil
	}
}
