package deployment

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file takes up the ReplicaSets that Evenkeel did not make in place: those that the Deployment
// had before its release annotations, its first revision, and those of a Rollout that it was moved to.

func taken(rs *model.ReplicaSet) bool { return rs.ScaledBy != "" }

func active(rs *model.ReplicaSet) bool { return rs.Desired > 0 }

// running returns the ReplicaSets that are to have pods.
func (s *Set) running() []*model.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(s.All), func(rs *model.ReplicaSet) bool { return !active(rs) })
}

// untaken reports whether a ReplicaSet has yet to be taken up.
func (s *Set) untaken() bool {
	return slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return !taken(rs) })
}

// stillLooking reports whether a Deployment without a state may have a ReplicaSet that no cache has.
// It must get no state then, as only the lack of one makes the next pass look again.
func (s *Set) stillLooking() bool {
	return s.deployment().State == "" && (!s.Listed || slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return !sizable(rs) }))
}

// rolling reports whether a rolling update from before the release annotations is under way, and Kubernetes can finish it.
func (s *Set) rolling() bool {
	match := s.Match()
	if slices.ContainsFunc(s.All, taken) || !match.Native || match.Sum != s.Spec.Template.Sum || s.deployment().Paused ||
		s.Spec.Recorded().StableRS != "" {
		return false
	}
	return slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return rs != match && active(rs) })
}

func (s *Set) takeUp() (tasks []task.Task) {
	switch {
	case s.deployment().State == "" && !s.Listed: // Without that mark, the admission policy may have let Kubernetes make one.
		return s.list()
	case !s.untaken() || s.rolling() || s.World.Ungated != "" || s.deployment().Move.RolloutScales():
		return nil
	case !s.Listed:
		return s.list()
	}
	moved := slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return !rs.Native })
	serving := s.servesAlone()
	// Those that no cache has go first, so that they are not lost if this pass is the last. The one that serves goes last of them.
	order := func(rs *model.ReplicaSet) int {
		switch {
		case !rs.Native:
			return 2
		case rs == serving:
			return 1
		}
		return 0
	}
	for _, rs := range slices.SortedStableFunc(slices.Values(s.All), func(a, b *model.ReplicaSet) int { return order(a) - order(b) }) {
		if taken(rs) || !s.World.Owns(rs) && rs.Owner != "" {
			continue
		}
		action := task.TakeUp{HandTo: task.HandTo{ReplicaSet: rs, Scaler: inplace.ByEvenkeel}, Revision: rs.Revision}
		if moved && rs.Native {
			action.Revision = 0 // Its number is from another count than the Rollout's.
		}
		var events []event.Event
		if rs == serving {
			action.Scaler = inplace.ByDeployment
		}
		if rs == serving && !moved && s.Spec.Recorded().StableRS == "" {
			events = append(events, event.Normalf(inplace.ReasonMovedIn,
				"ReplicaSet %s is the stable revision. A change to the pod template now starts a release", rs.Name))
		}
		tasks = append(tasks, task.New(action, "it is a revision of the Deployment", events...))
	}
	return tasks
}

// servesAlone returns the only ReplicaSet that has pods or, if none has, the one that Kubernetes would scale up. Otherwise it returns Absent.
func (s *Set) servesAlone() *model.ReplicaSet {
	switch running := s.running(); {
	case len(running) > 1:
		return model.Absent
	case len(running) == 1:
		return running[0]
	case s.Stable.Exists():
		return s.Stable
	}
	return s.All.Newest()
}

// Awaited also waits for Kubernetes to make the first revision, or to finish a rolling update of its own.
// And it waits for a take-up that has failed: with no stable revision yet, the ReplicaSet that serves would count as replaced.
func (s *Set) Awaited() progress.Pending {
	unfinished := len(s.All) == 0 && s.kubernetesCreates() || s.untaken() && s.World.Ungated == ""
	if s.rolling() || unfinished && s.Spec.Recorded().StableRS == "" {
		return progress.Pending{Wait: progress.Wait{For: progress.ForDeployment}}
	}
	// A Deployment that was restored in mid-release may be ahead of the ReplicaSet that records an abort.
	// One whose pods were moved is paused, so its pod template may be one that has never run, whatever its state says.
	end := s.Spec.Rollout.CreationTimestamp.Add(model.RestoreGrace)
	if !s.kubernetesCreates() && s.Spec.Recorded().StableRS == "" && !s.Match().Exists() && s.World.Now.Before(end) {
		return progress.Pending{Wait: progress.Wait{For: progress.ForRestore, Until: end}, Wake: end}
	}
	return s.Set.Awaited()
}

// Recover also finds the stable revision of a Deployment that has had no release yet.
func (s *Set) Recover() *progress.Recovered {
	found := s.Set.Recover()
	if found != nil && s.Spec.Rollout.Revision() == 0 && !slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return rs.Record != nil }) {
		// A newer ReplicaSet without pods is one that Kubernetes has only just made, and was not aborted.
		found.First, found.Aborted = true, false
	}
	// A Deployment that is restored at rest, and ahead of its ReplicaSets, gets its stable one from Kubernetes.
	// That has no record, and those of the older ones are out of date.
	serving := s.servesAlone()
	if len(s.running()) == 0 { // Those may have higher numbers, too.
		serving = s.Match()
	}
	if found != nil && serving.ScaledBy == inplace.ByDeployment && serving.Record == nil && serving.Hash != found.Stable {
		return &progress.Recovered{Stable: serving.Hash, Current: serving.Hash}
	}
	return found
}
