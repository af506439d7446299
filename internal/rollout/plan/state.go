package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/rollout/capacity"
	"evenkeel.dev/evenkeel/internal/rollout/config"
	"evenkeel.dev/evenkeel/internal/rollout/group"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/pods/deployment"
	"evenkeel.dev/evenkeel/internal/rollout/pods/replicaset"
	"evenkeel.dev/evenkeel/internal/rollout/pods/statefulset"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/strategy"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// state is what the stages so far have concluded. It is passed by value, and its methods only build the stages' inputs.
type state struct {
	world     *model.World
	done      task.Outcomes
	spec      *model.Spec
	revisions model.Revisions
	release   *progress.Release
	// replicas is how many pods it takes to carry all traffic.
	replicas int32
	// stuck is true when the pod template has no ReplicaSet that could be made the newest.
	stuck  bool
	config config.Output
	group  group.View
}

// observe returns the state as status records it.
func observe(w *model.World, done task.Outcomes) state {
	s := state{done: done}
	s.spec, s.world = model.Resolve(w, done.Failed.Rejections())
	all, recorded := model.Members(s.world), s.spec.Recorded()
	s.revisions = model.NewRevisions(all, all.ByHash(recorded.CurrentPodHash), recorded.StableRS)
	s.release = progress.Recorded(s.facts())
	s.replicas = s.load().Replicas()
	return s
}

// find looks for the revision that runs the pod template, once its configuration has settled and has been copied.
func (s state) find() (state, replicaset.Found) {
	s.config = config.Plan(config.Input{World: s.world, Spec: s.spec, Revisions: s.revisions, Match: s.set().Match(), Failed: s.done.Failed})
	switch {
	case len(s.config.Tasks) > 0:
		return s, replicaset.Found{Tasks: s.config.Tasks}
	case s.config.Holds:
		return s, s.replicaSets().Stay()
	}
	return s, s.set().Find(s.replicas)
}

// decide returns the state once progress has taken up the newest revision, commands and verdicts.
func (s state) decide(found replicaset.Found) state {
	s.revisions = model.NewRevisions(s.revisions.All, found.Next, s.spec.Recorded().StableRS)
	s.stuck, s.group = found.Stuck || s.spec.Config.Deferred, group.Observe(s.world, s.spec, found.Next.Hash)
	facts, set, load := s.facts(), s.set(), s.load()
	match, template := set.Match(), s.spec.Template
	facts.TemplateIsStable = match.Exists() && match == s.revisions.Stable
	unreadable := template.Empty && s.spec.Rollout.Undecodable // It may be a new one.
	facts.TemplatePending = unreadable || match != found.Next && !template.Empty && template.Fault == "" ||
		s.inPlace() && s.deployment().AbortUnconfirmed() || s.stateful() && s.statefulSet().AbortUnconfirmed()
	facts.StableTaken, facts.WriteRefused = set.StableTaken(), s.writeRefused()
	facts.Rollback, facts.Crash, facts.Cost = set.Rollback(), load.Crash(), load.Cost()
	if config.LeavesCopies(found.Next, s.revisions.Stable) {
		facts.Rollback = nil
	}
	facts.SameValues = match == found.Next && config.SameValues(s.world, s.spec, s.revisions.Stable) ||
		config.MovingOntoCopies(s.world, s.spec, s.revisions)
	facts.Freeze, facts.FrozenAt, facts.Group = s.spec.Freeze(s.world), s.frozenAt(), s.group.Group
	release := progress.Decide(facts)
	if found.Collision {
		release = release.WithCollision()
	}
	s = s.with(release)
	s.replicas = s.load().Replicas()
	return s
}

// frozenAt returns where the newest revision stood when it was frozen. The start of a release goes to status before it goes to
// the record, so one that has neither that record nor pods is taken to stand at its start.
func (s state) frozenAt() model.FrozenAt {
	next := s.revisions.Next
	at := ptr.Deref(next.Record, model.Record{}).FrozenAt
	if !at.Frozen && next.Desired == 0 && s.replicas > 0 && !s.spec.Recorded().PromoteFull {
		return model.FrozenAt{Frozen: true}
	}
	return at
}

// recover returns the state with what a lost status said.
func (s state) recover(found progress.Recovered) state {
	s.revisions = model.NewRevisions(s.revisions.All, s.revisions.All.ByHash(found.Current), found.Stable)
	s.stuck = s.set().Match() != s.revisions.Next || s.spec.Config.Deferred
	facts := s.facts()
	facts.StableExists = s.revisions.Stable.Exists()
	return s.with(progress.Recover(facts, found))
}

// writeRefused reports whether a Service could not be given back its pin, new wiring could not be recorded, or a router plugin has failed.
// In the first case new pods would get its traffic. In the second they would be taken away again under the old wiring.
func (s state) writeRefused() bool {
	return slices.ContainsFunc(s.done.Failed, func(failure task.Failure) bool {
		switch action := failure.Action.(type) {
		case task.Pin:
			service := s.world.Service(action.Service)
			return service != nil && service.Hash == "" && action.Hash == s.revisions.Stable.Hash
		case task.Record:
			return s.spec.Edit != nil && s.spec.Edit.Rewires
		case task.Route: // Gates would judge the canary by traffic that it may not be getting.
			return s.done.LastRouted().PluginFailed
		}
		return false
	})
}

// with returns the state with another release, and with the revisions in the parts that this gives them.
func (s state) with(release *progress.Release) state {
	stable := release.Status.StableRS
	if release.StandingIn() {
		stable = s.revisions.Next.Hash
	}
	if s.release = release; stable != s.revisions.Stable.Hash {
		s.revisions = model.NewRevisions(s.revisions.All, s.revisions.Next, stable)
	}
	return s
}

func (s state) facts() progress.Facts {
	w, next := s.world, s.revisions.Next
	return progress.Facts{
		Now: w.Now, Spec: s.spec, Runs: w.Runs, Sleep: s.spec.Sleep(w), ReportedCost: w.Memory.Cost,
		PluginCall: w.PluginCall,
		Next:       progress.Revision{Hash: next.Hash, Number: next.Revision}, StableExists: s.revisions.Stable.Exists(),
		CurrentExists: s.revisions.All.ByHash(s.spec.Recorded().CurrentPodHash).Exists(), NotCreated: s.stuck,
		Replaced: w.Workload != nil && w.Workload.Replicas > 0 && !s.inPlace() && !s.stateful(),
	}
}

// revisionSet runs the revisions' pods: as a Rollout's ReplicaSets, as a Deployment's, or as the pods of a StatefulSet.
type revisionSet interface {
	pods.Scaler
	StableMissing() bool
	StableTaken() bool
	Awaited() progress.Pending
	Recover() *progress.Recovered
	Match() *model.ReplicaSet
	Find(replicas int32) replicaset.Found
	Rollback() *progress.Rollback
	Record(*progress.Release) []task.Task
	AssignRoles(nextIsActive bool) []task.Task
	Restart(replicas int32, restartedAt *metav1.Time) replicaset.Restart
	Prune() []task.Task
}

func (s state) set() revisionSet {
	if s.inPlace() {
		return s.deployment()
	}
	if s.stateful() {
		return s.statefulSet()
	}
	return s.replicaSets()
}

// prepare returns the tasks that a workload that is released in place needs before any decision.
func (s state) prepare() []task.Task {
	switch {
	case s.inPlace():
		return s.deployment().Prepare()
	case s.stateful():
		return s.statefulSet().Prepare()
	}
	return nil
}

func (s state) stateful() bool { return s.world.StatefulSet() != nil }

func (s state) statefulSet() *statefulset.Set {
	return &statefulset.Set{Set: s.replicaSets(), Release: s.release, Confirmed: s.done.Listed}
}

func (s state) inPlace() bool { return s.world.Deployment() != nil }

func (s state) replicaSets() *replicaset.Set {
	return &replicaset.Set{World: s.world, Spec: s.spec, Revisions: s.revisions, Failed: s.done.Failed}
}

func (s state) deployment() *deployment.Set {
	return &deployment.Set{Set: s.replicaSets(), Release: s.release, Replicas: s.replicas, Listed: s.done.Listed, Confirmed: s.done.DeploymentRead}
}

func (s state) load() *capacity.Load {
	return &capacity.Load{World: s.world, Spec: s.spec, Revisions: s.revisions, Release: s.release}
}

func (s state) strategyInput() strategy.Input {
	return strategy.Input{World: s.world, Spec: s.spec, Revisions: s.revisions, Release: s.release, Replicas: s.replicas, Outcomes: s.done}
}
