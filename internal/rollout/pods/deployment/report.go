package deployment

import (
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// The reasons that Kubernetes gives a Deployment's Progressing condition. kubectl, Helm, Argo CD
// and Flux know only one way for a Deployment to fail, so an abort has the reason of a deadline.
const (
	reasonUpdating = v1alpha1.ReasonReplicaSetUpdated
	reasonFailed   = v1alpha1.ReasonProgressDeadlineExceeded
)

// Report keeps the Deployment's state and status true. The Deployment controller gives up on
// a Deployment at the first write that is refused, before it has come to the status.
func (s *Set) Report(rollout *v1alpha1.RolloutStatus) []task.Task {
	d := s.deployment()
	if d.Deleting || !slices.ContainsFunc(s.All, taken) {
		return nil
	}
	action, want := task.ReportDeployment{State: s.state(rollout)}, s.count()
	switch reason, message := s.progressing(rollout); {
	case action.State.Gated():
		want.Progressing, action.Message = reason, message
	case d.State.Gated() && (want.Progressing == reasonFailed || want.Progressing == inplace.ReasonPaused):
		// Kubernetes takes over, but would leave these until every pod is available.
		want.Progressing, action.Message = reasonUpdating, "The release has ended"
	default:
		want = d.Status
	}
	if want != d.Status {
		action.Status = &want
	} else if action.State == d.State {
		return nil
	}
	return s.Failed.Untried(task.New(action, "other tools go by the Deployment"))
}

func (s *Set) state(rollout *v1alpha1.RolloutStatus) inplace.State {
	approved, held := s.Match() == s.Stable && !s.Release.Updating(), model.Conditions(rollout.Conditions).Has(model.ConditionSizeHeld)
	switch {
	case s.Stable.ScaledBy != inplace.ByDeployment, held && !approved:
		return inplace.Releasing
	case held:
		return inplace.Settling
	case !approved:
		return inplace.Withheld
	}
	return inplace.Stable
}

// count returns the status with the pods counted as the Deployment controller counts them, so that neither undoes the other's.
func (s *Set) count() model.DeploymentStatus {
	d := s.deployment()
	status := model.DeploymentStatus{ObservedGeneration: s.World.Workload.Generation, Progressing: d.Status.Progressing}
	for _, rs := range s.All {
		status.Replicas, status.Ready, status.Available = status.Replicas+rs.Pods, status.Ready+rs.Ready, status.Available+rs.Available
		status.Unavailable += rs.Desired + rs.Surge - rs.Available
	}
	if match := s.Match(); match.Native {
		status.Updated = match.Pods
	}
	status.Unavailable, status.HasMinimum = max(status.Unavailable, 0), status.Available >= d.MinAvailable
	return status
}

// progressing returns the reason and the message of the Progressing condition. It leaves the reason as it is where
// Kubernetes still writes one: without a ReplicaSet for the pod template, without pods, and while paused.
func (s *Set) progressing(rollout *v1alpha1.RolloutStatus) (reason, message string) {
	d, ofRollout := s.deployment(), model.Conditions(rollout.Conditions).Get(v1alpha1.ConditionProgressing)
	idle := s.World.Workload.Replicas == 0 && !slices.ContainsFunc(s.All, active)
	switch {
	case !s.Match().Exists() || idle:
	case s.Match() == s.Next && (rollout.Abort || ofRollout.Reason == v1alpha1.ReasonProgressDeadlineExceeded):
		return reasonFailed, ofRollout.Message
	case d.Paused && d.Status.Progressing != reasonFailed:
	case rollout.Phase == v1alpha1.RolloutPhasePaused && s.Release.Updating():
		return inplace.ReasonPaused, "The release is paused; see evenkeel status"
	default:
		return reasonUpdating, "Evenkeel is releasing the pod template; see evenkeel status"
	}
	return d.Status.Progressing, ""
}
