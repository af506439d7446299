package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/simulation/seeds"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // Little is live, so by default the collector would run all the time.
	m.Run()
}

func TestRandomReleases(t *testing.T) { forSeeds(t, 1, runSeed) }

// forSeeds makes one run for every oneIn seeds.
func forSeeds(t *testing.T, oneIn uint64, run func(seed uint64) *sim) {
	seeds.Each(t, oneIn, func(seed uint64) error {
		s := run(seed)
		if seeds.Single() {
			t.Logf("\n%s", s.readable(s.transcript))
		}
		if s.violation != nil {
			return errors.New(s.readable([]string{s.violation.Error()}))
		}
		return nil
	})
}

func newRandomSim(d dice, spec v1alpha1.RolloutSpec, start func(v1alpha1.RolloutSpec, *rand.Rand) *sim) *sim {
	s := start(spec, d.Rand)
	if s.silent = !seeds.Single(); !s.silent {
		s.transcript = []string{string(must(json.Marshal(spec)))}
	}
	s.require(s.rollout.Fault.Message == "", "the generated spec is invalid: %s", s.rollout.Fault.Message)
	return s
}

// runSeed puts a random Rollout or Deployment through random events, and then has it end.
func runSeed(seed uint64) *sim {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := d.simFor(seed)
	s.router.verifies = d.oneIn(3)
	for _, image := range []string{"1", "2", "3", "4"} {
		s.version(image).startsIn = pick(d, 0, time.Second, 3*time.Second, 20*time.Second)
	}
	disorder := pick(d, 0, 0.2, 0.5)
	for range 4 + d.IntN(20) {
		s.disorder = disorder
		s.do(d.wait())
		if s.play(d.eventIn(s)...); d.oneIn(5) {
			s.disorder = 0
			s.do("wait 15m")
			s.checkScaling()
			d.outage(s)
		}
	}
	s.end(d, "5")
	return s
}

// end mends what is broken, and has the release end: by an abort, or with a version that works.
func (s *sim) end(d dice, repair string) {
	s.disorder = 0
	for _, line := range []string{"template found", "route found", fmt.Sprint("scale ", 1+d.IntN(12)), "wait 5s"} {
		s.do(line)
	}
	if status := s.rollout.Status; status.CurrentPodHash != status.StableRS && d.oneIn(2) {
		s.endByAbort()
	} else {
		s.endByRepair(repair)
	}
	s.checkEnd()
}

// endByAbort needs only a stable revision that works.
func (s *sim) endByAbort() {
	s.do("ready " + s.set(s.rollout.Status.StableRS).image + " all")
	s.do("abort")
	s.do("wait 30m")
	s.require(s.rollout.Status.Abort, "the abort did not last")
}

// endByRepair releases a version that works, however broken the others are.
func (s *sim) endByRepair(version string) {
	s.do("unpause")
	s.do("release " + version)
	for range 100 {
		if s.do("wait 2m"); s.rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy {
			s.do("wait 10m")
			return
		}
		s.helpOn()
	}
	s.require(false, "the release does not end: it is %s (%s), waiting for %s", s.rollout.Status.Phase, s.rollout.Status.Message, s.waiting)
}

// helpOn gives the command that a release of a version that works may be waiting for.
func (s *sim) helpOn() {
	switch status := s.rollout.Status; {
	case status.Abort: // By an abort that came with the template, or by the progress deadline.
		s.do("retry")
		s.do("promote-full")
	case len(status.PauseConditions) > 0:
		s.do("promote")
	case s.waiting.For == progress.ForEarlierCanary && status.Phase == v1alpha1.RolloutPhaseDegraded:
		s.do("promote-full") // The stable revision is broken, and only a user can give the repair an earlier canary's traffic.
	}
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// sometimes returns one of the options, or nil.
func sometimes[T any](d dice, oneIn int, options ...T) *T {
	if !d.oneIn(oneIn) {
		return nil
	}
	return new(pick(d, options...))
}

func (d dice) wait() string { return "wait " + pick(d, "0s", "1s", "2s", "5s", "15s", "1m") }

func (d dice) event() string {
	image := pick(d, "1", "2", "3", "4")
	switch d.IntN(12) {
	case 0, 1, 2:
		return "release " + image
	case 3, 4:
		return fmt.Sprint("scale ", pick(d, 0, 1, 2, 3, 4, 7, 10, 10, 20))
	case 5, 6:
		return "promote"
	case 7:
		return pick(d, "abort", "abort", "retry", "retry", "promote-full")
	case 8:
		return "ready " + image + pick(d, " 0", " 1", " 3", " all", " all")
	case 9:
		return "verdict " + image + pick(d, " Failed", " Error", " Inconclusive", " Inconclusive", " Successful")
	case 10:
		return pick(d, "pause", "unpause", "unpause", "restart", "drop-step", "kill")
	}
	return pick(d, "template missing", "template found", "template found", "route missing", "route found", "route found", "sync")
}

var (
	analysis = v1alpha1.RolloutAnalysis{Templates: []v1alpha1.TemplateRef{{TemplateName: "errors"}}}
	roles    = []v1alpha1.Metadata{{Labels: map[string]string{"role": "a"}}, {Annotations: map[string]string{"role": "b"}}}
)

func (d dice) spec() v1alpha1.RolloutSpec {
	spec := v1alpha1.RolloutSpec{
		Replicas: new(pick[int32](d, 1, 2, 3, 5, 10)), RevisionHistoryLimit: sometimes[int32](d, 3, 1, 2),
		RollbackWindow: sometimes(d, 4, v1alpha1.RollbackWindow{Revisions: 2}), ProgressDeadlineAbort: d.oneIn(6),
		ProgressDeadlineSeconds: sometimes[int32](d, 2, 60),
	}
	switch d.IntN(5) {
	case 0:
		spec.Strategy.BlueGreen = d.blueGreen()
	case 1, 2:
		spec.Strategy.Canary = d.canary(nil)
	default:
		spec.Strategy.Canary = d.routed()
	}
	return spec
}

func (d dice) blueGreen() *v1alpha1.BlueGreenStrategy {
	return &v1alpha1.BlueGreenStrategy{
		ActiveService: "active", PreviewService: pick(d, "", "preview"), PreviewReplicaCount: sometimes[int32](d, 2, 0, 1, 4),
		AutoPromotionEnabled: sometimes(d, 2, false), AutoPromotionSeconds: pick[int32](d, 0, 0, 20),
		ScaleDownDelaySeconds: sometimes[int32](d, 2, 0, 5, 300), ScaleDownDelayRevisionLimit: sometimes[int32](d, 3, 0, 1),
		AbortScaleDownDelaySeconds: sometimes[int32](d, 2, 0, 5),
		PrePromotionAnalysis:       sometimes(d, 2, analysis), PostPromotionAnalysis: sometimes(d, 2, analysis),
		PreviewMetadata: sometimes(d, 4, roles...), ActiveMetadata: sometimes(d, 4, roles...),
	}
}

func (d dice) canary(routing *v1alpha1.TrafficRouting) *v1alpha1.CanaryStrategy {
	canary := &v1alpha1.CanaryStrategy{
		TrafficRouting: routing, CanaryService: pick(d, "", "canary"), StableService: pick(d, "", "stable"),
		CanaryMetadata: sometimes(d, 4, roles...), StableMetadata: sometimes(d, 4, roles...),
		Analysis:     sometimes(d, 4, v1alpha1.BackgroundAnalysis{RolloutAnalysis: analysis, StartingStep: sometimes[int32](d, 2, 1, 2)}),
		AntiAffinity: sometimes(d, 6, v1alpha1.AntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1alpha1.RequiredAntiAffinity{}}),
		ReplicaProgressThreshold: sometimes(d, 8,
			v1alpha1.ReplicaProgressThreshold{Type: v1alpha1.ThresholdPercent, Value: 70}, v1alpha1.ReplicaProgressThreshold{Type: v1alpha1.ThresholdPods, Value: 2}),
	}
	amounts := []intstr.IntOrString{intstr.FromInt32(1), intstr.FromString("10%"), intstr.FromString("100%")}
	canary.MaxSurge, canary.MaxUnavailable = sometimes(d, 2, amounts...), sometimes(d, 2, amounts...)
	if d.oneIn(2) {
		*pick(d, &canary.MaxSurge, &canary.MaxUnavailable) = new(intstr.FromInt32(0))
	}
	var weight int32
	for range d.IntN(7) {
		step := d.step(routing, weight)
		canary.Steps, weight = append(canary.Steps, step), ptr.Deref(step.SetWeight, weight)
	}
	if len(canary.Steps) == 1 && canary.Analysis != nil && canary.Analysis.StartingStep != nil {
		canary.Analysis.StartingStep = new(int32(1))
	}
	return canary
}

func (d dice) routed() *v1alpha1.CanaryStrategy {
	routing := &v1alpha1.TrafficRouting{
		Istio: &v1alpha1.IstioRouting{VirtualService: &v1alpha1.IstioVirtualService{Name: "web"}}, ManagedRoutes: []v1alpha1.ManagedRoute{{Name: "beta"}},
	}
	canary := d.canary(routing)
	switch canary.CanaryService, canary.StableService = "", ""; d.IntN(4) {
	case 0:
		routing.Istio.DestinationRule = &v1alpha1.IstioDestinationRule{Name: "web", CanarySubsetName: "canary", StableSubsetName: "stable"}
	case 1:
		canary.PingPong = &v1alpha1.PingPong{PingService: "ping", PongService: "pong"}
	default:
		canary.CanaryService, canary.StableService = "canary", "stable"
	}
	if canary.DynamicStableScale = d.oneIn(2); !canary.DynamicStableScale {
		canary.ScaleDownDelaySeconds, canary.ScaleDownDelayRevisionLimit = sometimes[int32](d, 2, 0, 2, 300), sometimes[int32](d, 3, 0, 1)
	}
	canary.AbortScaleDownDelaySeconds, canary.MinPodsPerReplicaSet = sometimes[int32](d, 3, 0, 2, 60), sometimes[int32](d, 4, 2, 5)
	return canary
}

func (d dice) step(routing *v1alpha1.TrafficRouting, weight int32) v1alpha1.Step {
	switch n := d.IntN(12); {
	case n < 2:
		return v1alpha1.Step{Pause: &v1alpha1.Pause{Duration: sometimes(d, 2, intstr.FromInt32(0), intstr.FromInt32(20))}}
	case n == 2:
		return v1alpha1.Step{Pause: &v1alpha1.Pause{}}
	case n == 3:
		return v1alpha1.Step{Analysis: &analysis}
	case n == 4:
		template := v1alpha1.ExperimentStepTemplate{Name: "trial", SpecRef: v1alpha1.SpecRefCanary}
		if routing != nil && weight <= 90 {
			template.Weight = new(int32(10))
		}
		return v1alpha1.Step{Experiment: &v1alpha1.ExperimentStep{Templates: []v1alpha1.ExperimentStepTemplate{template}}}
	case n == 5 && routing != nil && d.oneIn(2):
		return v1alpha1.Step{SetCanaryScale: new(pick(d,
			v1alpha1.SetCanaryScale{Replicas: new(int32(d.IntN(4)))}, v1alpha1.SetCanaryScale{Weight: new(int32(50))}, v1alpha1.SetCanaryScale{MatchTrafficWeight: true}))}
	case n == 6 && routing != nil:
		match := []v1alpha1.HeaderMatch{{HeaderName: "x-beta", HeaderValue: &v1alpha1.StringMatch{Exact: "yes"}}}
		return v1alpha1.Step{SetHeaderRoute: &v1alpha1.SetHeaderRoute{Name: "beta", Match: pick(d, match, match, nil)}}
	}
	return v1alpha1.Step{SetWeight: new(pick[int32](d, 0, 5, 20, 25, 50, 75, 95, 100))}
}
