package view

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/action/decide"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// commands asks package decide what each action would write to a release, and so which of them apply.
type commands struct{ *releasing }

// buttons has the actions other than Undo, in the order of the page.
var buttons = []Action{Promote, OverrideFreeze, Retry, PromoteFull, Pause, Resume, Abort, SetImage, Restart}

// forCommands returns the release as a command would read it.
func (r commands) forCommands(ro *model.Rollout) *decide.Release {
	// A command waits for the controller to see a new generation, and an autoscaler makes those all the time.
	seen := *ro
	seen.Generation = 0
	behind := !CaughtUp(&seen, 0) || !r.Current && r.Unstarted
	return &decide.Release{
		Rollout: ro, Number: r.Revision, Behind: behind, NewTemplate: r.Unstarted, PausedByKubectl: r.pausedByKubectl(), Voice: decide.Page,
	}
}

// write returns what an action would write to the Rollout, and whether it applies. SetImage writes elsewhere.
func (r commands) write(action Action) (write decide.Write, applies bool) {
	release := r.forCommands(r.release.rollout)
	var rules decide.Freeze
	if r.rules.Holds() {
		rules.Why = r.rules.Describe(r.clock)
	}
	var err error
	switch {
	case action == Promote, action == PromoteFull, action == OverrideFreeze && r.held():
		write, err = decide.Promotion{Full: action == PromoteFull, OverrideFreeze: action == OverrideFreeze, Now: r.now, Freeze: rules}.Decide(release)
	case action == Abort:
		write, err = decide.Abort(release)
	case action == Retry && !release.Behind:
		write, err = decide.Retry(release, rules)
	case action == Pause:
		write, err = decide.Pause(release)
	case action == Resume:
		write, err = decide.Resume(release)
	case action == Restart && r.hasPods():
		write = decide.Restart(r.now, r.now, r.clock)
	case action == SetImage:
		return write, true
	}
	return write, err == nil && !write.Empty()
}

func (r commands) hasPods() bool {
	return r.partsUnknown || slices.ContainsFunc(r.replicaSets, func(rs *replicaSet) bool { return rs.Pods > 0 })
}

// actions returns those that a command would not refuse. That takes no run of the planner, so an overview can afford it.
func (r commands) actions() []Action {
	actions := slices.DeleteFunc(slices.Clone(buttons), func(action Action) bool {
		_, applies := r.write(action)
		return !applies
	})
	if slices.ContainsFunc(r.replicaSets, r.canGoBackTo) {
		actions = append(actions, Undo)
	}
	return actions
}

// canGoBackTo reports whether an undo to a revision would change anything.
func (r commands) canGoBackTo(to *replicaSet) bool {
	template, current := r.template(), r.withHash(r.ro.Status.CurrentPodHash)
	switch {
	case template == nil || !r.owns(to) || to.Revision == 0 || to.Deleting:
		return false
	case to.Stateful:
		return to.Name != r.ordinals.Update
	case !r.Unstarted && to.ReplicaSet == current:
		return false
	case r.Unstarted && !Settling(r.ro) && r.ro.RunsOn(template, to.ReplicaSet) && slices.Equal(to.Copies, template.Asks):
		return false
	}
	kept, lost := UndoneValues(r.ro, template, current, to.ReplicaSet)
	return len(kept) > 0 || len(lost) == 0 || !r.ro.RunsOn(template, to.ReplicaSet)
}

// after returns a world once it has all of an action's writes.
func (r commands) after(action Action, write decide.Write, world model.World) (_ model.World, written bool) {
	ro, err := write.AppliedTo(world.Rollout)
	if promotion := action == Promote || action == PromoteFull || action == OverrideFreeze; err == nil && promotion && ro.Spec.Paused {
		if write, err = decide.Resume(r.forCommands(ro)); err == nil {
			ro, err = write.AppliedTo(ro)
		}
	}
	world.Rollout = ro
	return world, err == nil
}
