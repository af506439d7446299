package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// hpaSetup says what an HPA scales, and whose it is.
type hpaSetup int

const (
	onRollout hpaSetup = iota
	// ownOnDeployment is Evenkeel's HPA, which scales the Rollout during a release.
	ownOnDeployment
	// foreignOnDeployment is one that always scales the Deployment, and measures all its pods.
	foreignOnDeployment
)

// eitherOwn returns the setups in which the size is to stay flat.
func eitherOwn(seed uint64) hpaSetup {
	if inPlaceFor(seed) {
		return ownOnDeployment
	}
	return onRollout
}

// underHPA returns a random workload that an HPA with a random mix of metrics has come to rest on, after check has run.
func underHPA(seed uint64, setup hpaSetup, check func(s *sim, d dice, size int32)) *sim {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	spec, start := d.spec(), newSim
	if setup != onRollout {
		spec, start = d.specByKeys(), newAnnotatedSim
	}
	spec.Replicas, spec.ProgressDeadlineSeconds = new(pick[int32](d, 2, 5, 10, 16)), nil
	if canary := spec.Strategy.Canary; canary != nil {
		// Sizes that the user spells out change what the load does to each pod, and experiments take some of it.
		canary.ReplicaProgressThreshold, canary.Steps = nil, slices.DeleteFunc(canary.Steps, func(step v1alpha1.Step) bool {
			return step.SetCanaryScale != nil || step.Experiment != nil
		})
		keepBackgroundInRange(canary)
	}
	s := newRandomSim(d, spec, start)
	metrics := pick(d, "cpu", "memory", "total", "value", "pods", "cpu+memory", "cpu+memory", "cpu+total", "memory+total", "cpu+value", "pods+memory")
	if setup == foreignOnDeployment {
		metrics += " foreign"
	}
	load, level := pick(d, 0.93, 0.97, 1, 1.05), pick(d, 0.92, 1, 1.05)
	if strings.Contains(metrics, "+") {
		level = pick(d, 0.5, 0.7, 0.85, 1)
	}
	// Two things move an HPA by one pod, to the size that the load calls for, where its tolerance had kept it from that:
	// the extra pods, for a Pods metric; and those that maxUnavailable takes from a canary without a router.
	if size := float64(*spec.Replicas); strings.Contains(metrics, "pods") || spec.Strategy.Canary != nil && spec.Strategy.Canary.TrafficRouting == nil {
		load = max((size-0.3)/size, 0.95)
	}
	for _, line := range []string{
		"wait 2m", fmt.Sprint("load ", load*float64(*spec.Replicas)), fmt.Sprint("level ", level), "hpa " + metrics,
		"slow 2 " + pick(d, "1s", "20s"), "wait 3m",
	} {
		s.do(line)
	}
	s.disorder = pick(d, 0, 0.2)
	check(s, d, *s.rollout.Spec.Replicas)
	return s
}

func TestFlatLoadFlatSize(t *testing.T) {
	forSeeds(t, 8, func(seed uint64) *sim {
		return underHPA(seed, eitherOwn(seed), func(s *sim, d dice, size int32) {
			s.do("release 2")
			abortAt := 3 + d.IntN(30)
			for round := range 60 {
				s.do("wait " + pick(d, "20s", "1m"))
				for _, rs := range s.sets {
					s.require(rs.stored.Desired == 0 || rs.stored.SizedFor == size, "%s is sized for %d replicas, not %d", rs.stored.Name, rs.stored.SizedFor, size)
				}
				switch status := s.rollout.Status; {
				case round == abortAt:
					s.do("abort")
				case status.Phase == v1alpha1.RolloutPhaseHealthy || status.Abort:
					s.do("wait 7m")
					s.require(*s.rollout.Spec.Replicas == size, "it ends with %d replicas, not %d", *s.rollout.Spec.Replicas, size)
					return
				case len(status.PauseConditions) > 0 && d.oneIn(3):
					s.do("promote")
				}
			}
			s.require(false, "the release does not end: it is waiting for %s", s.waiting)
		})
	})
}

// Another's HPA counts a release's extra pods as load, and may raise replicas for them. The revisions follow by a tenth, or one pod.
func TestFlatLoadUnderAnothersHPA(t *testing.T) {
	forSeeds(t, 8, func(seed uint64) *sim {
		return underHPA(seed, foreignOnDeployment, func(s *sim, d dice, size int32) {
			spike, most := pick(d, "0", "0", "2"), size+max(size/10, 1)
			s.play("spike 2 "+spike, "release 2")
			abortAt := 10 + d.IntN(300)
			for round := range 1000 {
				s.do("wait 5s")
				running, replicas := s.active(), s.deployment.replicas
				for _, rs := range running {
					s.require(len(running) == 1 || rs.stored.SizedFor <= most, "%s is sized for %d replicas, up from %d", rs.stored.Name, rs.stored.SizedFor, size)
				}
				// Spikes raise replicas as they would in a rolling update, and the stable revision follows once it serves alone.
				s.require(spike != "0" || replicas <= 2*most, "the HPA raises replicas from %d to %d", size, replicas)
				switch status := s.rollout.Status; {
				case round == abortAt:
					s.do("abort")
				case round > 2 && (status.Phase == v1alpha1.RolloutPhaseHealthy || status.Abort) && len(running) == 1:
					s.do("wait 7m")
					// On memory or on a value near its target, an HPA keeps whatever size it has come to.
					keeps := slices.Contains(s.hpa.metrics, "memory") || slices.Contains(s.hpa.metrics, "value")
					tolerated := max(most, int32(s.load/0.9))
					s.require(keeps || s.deployment.replicas <= tolerated, "it ends with %d replicas, up from %d", s.deployment.replicas, size)
					return
				case len(status.PauseConditions) > 0 && d.oneIn(40):
					s.do("promote")
				}
			}
			s.require(false, "the release does not end: it is waiting for %s", s.waiting)
		})
	})
}

// Another's HPA raises replicas while pods come and go, so that it takes a while to tell a rise in load from the release's own pods.
func TestARiseInDoubt(t *testing.T) {
	const (
		basic     = "{canary: {steps: [{setWeight: 100}]}}"
		canary    = "{canary: {" + routed + ", steps: [{setWeight: 20}, {pause: {}}]}}"
		dynamic   = "{canary: {" + routed + ", dynamicStableScale: true, steps: [{setWeight: 50}, {pause: {}}]}}"
		blueGreen = "{blueGreen: {activeService: active}}"
		doubles   = "slow 2 20s; release 2; wait 10s; load 20; wait 5m"
	)
	for _, test := range []struct {
		name, strategy, metrics, script string
		least, most                     int32
	}{
		{"no pod goes", basic, "cpu", doubles, 19, 22},
		{"no weight moves", canary, "cpu", doubles, 19, 22},
		{"no weight moves on a total", canary, "total", doubles, 19, 22},
		{"no Service is switched", blueGreen, "cpu", doubles, 19, 22},
		{"a dynamic stable revision keeps its pods", dynamic, "cpu", "slow 2 10s; release 2; wait 12s; load 20; wait 5m", 19, 22},
		{"a total is not multiplied by later pods", basic, "cpu+total", "slow 2 20s; spike 2 2; release 2; wait 50s", 10, 11},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScenario(t, "deployment: annotated\nreplicas: 10\nstrategy: "+test.strategy)
			s.play("load 10", "hpa "+test.metrics+" foreign", "wait 1m")
			s.play(strings.Split(test.script, "; ")...)
			for _, rs := range s.active() {
				s.require(test.least <= rs.stored.SizedFor && rs.stored.SizedFor <= test.most, "%s is sized for %d replicas", rs.stored.Name, rs.stored.SizedFor)
			}
			if s.violation != nil {
				t.Errorf("%v\n%s", s.violation, s.readable(s.transcript))
			}
		})
	}
}

func TestAnAbortDoesNotWaitForARiseInDoubt(t *testing.T) {
	s := newScenario(t, "deployment: annotated\nreplicas: 10\nstrategy: {canary: {"+routed+", steps: [{setWeight: 50}, {pause: {}}]}}")
	s.play("load 10", "hpa cpu foreign", "slow 2 12s", "spike 2 2", "wait 1m", "release 2", "wait 17s")
	was := s.snapshot()[s.stableHash].share
	s.play("abort", "wait 2s")
	if is := s.snapshot()[s.stableHash].share; was == allTraffic || s.deployment.replicas == 10 || is != allTraffic || s.violation != nil {
		t.Errorf("the stable revision's share goes from %d to %d\n%s", was, is, s.readable(s.transcript))
	}
}

func TestRealGrowthReachesBothRevisions(t *testing.T) {
	forSeeds(t, 8, func(seed uint64) *sim {
		return underHPA(seed, hpaSetup(seed%3), func(s *sim, d dice, _ int32) {
			if !slices.ContainsFunc(s.hpa.metrics, func(m string) bool { return m != "memory" && m != "value" }) {
				return
			}
			s.do("release 2")
			s.do("wait " + pick(d, "10s", "1m", "4m"))
			s.do(fmt.Sprint("load ", 2*s.load))
			s.do("wait 8m")
			for _, rs := range s.sets {
				if rs.stored.Desired > 0 {
					s.require(s.requests(rs) <= 1.15, "the pods of %s stay at %.0f%% of their target", rs.stored.Name, 100*s.requests(rs))
					s.require(float64(rs.stored.SizedFor) <= 1.5*s.load+1, "%s is sized for %d replicas, with a load of %.1f", rs.stored.Name, rs.stored.SizedFor, s.load)
				}
			}
		})
	})
}
