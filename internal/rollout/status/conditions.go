package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// conditionWriter collects the conditions of a status, and the Events for those that change.
type conditionWriter struct {
	now    time.Time
	all    model.Conditions
	events []event.Event
}

// flag sets a condition that has one reason and says yes or no.
func (w *conditionWriter) flag(kind v1alpha1.ConditionType, reason string, is bool, yes, no string) {
	if is {
		w.all = w.all.With(w.now, kind, corev1.ConditionTrue, reason, yes)
	} else {
		w.all = w.all.With(w.now, kind, corev1.ConditionFalse, reason, no)
	}
}

// problem keeps a condition for as long as there is a message, and warns once of each new message.
func (w *conditionWriter) problem(kind v1alpha1.ConditionType, reason event.Reason, message string) {
	if message == "" {
		w.all = w.all.Without(kind)
	} else if message != w.all.Get(kind).Message {
		w.all = w.all.Rewritten(w.now, kind, corev1.ConditionTrue, string(kind), message)
		w.events = append(w.events, event.Warningf(cmp.Or(reason, event.Reason(kind)), "%s", message))
	}
}

func (c *counted) conditions(progressing progressing) (model.Conditions, []event.Event) {
	s, w := &c.status, &conditionWriter{now: c.World.Now, all: c.status.Conditions}
	w.problem(v1alpha1.ConditionInvalidSpec, c.Spec.Fault.Reason, c.Spec.Fault.Message)
	if c.Spec.Invalid() && s.CurrentPodHash == "" {
		return w.all, w.events
	}
	progressing.write(w)
	w.all = w.all.WithMarks(progressing.marks).WithTemplateHash(w.now, c.Next, c.Release.Updating())

	available := s.AvailableReplicas >= c.Replicas && (c.Spec.BlueGreen == nil || c.All.ByHash(s.BlueGreen.ActiveSelector).Exists())
	w.flag(v1alpha1.ConditionAvailable, v1alpha1.ReasonAvailable, available,
		"Rollout has minimum availability", "Rollout does not have minimum availability")
	promoted := "The newest revision is stable"
	if c.Release.Unverified {
		promoted += ", without having passed its steps or analysis"
	}
	w.flag(v1alpha1.ConditionCompleted, v1alpha1.ReasonRolloutCompleted, !c.Release.Updating() && c.Next.Exists(),
		promoted, "The newest revision is not yet stable")
	if healthy := c.complete() && !c.paused(); healthy || w.all.Has(v1alpha1.ConditionHealthy) {
		w.flag(v1alpha1.ConditionHealthy, v1alpha1.ReasonRolloutHealthy, healthy, "Rollout is healthy", "Rollout is not healthy")
	}
	if before := w.all.Get(v1alpha1.ConditionPaused); c.paused() || before.Type != "" {
		w.flag(v1alpha1.ConditionPaused, v1alpha1.ReasonRolloutPaused, c.paused(), "Rollout is paused", "Rollout is not paused")
		if !w.all.Is(before.Type, before.Status, before.Reason) || before.Type == "" {
			w.events = append(w.events, c.pauseEvents()...)
		}
	}
	if failure := c.replicaFailure(); failure != nil {
		w.all = w.all.With(w.now, v1alpha1.ConditionReplicaFailure, failure.Status, failure.Reason, failure.Message)
	} else {
		w.all = w.all.Without(v1alpha1.ConditionReplicaFailure)
	}
	ignored := []string{c.Spec.Rollout.IgnoredWith(c.World.Carried), c.Spec.Config.Ignored}
	w.problem(model.ConditionIgnored, "", strings.Join(slices.DeleteFunc(ignored, func(text string) bool { return text == "" }), "; "))
	c.configConditions(w)
	c.dataCondition(w)
	w.problem(model.ConditionServiceMismatch, "", c.serviceMismatch())
	// The server's message counts pods, and a new count is no new problem.
	if c.Blocked.Restart == "" || !w.all.Has(model.ConditionRestartBlocked) {
		w.problem(model.ConditionRestartBlocked, "", c.Blocked.Restart)
	}
	if c.Blocked.Eviction == "" || !w.all.Has(model.ConditionEvictionBlocked) {
		w.problem(model.ConditionEvictionBlocked, "", c.Blocked.Eviction)
	}
	// The reconciler has told of these, because it must do so even when status is what cannot be written.
	if reason, message := c.failingWrite(); message == "" {
		w.all = w.all.Without(model.ConditionWriteFailing)
	} else if before := w.all.Get(model.ConditionWriteFailing); message != before.Message || reason != before.Reason {
		w.all = w.all.Rewritten(w.now, model.ConditionWriteFailing, corev1.ConditionTrue, reason, message)
	}
	switch cause := c.Release.AbortCause; {
	case !s.Abort:
		w.all = w.all.Without(model.ConditionAborted)
	case cause != "":
		w.all = w.all.With(w.now, model.ConditionAborted, corev1.ConditionTrue, model.ReasonAbortedByController, cause)
	case c.Spec.Rollout.Condition(v1alpha1.ConditionProgressing).Reason != v1alpha1.ReasonRolloutAborted:
		w.all = w.all.With(w.now, model.ConditionAborted, corev1.ConditionTrue, model.ReasonAbortedByUser, "")
	}
	return w.all, w.events
}

// configConditions keeps the conditions that depend on the user's ConfigMaps and Secrets. A client has not read those, and leaves them as they are.
func (c *counted) configConditions(w *conditionWriter) {
	if !c.World.Config.Observed {
		return
	}
	w.problem(model.ConditionConfigUnavailable, "", c.Config.Trouble)
	w.problem(model.ConditionConfigAwaited, "", c.Config.Awaited)
	w.problem(model.ConditionConfigUndone, "", c.Config.Undone)
	w.all = w.all.WithChange(c.Config.Change, c.settling())
}

// failingWrite describes the first write that was refused or did not stick. A plan that
// has to be recorded first has not tried its writes, so what was last known stands.
func (c *counted) failingWrite() (reason, message string) {
	if c.Release.RecordFirst {
		before := c.Spec.Rollout.Condition(model.ConditionWriteFailing)
		return before.Reason, before.Message
	}
	for _, failure := range c.Failed {
		if failure.Cause == task.Refused || failure.Cause == task.Undone {
			reason = string(model.ConditionWriteFailing)
			if _, routing := failure.Action.(task.Route); routing && c.PluginFailed {
				reason = model.ReasonRouterPlugin
			}
			return reason, fmt.Sprintf("Cannot %s: %s", failure.Action, failure.Message)
		}
	}
	return "", ""
}

// serviceMismatch describes a stable or active Service that is pinned to a revision whose pods it does not select.
func (c *counted) serviceMismatch() string {
	for _, name := range c.Spec.MainServices() {
		service := c.World.OwnService(name)
		if service == nil {
			continue
		}
		if rs := c.All.ByHash(service.Hash); rs.Desired > 0 && service.Lacks(rs) != "" {
			return fmt.Sprintf("Service %q leads to no pod: it selects %s, which the pods of revision %d lack. "+
				"Take that out of its selector, or promote a revision that has it", name, service.Lacks(rs), rs.Revision)
		}
	}
	return ""
}

// pauseEvents tells that the Rollout has just been paused or resumed.
func (c *counted) pauseEvents() []event.Event {
	switch pauses := c.status.PauseConditions; {
	case len(pauses) > 0:
		return []event.Event{event.Normalf(v1alpha1.ReasonRolloutPaused, "Rollout is paused (%s)", model.MainPause(pauses).Reason)}
	case c.Release.Frozen() && !c.Spec.Rollout.Spec.Paused:
		return nil // It has an Event of its own.
	case c.paused():
		return []event.Event{event.Normalf(v1alpha1.ReasonRolloutPaused, "Rollout is paused by spec.paused")}
	case !c.status.Abort:
		return []event.Event{event.Normalf(v1alpha1.ReasonRolloutResumed, "Rollout is resumed")}
	}
	return nil
}

// replicaFailure returns that of the newest revision, or else of any other, or nil.
func (c *counted) replicaFailure() *v1alpha1.Condition {
	failure := c.Next.Failure
	for _, rs := range c.All {
		failure = cmp.Or(failure, rs.Failure)
	}
	return failure
}
