package replicaset

import (
	"strconv"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Found is the outcome of looking for the ReplicaSet that runs the pod template.
type Found struct {
	Tasks []task.Task
	// Next is the newest revision. Until the pod template has a ReplicaSet, that is the one that status names.
	Next *model.ReplicaSet
	// Stuck is true when the pod template has no ReplicaSet, or its ReplicaSet could not be made the newest.
	Stuck bool
	// Collision is true when another object has the name that the pod template's hash gives.
	Collision bool
}

// Find finds or makes the ReplicaSet that runs the pod template. An invalid Rollout stays with the one that its
// status names. The Set's own Next is that one. replicas is the size in force.
func (s *Set) Find(replicas int32) Found {
	found := Found{Next: s.Next, Tasks: s.Failed.Untried(s.adopt()...), Stuck: task.Last[task.CreateReplicaSet](s.Failed) != nil}
	if len(found.Tasks) > 0 {
		return found
	}
	if s.Spec.Invalid() {
		found.Tasks = s.Stay().Tasks
		// A deleted ReplicaSet comes back even now, if the pod template is still its own.
		if s.Spec.TemplateValid && s.recordedHash() != "" && !s.Match().Exists() {
			found.Tasks = append(found.Tasks, s.create(s.numberFor(model.Absent), replicas)...)
		}
		found.Tasks = s.Failed.Untried(found.Tasks...)
		return found
	}
	next := s.Match()
	number := s.numberFor(next)
	if found.Tasks = s.Failed.Untried(s.annotate(number)...); len(found.Tasks) > 0 {
		return found
	}
	if next.Exists() {
		found.Tasks = s.Failed.Untried(s.refresh(next, number)...)
		// Under its old number, its record would not be found if status were lost.
		if found.Stuck = next.Revision != number && next.Revision > 0 && next != s.Next; !found.Stuck {
			found.Next = next
		}
		return found
	}
	for _, create := range s.create(number, replicas) {
		failure := s.Failed.Of(create.Action)
		// Under another hash a revision would be a new release, without its abort or its hold. So it waits for its name.
		recorded := s.Spec.Recorded()
		waits := s.recordedHash() != "" && recorded.CurrentPodHash != recorded.StableRS
		found.Tasks, found.Collision = s.Failed.Untried(create), failure != nil && failure.Cause == task.NameTaken && !waits
	}
	return found
}

// Take is the outcome for a pod template whose revision Kubernetes has made and numbered.
func (s *Set) Take(next *model.ReplicaSet) Found {
	return Found{Next: next, Tasks: s.Failed.Untried(s.annotate(next.Revision)...)}
}

// Stay is the outcome for a pod template that is not taken up.
func (s *Set) Stay() Found {
	found := Found{Next: s.Next, Stuck: true}
	// Argo CD shows no phase, not even Degraded, until this annotation agrees with status.
	if changes := s.generationNote(); len(changes) > 0 {
		found.Tasks = s.Failed.Untried(task.New(task.Annotate{Annotations: changes}, "the workload has changed"))
	}
	return found
}

func (s *Set) adopt() (tasks []task.Task) {
	for _, rs := range s.All {
		if rs.Owner == "" && !s.Spec.Rollout.InPlace() { // A Deployment adopts its own.
			tasks = append(tasks, task.New(task.Adopt{ReplicaSet: rs}, "it is a revision of the Rollout and has no controller"))
		}
	}
	return tasks
}

// hashes returns the pod template's hash, and the one that Argo Rollouts 1.8 gives it.
func (s *Set) hashes() (hash, legacy string) {
	collisions := s.Spec.Recorded().CollisionCount
	return s.Spec.Template.Sum.Hash(collisions), s.Spec.Template.LegacySum.Hash(collisions)
}

// recordedHash returns the hash under which status knows the pod template, if it does.
func (s *Set) recordedHash() string {
	current, legacy := s.hashes()
	for _, hash := range []string{current, legacy} {
		if hash == s.Spec.Recorded().StableRS || hash == s.Spec.Recorded().CurrentPodHash {
			return hash
		}
	}
	if record := s.Next.Record; record != nil && record.ReplacesTemplate == s.Spec.Template.Sum.Hash(nil) && record.Replaces == s.Spec.Recorded().StableRS {
		return record.Replaces
	}
	if model.NewestHasTemplate(s.Spec.Recorded(), s.Spec.Template.Sum) {
		return s.Spec.Recorded().CurrentPodHash
	}
	return ""
}

// Match returns the ReplicaSet that runs the pod template, or model.Absent. Hashes differ between
// versions of Argo Rollouts, so among twins the one in use wins over the one with our hash.
func (s *Set) Match() *model.ReplicaSet {
	hash, legacy := s.hashes()
	for _, candidates := range []model.ReplicaSets{{s.Next, s.Stable, s.All.ByHash(hash), s.All.ByHash(legacy)}, s.All} {
		for _, rs := range candidates {
			if rs.Exists() && s.Spec.Rollout.RunsOn(&s.Spec.Template, rs) {
				return rs
			}
		}
	}
	return model.Absent
}

// numberFor returns the revision number that makes a ReplicaSet the newest.
func (s *Set) numberFor(next *model.ReplicaSet) int64 {
	number := max(next.Revision, 1)
	for _, rs := range s.All {
		if rs != next {
			number = max(number, rs.Revision+1)
		}
	}
	return number
}

// annotate records the revision, and the workload's generation, on the Rollout.
func (s *Set) annotate(number int64) []task.Task {
	changes := s.generationNote()
	var events []event.Event
	if text := strconv.FormatInt(number, 10); s.Spec.Rollout.Annotations[v1alpha1.AnnotationRevision] != text {
		changes[v1alpha1.AnnotationRevision] = text
		if s.Spec.Recorded().CurrentPodHash == "" {
			events = append(events, event.Normalf("RolloutAddedToInformer", "Evenkeel has taken up the Rollout"))
		}
		events = append(events, event.Normalf("RolloutUpdated", "Rollout updated to revision %d", number))
	}
	if len(changes) == 0 {
		return nil
	}
	return []task.Task{task.New(task.Annotate{Annotations: changes}, "the pod template has changed", events...)}
}

// generationNote returns the annotation with the workload's generation, if the Rollout's is out of date.
func (s *Set) generationNote() map[string]string {
	changes := map[string]string{}
	if text := s.Spec.WorkloadGeneration; text != "" && s.Spec.Rollout.Annotations[v1alpha1.AnnotationWorkloadGeneration] != text {
		changes[v1alpha1.AnnotationWorkloadGeneration] = text
	}
	return changes
}
