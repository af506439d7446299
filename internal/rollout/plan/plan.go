// Package plan decides everything about a Rollout, by handing values from one stage to the next. It is pure:
// Next takes what was observed, and returns the writes to make or the status to record.
//
// A plan never counts on its own tasks succeeding. The caller carries them out, observes again and asks again,
// and records the status once nothing is left to do. So any write may fail, or be the last that a process makes.
package plan

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/status"
	"evenkeel.dev/evenkeel/internal/rollout/strategy"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Plan is what should happen next. Either it has Tasks, or its Status is ready to be recorded.
type Plan struct {
	// Tasks are done in order, up to the first that fails.
	Tasks []task.Task
	// Unavailable are revisions that Tasks take for having no available pod. Tasks are void if one has some after all.
	Unavailable []*model.ReplicaSet

	status.Report
	// Sizes has an entry for each revision that has pods or should have.
	Sizes []pods.Size
}

// Next returns the plan for a world, given what became of the earlier tasks of this pass.
//
// A stage that has tasks ends the plan, so each stage sees the effects of those before it. That order keeps
// capacity: traffic leaves before pods go, and pods are counted before a step is called complete.
func Next(w model.World, done task.Outcomes) Plan {
	now := observe(&w, done)
	if tasks := now.prepare(); len(tasks) > 0 {
		return Plan{Tasks: tasks}
	}
	if now.set().StableMissing() {
		if lost, ends := findStable(now); ends {
			return lost
		}
	}
	now, found := now.find()
	if tasks := append(defaultReplicas(now), found.Tasks...); len(tasks) > 0 {
		return Plan{Tasks: tasks}
	}
	now = now.decide(found)
	if now.release.RecordFirst {
		return report(now, strategy.Output{}, status.Blocked{})
	}
	if tasks := append(now.set().Record(now.release), now.group.Record(now.spec.Rollout, now.release, done.Failed)...); len(tasks) > 0 {
		return Plan{Tasks: tasks}
	}

	want := strategy.Plan(now.strategyInput())
	if len(want.Tasks) > 0 {
		return Plan{Tasks: want.Tasks, Unavailable: want.Unavailable}
	}
	scaling, room := now.set().Scale(want.Sizes)
	runs := progress.Startable(want.Release, want.Runs, want.Placement, now.revisions.Next.Serving() > 0)
	release, starts := startRuns(now.with(want.Release), runs)
	now = now.with(release)
	if tasks := slices.Concat(now.set().AssignRoles(want.NextIsActive), scaling, starts, prune(now)); len(tasks) > 0 {
		return Plan{Tasks: tasks, Sizes: want.Sizes.Each}
	}

	// These come after all that moves traffic or pods, so that a slow metrics API delays neither.
	restart, sampling := now.set().Restart(now.replicas, release.Status.RestartedAt), now.load().Sampling()
	if tasks := slices.Concat(restart.Tasks, measure(now, sampling)); len(tasks) > 0 {
		return Plan{Tasks: tasks, Sizes: want.Sizes.Each}
	}
	if restart.Done {
		release = release.Restarted()
	}

	if now.inPlace() {
		want.Placement = now.deployment().Placed(want.Placement)
	}
	release, gates := progress.Advance(release, want.Placement)
	release, request, nextCall := progress.CallPlugin(release, gates.Wait)
	if tasks := callPlugin(now, request); len(tasks) > 0 {
		return Plan{Tasks: tasks, Sizes: want.Sizes.Each}
	}
	want.Pending = want.AndWait(room).And(restart.Pending).AndWake(sampling.Next).And(gates).And(nextCall)
	blocked := status.Blocked{Restart: restart.Blocked}
	if now.stateful() {
		want.Pending = want.AndWake(now.statefulSet().Wake())
		if blocked.Restart == "" {
			blocked.Eviction = now.statefulSet().Blocked(room)
		}
	}
	return report(now.with(release), want, blocked)
}

// findStable makes sure of a stable revision that is not among the ReplicaSets, or that status does not name.
// It ends the plan unless there really is none.
func findStable(now state) (_ Plan, ends bool) {
	if !now.done.Listed {
		list := task.New(task.ListReplicaSets{}, "a cache may lack the stable revision")
		return Plan{Tasks: now.done.Failed.Untried(list), Report: status.Waiting(now.world, progress.Pending{})}, true
	}
	if awaited := now.set().Awaited(); awaited.Wait.For != progress.Nothing {
		return Plan{Report: status.Waiting(now.world, awaited)}, true
	}
	recovered := now.set().Recover()
	if recovered == nil {
		return Plan{}, false
	}
	if tasks := defaultReplicas(now); len(tasks) > 0 {
		return Plan{Tasks: tasks}, true
	}
	return report(now.recover(*recovered), strategy.Output{}, status.Blocked{}), true
}

// report ends a plan with its status, and with the writes to other workloads that follow from that.
func report(now state, want strategy.Output, blocked status.Blocked) Plan {
	shown := now.load().Show(now.replicas)
	raise := raiseReplicas(now, shown.Raise)
	result := status.Build(status.Input{
		World: now.world, Spec: now.spec, Revisions: now.revisions, Release: now.release, Replicas: now.replicas, Failed: now.done.Failed,
		PluginFailed: now.done.LastRouted().PluginFailed, Stuck: now.stuck, Blocked: blocked, Shown: shown, Pending: want.Pending,
		Config: now.config,
	})
	tasks := slices.Concat(raise, shrinkWorkload(now, result.Status.Phase))
	// Other tools act on the Deployment's status, so it follows only what the Rollout has recorded.
	if now.inPlace() && result.Change != status.Decision && !now.release.RecordFirst {
		tasks = append(tasks, now.deployment().Report(&result.Status)...)
	}
	return Plan{Tasks: tasks, Report: result, Sizes: want.Sizes.Each}
}
