// Package config gives each revision its own copies of the ConfigMaps and Secrets whose changes are released. It says when a
// change may be taken up, makes the copies, and keeps the record of an undo. Package model says which values are wanted.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Settle is how long the pod template and its objects must stay the same before they are released.
// One apply writes them in turn, and is to be one release.
const Settle = 5 * time.Second

// ReasonCopied is the reason of the Event that tells of a new copy.
const ReasonCopied event.Reason = "ConfigCopied"

// Input is all that the stage may depend on.
type Input struct {
	World *model.World
	Spec  *model.Spec
	// Revisions are as status records them. Match is the one that runs the pod template with the wanted values, or model.Absent.
	model.Revisions
	Match  *model.ReplicaSet
	Failed task.Failures
}

// Output is what must happen before the pod template is taken up.
type Output struct {
	Tasks []task.Task
	// Holds is true while it must not be taken up.
	Holds bool
	// Change is set from when it is first seen until it is taken up, and is to be recorded. Pending says until when it settles.
	Change model.Change
	progress.Pending
	// Trouble says which objects could not be read, or which copies are lost or refused.
	Trouble string
	// Awaited says which required objects the stable revision's pods have had to wait for, until their move onto copies begins.
	Awaited string
	// Undone says which objects an undo has set aside.
	Undone string
}

// Plan returns what the stage asks for now. For a workload without copies that is nothing.
func Plan(in Input) Output {
	if !in.World.Config.Observed {
		return Output{}
	}
	if fault := in.World.Config.Fault; fault != "" {
		return Output{Holds: true, Trouble: fault}
	}
	copies, trouble := in.keepCopies()
	out := Output{Tasks: append(in.Failed.Untried(copies...), in.keepUndo()...), Trouble: cmp.Or(trouble, in.refusedCopy()), Undone: in.undone()}
	if in.Match != in.Next && in.Match != in.Stable && !in.Spec.Invalid() {
		out.Change, out.Pending = in.settle()
		out.Holds = out.Wait.For != progress.Nothing || len(in.lacks(in.Match)) > 0
	}
	out.Awaited = in.awaited(out.Holds)
	return out
}

// awaited outlasts the wait by as long as the change is held, because the pods may start meanwhile, and SameValues must still know.
func (in Input) awaited(held bool) string {
	var missing []podconfig.Ref
	for _, use := range in.Spec.Config.Tracked {
		source := in.World.Config.Sources[use.Ref]
		late := held && source.Created.After(in.Stable.Created.Add(Settle)) // It may have come before any pass could miss it.
		if use.Required && (source.ID == "" || late) && in.Stable.Copies.Versions().ID(use.Ref) == "" {
			missing = append(missing, use.Ref)
		}
	}
	recorded := in.Spec.Rollout.Condition(model.ConditionConfigAwaited).Message
	switch {
	case len(missing) > 0 && in.Stable.Desired > 0 && in.Stable.Ready == 0:
		return "The pods cannot start without " + podconfig.Join(missing)
	case held && in.Stable.Exists() && in.Spec.Rollout.RunsOn(in.Spec.Template.AnyConfig(), in.Stable):
		return recorded
	}
	return ""
}

// settle says what a pod template or values that are new wait for, if anything.
func (in Input) settle() (model.Change, progress.Pending) {
	config := in.Spec.Config
	complete := !slices.ContainsFunc(config.Tracked, func(use podconfig.Use) bool { return in.World.Config.Sources[use.Ref].ID == "" })
	switch {
	case len(config.Tracked) == 0, config.Deferred, config.Undone != nil, in.Spec.Template.Asks != nil, in.World.Deployment().PausedByUser():
		return model.Change{}, progress.Pending{}
	case complete && (len(in.All) == 0 || SameValues(in.World, in.Spec, in.Stable)):
		return model.Change{}, progress.Pending{}
	case in.Match.Exists() && in.Match == in.All.Newest(): // It has settled, and its ReplicaSet has just been made.
		return model.Change{}, progress.Pending{}
	}
	change := model.Conditions(in.Spec.Recorded().Conditions).Change(in.Spec.Template.Sum, in.World.Now)
	if end := change.Since.Add(Settle); in.World.Now.Before(end) {
		return change, progress.Pending{Wait: progress.Wait{For: progress.ForSettling}, Wake: end}
	}
	return change, progress.Pending{}
}

// SameValues reports whether a release of the pod template would only move the stable revision's pods onto copies of what they read
// already. That is so after a Deployment's first install, and when the key is added, unless an object was edited since the pods were.
func SameValues(w *model.World, spec *model.Spec, stable *model.ReplicaSet) bool {
	wanted, had := spec.Template.Config, stable.Copies.Versions()
	if len(wanted) <= len(had) || !stable.Exists() || !spec.Rollout.RunsOn(spec.Template.AnyConfig(), stable) ||
		slices.ContainsFunc(had, func(v podconfig.Version) bool { return wanted.ID(v.Ref) != v.ID }) {
		return false
	}
	// Pods that have yet to run, or have only just got what they waited for, have no earlier values to keep.
	unstarted := stable.Desired > 0 && stable.Ready == 0 || spec.Rollout.Condition(model.ConditionConfigAwaited).Type != ""
	return unstarted || !slices.ContainsFunc(spec.Config.Tracked, func(use podconfig.Use) bool {
		return had.ID(use.Ref) == "" && changedSince(w.Config.Sources[use.Ref], stable.Created)
	})
}

// changedSince reports whether pods that were asked for at some time may have read other values than an object has now.
// The apply that made them may have created it a moment later.
func changedSince(source model.Source, asked time.Time) bool {
	edited := source.Written.After(source.Created)
	return source.Written.After(asked.Add(Settle)) || edited && source.Written.After(asked)
}

// MovingOntoCopies stands in for SameValues in a client, which reads no configuration and goes by what the controller has recorded.
func MovingOntoCopies(w *model.World, spec *model.Spec, r model.Revisions) bool {
	return !w.Config.Observed && r.Next.OnCopies() && r.Stable.Exists() && !r.Stable.OnCopies() &&
		spec.Recorded().PromoteFull && spec.Rollout.Condition(model.ConditionFrozen).Type == ""
}

// LeavesCopies reports whether the pods of next read one of the user's objects of which stable has a copy.
// Whatever next proved when it was stable, it did so with other values.
func LeavesCopies(next, stable *model.ReplicaSet) bool {
	return slices.ContainsFunc(stable.Copies, func(c podconfig.Copy) bool {
		return next.Copies.Versions().ID(c.Ref) == "" && slices.ContainsFunc(next.Uses, func(use podconfig.Use) bool { return use.Ref == c.Ref })
	})
}

// lacks returns the copies that a revision needs and does not have.
func (in Input) lacks(rs *model.ReplicaSet) podconfig.Copies {
	return slices.DeleteFunc(slices.Clone(rs.Copies), func(c podconfig.Copy) bool {
		return c.ID == podconfig.Absent || in.World.Config.Copies[c.Object()] == c.ID
	})
}

// keepCopies makes the copies that are missing, and names the first that nothing is left to make from.
func (in Input) keepCopies() (tasks []task.Task, trouble string) {
	inUse := in.Spec.CopiesInUse(in.World)
	for _, rs := range inUse {
		for _, c := range in.lacks(rs) {
			_, taken := in.World.Config.Copies[c.Object()]
			switch from := in.origin(c, inUse); {
			case from != "" && !taken:
				told := event.Normalf(ReasonCopied, "Copied %s to %s for revision %d", c.Ref, c.As, rs.Revision)
				tasks = append(tasks, task.New(task.CopyConfig{ReplicaSet: rs, Copy: c, From: from}, "its pods read that copy", told))
			case trouble != "":
			case taken:
				trouble = fmt.Sprintf("%s is not the copy of %s that revision %d needs; delete it", c.Object(), c.Ref, rs.Revision)
			default:
				trouble = fmt.Sprintf("%s, revision %d's copy of %s, is gone, and no other object has its values. "+
					"New pods of that revision may not start; restore the copy, or release a new revision", c.Object(), rs.Revision, c.Ref)
			}
		}
	}
	return tasks, trouble
}

// refusedCopy describes the first copy that the API server would not make, as under a full quota.
func (in Input) refusedCopy() string {
	for _, failure := range in.Failed {
		if copying, is := failure.Action.(task.CopyConfig); is && failure.Cause == task.Refused {
			return fmt.Sprintf("Revision %d gets no copy of %s: %s", copying.ReplicaSet.Revision, copying.Copy.Ref, failure.Message)
		}
	}
	return ""
}

// origin returns the name of an object that has a copy's values, or nothing.
func (in Input) origin(c podconfig.Copy, inUse model.ReplicaSets) string {
	if in.World.Config.Sources[c.Ref].ID == c.ID {
		return c.Name
	}
	for _, rs := range inUse {
		for _, other := range rs.Copies {
			if other.Version == c.Version && in.World.Config.Copies[other.Object()] == c.ID {
				return other.As
			}
		}
	}
	return ""
}

// keepUndo moves the record of an undo from the pod template to the revision that it returns to, and drops it once the
// user's objects or the pod template have changed. Each write waits for the one before, so the undo is never lost between them.
func (in Input) keepUndo() (tasks []task.Task) {
	config := in.Spec.Config
	if !in.Spec.Template.ConfigKnown || in.Spec.Invalid() || config.Deferred {
		return nil
	}
	for _, rs := range in.All {
		if rs.StandsFor != "" && rs != config.Undone && in.World.Owns(rs) {
			tasks = append(tasks, task.New(task.StandFor{ReplicaSet: rs}, "the undo has been overtaken"))
		}
	}
	if rs := config.Undone; rs != nil && rs.StandsFor != config.Live {
		tasks = append(tasks, task.New(task.StandFor{ReplicaSet: rs, Live: config.Live}, "an undo has returned to it"))
	}
	if len(tasks) == 0 && in.Spec.Template.Marked {
		tasks = append(tasks, task.New(task.RestoreTemplate{}, "the undo has been recorded"))
	}
	return in.Failed.Untried(tasks...)
}

// differing returns the tracked objects whose values are not a revision's.
func (in Input) differing(rs *model.ReplicaSet) (refs []podconfig.Ref) {
	for _, use := range in.Spec.Config.Tracked {
		if live, had := in.World.Config.Sources[use.Ref].ID, rs.Copies.Versions().ID(use.Ref); live != had && (live != "" || had != podconfig.Absent) {
			refs = append(refs, use.Ref)
		}
	}
	return refs
}

func (in Input) undone() string {
	rs := in.Spec.Config.Undone
	if rs == nil {
		return ""
	}
	return fmt.Sprintf("After an undo, the pods read earlier values and not those in %s. "+
		"The next change to the configuration or to the pod template releases whatever is there then", podconfig.Join(in.differing(rs)))
}
