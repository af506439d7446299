package deployment

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// shareSize keeps the replicas of the Deployment and of its Rollout the same, whichever of them was scaled.
func (s *Set) shareSize() []task.Task {
	size, had := s.Spec.Replicas, s.World.Workload.Replicas
	if 0 < size && size < had { // An HPA that is shown only some pods lowers the Rollout's replicas, and the release keeps its size.
		size = min(max(size, s.Replicas), had)
	}
	switch {
	case s.World.Rescaled():
		return []task.Task{task.New(task.SetReplicas{To: had, PassedOn: true}, "the Deployment was scaled")}
	case size != had && !s.deployment().Move.RolloutScales():
		told := event.Normalf(inplace.ReasonRolloutScaled, "Scaled from %d to %d, as Rollout %s was", had, size, s.Spec.Rollout.Name)
		return []task.Task{task.New(task.ScaleWorkload{To: size}, "its Rollout was scaled", told)}
	}
	return nil
}

// Scale implements pods.Scaler. A ReplicaSet is locked before Evenkeel sizes any, and the
// stable one is unlocked once Kubernetes would give it the same size as the plan does.
func (s *Set) Scale(sizes pods.Sizes) ([]task.Task, progress.Wait) {
	tasks, wait := s.Set.Scale(s.withinRoom(sizes))
	tasks = slices.DeleteFunc(tasks, func(t task.Task) bool { return !sizable(t.Action.(task.Scale).ReplicaSet) })
	alone := s.leftToKubernetes(sizes, tasks)
	var locks []task.Task
	for _, rs := range s.All {
		if rs.ScaledBy == inplace.ByDeployment && (rs != s.Stable || !alone) {
			locks = append(locks, task.New(task.HandTo{ReplicaSet: rs, Scaler: inplace.ByEvenkeel}, "Evenkeel is to size the revisions"))
		}
	}
	switch mark := s.markFirst(tasks); {
	case len(locks) > 0:
		// Beside an unlocked ReplicaSet, Kubernetes would undo each size.
		return s.Failed.Untried(locks...), progress.Wait{For: progress.ForSizes}
	case len(mark) > 0:
		return mark, wait
	case sizes.Replicas == 0 && len(tasks) > 0 && s.Stable.ScaledBy == inplace.ByEvenkeel:
		return s.restartDeadline(tasks...), wait
	case !alone:
		return tasks, wait
	case s.Stable.ScaledBy == inplace.ByDeployment:
		others := slices.DeleteFunc(tasks, func(t task.Task) bool { return t.Action.(task.Scale).ReplicaSet == s.Stable })
		return append(others, s.markAgain()...), wait
	case len(tasks) > 0 || s.Stable.Desired != s.World.Workload.Replicas || !taken(s.Stable):
		return tasks, wait
	}
	// Kubernetes would take an aborted revision's last pods for a complete rollout, while they are still counted.
	if slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return rs != s.Stable && rs.Pods > 0 }) {
		return nil, wait
	}
	unlock := s.Failed.Untried(task.New(task.HandTo{ReplicaSet: s.Stable, Scaler: inplace.ByDeployment}, "it serves alone"))
	if len(unlock) == 0 {
		return nil, wait
	}
	return s.restartDeadline(unlock...), wait
}

// markFirst gives a Deployment that has no state one, ahead of tasks that size its ReplicaSets. Without surge there may be
// a moment with no pods, in which the admission policy would let Kubernetes start a pod template that has no ReplicaSet.
func (s *Set) markFirst(tasks []task.Task) []task.Task {
	d := s.deployment()
	if len(tasks) == 0 || d.State != "" || !d.NoSurge || d.Deleting || s.stillLooking() || s.Stable.ScaledBy != inplace.ByEvenkeel {
		return nil
	}
	mark := task.ReportDeployment{State: inplace.Releasing, OnCopies: s.onCopies()}
	return s.Failed.Untried(task.New(mark, "the admission policy goes by that"))
}

// sizable is false for a ReplicaSet whose size nothing keeps Kubernetes from undoing.
func sizable(rs *model.ReplicaSet) bool { return taken(rs) || !rs.Native }

// withinRoom returns the sizes less the growth that needs the room of a ReplicaSet that cannot be shrunk.
func (s *Set) withinRoom(sizes pods.Sizes) pods.Sizes {
	if !sizes.Bounded || !s.untaken() {
		return sizes
	}
	var occupied int32
	for _, size := range sizes.Each {
		if rs := s.ByName(size.Name); !sizable(rs) {
			occupied += max(rs.Desired-size.Replicas, 0)
		}
	}
	sizes.Each = slices.Clone(sizes.Each)
	for i, size := range slices.Backward(sizes.Each) { // The stable revision comes first, and is the last to go without.
		if rs := s.ByName(size.Name); sizable(rs) {
			cut := min(max(size.Replicas-rs.Desired, 0), occupied)
			sizes.Each[i].Replicas, occupied = size.Replicas-cut, occupied-cut
		}
	}
	return sizes
}

// Placed keeps a release from its promotion until the revision that it replaces is locked, or Kubernetes could start that again.
// A release with pods has had the lock since its first one.
func (s *Set) Placed(placement progress.Placement) progress.Placement {
	if placement.Done && s.Release.Going() && s.Release.Step() == nil && s.Stable.ScaledBy == inplace.ByDeployment {
		return progress.Placement{Wait: progress.Wait{For: progress.ForSizes}}
	}
	return placement
}

// markAgain is for a stable revision whose marks do not suit the size that Kubernetes has given it. See task.HandTo.Marks.
// One on copies loses its mark whenever it is scaled. Another may have been scaled while it was being taken up.
func (s *Set) markAgain() []task.Task {
	rs := s.Stable
	outdated := rs.DeploymentSizedFor != rs.Desired
	if rs.OnCopies() {
		outdated = rs.DeploymentSizedFor == rs.Desired
	}
	if !outdated || !active(rs) || rs.Desired != s.World.Workload.Replicas {
		return nil
	}
	return s.Failed.Untried(task.New(task.HandTo{ReplicaSet: rs, Scaler: inplace.ByDeployment}, "Kubernetes is only to scale it"))
}

// leftToKubernetes reports whether only the stable revision is to have pods, as many as
// the Deployment's replicas, and the Deployment controller would see to that by itself.
func (s *Set) leftToKubernetes(sizes pods.Sizes, tasks []task.Task) bool {
	replicas, stable := s.World.Workload.Replicas, s.Stable
	if !stable.Exists() || sizes.Replicas != replicas || s.Release.Going() || s.Release.Releasing() && replicas > 0 {
		return false
	}
	for _, size := range sizes.Each {
		if size.Name != stable.Name || size.Replicas != replicas {
			return false
		}
	}
	if stable.Surge > 0 || slices.ContainsFunc(tasks, func(t task.Task) bool { return t.Action.(task.Scale).Surge > 0 }) {
		return false
	}
	// With another pod template, Kubernetes scales only a ReplicaSet that has pods and was sized for other replicas.
	runsTemplate := stable == s.Match() && stable.Native && !stable.OnCopies()
	return runsTemplate || stable.Desired == replicas || active(stable) && stable.DeploymentSizedFor != replicas
}
