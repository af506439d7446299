package simulation

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// Whichever ReplicaSets are deleted, and whenever, all traffic ends up on enough pods, and an abort is kept.
func TestDeletedReplicaSets(t *testing.T) {
	forSeeds(t, 2, func(seed uint64) *sim {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		spec := d.spec()
		spec.Replicas = new(int32(1 + d.IntN(10)))
		s := newRandomSim(d, spec, newSim)
		s.do("wait 2m")
		s.disorder = pick(d, 0, 0.2, 0.5)
		for _, line := range []string{pick(d, "release 2", "release 2", "release 2", "kill"), pick(d, "promote", "kill"), pick(d, "abort", "abort", "kill"), pick(d, "template missing", "kill")} {
			s.do(line)
			s.do("wait " + pick(d, "2s", "5s", "15s", "1m"))
		}
		before := s.rollout.Status
		if s.set(templateOf(s.image).Sum.Hash(nil)) == nil || before.CurrentPodHash != templateOf(s.image).Sum.Hash(nil) {
			return s // The release was never taken up.
		}
		for _, image := range pick(d, []string{"1"}, []string{"1"}, []string{"2"}, []string{"1", "2"}) {
			s.do("delete " + image)
		}
		s.do("wait 1m")
		s.disorder = 0
		s.do(fmt.Sprint("scale ", 1+d.IntN(10)))
		s.do("wait 15m")
		s.checkServed()
		if before.AbortedAt != nil {
			s.require(s.rollout.Status.Abort && s.rollout.Status.Phase == v1alpha1.RolloutPhaseDegraded, "the abort is lost")
			s.do("template found")
			s.do("release 1")
			s.do("wait 30m")
			s.require(s.rollout.Status.StableRS == before.StableRS, "the stable revision does not come back with its template")
		} else {
			s.do("template found")
			s.endByRepair("5")
		}
		s.checkEnd()
		return s
	})
}

func (s *sim) checkServed() {
	all := s.snapshot()
	if canary := s.rollout.Spec.Strategy.Canary; canary != nil && canary.TrafficRouting == nil {
		_, least := s.pace()
		s.require(total(all).serving >= max(least, 1), "%d pods are available for %d replicas", total(all).serving, s.replicas())
		return
	}
	fewerPods, _ := s.spelledOut()
	for hash, f := range all {
		s.require(s.carries(f.serving, f.share) || fewerPods && f.serving > 0, "%s has %d available pods for a share of %d", hash, f.serving, f.share)
	}
}
