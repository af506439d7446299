package simulation

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file checks that no wait starts afresh with a new leader. The line "leaders 2s" has each one killed after that long.

// Each story is played under one leader, and under leaders that never see a whole wait. It must take about as long under both.
func TestWaitsOutlastLeaders(t *testing.T) {
	const (
		dynamic = "replicas: 10, strategy: {canary: {" + routed + ", dynamicStableScale: true, steps: [{setWeight: 50}, {pause: {}}]}}"
		twoStep = "replicas: 10, strategy: {canary: {" + routed + ", steps: [{setWeight: 20}, {setWeight: 50}, {pause: {}}]}}"
		paused  = "strategy: {canary: {steps: [{setWeight: 50}, {pause: {}}]}}"
	)
	sized := func(image string, pods int32) func(*sim) bool {
		return func(s *sim) bool { return s.setOf(image) != nil && s.setOf(image).stored.Desired == pods }
	}
	atPause := func(s *sim) bool { return len(s.rollout.Status.PauseConditions) > 0 }
	for _, test := range []struct {
		name, spec, before, script string
		// meanwhile is played again and again.
		meanwhile string
		done      func(*sim) bool
	}{
		{name: "proxies, before the stable revision shrinks", spec: dynamic, script: "release 2", done: sized("1", 5)},
		{name: "proxies, before an aborted revision goes", spec: dynamic, before: "release 2", script: "abort", done: sized("2", 0)},
		{name: "proxies, before a replaced revision goes", spec: twoStep, before: "release 2", script: "promote", done: sized("1", 0)},
		{name: "proxies, before a second release", spec: twoStep, before: "release 2", script: "release 3", done: func(s *sim) bool {
			return atPause(s) && s.images[s.rollout.Status.CurrentPodHash] == "3"
		}},
		{name: "the canary's load", spec: twoStep, before: "load 10; hpa cpu", script: "release 2", done: atPause},
		{name: "the cost check", spec: "replicas: 10, " + paused, before: "load 10; guard maxCostRatio 1.5", script: "release 2", done: atPause},
		{name: "a rise that the HPA cannot see", spec: "deployment: annotated, replicas: 10, strategy: {blueGreen: {activeService: active, autoPromotionEnabled: false}}",
			before: "load 10; hpa pods foreign", script: "release 2; load 20", done: sized("1", 20)},
		{name: "configuration", spec: "config: true, replicas: 4, " + paused, script: "release 1b", done: sized("1b", 2)},
		{name: "configuration that changes again", spec: "config: true, replicas: 4, " + paused, script: "release 1b; wait 3s; release 1c", done: sized("1c", 2)},
		{name: "the progress deadline of pods that come and go", spec: "replicas: 4, progressDeadlineSeconds: 60, progressDeadlineAbort: true, " + paused,
			script: "ready 2 1; release 2; wait 10s", meanwhile: "ready 2 0; wait 3s; ready 2 1; wait 2s", done: func(s *sim) bool { return s.rollout.Status.Abort }},
	} {
		t.Run(test.name, func(t *testing.T) {
			takes := func(lifetime string) time.Duration {
				s := newScenario(t, "{"+test.spec+"}")
				s.script(test.before + "; wait 3m; leaders " + lifetime)
				start := s.now
				for s.script(test.script); !test.done(s); s.script(test.meanwhile + "; wait 1s") {
					if s.violation != nil || s.now.Sub(start) > 10*time.Minute {
						t.Fatalf("under leaders of %s, it waits for %s (%v):\n%s", lifetime, s.waiting, s.violation, s.readable(s.transcript))
					}
				}
				return s.now.Sub(start)
			}
			var sooner, later time.Duration
			if strings.Contains(test.before, "load") { // Each new leader samples the pods at once, and so at other times.
				sooner = warmUp / 3
			}
			if strings.Contains(test.spec, routed) { // Where no wait is recorded, a new leader cannot know that the route is old.
				later = settleTime
			}
			usual := takes("0s")
			for _, lifetime := range []string{"1s", "2s", "3s"} {
				if got := takes(lifetime); got > usual+later || got < usual-sooner {
					t.Errorf("it takes %s under one leader, and %s under leaders of %s", usual, got, lifetime)
				}
			}
		})
	}
}

func (s *sim) script(lines string) {
	s.play(slices.DeleteFunc(strings.Split(lines, "; "), func(line string) bool { return line == "" })...)
}

// A route that has changed since may have led the proxies elsewhere, though it says the same again.
func TestTheWaitForProxiesStartsAgainIfTheRouteHasChanged(t *testing.T) {
	for changes, wantPods := range []int32{5, 10} {
		s := newScenario(t, "{replicas: 10, strategy: {canary: {"+routed+", dynamicStableScale: true, steps: [{setWeight: 50}, {pause: {}}]}}}")
		s.script("release 2; wait 4s; down; wait 1m")
		s.router.version += changes
		if s.script("up; wait 1s"); s.setOf("1").stored.Desired != wantPods {
			t.Errorf("after %d changes, want %d stable pods:\n%s", changes, wantPods, s.readable(s.transcript))
		}
	}
}

func TestANewLeaderWritesNothingAtAPause(t *testing.T) {
	for _, metrics := range []string{"cpu", "pods", "cpu+memory"} {
		s := newScenario(t, "{replicas: 10, strategy: {canary: {"+routed+", dynamicStableScale: true, steps: [{setWeight: 50}, {pause: {}}]}}}")
		s.script("load 10; level 1; hpa " + metrics + "; wait 3m; release 2; wait 10m")
		if !model.Conditions(s.rollout.Status.Conditions).Has(model.ConditionPodsSampled) {
			t.Fatalf("%s: the pods are not sampled", metrics)
		}
		writes := s.writes
		if s.script("leaders 7s; wait 2m"); s.writes != writes {
			t.Errorf("%s: %d writes:\n%s", metrics, s.writes-writes, s.readable(s.transcript))
		}
	}
}

// Any release ends, although no leader lives as long as the shortest wait.
func TestReleasesUnderShortLivedLeaders(t *testing.T) {
	forSeeds(t, 10, func(seed uint64) *sim {
		if seed%3 == 0 {
			return underHPA(seed, hpaSetup(seed/3%3), func(s *sim, d dice, _ int32) { s.releaseUnderShortLivedLeaders(d, "2") })
		}
		d := dice{rand.New(rand.NewPCG(seed, 8))}
		s, versions := d.workloadFor(seed/3), []string{"2", "3"}
		if seed%3 == 1 {
			s.trackConfig()
			versions = []string{"1b", "2b"}
		}
		s.do("wait 10m")
		s.disorder = pick(d, 0, 0.2)
		s.releaseUnderShortLivedLeaders(d, versions...)
		s.disorder = 0
		s.do("wait 10m")
		s.checkEnd()
		return s
	})
}

// releaseUnderShortLivedLeaders has each version overtake the one before, and the last one promoted.
func (s *sim) releaseUnderShortLivedLeaders(d dice, versions ...string) {
	s.do("leaders " + pick(d, "2s", "3s", "4s"))
	defer s.do("leaders 0s")
	for _, version := range versions {
		s.play("release "+version, d.wait())
	}
	for range 200 {
		s.do("wait 10s")
		lingers := slices.ContainsFunc(s.sets, func(rs *replicaSet) bool { return rs.image != s.image && rs.stored.Desired > 0 })
		if s.stable == s.image && s.rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy && !lingers {
			return
		}
		s.require(!s.rollout.Status.Abort, "the release is aborted: %s", s.rollout.Status.Message)
		s.helpOn()
	}
	s.require(false, "the release does not end: it is %s (%s), waiting for %s", s.rollout.Status.Phase, s.rollout.Status.Message, s.waiting)
}
