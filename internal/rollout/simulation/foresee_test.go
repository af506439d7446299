package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/action/decide"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/simulation/seeds"
)

// standing is what a forecast says of a release, in a form that can be compared.
type standing struct {
	Revision             int64
	Step                 int32
	Promoted, Aborted    bool
	Switched             bool
	Pauses, Runs, Passed string
}

func standingOf(status *v1alpha1.RolloutStatus, revision int64, switched bool) standing {
	at := standing{Revision: revision, Step: ptr.Deref(status.CurrentStepIndex, 0), Promoted: status.CurrentPodHash == status.StableRS, Aborted: status.Abort}
	for _, pause := range status.PauseConditions {
		at.Pauses += string(pause.Reason)
	}
	outcomes, _ := model.StepOutcomesOf(status)
	if at.Passed = string(outcomes); at.Promoted || at.Aborted {
		return at
	}
	at.Switched = switched
	for _, kind := range model.RunKinds {
		if ref := progress.RunRef(status, kind); ref.Name != "" {
			at.Runs += fmt.Sprint(kind, ref.Status)
		}
	}
	return at
}

func (s *sim) standing() standing {
	status := &s.rollout.Status
	return standingOf(status, s.rollout.Revision(), status.BlueGreen.ActiveSelector == status.CurrentPodHash)
}

// clientsWorld is what the dashboard can observe.
func (s *sim) clientsWorld() (w model.World) {
	s.observe(&w, true)
	w.Carried, w.Sample, w.Memory, w.Config = nil, nil, model.Memory{}, model.Config{}
	return w
}

var forecastCommands = map[string]func(*sim, *decide.Release) (decide.Write, error){
	"promote":      func(_ *sim, r *decide.Release) (decide.Write, error) { return decide.Promotion{}.Decide(r) },
	"promote-full": func(_ *sim, r *decide.Release) (decide.Write, error) { return decide.Promotion{Full: true}.Decide(r) },
	"override": func(s *sim, r *decide.Release) (decide.Write, error) {
		return decide.Promotion{OverrideFreeze: true, Now: s.now}.Decide(r)
	},
	"abort":   func(_ *sim, r *decide.Release) (decide.Write, error) { return decide.Abort(r) },
	"retry":   func(_ *sim, r *decide.Release) (decide.Write, error) { return decide.Retry(r, decide.Freeze{}) },
	"unpause": func(_ *sim, r *decide.Release) (decide.Write, error) { return decide.Resume(r) },
}

// suppose returns the world that a client foresees after a command, and gives the command. It reports false if that does not apply.
func (s *sim) suppose(verb, image string) (w model.World, applies bool) {
	w = s.clientsWorld()
	if to := s.setOf(image); verb == "undo" {
		if to == nil || image == s.image || s.deployment != nil && s.deployment.paused { // The model has no undo of a paused Deployment.
			return w, false
		}
		if w, applies = plan.AfterUndo(w, to.stored); applies {
			s.do("undo " + image)
		}
		return w, applies
	}
	if verb == "release" {
		switch to := s.setOf(image); {
		case image == s.image, to == nil && strings.Contains(s.rollout.Annotations[inplace.KeyPromoted], hashOf(image)): // That one has no button, and is not new.
			return w, false
		case to == nil:
			w, applies = plan.AfterNewTemplate(w), true
		default:
			w, applies = plan.AfterUndo(w, to.stored)
		}
		s.do("release " + image)
		return w, applies
	}
	write, err := forecastCommands[verb](s, &decide.Release{Rollout: w.Rollout, PausedByKubectl: w.Deployment().PausedByUser()})
	if err != nil || write.Empty() {
		return w, false
	}
	w.Rollout = must(write.AppliedTo(w.Rollout))
	// The model's users make their own writes, so that these are checked too.
	if verb == "override" || write.Kind == decide.Other {
		s.do(verb)
	}
	switch write.Kind {
	case decide.Other:
	case decide.Resumes:
		s.do("unpause")
	default:
		s.do("promote")
	}
	return w, true
}

// checkForecast gives a command, and requires that the release comes to where Foresee says, and stays there unless a timer runs.
func (s *sim) checkForecast(verb, image string) (kind string) {
	w, applies := s.suppose(verb, image)
	if !applies {
		return ""
	}
	outlook, known := plan.Foresee(w)
	// A paused Deployment takes up no pod template, and a client cannot tell whether this one has the stable revision's values.
	unreadable := s.tracksConfig && s.paused() && s.deployment != nil && s.current != s.stable && podOf(s.image) == podOf(s.stable)
	if s.require(known || unreadable, "%s has no forecast", verb); !known {
		return ""
	}
	want := standingOf(&outlook.Last.Status, outlook.Revision, outlook.Switched)
	for i := 0; i < 600 && s.violation == nil && (i == 0 || s.standing() != want); i++ {
		s.runWithoutVerdicts(time.Second)
	}
	if outlook.Wait.For != progress.ForPauseEnd {
		for range 12 {
			s.runWithoutVerdicts(5 * time.Second)
		}
	}
	s.require(s.standing() == want, "after %s %s it stands at %+v, waiting for %s; the forecast was %+v", verb, image, s.standing(), s.waiting, want)
	s.putOffVerdicts()
	return fmt.Sprint(verb, " ", s.rollout.Spec.Strategy.BlueGreen != nil, " ", want.Promoted, " ", outlook.Last.Hold(), " ", outlook.Wait.For)
}

// runWithoutVerdicts lets less time pass than a run takes, and puts off the end of each.
func (s *sim) runWithoutVerdicts(d time.Duration) {
	s.putOffVerdicts()
	s.runFor(d)
}

// putOffVerdicts gives each run that is under way its whole time again.
func (s *sim) putOffVerdicts() {
	for _, r := range s.runs {
		if !r.ends.IsZero() {
			r.ends = s.now.Add(10 * time.Second)
		}
	}
}

// TestForecastsComeTrue gives random commands to random Rollouts and Deployments, whose pods all start.
func TestForecastsComeTrue(t *testing.T) {
	var mu sync.Mutex
	kinds, checked := map[string]bool{}, 0
	forSeeds(t, 4, func(seed uint64) *sim {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		s, images, back := d.simFor(seed), []string{"1", "2", "3", "4"}, "release"
		if seed%4 == 0 { // Only an undo names a revision's values.
			s, images, back = d.workloadFor(seed), []string{"1a", "1b", "2a", "2b"}, "undo"
			s.trackConfig()
		}
		s.disorder = 0
		s.do("wait 2m")
		for range 12 {
			image := pick(d, images...)
			s.do(pick(d, "verdict "+image+" Inconclusive", "verdict "+s.image+" Inconclusive", "verdict "+s.image+" Successful",
				"verdict "+image+" Failed", "release "+image, "release "+image, "pause", "kill", "freeze 10h", "thaw", "thaw"))
			s.do(pick(d, "wait 30s", "wait 2m"))
			verb := pick(d, "promote", "promote", "promote", "promote-full", "override", "abort", "retry", "unpause", "unpause", back, back)
			if !s.settled() {
				continue
			}
			if kind := s.checkForecast(verb, image); kind != "" {
				mu.Lock()
				kinds[kind], checked = true, checked+1
				mu.Unlock()
			}
		}
		return s
	})
	if t.Logf("%d forecasts of %d kinds", checked, len(kinds)); seeds.Count() >= seeds.Usual && len(kinds) < 40 {
		t.Errorf("only %d kinds of forecast were checked", len(kinds))
	}
}

// settled is true if no timer is about to move the release on, and its controller has nothing left to take up.
func (s *sim) settled() bool {
	return s.violation == nil && !s.noRollout && s.seen == s.rollout && !s.queued && s.rollout.Status.StableRS != "" && s.waiting.For != progress.ForPauseEnd
}

func TestStepOutcomes(t *testing.T) {
	const steps = "strategy: {canary: {steps: [{setWeight: 25}, {analysis: {templates: [{templateName: errors}]}}, {pause: {duration: 1h}}, {pause: {}}]}}"
	for _, test := range []struct{ name, spec, script, want string }{
		{name: "a first revision", want: "SSSS"},
		{name: "all by the book", script: "release 2; wait 2h; promote", want: "DDDD"},
		{name: "a timer cut short", script: "release 2; promote", want: "DDS"},
		{name: "promoted fully", script: "release 2; promote-full; kill", want: "DDSS"},
		{name: "fully, past an inconclusive result", script: "verdict 2 Inconclusive; release 2; promote-full; kill", want: "DISS"},
		{name: "plainly, past an inconclusive result", script: "verdict 2 Inconclusive; release 2; promote", want: "DI"},
		{name: "while no controller runs", script: "ready 2 0; release 2; down; promote; promote; ready 2 all; up", want: "SS"},
		{name: "a retry starts afresh", script: "release 2; promote; abort; retry", want: "DD"},
		{name: "fully, after an abort", script: "release 2; abort; promote-full", want: "SSSS"},
		{name: "back to the stable revision", script: "release 2; release 1", want: "SSSS"},
		{name: "a quick rollback", spec: "rollbackWindow: {revisions: 2}, ", script: "release 2; wait 2h; promote; release 1", want: "SSSS"},
		{name: "a slow rollback", script: "release 2; promote-full; release 1", want: "DD"},
		{name: "a Deployment's rollback", spec: "deployment: annotated, ", script: "release 2; wait 2h; promote; release 1", want: "SSSS"},
		{name: "a promotion that a freeze takes back", script: "release 2; freeze 10h; promote-full; thaw", want: "DD"},
		{name: "other steps at rest", script: "release 2; promote-full; drop-step", want: "none"},
		{name: "an upgrade writes nothing", script: "release 2; forget; kill", want: "none"},
		{name: "an upgrade in mid-release", script: "release 2; forget; promote-full", want: "UUSS"},
		{name: "an upgrade at rest", script: "forget; kill", want: "none"},
	} {
		s := newScenario(t, "{replicas: 4, "+test.spec+steps+"}")
		for line := range strings.SplitSeq(test.script, "; ") {
			if line == "forget" {
				s.update(func(ro *model.Rollout) {
					ro.Status.Conditions = slices.Clone(model.Conditions(ro.Status.Conditions).Without(model.ConditionStepOutcomes))
				})
			} else if line != "" {
				s.do(line)
			}
			s.do("wait 1m")
		}
		outcomes, _ := model.StepOutcomesOf(&s.rollout.Status)
		if got := cmp.Or(string(outcomes), "none"); got != test.want || s.violation != nil {
			t.Errorf("%s: got %s (%v), want %s", test.name, got, s.violation, test.want)
		}
	}
}

// The dashboard would hide its Retry button if the forecast said that the abort stays.
func TestNoForecastRestsOnUnreadValues(t *testing.T) {
	s := newScenario(t, "{deployment: new, config: true, replicas: 2, strategy: {canary: {steps: [{setWeight: 50}, {pause: {}}]}}}")
	s.play("wait 2m", "release 2a", "wait 1m", "pause", "release 1b", "wait 1m", "abort", "wait 1m")
	w, applies := s.suppose("retry", "")
	if _, known := plan.Foresee(w); known || !applies {
		t.Errorf("the retry applies: %t, and has a forecast: %t\n%s", applies, known, s.readable(s.transcript))
	}
}
