package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// This file draws the specs and the events of the random runs that release in place.

// inPlaceFor reports whether a seed's run releases in place. Two in five do.
func inPlaceFor(seed uint64) bool { return seed%5 < 2 }

// specByKeys returns a spec that a Deployment's release annotations can stand for.
func (d dice) specByKeys() v1alpha1.RolloutSpec {
	whole := d.spec()
	spec := v1alpha1.RolloutSpec{
		Replicas: whole.Replicas, RevisionHistoryLimit: whole.RevisionHistoryLimit, ProgressDeadlineSeconds: whole.ProgressDeadlineSeconds,
	}
	if given := whole.Strategy.BlueGreen; given != nil {
		spec.Strategy.BlueGreen = &v1alpha1.BlueGreenStrategy{
			ActiveService: given.ActiveService, PreviewService: given.PreviewService, PrePromotionAnalysis: given.PrePromotionAnalysis,
			AutoPromotionEnabled: given.AutoPromotionEnabled, AutoPromotionSeconds: given.AutoPromotionSeconds,
		}
		return spec
	}
	given := whole.Strategy.Canary
	canary := &v1alpha1.CanaryStrategy{
		MaxSurge: given.MaxSurge, MaxUnavailable: given.MaxUnavailable, Analysis: sometimes(d, 4, v1alpha1.BackgroundAnalysis{RolloutAnalysis: analysis}),
		Steps: slices.DeleteFunc(given.Steps, func(step v1alpha1.Step) bool {
			return step.SetWeight == nil && step.Pause == nil && step.Analysis == nil
		}),
	}
	if given.TrafficRouting != nil {
		canary.CanaryService, canary.StableService = "canary", "stable"
		canary.TrafficRouting = &v1alpha1.TrafficRouting{Nginx: &v1alpha1.NginxRouting{StableIngress: "web"}}
	}
	spec.Strategy.Canary = canary
	return spec
}

// simFor returns the cluster that a seed's run starts from.
func (d dice) simFor(seed uint64) *sim {
	if !inPlaceFor(seed) {
		return newRandomSim(d, d.spec(), newSim)
	}
	switch spec := d.specByKeys(); d.IntN(5) {
	case 0: // Its pods were moved to its Rollout, which may be in mid-release.
		s := newRandomSim(d, spec, newSim)
		s.play("wait 1m", pick(d, "release 2", "kill"), d.wait(), pick(d, "promote", "abort", "kill"), d.wait())
		s.disorder = pick(d, 0, 0.2, 0.5)
		s.play("upgrade", "wait 1m") // Until its ReplicaSets are taken up, only its pause holds the Deployment back.
		return s
	case 1: // It gets its keys later, perhaps in a rolling update, or with a new template.
		s := newRandomSim(d, spec, func(spec v1alpha1.RolloutSpec, random *rand.Rand) *sim { return newDeploymentSim(spec, random, false) })
		s.play("wait 1m", pick(d, "release 2", "kill"), "wait "+pick(d, "1s", "3s", "1m"), pick(d, "keys", "keys", "keys 3"))
		return s
	default:
		s := newRandomSim(d, spec, newAnnotatedSim)
		s.do("wait 1s")
		return s
	}
}

// workloadFor returns a cluster with a new Rollout, or with a new Deployment that has its keys.
func (d dice) workloadFor(seed uint64) *sim {
	if inPlaceFor(seed) {
		return newRandomSim(d, d.specByKeys(), newAnnotatedSim)
	}
	return newRandomSim(d, d.spec(), newSim)
}

func newAnnotatedSim(spec v1alpha1.RolloutSpec, random *rand.Rand) *sim {
	return newDeploymentSim(spec, random, true)
}

// eventIn is event, with what only happens to a Deployment in place of one in three.
func (d dice) eventIn(s *sim) []string {
	if s.deployment == nil || !d.oneIn(3) {
		return []string{d.event()}
	}
	if d.oneIn(3) {
		return []string{"down", d.kubectlEvent(), d.wait(), d.event(), d.wait(), d.kubectlEvent(), pick(d, d.wait(), "wait 15m"), "up"}
	}
	return []string{pick(d, d.kubectlEvent(), d.kubectlEvent(), fmt.Sprint("scale-rollout ", pick(d, 1, 3, 10)))}
}

func (d dice) kubectlEvent() string {
	if d.oneIn(4) {
		return fmt.Sprint("scale ", pick(d, 0, 1, 3, 10))
	}
	return pick(d, "release ", "undo ", "undo ", "replace ") + pick(d, "1", "2", "3", "4")
}

// outage stops a controller that has had time to act, and changes the pod template and the size meanwhile.
func (d dice) outage(s *sim) {
	if s.deployment != nil && d.oneIn(2) {
		s.checkScalesAlone(pick[int32](d, 1, 4, 12), pick(d, "release ", "undo ", "replace ")+pick(d, "1", "2", "3", "4"), d.wait())
	}
}

// disturbancesInPlace take the place of disturbances. Edits are those that keys can make: a bad one never reaches the Rollout.
var disturbancesInPlace = map[string]func(dice, *sim) []string{
	"loss": func(d dice, s *sim) []string {
		image := pick(d, s.image, s.stable)
		return []string{pick(d, "lose-rollout", "lose-rollout", "drop-status", "recreate", "recreate", "restore", "restore late",
			"orphan "+image, "delete "+image, "unpin "+pick(d, append(s.rollout.ServiceNames(), "stable")...))}
	},
	"edits": func(d dice, _ *sim) []string { return []string{set("strategy", d.specByKeys().Strategy)} },
	"abort": func(d dice, _ *sim) []string {
		return pick(d,
			[]string{d.kubectlEvent(), "abort"},
			[]string{"abort", d.wait(), d.kubectlEvent()},
			[]string{"abort", "wait 1m", "scale 0", d.wait(), "down", "scale 3", d.wait(), "up"},
			[]string{"pause", d.kubectlEvent(), d.wait(), "abort", d.wait(), "unpause"})
	},
	"writes": dice.policyEvent,
}
