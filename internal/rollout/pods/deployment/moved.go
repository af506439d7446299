package deployment

import (
	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file is for a Deployment whose pods were moved to its Rollout, as in format version 1. No pod is replaced.
// The Deployment gets its size back, then takeUp gives it the Rollout's ReplicaSets, and its next pod template resumes it.

// endMove gives the Deployment its size back. It is paused, and has no ReplicaSet or one that it runs already, so it starts no new revision.
func (s *Set) endMove() []task.Task {
	d, size := s.deployment(), s.World.Workload.Replicas
	if d.Move == nil || d.Move.Phase == workload.Carried || s.World.Ungated != "" {
		return nil
	}
	// A count that was applied since the last version wrote the record stands, unless an HPA overrules it.
	var events []event.Event
	if applied := size != d.Move.Replicas; d.Move.RolloutScales() && (!applied || s.World.Autoscaler != nil) {
		if applied {
			events = append(events, event.Normalf(inplace.ReasonReplicasIgnored, "Ignored replicas: %d, because an HPA sizes the workload", size))
		}
		size = s.Spec.Replicas
	}
	return []task.Task{task.New(s.carried(size), "the Deployment is to own its pods again", events...)}
}

// carry keeps the Deployment paused for as long as its pod template runs on a ReplicaSet that the Rollout
// made. Kubernetes does not take that for the template's own, and would try without end to make another.
func (s *Set) carry() []task.Task {
	d, match, size := s.deployment(), s.Match(), s.World.Workload.Replicas
	switch {
	case !taken(match):
	case match.Native && d.Move != nil:
		return []task.Task{task.New(task.Carry{Replicas: size}, "its pod template has a ReplicaSet of its own")}
	case !match.Native && !d.Paused && (match == s.Stable || match == s.Next):
		return []task.Task{task.New(s.carried(size), "its pods are still those that the Rollout started")}
	}
	return nil
}

func (s *Set) carried(size int32) task.Carry {
	return task.Carry{Replicas: size, Paused: true, Move: &workload.Move{
		Phase: workload.Carried, Replicas: size, Size: size, Instance: s.Spec.Rollout.Labels[v1alpha1.LabelInstanceID],
	}}
}
