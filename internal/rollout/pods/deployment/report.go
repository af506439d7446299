package deployment

import (
	"fmt"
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
	reasonComplete = v1alpha1.ReasonNewReplicaSetAvailable
	reasonFailed   = v1alpha1.ReasonProgressDeadlineExceeded
)

// Report keeps the Deployment's state and status true. The Deployment controller gives up on
// a Deployment at the first write that is refused, before it has come to the status.
func (s *Set) Report(rollout *v1alpha1.RolloutStatus) []task.Task {
	d := s.deployment()
	if d.Deleting || !slices.ContainsFunc(s.All, taken) || s.stillLooking() {
		return nil
	}
	action, want := task.ReportDeployment{State: s.state(rollout), OnCopies: s.onCopies()}, s.count()
	// Kubernetes' caches may be ahead of Evenkeel's, and it leaves out ReplicaSets that the Deployment does not own yet.
	// The two would write their counts in turn.
	if s.kubernetesCounts() || s.untaken() {
		updated := want.Updated
		if want = d.Status; action.OnCopies { // Kubernetes counts none of those as updated.
			want.Updated = s.shortOfDone(min(updated, want.Replicas), want.Replicas)
		}
	}
	switch reason, message := s.progressing(rollout); {
	case action.State.Gated():
		want.Progressing, action.Message = reason, message
	case action.OnCopies:
		want.Progressing, action.Message = s.progressingOnCopies(want)
	case (d.State.Gated() || d.Move != nil) && (want.Progressing == reasonFailed || want.Progressing == inplace.ReasonPaused):
		// Kubernetes takes over, but would leave these until every pod is available, and for ever on a Deployment that is carried.
		want.Progressing, action.Message = reasonUpdating, "The release has ended"
	default:
		want = d.Status
	}
	if want != d.Status {
		action.Status = &want
	} else if action.State == d.State && action.OnCopies == d.OnCopies {
		return nil
	}
	return s.Failed.Untried(task.New(action, "other tools go by the Deployment"))
}

// onCopies reports whether the newest revision depends on configuration, so that Kubernetes cannot tell which that is.
func (s *Set) onCopies() bool {
	return len(s.Spec.Template.Config) > 0 || s.Stable.OnCopies() || s.Next.OnCopies()
}

// progressingOnCopies returns the Progressing condition that Kubernetes would give an approved pod template, if it knew its ReplicaSet.
// Once a rollout is complete it stays so, however the pods come and go.
func (s *Set) progressingOnCopies(status model.DeploymentStatus) (reason, message string) {
	size := s.World.Workload.Replicas
	if status.Progressing == reasonComplete || status.Updated == size && status.Replicas == size && status.Available == size {
		return reasonComplete, fmt.Sprintf("ReplicaSet %q has successfully progressed.", s.Stable.Name)
	}
	return reasonUpdating, fmt.Sprintf("ReplicaSet %q is progressing.", s.Stable.Name)
}

// restartDeadline goes before tasks that leave no locked ReplicaSet with pods, after which Kubernetes runs its progress
// deadline again. It counts from the last update of the Progressing condition. After an hour's analysis, it would
// call the Deployment failed for as long as one old pod is still counted, and Helm would roll a good release back.
func (s *Set) restartDeadline(then ...task.Task) []task.Task {
	d := s.deployment()
	runs := d.Status.Progressing != reasonComplete && d.Status.Progressing != reasonFailed && !d.Paused
	if !runs || s.World.Now.Sub(d.ProgressedAt) < s.Spec.Rollout.ProgressDeadline()/2 {
		return then
	}
	status := d.Status
	status.Progressing = reasonUpdating
	action := task.ReportDeployment{
		State: d.State, OnCopies: d.OnCopies, Status: &status, Message: "Kubernetes takes over from Evenkeel", RestartDeadline: true,
	}
	if failure := s.Failed.Of(action); failure != nil && failure.Cause == task.Transient {
		return nil
	}
	return append(s.Failed.Untried(task.New(action, "Kubernetes' progress deadline is about to run again")), then...)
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

// kubernetesCounts reports whether the Deployment controller has no ReplicaSet to make or to size, and so gets as far as the status.
func (s *Set) kubernetesCounts() bool {
	d, replicas := s.deployment(), s.World.Workload.Replicas
	if s.onCopies() && d.Status.ObservedGeneration != s.World.Workload.Generation {
		return false // The admission policy leaves each new generation to Evenkeel.
	}
	running := s.running()
	if len(running) != 1 || running[0].Desired+running[0].Surge != replicas {
		return false
	}
	onlyScales := d.Paused || running[0].DeploymentSizedFor != replicas
	return onlyScales || d.NoSurge && s.Match().Native && !s.Match().OnCopies()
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
		status.Updated = s.shortOfDone(match.Pods, status.Replicas)
	}
	status.Unavailable, status.HasMinimum = max(status.Unavailable, 0), status.Available >= d.MinAvailable
	return status
}

// shortOfDone returns how many of all pods to report as updated. If all of them are only because the stable revision has yet
// to get its own, or because the pod template's have yet to go, that is one less: kubectl would call the release done.
func (s *Set) shortOfDone(updated, all int32) int32 {
	match := s.Match()
	if updated == all && match != s.Stable && s.World.Workload.Replicas > 0 && (active(s.Stable) || !active(match)) {
		return max(updated-1, 0)
	}
	return updated
}

// progressing returns the reason and the message of the Progressing condition.
func (s *Set) progressing(rollout *v1alpha1.RolloutStatus) (reason, message string) {
	d, ofRollout := s.deployment(), model.Conditions(rollout.Conditions).Get(v1alpha1.ConditionProgressing)
	failed := s.Match().Exists() && s.Match() == s.Next && (rollout.Abort || ofRollout.Reason == v1alpha1.ReasonProgressDeadlineExceeded)
	switch {
	case failed && !s.kubernetesGivesReason():
		return reasonFailed, ofRollout.Message
	case !failed && d.Status.Progressing == reasonFailed: // Kubernetes would leave that for the next pod template.
	case d.Paused, s.kubernetesGivesReason():
		return d.Status.Progressing, ""
	case rollout.Phase == v1alpha1.RolloutPhasePaused && s.Release.Updating():
		return inplace.ReasonPaused, "The release is paused; see evenkeel status"
	}
	return reasonUpdating, "Evenkeel is releasing the pod template; see evenkeel status"
}

// kubernetesGivesReason reports whether the Deployment controller would undo any reason of Evenkeel's. It does so while it
// tries to make a ReplicaSet for the pod template, while there are no pods, and once it finds the stable revision complete.
func (s *Set) kubernetesGivesReason() bool {
	if s.onCopies() {
		return false // The admission policy refuses that.
	}
	d, match := s.deployment(), s.Match()
	idle := s.World.Workload.Replicas == 0 && !slices.ContainsFunc(s.All, active)
	return !match.Native && !d.Paused || idle || match == s.Stable && d.Status.Progressing == reasonComplete
}
