// Package task is the writes and the extra reads that a plan can ask for, and what became of them.
package task

import (
	"reflect"
	"slices"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// Task is an action with its reason, and the Events to record once it has succeeded.
type Task struct {
	Action Action
	Why    string
	Events []event.Event
}

// New returns a Task.
func New(action Action, why string, events ...event.Event) Task { return Task{action, why, events} }

// Outcomes is what became of the earlier tasks of one pass.
type Outcomes struct {
	// Routed has each Route that the routers carried out, in order. The last may be among Failed, and was then carried out in part.
	Routed []Routed
	// Targets is the answer to CheckTargets.
	Targets *traffic.Result
	// Listed is true once ListReplicaSets or ReadStatefulSet has been done.
	Listed bool
	// DeploymentRead is true once ReadDeployment has been done.
	DeploymentRead bool
	// Failed holds the actions that did not succeed. None is planned a second time.
	Failed Failures
}

// LastRouted returns the last of Routed, or an empty one.
func (o Outcomes) LastRouted() Routed {
	if len(o.Routed) == 0 {
		return Routed{}
	}
	return o.Routed[len(o.Routed)-1]
}

// Routed is what the routers made of a Route.
type Routed struct {
	Routing traffic.Routing
	traffic.Result
}

// Failure is an action that did not succeed.
type Failure struct {
	Action  Action
	Cause   Cause
	Message string
	// Reason is for the Event of an Invalid failure that has a reason of its own.
	Reason event.Reason
}

// Cause classifies a Failure.
type Cause int

// The causes that the planner tells apart.
const (
	// Transient failures may pass if tried again.
	Transient Cause = iota
	// Invalid ones need a user to mend the spec or an object that it names.
	Invalid
	// NameTaken means that someone else's object has the name.
	NameTaken
	// Disallowed means that a disruption budget refused an eviction.
	Disallowed
	// Refused means that a policy, a quota or a role does not allow the write.
	Refused
	// Undone means that the write was left out, because it has not stuck before. See Repeats.
	Undone
)

// Failures are in the order in which they happened.
type Failures []Failure

// Of returns how the same kind of action on the same object failed, or nil.
func (f Failures) Of(action Action) *Failure {
	for i, failure := range f {
		if reflect.TypeOf(failure.Action) == reflect.TypeOf(action) && failure.Action.subject() == action.subject() {
			return &f[i]
		}
	}
	return nil
}

// Untried returns the tasks that have not failed.
func (f Failures) Untried(tasks ...Task) (untried []Task) {
	for _, t := range tasks {
		if f.Of(t.Action) == nil {
			untried = append(untried, t)
		}
	}
	return untried
}

// FirstUntried returns the tasks that have not failed of the first stage that has any. Later stages are not run.
func (f Failures) FirstUntried(stages ...func() []Task) []Task {
	for _, stage := range stages {
		if tasks := f.Untried(stage()...); len(tasks) > 0 {
			return tasks
		}
	}
	return nil
}

// Last returns the last failure of an action of type A, or nil.
func Last[A Action](f Failures) *Failure {
	for i, failure := range slices.Backward(f) {
		if _, is := failure.Action.(A); is {
			return &f[i]
		}
	}
	return nil
}

// Rejections returns what the server and the routers found invalid.
func (f Failures) Rejections() (faults []model.Fault) {
	for _, failure := range f {
		if _, routing := failure.Action.(Route); failure.Cause == Invalid {
			faults = append(faults, model.Fault{Message: failure.Message, Reason: failure.Reason, Wiring: routing})
		}
	}
	return faults
}
