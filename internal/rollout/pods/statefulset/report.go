package statefulset

import (
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// report keeps the StatefulSet's current revision at the stable one, and its status true while Kubernetes cannot.
func (s *Set) report() []task.Task {
	set, action := s.statefulSet(), task.ReportStatefulSet{Stable: s.Stable.Name}
	if counts, refused := s.refusedStatus(); refused && counts != set.Status {
		action.Counts = &counts
	} else if set.Status.CurrentRevision == s.Stable.Name && set.StableRevision == s.Stable.Name {
		return nil
	}
	report := task.New(action, "Kubernetes must start new pods from the stable revision")
	if set.StableRevision == "" {
		report.Events = []event.Event{event.Normalf(inplace.ReasonMovedIn,
			"ControllerRevision %s is the stable revision. A change to the pod template now starts a release", s.Stable.Name)}
	}
	if action.Counts != nil {
		return s.confirmed(report)
	}
	return s.Failed.Untried(report)
}

// refusedStatus returns the status that Kubernetes is failing to write, if it is. Once every pod runs the pod template
// and is ready, it makes that the current revision, after which no pod could go back. The admission policy refuses that write.
func (s *Set) refusedStatus() (status model.StatefulSetStatus, refused bool) {
	match, replicas := s.Match(), s.Spec.Replicas
	refused = match.Exists() && match != s.Stable && match.Ready == replicas && len(s.World.Ordinals.Pods) == int(replicas)
	return model.StatefulSetStatus{
		ObservedGeneration: s.World.Workload.Generation, Replicas: replicas, Ready: replicas, Available: match.Available, Updated: replicas,
		CurrentRevision: s.Stable.Name, UpdateRevision: match.Name,
	}, refused
}

// label gives the pods the label that users' queries go by. The pod template cannot have it, as its value is that template's hash.
func (s *Set) label() []task.Task {
	var action task.LabelPods
	for _, pod := range s.World.Ordinals.Pods {
		if !pod.Leaving && pod.Label != model.RevisionHash(pod.Revision) {
			action.Pods = append(action.Pods, pod)
		}
	}
	if len(action.Pods) == 0 {
		return nil
	}
	return s.Failed.Untried(task.New(action, "queries tell revisions apart by it"))
}

// confirmed returns a task that must not rest on a cache, or else the read that comes before it.
func (s *Set) confirmed(t task.Task) []task.Task {
	if !s.Confirmed {
		t = task.New(task.ReadStatefulSet{}, "a cache may be behind the pods")
	}
	return s.Failed.Untried(t)
}
