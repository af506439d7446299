// Package deployment runs a Rollout's revisions as the ReplicaSets of a Deployment. It is package replicaset
// with one more party: the Deployment controller, which scales the stable revision whenever that serves alone.
// Package inplace says how the two keep out of each other's way.
package deployment

import (
	"cmp"
	"slices"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods/replicaset"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Set is a Deployment's ReplicaSets. Its methods return tasks, and change nothing.
type Set struct {
	*replicaset.Set
	Release *progress.Release
	// Replicas is the size in force.
	Replicas int32
	// Listed is true once the server has been asked for the ReplicaSets. Caches have only those that were taken up.
	Listed bool
	// Confirmed is true once it has been asked for the Deployment.
	Confirmed bool
}

func (s *Set) deployment() *model.Deployment { return s.World.Deployment() }

// Prepare returns the tasks that come before any decision.
func (s *Set) Prepare() []task.Task {
	if s.deployment().Deleting {
		return nil
	}
	return s.Failed.FirstUntried(
		s.confirmTemplate, s.restoreMarks, s.endMove, s.shareSize, s.removeStrays, s.takeUp, s.removeTwins, s.NotePromoted, s.syncTemplate, s.carry,
	)
}

// AbortUnconfirmed reports whether a new abort may be meant for a pod template that the cache has yet to show.
// The two are written to different objects, and so can arrive in either order.
func (s *Set) AbortUnconfirmed() bool {
	return model.NewAbort(s.Spec.Recorded()) && !s.Confirmed
}

func (s *Set) confirmTemplate() []task.Task {
	if !s.AbortUnconfirmed() {
		return nil
	}
	return []task.Task{task.New(task.ReadDeployment{}, "the abort may be meant for a new pod template")}
}

// restoreMarks is for a Deployment on copies that was replaced. Without its marks, the admission policy would let
// Kubernetes make a ReplicaSet that reads the user's objects, as soon as no other has pods. Report then puts the state right.
func (s *Set) restoreMarks() []task.Task {
	if s.deployment().State != "" || !slices.ContainsFunc(s.All, (*model.ReplicaSet).OnCopies) {
		return nil
	}
	return []task.Task{task.New(task.ReportDeployment{State: inplace.Withheld, OnCopies: true}, "it has lost its marks")}
}

func (s *Set) removeStrays() []task.Task {
	if !s.deployment().Strays {
		return nil
	}
	return []task.Task{task.New(task.RemoveStrays{}, "Kubernetes would copy them to another ReplicaSet")}
}

// syncTemplate is for an edit of only Evenkeel's keys on the pod template. That is no new revision, but Kubernetes would take it for one.
func (s *Set) syncTemplate() []task.Task {
	rs := s.Match()
	if !rs.Native || rs.OnCopies() || rs.ScaledBy == "" || rs.Sum == s.Spec.Template.Sum || s.deployment().Strays {
		return nil
	}
	return []task.Task{task.New(task.SyncTemplate{ReplicaSet: rs}, "only Evenkeel's keys on it have changed")}
}

// Find finds or makes the ReplicaSet that runs the pod template. Like Kubernetes, it takes up no new one while the Deployment is paused.
func (s *Set) Find(replicas int32) replicaset.Found {
	d, match := s.deployment(), s.Match()
	switch {
	case match == s.Next && match.Exists(), s.Spec.Invalid():
	case d.Deleting, d.Strays, d.PausedByUser() && s.Next.Exists(), s.untaken():
		return s.Stay()
	case !match.Exists() && !s.Listed:
		// Kubernetes may have made it while the admission policy was not in force.
		return replicaset.Found{Next: s.Next, Tasks: s.list(), Stuck: true}
	case len(s.All) == 0 && s.kubernetesCreates():
		return s.Stay()
	case match.Exists() && !match.Native && match != s.Stable && match.Empty():
		remove := task.New(task.DeleteReplicaSet{ReplicaSet: match}, "it is to be made again as the Deployment's own")
		return replicaset.Found{Next: s.Next, Tasks: s.Failed.Untried(remove), Stuck: true}
	}
	return s.Set.Find(replicas)
}

// kubernetesCreates reports whether the Deployment controller would make a first revision.
func (s *Set) kubernetesCreates() bool {
	d := s.deployment()
	return d.Move == nil && (d.State == "" || d.State == inplace.Stable)
}

func (s *Set) list() []task.Task {
	return s.Failed.Untried(task.New(task.ListReplicaSets{}, "caches have only the ReplicaSets that were taken up"))
}

// Rollback also knows the stable revisions that led to the present one.
func (s *Set) Rollback() *progress.Rollback { return cmp.Or(s.ApprovedRollback(), s.Set.Rollback()) }

// AssignRoles does nothing. With further labels in its pod template, a ReplicaSet would be another revision to Kubernetes.
func (s *Set) AssignRoles(bool) []task.Task { return nil }

// removeTwins deletes the empty twins of the newest revision, which Kubernetes might take for the one to scale up.
func (s *Set) removeTwins() (tasks []task.Task) {
	for _, rs := range s.Old {
		// Kubernetes compares pod templates, so it takes one that reads the user's objects for the newest, in place of one on copies.
		twin := rs.Sum == s.Next.Sum || !rs.OnCopies() && rs.Sum.WithConfig(s.Next.Copies.Versions()) == s.Next.Sum && rs != s.Match()
		if rs.Native && s.Next.Native && twin && rs.Empty() && taken(rs) {
			tasks = append(tasks, task.New(task.DeleteReplicaSet{ReplicaSet: rs}, "the newest revision has the same pod template"))
		}
	}
	return tasks
}
