package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/status"
	"evenkeel.dev/evenkeel/internal/rollout/strategy"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Outlook is where a release comes to if all its pods start and its routers follow.
// It ends at the first thing that takes a person, a timer, a measurement or another workload.
type Outlook struct {
	// First is the release once the world's commands and pod template have been taken up, and Last where it then comes to.
	First, Last *progress.Release
	// Revision is the number of the newest revision.
	Revision int64
	// Wait is what Last waits for at its gate. It is nothing for a release that is held, aborted or promoted.
	Wait progress.Wait
	// Started are the kinds of run that start on the way.
	Started []model.RunKind
	// Switched is true if a blue-green release's active Service leads to the newest revision by then.
	Switched bool
	// Unstarted is true if the pod template gets no release.
	Unstarted bool
}

// Foresee runs the stages that decide, again and again, on a copy of a world in which each of their tasks succeeds.
// It changes nothing that it is given. It reports false if they do not come to rest, or if that depends on values that were not read.
func Foresee(w model.World) (Outlook, bool) {
	w.ReplicaSets, w.Runs = slices.Clone(w.ReplicaSets), slices.Clone(w.Runs)
	f := &foresight{world: w, done: task.Outcomes{Listed: true, DeploymentRead: true}}
	// A step takes at most three rounds: to name its run, to start that, and to pass.
	const spare, mostSteps = 30, 200
	for range spare + 3*min(len(w.Rollout.CanarySteps()), mostSteps) {
		if !f.round() {
			return f.Outlook, !f.guessed
		}
	}
	return Outlook{}, false
}

type foresight struct {
	world model.World
	done  task.Outcomes
	// guessed is true once a decision has rested on values of the configuration that were not read.
	guessed bool
	Outlook
}

// round is Next without the stages that move pods and traffic. It reports whether anything has changed.
func (f *foresight) round() bool {
	w := f.world
	w.Former = model.FormerOf(&w)
	now, found := observe(&w, f.done).find()
	if f.carryOut(found.Tasks) {
		return true
	}
	now = now.decide(found)
	// A pod template that cannot be taken up may look like the stable revision's, and come with other values.
	undone := now.release.AbortGround == progress.AbortedByUndo
	f.guessed = f.guessed || undone && now.revisions.Stable.OnCopies() && !now.spec.Template.ConfigKnown
	f.First, f.Revision = cmp.Or(f.First, now.release), now.revisions.Next.Revision
	f.Unstarted = now.set().Match() != now.revisions.Next
	if now.release.RecordFirst {
		return f.record(now, strategy.Output{})
	}
	if f.carryOut(append(now.set().Record(now.release), now.group.Record(now.spec.Rollout, now.release, f.done.Failed)...)) {
		return true
	}
	if gathered := now.group.GatheredAt; now.release.Hold() == progress.HeldByGroup && w.Now.Before(gathered) {
		f.world.Now = gathered // Those few seconds are no reason to stop.
		return true
	}
	want := strategy.Foresee(now.strategyInput())
	f.Switched = f.Switched || now.spec.BlueGreen != nil && want.Placement.Done
	release, starts := startRuns(now.with(want.Release), want.Runs)
	if f.carryOut(starts) {
		return true
	}
	release, gates := progress.Advance(release, want.Placement)
	want.Pending = want.And(gates)
	return f.record(now.with(release), want)
}

func (f *foresight) record(now state, want strategy.Output) (changed bool) {
	result := report(now, want, status.Blocked{})
	f.Last, f.Wait = now.release, want.Wait
	f.editRollout(func(ro *model.Rollout) { ro.Status = result.Status })
	return result.Change != status.Unchanged
}

// carryOut does the tasks that later decisions depend on, and leaves the others out. It reports whether there were any.
func (f *foresight) carryOut(tasks []task.Task) bool {
	for _, t := range tasks {
		switch a := t.Action.(type) {
		case task.Annotate:
			f.editRollout(func(ro *model.Rollout) {
				annotations := map[string]string{}
				maps.Copy(annotations, ro.Annotations)
				maps.Copy(annotations, a.Annotations)
				ro.Annotations = annotations
			})
		case task.RecordCohort:
			f.editRollout(func(ro *model.Rollout) { ro.Cohort = a.Cohort })
		case task.Record:
			f.editReplicaSet(a.ReplicaSet, func(rs *model.ReplicaSet) { rs.Record = &a.Record })
		case task.Refresh:
			f.refresh(a)
		case task.CreateReplicaSet:
			f.create(a)
		case task.DeleteReplicaSet:
			f.world.ReplicaSets = slices.DeleteFunc(f.world.ReplicaSets, func(rs *model.ReplicaSet) bool { return rs.Name == a.ReplicaSet.Name })
		case task.StartRun:
			f.Started = append(f.Started, a.Kind)
			f.world.Runs = append(f.world.Runs, &model.Run{
				Name: a.Name, Gate: a.Gate, Created: f.world.Now, Phase: v1alpha1.AnalysisPhaseRunning,
				WaitsForData: a.WaitsForData, Unmeasured: a.WaitsForData,
			})
		default:
			f.leaveOut(a)
		}
	}
	return len(tasks) > 0
}

// leaveOut keeps an action from being planned again.
func (f *foresight) leaveOut(action task.Action) {
	f.done.Failed = append(f.done.Failed, task.Failure{Action: action})
}

func (f *foresight) editRollout(change func(*model.Rollout)) {
	edited := *f.world.Rollout
	change(&edited)
	f.world.Rollout = &edited
}

func (f *foresight) editReplicaSet(target *model.ReplicaSet, change func(*model.ReplicaSet)) {
	for i, rs := range f.world.ReplicaSets {
		if rs.Name == target.Name {
			edited := *rs
			change(&edited)
			f.world.ReplicaSets[i] = &edited
		}
	}
}

// refresh gives a revision its new number. Its other annotations decide nothing.
func (f *foresight) refresh(a task.Refresh) {
	f.editReplicaSet(a.ReplicaSet, func(rs *model.ReplicaSet) {
		rs.Revision, rs.Record = cmp.Or(numberIn(a.Annotations), rs.Revision), cmp.Or(a.Record, rs.Record)
		rs.History = cmp.Or(a.Annotations[v1alpha1.AnnotationRevisionHistory], rs.History)
	})
	f.leaveOut(a)
}

func (f *foresight) create(a task.CreateReplicaSet) {
	template := templateOf(&f.world)
	rs := &model.ReplicaSet{
		Name: a.Name, Hash: a.Hash, Owner: f.world.Rollout.UID, Created: f.world.Now, Revision: numberIn(a.Annotations),
		Record: &a.Record, Shape: template.Shape, Copies: a.Copies, Uses: template.Uses, PodLabels: model.NewLabels(template.Labels),
	}
	if d := f.world.Deployment(); d != nil {
		rs.Owner, rs.Native, rs.ScaledBy = d.UID, true, inplace.ByEvenkeel
	}
	f.world.ReplicaSets = append(f.world.ReplicaSets, rs)
}

func numberIn(annotations map[string]string) int64 {
	number, _ := strconv.ParseInt(annotations[v1alpha1.AnnotationRevision], 10, 64) // Unreadable is none.
	return number
}

// Taken sums up what the commands in a world come to. If one more leaves it the same, that command has no effect.
func (o Outlook) Taken() string {
	s, conditions := &o.First.Status, o.First.Conditions()
	return fmt.Sprint(s.CurrentPodHash, s.StableRS, o.First.Steps().Index, s.Abort, model.NewAbort(s), s.PromoteFull, len(s.PauseConditions), o.First.Hold(),
		conditions.Get(model.ConditionFrozen).Reason, conditions.Get(model.ConditionWithdrawal).Reason)
}
