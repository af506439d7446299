package status

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// progressing is what becomes of the Progressing condition, whose lastUpdateTime is when the progress deadline began.
// Without a reason, the condition stays as it is.
type progressing struct {
	status          corev1.ConditionStatus
	reason, message string
	// afresh restarts the deadline even if the condition says the same as before.
	afresh bool
	// warning, if set, is the reason of a Warning Event to send if the condition is new.
	warning event.Reason
	// deadline is when the release counts as stalled, or zero if no deadline runs.
	deadline time.Time
	// marks are what pods must pass to restart the deadline.
	marks model.Marks
}

func (p progressing) write(w *conditionWriter) {
	if p.reason == "" || !p.afresh && w.all.Is(v1alpha1.ConditionProgressing, p.status, p.reason) {
		return
	}
	w.all = w.all.Rewritten(w.now, v1alpha1.ConditionProgressing, p.status, p.reason, p.message)
	if p.warning != "" {
		w.events = append(w.events, event.Warningf(p.warning, "%s", p.message))
	}
}

func (c *counted) progressing() progressing {
	r, before := c.Release, c.Spec.Rollout.Condition(v1alpha1.ConditionProgressing)
	about := func(does string) string {
		return fmt.Sprintf("%s %q %s", c.Spec.Rollout.RevisionKind(), c.Next.Name, does)
	}
	afresh := func(status corev1.ConditionStatus, reason, message string) progressing {
		return progressing{status: status, reason: reason, message: message, afresh: true, marks: c.marksNow()}
	}
	settledBefore := slices.Contains([]string{
		v1alpha1.ReasonRolloutAborted, v1alpha1.ReasonReplicaSetCreateError, v1alpha1.ReasonNewReplicaSetAvailable,
	}, before.Reason)

	switch failure := task.Last[task.CreateReplicaSet](c.Failed); {
	case r.Status.Abort:
		message := fmt.Sprintf("Rollout aborted update to revision %d", c.Next.Revision)
		if !r.Updating() {
			message = "Rollout aborted update to its new pod template"
		}
		if r.AbortCause != "" {
			message += ": " + r.AbortCause
		}
		return progressing{
			status: corev1.ConditionFalse, reason: v1alpha1.ReasonRolloutAborted, message: message,
			warning: v1alpha1.ReasonRolloutAborted,
		}
	case failure != nil && failure.Cause != task.NameTaken:
		return progressing{
			status: corev1.ConditionFalse, reason: v1alpha1.ReasonReplicaSetCreateError, message: failure.Message,
			warning: v1alpha1.ReasonReplicaSetCreateError,
		}
	case c.complete():
		return progressing{status: corev1.ConditionTrue, reason: v1alpha1.ReasonNewReplicaSetAvailable,
			message: about("has successfully progressed.")}
	case c.paused():
		return progressing{status: corev1.ConditionUnknown, reason: v1alpha1.ReasonRolloutPaused, message: "Rollout is paused"}
	case r.Began && c.Next.History == "":
		return afresh(corev1.ConditionTrue, v1alpha1.ReasonNewReplicaSetCreated, fmt.Sprintf("Created new replica set %q", c.Next.Name))
	case before.Reason == "":
		return afresh(corev1.ConditionTrue, v1alpha1.ReasonFoundNewReplicaSet, fmt.Sprintf("Found new replica set %q", c.Next.Name))
	case r.Retried:
		return afresh(corev1.ConditionUnknown, v1alpha1.ReasonRolloutRetry, "Retrying Rollout after abort")
	case before.Reason == v1alpha1.ReasonRolloutPaused:
		return afresh(corev1.ConditionUnknown, v1alpha1.ReasonRolloutResumed, "Rollout is resumed")
	case before.Reason == v1alpha1.ReasonNewReplicaSetAvailable && !r.Updating():
		return afresh(corev1.ConditionTrue, v1alpha1.ReasonReplicaSetNotAvailable, about("does not have exactly its pods available."))
	case r.Began || settledBefore || c.progressed():
		return afresh(corev1.ConditionTrue, v1alpha1.ReasonReplicaSetUpdated, about("is progressing."))
	}
	var result progressing
	moved, marks := c.podsProgressed()
	switch deadline := before.LastUpdateTime.Add(c.Spec.Rollout.ProgressDeadline()); {
	case moved:
		result = afresh(corev1.ConditionTrue, v1alpha1.ReasonReplicaSetUpdated, about("is progressing."))
	case c.excused():
		result = progressing{}
	case c.World.Now.Before(deadline):
		result.deadline = deadline
	default:
		result = progressing{status: corev1.ConditionFalse, reason: v1alpha1.ReasonProgressDeadlineExceeded,
			message: about("has timed out progressing.")}
	}
	result.marks = marks
	return result
}

// progressed reports whether anything but pods has moved forward since status was recorded.
func (c *counted) progressed() bool {
	was, is := c.Spec.Recorded(), &c.status
	for _, kind := range model.RunKinds {
		if progress.RunRef(is, kind) != progress.RunRef(was, kind) {
			return true
		}
	}
	if progress.PluginAtWork(is) != progress.PluginAtWork(was) {
		return true
	}
	if model.Conditions(is.Conditions).Stage() != model.Conditions(was.Conditions).Stage() {
		return true
	}
	if c.awaitsData() != model.Conditions(was.Conditions).Has(model.ConditionAwaitingData) {
		return true
	}
	mended := model.Conditions(was.Conditions).Has(v1alpha1.ConditionInvalidSpec) && !c.Spec.Invalid()
	return mended || !ptr.Equal(is.CurrentStepIndex, was.CurrentStepIndex) || is.StableRS != was.StableRS || is.PromoteFull != was.PromoteFull ||
		is.BlueGreen.ActiveSelector != was.BlueGreen.ActiveSelector || is.BlueGreen.PreviewSelector != was.BlueGreen.PreviewSelector ||
		is.BlueGreen.ScaleUpPreviewCheckPoint != was.BlueGreen.ScaleUpPreviewCheckPoint
}

// excused is true while standing still is no stall. Each excuse ends with something that counts as progress.
func (c *counted) excused() bool {
	for _, kind := range model.RunKinds {
		if run := c.Release.Run(kind); run != nil && (kind != model.BackgroundRun || run.RateLimited) && !run.Phase.Final() && !run.NoData {
			return true
		}
	}
	for _, rs := range c.All {
		if !rs.Steady() || !rs.Deadline.IsZero() {
			return true
		}
	}
	if c.Release.AwaitsGroup() || c.settling() || c.awaitsData() {
		return true
	}
	return !c.Release.Hold().Stalls() || c.Spec.Invalid() || c.Replicas == 0 || progress.PluginAtWork(&c.status)
}
