package view

import (
	"cmp"

	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Size is the size in force: the number of pods that all traffic is taken to need.
func (s Summary) Size() int32 { return cmp.Or(s.Held, s.Desired) }

// keepsSize reports whether a release keeps its pods when the HPA, which cannot see all the load, asks for fewer.
func (f *facts) keepsSize() bool {
	return f.release != nil && model.Conditions(f.release.rollout.Status.Conditions).KeepsSize()
}

// heldSize returns the size that a release holds in place of the one that is asked for, or 0 if it holds none.
// The controller decides that from CPU samples that a client lacks, so it is read from what the revisions were sized for.
func (f *facts) heldSize(asked int32) int32 {
	if f.release == nil || asked == 0 {
		return 0
	}
	var size int32
	status := &f.release.rollout.Status
	for _, rs := range f.replicaSets {
		if f.owns(rs) && rs.Desired > 0 && (rs.Hash == status.StableRS || rs.Hash == status.CurrentPodHash) {
			size = max(size, rs.SizedFor)
		}
	}
	overstated := f.release.rollout.Condition(model.ConditionSizeHeld).Reason == model.ReasonExtraPodsMeasured
	if size > asked && f.keepsSize() || size < asked && overstated {
		return size
	}
	return 0
}

// tellHold says why the HPA's number is not, or may soon not be, the size in force.
func (s sizeStory) tellHold() {
	if s.release == nil || s.Desired == 0 {
		return
	}
	switch held := s.release.rollout.Condition(model.ConditionSizeHeld); {
	case held.Message == "":
	case s.Held == 0:
		s.say("%s", held.Message)
	case held.Reason == model.ReasonStablePodsMeasured:
		s.say("The HPA asks for only %d, because it measures just the stable pods, which carry part of the load. "+
			"The size falls only if the load really does", s.Desired)
	case held.Reason == model.ReasonReadingsCatchingUp:
		s.say("The HPA asks for only %d, because until just now it measured only the stable pods. "+
			"The size follows it again once its readings have caught up", s.Desired)
	default:
		s.say("The HPA asks for %d, because it counts the release's extra pods as load. The size rises only if the load really does", s.Desired)
	}
}
