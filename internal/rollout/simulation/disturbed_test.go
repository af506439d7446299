package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

var kinds = flag.String("kinds", "loss,edits,abort,writes", "the kinds of event in TestDisturbedReleases")

// disturbances return the lines of one event, by kind.
var disturbances = map[string]func(dice, *sim) []string{
	"loss": dice.lossEvent, "edits": dice.editEvent, "abort": dice.abortEvent, "writes": dice.policyEvent,
}

// settle stands among the lines of an event for a quiet quarter of an hour, and the checks that hold after one.
const settle = "settle"

// The controller is not the only actor: objects lose their owners and their status, users edit anything, and policies change writes.
func TestDisturbedReleases(t *testing.T) {
	enabled := strings.Split(*kinds, ",")
	for _, kind := range enabled {
		if disturbances[kind] == nil {
			t.Fatalf("-kinds: there is no kind %q", kind)
		}
	}
	forSeeds(t, 1, func(seed uint64) *sim { return runDisturbed(seed, enabled) })
}

func runDisturbed(seed uint64, enabled []string) *sim {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	if d.oneIn(2) {
		enabled = []string{pick(d, enabled...)}
	}
	s := d.simFor(seed)
	s.router.verifies, s.editsStrategy = d.oneIn(3), slices.Contains(enabled, "edits") || slices.Contains(enabled, "abort")
	for _, image := range []string{"1", "2", "3", "4"} {
		s.version(image).startsIn = pick(d, 0, time.Second, 3*time.Second, 8*time.Second)
	}
	disorder, events := pick(d, 0, 0.2, 0.5), disturbances
	if s.deployment != nil {
		events = disturbancesInPlace
	}
	play := func(lines ...string) {
		for _, line := range lines {
			if s.disorder = disorder; line == settle {
				s.settle()
			} else {
				s.do(line)
			}
		}
	}
	play(pick(d, "wait 1m", "wait 1m", d.wait()), "release 2")
	for range 3 + d.IntN(10) {
		if play(d.wait()); d.oneIn(2) {
			play(events[pick(d, enabled...)](d, s)...)
		} else {
			play(d.eventIn(s)...)
		}
		if d.oneIn(5) {
			play(settle)
		}
	}
	if s.disorder = 0; s.violation == nil {
		s.endDisturbed(d)
	}
	return s
}

// abortEvent returns lines that abort at an awkward time, or follow an abort with what must not end it.
func (d dice) abortEvent(s *sim) []string {
	release := "release " + pick(d, "1", "2", "3", "4")
	switch d.IntN(6) {
	case 0:
		return d.breakSpec(s, "abort")
	case 1:
		return []string{release, "abort"}
	case 2:
		return []string{"policy " + string(refuseCreate), release, d.wait(), "abort", d.wait(), "lift " + string(refuseCreate)}
	case 3:
		return []string{"template missing", release, d.wait(), "abort", d.wait(), "template found"}
	case 4:
		return []string{"abort", d.wait(), d.gateEdit(s.manifest.spec.Strategy)}
	}
	return []string{"abort", d.wait(), pick(d, "promote", "scale 0", "set rollbackWindow {revisions: 5}", set("strategy", d.spec().Strategy))}
}

// settle gives the controller time to act, and checks what must hold then in any state.
func (s *sim) settle() {
	s.disorder = 0
	s.do("wait 15m")
	if s.violation != nil || s.obstructed() || s.set(s.stableHash) == nil {
		return
	}
	s.checkScaling()
	s.checkPins()
	s.checkAbortFinished()
}

// checkPins makes sure that no live Service is left to select the pods of every revision.
func (s *sim) checkPins() {
	if s.replicas() == 0 || s.version(s.stable).limit < unlimited || !s.valid() {
		return
	}
	for _, name := range s.liveServices() {
		// One that was never pinned is left alone until the stable revision has pods for it.
		s.require(s.pinOf(name) != "" || s.lastPins[name] == "" && s.set(s.stableHash).stored.Desired == 0, "Service %s stays unpinned", name)
	}
}

// checkAbortFinished needs only a stable revision that works, and a way to reach the traffic.
func (s *sim) checkAbortFinished() {
	rs := s.setOf(s.aborted)
	if rs == nil || s.aborted == s.stable || s.version(s.stable).limit < unlimited || s.router.broken || len(s.services) < len(serviceNames) {
		return
	}
	f := s.snapshot()[rs.stored.Hash]
	s.require(f.share == 0 && (f.size == 0 || s.keepsAborted()), "the abort does not finish: v%s keeps %d pods and a share of %s",
		s.aborted, f.size, percent(f.share))
}

// endDisturbed takes away whatever stands in the way of a release, and has it end.
func (s *sim) endDisturbed(d dice) {
	lift := func(policies []policy) {
		for _, p := range policies {
			if s.policies[p] {
				s.do("lift " + string(p))
			}
		}
	}
	lift(obstacles)
	lift([]policy{refuseRole, stripRole}) // A Rollout is not Healthy while its pods have the labels of another role.
	for _, line := range []string{"template found", "route found", fmt.Sprint("scale ", 1+d.IntN(12)), "wait 6m"} {
		s.do(line)
	}
	aborts := s.stable != "" && s.image != s.stable && s.set(s.stableHash) != nil && d.oneIn(2)
	if aborts {
		s.do("ready " + s.stable + " all")
		s.do("abort")
		s.settle()
	}
	s.mendSpec(d)
	if aborts {
		s.do("wait 30m")
		s.require(s.rollout.Status.Abort, "the abort did not last")
	} else {
		if s.rewiring || wiringOf(s.manifest.spec.Strategy) != wiringOf(s.inForce) {
			s.do("ready " + s.stable + " all") // New wiring waits for the stable revision to take all traffic back.
		}
		s.endByRepair("5")
	}
	if slices.ContainsFunc(harmless, func(p policy) bool { return s.policies[p] }) {
		lift(harmless)
		s.do("wait 20m")
	}
	s.checkEnd()
}

// mendSpec makes the spec valid, by replacing as little of it as will do.
func (s *sim) mendSpec(d dice) {
	if s.manifest.spec.Selector == nil || s.rollout.Selector.Text != "app=web" {
		s.do("set selector {matchLabels: {app: web}}")
	}
	alone := model.NewRollout(&v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Strategy: s.manifest.spec.Strategy}})
	if alone.Fault.Message != "" || rolesHidePods(alone) || !s.wiringExists(alone) {
		s.do(set("strategy", pick(d, s.inForce, d.spec().Strategy)))
	}
	for _, path := range []string{"minReadySeconds", "revisionHistoryLimit", "rollbackWindow", "progressDeadlineSeconds", "analysis"} {
		if s.rollout.Fault.Message != "" {
			s.do("set " + path + " null")
		}
	}
	s.require(s.rollout.Fault.Message == "", "the mended spec is invalid: %s", s.rollout.Fault.Message)
}

// Under an HPA a release has sizes and conditions of its own, which must survive any change of strategy.
func TestEditsUnderHPA(t *testing.T) {
	forSeeds(t, 40, func(seed uint64) *sim {
		return underHPA(seed, onRollout, func(s *sim, d dice, _ int32) {
			s.do("release 2")
			for range 3 {
				s.do("wait " + pick(d, "5s", "30s", "90s"))
				s.do(pick(d, set("strategy", d.spec().Strategy), d.gateEdit(s.manifest.spec.Strategy), "drop-status"))
			}
			s.do("wait 3m")
			observed := s.rollout.Status.ObservedGeneration
			s.require(s.queued || s.seen != s.rollout || observed == fmt.Sprint(s.rollout.Generation), "status stays at generation %s", observed)
		})
	})
}

// These come up only once in thousands of seeds. The checks of every write judge them, and then those of a settled Rollout.
func TestRareDisturbances(t *testing.T) {
	const (
		steps    = "steps: [{setWeight: 50}, {pause: {}}]"
		basic    = "{canary: {" + steps + "}}"
		pingPong = "{canary: {trafficRouting: {istio: {virtualService: {name: web}}}, " +
			"pingPong: {pingService: ping, pongService: pong}, " + steps + "}}"
		manual = "{blueGreen: {activeService: active, previewService: preview, autoPromotionEnabled: false}}"
		paused = "release 2; wait 1m; "
	)
	for _, test := range []struct{ name, strategy, script string }{
		{"negative replicas", basic, paused + "set replicas -1"},
		{"unconfirmed wiring still scales", "{canary: {steps: [{pause: {}}]}}", paused + "set strategy " + manual + "; wait 1m; scale 8"},
		{"gate removed with the status", basic, paused + "drop-status; set strategy.canary.steps [{setWeight: 75}]"},
		{"blue-green over a degraded stable", basic, paused + "promote; wait 1m; ready 2 1; set strategy " + manual + "; wait 1m; release 3"},
		{"swapped pair over a dead stable", pingPong, paused + "promote; wait 2m; ready 2 0; " +
			"set strategy.canary.pingPong {pingService: pong, pongService: ping}; wait 1m; release 3"},
		{"abort of an unreadable template", basic, "release 2; garble template; abort; wait 1m; ungarble"},
		{"waiting abort and lost status", basic, "template missing; release 2; abort; wait 1m; drop-status; template found"},
		{"aborted revision taken", basic, paused + "abort; wait 1m; steal 2"},
		{"stable revision taken", "{canary: {steps: [{pause: {}}, {setWeight: 75}, {pause: {}}]}}",
			paused + "steal 1; wait 5s; promote; promote"},
		{"newest revision deleted under a mistake", manual,
			paused + "set strategy {blueGreen: {previewService: active}}; wait 5s; abort; wait 1m; delete 2"},
		{"a canary's promote under blue-green", "{canary: {steps: [{pause: {}}]}}", paused + "set strategy " + manual + "; promote"},
		{"pins undone", "{canary: {canaryService: canary, " + steps + "}}", paused + "policy undo-pin"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScenario(t, "{replicas: 4, strategy: "+test.strategy+"}")
			for line := range strings.SplitSeq(test.script, "; ") {
				s.do(line)
			}
			if s.settle(); s.violation != nil {
				t.Errorf("%v\n%s", s.violation, s.readable(s.transcript))
			}
		})
	}
}
