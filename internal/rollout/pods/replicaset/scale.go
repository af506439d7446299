package replicaset

import (
	"cmp"
	"slices"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// ReasonScaling is the reason of the Event that tells of a ReplicaSet's new size.
const ReasonScaling event.Reason = "ScalingReplicaSet"

// Scale implements pods.Scaler. The tasks that free room come first.
func (s *Set) Scale(sizes pods.Sizes) (tasks []task.Task, wait progress.Wait) {
	var shrinks, others []task.Task
	toShrink := 0
	for _, size := range sizes.Each {
		rs := s.ByName(size.Name)
		if size.Replicas >= rs.Desired {
			continue
		}
		if toShrink++; s.writable(rs) {
			shrinks = append(shrinks, scale(rs, size, sizes, s.surge(rs, size, sizes)))
		}
	}
	noRoom := sizes.Bounded && len(s.Failed.Untried(shrinks...)) < toShrink
	for _, size := range sizes.Each {
		rs := s.ByName(size.Name)
		if !s.writable(rs) {
			continue
		}
		surge := s.surge(rs, size, sizes)
		grows := size.Replicas > rs.Desired
		notesOutdated := surge != rs.Surge || !size.Deadline.Equal(rs.Deadline) ||
			size.Replicas > 0 && (rs.SizedFor != sizes.Replicas || rs.FullLoad != size.FullLoad)
		// Until its status shows the last shrinking, the pods that it counts as available may be gone.
		if grows && (noRoom || rs.Pods > rs.Desired+rs.Surge) {
			wait = cmp.Or(wait, progress.Wait{For: progress.ForRoom, Name: rs.Name})
		} else if grows || size.Replicas == rs.Desired && notesOutdated {
			others = append(others, scale(rs, size, sizes, surge))
		}
	}
	return s.Failed.Untried(append(shrinks, others...)...), wait
}

// ByName returns the ReplicaSet that a pods.Size is for.
func (s *Set) ByName(name string) *model.ReplicaSet {
	return s.All[slices.IndexFunc(s.All, func(rs *model.ReplicaSet) bool { return rs.Name == name })]
}

func scale(rs *model.ReplicaSet, size pods.Size, sizes pods.Sizes, surge int32) task.Task {
	action := task.Scale{ReplicaSet: rs, To: size.Replicas, Surge: surge, SizedFor: sizes.Replicas, Deadline: size.Deadline, FullLoad: size.FullLoad}
	action.Unready = sizes.Bounded && action.To < min(rs.Desired, sizes.Replicas) && rs.Available < rs.Desired
	why := size.Reason(progress.UTC)
	if action.To == rs.Desired {
		return task.New(action, why)
	}
	direction := "up"
	if action.To < rs.Desired {
		direction = "down"
	}
	return task.New(action, why, event.Normalf(ReasonScaling, "Scaled %s ReplicaSet %s (revision %d) from %d to %d: %s",
		direction, rs.Name, rs.Revision, rs.Desired, action.To, why))
}
