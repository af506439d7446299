package status

import (
	"fmt"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// phase sums up the status. Scripts compare these messages, so they are Argo Rollouts' own.
func (c *counted) phase(conditions model.Conditions) (v1alpha1.RolloutPhase, string) {
	s, progressing := &c.status, conditions.Get(v1alpha1.ConditionProgressing)
	switch {
	case c.Spec.Invalid():
		return v1alpha1.RolloutPhaseDegraded, v1alpha1.ReasonInvalidSpec + ": " + c.Spec.Fault.Message
	case c.settling(): // Whatever became of the last release, a pipeline must wait for this one.
		return v1alpha1.RolloutPhaseProgressing, "waiting for " + c.Config.Wait.String()
	case c.Release.StandingIn() && c.Spec.Rollout.OfStatefulSet():
		return v1alpha1.RolloutPhaseDegraded, fmt.Sprintf(
			"%s: %s. Any pod that starts gets it all the same, because the stable ControllerRevision was deleted: roll the pod template back, or promote fully",
			progressing.Reason, progressing.Message)
	case c.Release.StandingIn():
		return v1alpha1.RolloutPhaseDegraded, fmt.Sprintf(
			"%s: %s. It serves all the same, because the stable ReplicaSet %s was deleted: roll the pod template back, or promote fully",
			progressing.Reason, progressing.Message, model.ReplicaSetName(c.Spec.Rollout.Name, s.StableRS))
	case conditions.Has(model.ConditionServiceMismatch):
		return v1alpha1.RolloutPhaseDegraded, string(model.ConditionServiceMismatch) + ": " + conditions.Get(model.ConditionServiceMismatch).Message
	case progressing.Reason == v1alpha1.ReasonRolloutAborted || progressing.Reason == v1alpha1.ReasonProgressDeadlineExceeded:
		return v1alpha1.RolloutPhaseDegraded, progressing.Reason + ": " + progressing.Message
	case conditions.Get(model.ConditionWithdrawal).Reason == model.ReasonAwaitingPlugin:
		return v1alpha1.RolloutPhaseProgressing, conditions.Get(model.ConditionWithdrawal).Message
	case c.Spec.Rewiring:
		return v1alpha1.RolloutPhaseProgressing, "waiting for " + progress.Wait{For: progress.ForRewiring}.String()
	case c.Spec.Rollout.Spec.Paused:
		return v1alpha1.RolloutPhasePaused, "manually paused"
	case c.Release.Frozen():
		return v1alpha1.RolloutPhasePaused, conditions.Get(model.ConditionFrozen).Message
	case c.awaitsData() && len(s.PauseConditions) > 0:
		return v1alpha1.RolloutPhasePaused, "waiting for " + c.wait().String()
	case c.awaitsData():
		return v1alpha1.RolloutPhaseProgressing, "waiting for " + c.wait().String()
	case len(s.PauseConditions) > 0:
		return v1alpha1.RolloutPhasePaused, string(model.MainPause(s.PauseConditions).Reason)
	case c.Release.AwaitsGroup():
		return v1alpha1.RolloutPhaseProgressing, conditions.Get(model.ConditionGroup).Message
	case c.Release.Asleep() && c.Release.Hold() == progress.HeldByZeroReplicas:
		return v1alpha1.RolloutPhaseProgressing, "waiting for " + c.wait().String()
	case c.Config.Holds && c.Config.Trouble != "":
		return v1alpha1.RolloutPhaseProgressing, c.Config.Trouble
	}
	if entry := model.CurrentPluginEntry(s); entry.Phase == model.PluginError && c.Release.Going() && entry.Message != "" {
		return v1alpha1.RolloutPhaseProgressing, entry.Message
	}
	if message := c.unfinished(); message != "" {
		failing := conditions.Get(model.ConditionWriteFailing)
		if failing.Reason == model.ReasonRouterPlugin && c.Spec.Routed() && (c.Release.Updating() || !c.trafficOnStable()) {
			message = failing.Message
		}
		return c.Release.Hold().Phase(), message
	}
	return v1alpha1.RolloutPhaseHealthy, ""
}

func (c *counted) unfinished() string {
	const verifying = "waiting for post-promotion verification to complete"
	s, blueGreen, updating := &c.status, c.Spec.BlueGreen, c.Release.Updating()
	stableRole, _ := c.Spec.Rollout.Roles()
	switch at := c.Spec.Rollout.Spec.RestartAt; {
	case at != nil && !at.Equal(s.RestartedAt):
		return "rollout is restarting"
	case s.UpdatedReplicas < c.Replicas || c.untracked():
		return "more replicas need to be updated"
	case s.AvailableReplicas < s.UpdatedReplicas:
		return "updated replicas are still becoming available"
	case blueGreen != nil && !c.activeOn(s.CurrentPodHash):
		return "active service cutover pending"
	case blueGreen != nil && updating && blueGreen.PostPromotionAnalysis != nil && !c.Release.Passed(model.PostRun):
		return "waiting for analysis to complete"
	case blueGreen != nil && updating:
		return verifying
	case c.Spec.Unrouted() && s.Replicas > s.UpdatedReplicas:
		return "old replicas are pending termination"
	case updating:
		return "waiting for all steps to complete"
	case c.Spec.Canary != nil && !c.trafficOnStable(), !c.Stable.Role.Is(stableRole):
		return verifying
	}
	return ""
}

// untracked is true while the pod template has no ReplicaSet of the Rollout's own.
func (c *counted) untracked() bool {
	return !c.Next.Exists() || c.Stuck || task.Last[task.Adopt](c.Failed) != nil
}

// trafficOnStable reports whether a promoted canary's traffic is all on the stable side, and that leads to its pods.
func (c *counted) trafficOnStable() bool {
	weights, service := c.status.Canary.Weights, c.World.OwnService(c.Spec.Canary.StableService)
	return (weights == nil || weights.Canary.Weight == 0) && (service == nil || c.Release.Vacated() || service.Hash == c.Stable.Hash)
}

// activeOn reports whether a blue-green Rollout's active Service is pinned to a revision, or need not be.
func (c *counted) activeOn(hash string) bool {
	service := c.World.Service(c.Spec.BlueGreen.ActiveService)
	return c.status.BlueGreen.ActiveSelector == hash && (service == nil || service.Hash != "" || c.Release.Vacated())
}

// complete reports whether the newest revision is stable and serves alone, at full size.
func (c *counted) complete() bool {
	s := &c.status
	if c.Release.Updating() || c.untracked() || s.UpdatedReplicas != c.Replicas || s.AvailableReplicas != c.Replicas {
		return false
	}
	if blueGreen := c.Spec.BlueGreen; blueGreen != nil {
		return c.activeOn(c.Next.Hash) && (blueGreen.PreviewService == "" || s.BlueGreen.PreviewSelector == c.Next.Hash)
	}
	return s.Replicas == c.Replicas
}

func (c *counted) paused() bool {
	return c.Spec.Rollout.Spec.Paused || len(c.status.PauseConditions) > 0 || c.Release.Frozen()
}

func (c *counted) settling() bool { return c.Config.Wait.For == progress.ForSettling }
