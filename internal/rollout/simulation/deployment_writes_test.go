package simulation

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// applyInPlace carries out an action that only a release in place has, and reports whether it is one.
func (s *sim) applyInPlace(action task.Action) bool {
	switch a := action.(type) {
	case task.TakeUp:
		_, annotations := a.Marks()
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) {
			handTo(rs, a.HandTo)
			rs.Owner, rs.Revision = s.seenDeployment.uid, revisionIn(annotations, 0)
		})
		if number, found := annotations[inplace.KeyRevision]; found {
			s.set(a.ReplicaSet.Hash).number = int64(must(strconv.Atoi(number)))
		}
		return true
	case task.HandTo:
		s.patch(a.ReplicaSet, func(rs *model.ReplicaSet) { handTo(rs, a) })
		return true
	case task.RemoveStrays:
		s.editDeployment(func(d *deployment) { d.strays, d.rolloutsLabel = nil, false })
	case task.ScaleWorkload:
		s.editDeployment(func(d *deployment) { d.replicas = a.To })
	case task.Carry:
		s.editDeployment(func(d *deployment) { d.replicas, d.paused, d.move = a.Replicas, a.Paused, a.Move })
	case task.ReportDeployment:
		s.updateDeployment(func(d *deployment) {
			if d.state, d.onCopies = a.State, a.OnCopies; a.Status != nil {
				if changed := a.Conditions(d.status, metav1.NewTime(s.now)); slices.ContainsFunc(changed, isProgressing) {
					d.progressedAt = s.now
				}
				d.status = *a.Status
			}
		})
		s.checkDeploymentStatus(a.Status != nil)
	default:
		return false
	}
	s.seenDeployment = s.deployment
	return true
}

func isProgressing(c appsv1.DeploymentCondition) bool { return c.Type == appsv1.DeploymentProgressing }

func handTo(rs *model.ReplicaSet, a task.HandTo) {
	labels, annotations := a.Marks()
	rs.ScaledBy, rs.SizedFor = inplace.Scaler(labels[inplace.LabelScaledBy]), a.ReplicaSet.SizedFor
	rs.DeploymentSizedFor = int32(must(strconv.Atoi(annotations[inplace.KeyDesiredReplicas])))
}

// conflicts reports whether an action depends on a Deployment, or on its Rollout, that has changed since it was read.
func (s *sim) conflicts(action task.Action) bool {
	is, seen := s.deployment, s.seenDeployment
	switch action.(type) {
	case task.RemoveStrays, task.ScaleWorkload, task.Carry, task.ReportDeployment:
		return is != seen
	case task.CreateReplicaSet:
		return is != nil && (is.uid != seen.uid || is.image != seen.image)
	case task.SetReplicas:
		return is != nil && s.seen != s.rollout
	}
	return false
}

// describe names a write in the transcript. A report is named by what other tools would make of it.
func describe(action task.Action) string {
	if report, is := action.(task.ReportDeployment); is && report.Status != nil {
		status := report.Status
		return fmt.Sprintf("%s: %s, %d of %d pods updated, %d available", action, status.Progressing, status.Updated, status.Replicas, status.Available)
	}
	return action.String()
}
