package plan

import (
	"cmp"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file has the tasks that start, stop and delete AnalysisRuns and Experiments, and the one that calls a step plugin.

func startRuns(now state, kinds []model.RunKind) (*progress.Release, []task.Task) {
	var foreign []string
	for _, failure := range now.done.Failed {
		if start, is := failure.Action.(task.StartRun); is && failure.Cause == task.NameTaken {
			foreign = append(foreign, start.Name)
		}
	}
	release, requests := progress.StartRuns(now.release, kinds, foreign)
	var tasks []task.Task
	for _, r := range requests {
		action := task.StartRun{Name: r.Name, Gate: r.Gate, Analysis: r.Analysis, Experiment: r.Experiment,
			Stable: now.revisions.Stable, Next: now.revisions.Next, WaitsForData: now.spec.Sleep(now.world).Possible}
		start := task.New(action, "the release has reached its "+r.Kind.Noun())
		if r.Kind == model.ExperimentRun {
			start.Events = []event.Event{event.Normalf("ExperimentCreated", "Created Experiment %s", r.Name)}
		}
		tasks = append(tasks, start)
	}
	return release, now.done.Failed.Untried(tasks...)
}

func callPlugin(now state, request *model.PluginRequest) []task.Task {
	if request == nil {
		return nil
	}
	return now.done.Failed.Untried(task.New(task.CallPlugin{PluginRequest: *request}, "its entry in status is due"))
}

// prune terminates the runs that decide nothing, and deletes the runs and ReplicaSets that are past the history limits.
func prune(now state) []task.Task {
	var tasks []task.Task
	var finished []*model.Run
	for _, run := range now.world.Runs {
		// A terminated run can end Successful, so it must be out of the recorded status before it is told to.
		if progress.RunRef(&now.release.Status, run.Kind).Name == run.Name || progress.RunRef(now.spec.Recorded(), run.Kind).Name == run.Name {
			continue
		}
		if run.Phase.Final() {
			finished = append(finished, run)
		} else if !run.Terminating {
			tasks = append(tasks, task.New(task.StopRun{Run: run}, "the release no longer waits for it"))
		}
	}
	if !now.spec.Invalid() && now.revisions.Next.Exists() {
		tasks = slices.Concat(tasks, now.set().Prune(), pruneRuns(now, finished))
	}
	return now.done.Failed.Untried(tasks...)
}

func pruneRuns(now state, finished []*model.Run) (tasks []task.Task) {
	type class struct{ experiment, successful bool }
	seen := map[class]int32{}
	newestFirst := func(a, b *model.Run) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Name, a.Name)) }
	for _, run := range slices.SortedFunc(slices.Values(finished), newestFirst) {
		if !now.revisions.All.ByHash(run.Hash).Exists() {
			tasks = append(tasks, task.New(task.DeleteRun{Run: run}, "its revision is gone"))
			continue
		}
		c := class{run.Kind == model.ExperimentRun, run.Phase == v1alpha1.AnalysisPhaseSuccessful}
		if seen[c]++; seen[c] > now.spec.Rollout.RunHistoryLimit(c.successful) {
			tasks = append(tasks, task.New(task.DeleteRun{Run: run}, "it is past the history limit"))
		}
	}
	return tasks
}
