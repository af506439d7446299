package progress

import (
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file holds a release during a freeze, and outside its windows.

// The reasons of the Events that tell of a freeze.
const (
	ReasonFrozen           event.Reason = "ReleaseFrozen"
	ReasonFreezeOverridden event.Reason = "FreezeOverridden"
	ReasonPromotionRefused event.Reason = "PromotionRefused"
)

// Frozen is true while a freeze or a window keeps the release from moving forward.
func (r *Release) Frozen() bool {
	return r.facts.Freeze.Holds() && r.Releasing() && !r.overridden() && !r.onlyCopies()
}

func (r *Release) overridden() bool {
	return r.Conditions().Get(model.ConditionFrozen).Reason == model.ReasonOverridden
}

// FrozenAt returns where a frozen release stands, for its record.
func (r *Release) FrozenAt() model.FrozenAt {
	if !r.Frozen() {
		return model.FrozenAt{}
	}
	return model.FrozenAt{Frozen: true, Step: r.Steps().Index, Full: r.Status.PromoteFull}
}

// takeUpOverride lifts the freeze for the release under way, if a user has asked for that.
func (d draft) takeUpOverride() {
	if request := d.Conditions().Get(model.ConditionFrozen); request.Reason == model.ReasonOverrideRequested && d.Releasing() {
		d.setCondition(model.ConditionFrozen, corev1.ConditionFalse, model.ReasonOverridden, request.Message)
		d.tell(event.Warningf(ReasonFreezeOverridden, "Revision %d goes on through any freeze or closed window: %s", d.facts.Next.Number, request.Message))
	}
}

// refusePromotion takes back what a promotion has written to the status of a frozen release.
// Left there, it would give the revision more pods, or pass a gate as soon as the freeze ends.
func (d draft) refusePromotion() {
	s, at := &d.Status, d.facts.FrozenAt
	if !d.Frozen() || d.Began || s.AbortedAt != nil {
		return
	}
	if !at.Frozen || d.Conditions().Get(model.ConditionFrozen).Status != corev1.ConditionTrue {
		// The freeze is new, or its record could not be written. A full promotion from before it has left no step and no pause.
		at = model.FrozenAt{Step: d.Steps().Index, Full: d.Steps().Index >= d.Steps().Count() && len(s.PauseConditions) == 0}
	}
	skipped := d.Steps().Index > at.Step || s.PromoteFull && !at.Full
	if skipped {
		d.setIndex(at.Step)
		s.PromoteFull = at.Full
	}
	if resumed := s.ControllerPause && len(s.PauseConditions) == 0; skipped || resumed && !d.Unconfirmed() {
		s.ControllerPause = len(s.PauseConditions) > 0
		d.tell(event.Warningf(ReasonPromotionRefused, "The promotion has no effect: %s. To go on all the same, run evenkeel promote --override-freeze",
			d.facts.Freeze.Describe(UTC)))
	}
}

// takeUpFreeze keeps the condition that says why the release is held, and until when.
func (d draft) takeUpFreeze() {
	if d.Releasing() && !d.Frozen() && d.Conditions().Get(model.ConditionFrozen).Status == corev1.ConditionTrue {
		d.RecordFirst = true // A status that is out of date may still have a promotion that was taken back. Its write then fails.
	}
	switch verdict := d.facts.Freeze; {
	case d.Frozen():
		message := "The release is held, because " + verdict.Describe(UTC)
		if d.Conditions().Get(model.ConditionFrozen).Message != message {
			d.tell(event.Normalf(ReasonFrozen, "%s", message))
		}
		d.setCondition(model.ConditionFrozen, corev1.ConditionTrue, string(verdict.Cause), message)
	case !d.Updating() || d.Status.Abort || !d.overridden():
		d.Status.Conditions = d.Conditions().Without(model.ConditionFrozen)
	}
}
