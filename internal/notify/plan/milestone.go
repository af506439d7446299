// Package plan decides when a message is due. It is pure: package notify observes, stores and sends.
package plan

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Kind is the occasion of a built-in message.
type Kind string

// The kinds. Receivers of the webhook match on these words, so none is ever renamed.
const (
	Started   Kind = "started"
	Waiting   Kind = "waiting"
	Promoted  Kind = "promoted"
	Aborted   Kind = "aborted"
	Stalled   Kind = "stalled"
	AtMaximum Kind = "atMaximum"
	Blind     Kind = "blind"
	// Held is for a freeze or a closed window, and Overridden for a user's lifting of that.
	Held       Kind = "held"
	Overridden Kind = "overridden"
	// Recovered ends a problem that no promotion ends.
	Recovered Kind = "recovered"
)

// Problem reports whether a person has to look into it.
func (k Kind) Problem() bool { return k == Aborted || k == Stalled || k == AtMaximum || k == Blind }

// Clears reports whether it ends the problem that was told before it, if there was one.
func (k Kind) Clears() bool { return k == Promoted || k == Recovered }

// Milestones returns what a release reaches when a Rollout's status goes from before to after. Waiting
// stands for any pause that begins; the caller leaves out one that a timer ends.
//
// The first revision is no release, and a status that was lost and is recovered reaches nothing.
func Milestones(before, after *v1alpha1.RolloutStatus) (reached []Kind) {
	if before.CurrentPodHash == "" {
		return nil
	}
	was, is := stateOf(before), stateOf(after)
	another := before.CurrentPodHash != after.CurrentPodHash
	note := func(kind Kind, holds bool) {
		if holds {
			reached = append(reached, kind)
		}
	}
	promoted := before.StableRS != "" && after.StableRS != "" && after.StableRS != before.StableRS
	// What a release comes to while it is held is told of when it goes on: its start, or a pause.
	thawed, unbegun := was.frozen && !is.frozen && is.releasing, before.UpdatedReplicas == 0 && ptr.Deref(before.CurrentStepIndex, 0) == 0
	asked := model.Conditions(before.Conditions).Get(model.ConditionFrozen).Reason == model.ReasonOverrideRequested
	note(Overridden, asked && !another && !is.frozen && !is.aborted)
	note(Started, is.releasing && !is.aborted && !is.frozen && (another || was.aborted || thawed && unbegun))
	note(Held, is.frozen && (another || !was.frozen))
	note(Waiting, !is.aborted && !is.frozen && (pauseBegins(before, after) || thawed && len(after.PauseConditions) > 0))
	note(Promoted, promoted)
	note(Aborted, is.aborted && (another || !was.aborted))
	note(Stalled, is.stalled && !was.stalled)
	note(Recovered, !promoted && is == state{} && was != state{})
	return reached
}

type state struct{ releasing, aborted, stalled, frozen bool }

// stateOf goes by the condition, which only the controller writes. A user's command changes status.abort before that.
func stateOf(status *v1alpha1.RolloutStatus) state {
	s := state{releasing: status.StableRS != "" && status.CurrentPodHash != status.StableRS}
	s.frozen = model.Conditions(status.Conditions).Get(model.ConditionFrozen).Status == corev1.ConditionTrue
	for _, c := range status.Conditions {
		if c.Type == v1alpha1.ConditionProgressing {
			s.aborted, s.stalled = c.Reason == v1alpha1.ReasonRolloutAborted, c.Reason == v1alpha1.ReasonProgressDeadlineExceeded
		}
	}
	return s
}

func pauseBegins(before, after *v1alpha1.RolloutStatus) bool {
	was, is := model.MainPause(before.PauseConditions), model.MainPause(after.PauseConditions)
	return is != nil && (was == nil || was.Reason != is.Reason || !was.StartTime.Equal(&is.StartTime))
}
