package simulation

import (
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file has the Namespace's freeze, and the checks that nothing moves forward while it lasts. All other checks go on
// as ever, which shows that aborts, returns and scaling are not held.

type freezing struct {
	frozenUntil time.Time
	// overridden is the version for which a user has lifted the freeze.
	overridden string
	// unstarted has the hashes of the releases that began in the freeze.
	unstarted map[string]bool
}

// frozen reports whether the freeze holds a version.
func (s *sim) frozen(image string) bool { return s.now.Before(s.frozenUntil) && image != s.overridden }

func (s *sim) namespaceRules() freeze.Rules {
	return freeze.Rules{Place: "the Namespace", Freeze: freeze.Freeze{Until: s.frozenUntil}}
}

// setFreeze is the lines "freeze DURATION", "thaw" and "override".
func (s *sim) setFreeze(verb, length string) bool {
	switch verb {
	case "freeze":
		if !s.now.Before(s.frozenUntil) {
			s.unstarted = map[string]bool{}
		}
		s.frozenUntil, s.queued = s.now.Add(must(time.ParseDuration(length))), true
	case "thaw":
		s.frozenUntil, s.queued = time.Time{}, true
	case "override":
		conditions := model.Conditions(s.rollout.Status.Conditions)
		if conditions.Get(model.ConditionFrozen).Status != corev1.ConditionTrue {
			s.note("the release is not frozen")
			break
		}
		s.overridden = s.images[s.rollout.Status.CurrentPodHash]
		s.update(func(ro *model.Rollout) {
			ro.Status.Conditions = conditions.Rewritten(s.now, model.ConditionFrozen, corev1.ConditionTrue, model.ReasonOverrideRequested, "a user said so")
		})
	default:
		return false
	}
	return true
}

// checkFrozenStatus judges a status that the controller has written.
func (s *sim) checkFrozenStatus(was, is *v1alpha1.RolloutStatus) {
	hash, began := is.CurrentPodHash, is.CurrentPodHash != was.CurrentPodHash
	if began || is.Abort {
		s.overridden = ""
	}
	if was.StableRS == "" || hash == was.StableRS || !s.frozen(s.images[hash]) {
		delete(s.unstarted, hash)
		return
	}
	if began {
		s.unstarted[hash] = true
	}
	s.require(is.StableRS == was.StableRS, "v%s is promoted in a freeze", s.images[hash])
	forward := ptr.Deref(is.CurrentStepIndex, 0) > ptr.Deref(was.CurrentStepIndex, 0) && !is.PromoteFull
	s.require(!forward || began, "v%s completes a step in a freeze", s.images[hash])
	stalled := func(status *v1alpha1.RolloutStatus) bool {
		return model.Conditions(status.Conditions).Get(v1alpha1.ConditionProgressing).Reason == v1alpha1.ReasonProgressDeadlineExceeded
	}
	s.require(!stalled(is) || stalled(was), "the progress deadline of v%s runs out in a freeze", s.images[hash])
}

// checkFrozenWrite makes sure that a release that began in the freeze gets nothing.
func (s *sim) checkFrozenWrite(before, after map[string]figures) {
	for hash := range s.unstarted {
		if was, is := before[hash], after[hash]; s.frozen(s.images[hash]) && hash == s.seen.Status.CurrentPodHash {
			s.require(is.share <= was.share && (is.size <= was.size || was.size > 0), "v%s starts in a freeze", s.images[hash])
		}
	}
}

func TestFrozenReleases(t *testing.T) { forSeeds(t, 5, runFrozenSeed) }

func runFrozenSeed(seed uint64) *sim {
	d := dice{rand.New(rand.NewPCG(seed, 4))}
	s := d.workloadFor(seed)
	s.do("wait 1m")
	disorder := pick(d, 0, 0.2, 0.5)
	for range 4 + d.IntN(20) {
		s.disorder = disorder
		s.do(d.wait())
		if !d.oneIn(3) {
			s.play(d.eventIn(s)...)
		} else {
			// A promotion that the controller sees only after the freeze has ended, or before it has seen it begin, counts.
			s.catchUp()
			s.do(pick(d, "freeze 1000h", "freeze 1000h", "thaw", "override"))
			s.catchUp()
		}
		if d.oneIn(5) {
			s.disorder = 0
			s.do("wait 15m")
			s.checkScaling()
		}
	}
	// No watch tells of the end of this one.
	s.catchUp()
	s.play("freeze 1m", "wait 2m")
	s.require(!model.Conditions(s.rollout.Status.Conditions).Is(model.ConditionFrozen, corev1.ConditionTrue, string(freeze.Frozen)), "the freeze does not end")
	s.end(d, "5")
	return s
}
