package simulation

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/status"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// controller is the model of the reconciler. Like the real one it runs only when a cache changes or a timer fires.
type controller struct {
	seen   *model.Rollout
	queued bool
	// down is true while no controller runs.
	down bool
	// lifetime, unless it is zero, is how long each controller lives. The present one is killed at diesAt.
	lifetime time.Duration
	diesAt   time.Time
	// lagging is the kind whose watch is held up, if any is.
	lagging string
	wake    time.Time
	waiting progress.Wait
	memory  model.Memory
	writes  int
	undone  task.Repeats
	// backoff is how long the work queue last waited after a pass that a policy made fail.
	backoff time.Duration
}

// deliver lets changes reach the caches, and reports whether any are still on their way.
func (s *sim) deliver(lag float64) (behind bool) {
	arrives := func(differs bool) bool {
		if differs && s.chance(lag) {
			behind = true
			return false
		}
		s.queued = s.queued || differs
		return differs
	}
	if arrives(s.seen != s.rollout) {
		s.seen = s.rollout
		s.wakePeers()
	}
	if s.lagging != "Deployment" && arrives(s.seenDeployment != s.deployment) {
		s.seenDeployment = s.deployment
	}
	for _, rs := range s.sets {
		if !cached(rs.stored) || s.lagging != "ReplicaSet" && arrives(rs.seen != rs.stored) {
			rs.seen = rs.stored
		}
	}
	for _, r := range s.runs {
		if arrives(r.seen != r.stored) {
			r.seen = r.stored
		}
	}
	return behind
}

// runFor lets time pass, and leaps over the stretches in which nothing can happen.
func (s *sim) runFor(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end) && s.violation == nil; {
		if s.lifetime > 0 && !s.now.Before(s.diesAt) {
			s.diesAt = s.now.Add(s.lifetime)
			s.restartController()
		}
		busy := s.evolve() || s.lifetime > 0
		busy = s.deliver(s.disorder) || busy
		if s.down || s.noRollout {
			s.wake = time.Time{}
		} else if s.queued || !s.wake.IsZero() && !s.now.Before(s.wake) {
			s.pass()
			busy = true
		}
		switch {
		case busy:
			s.now = s.now.Add(time.Second)
		case !s.wake.IsZero() && s.wake.Before(end):
			s.now = s.wake
		default:
			s.now = end
		}
	}
}

func (s *sim) restartController() {
	s.deliver(0)
	s.resetRepeats()
	s.sample, s.memory, s.undone = nil, model.Memory{}, task.Repeats{}
	s.call, s.outcome = nil, nil
	s.queued, s.router.want, s.router.changed = true, traffic.Routing{}, s.now
}

func (s *sim) pass() {
	s.queued, s.wake = false, time.Time{}
	for _, rs := range s.sets {
		rs.listed = nil
	}
	var w model.World
	var done task.Outcomes
	defer func() {
		if cause := recover(); cause != nil {
			s.require(false, "panic: %v", cause)
			s.note("%s", debug.Stack())
		}
	}()
	for round := 0; s.violation == nil; round++ {
		s.require(round < 100, "a pass does not come to rest")
		if s.chance(s.disorder / 20) {
			s.note("the controller is killed")
			s.restartController()
			return
		}
		if s.chance(s.disorder / 2) {
			s.evolve()
			s.deliver(s.disorder)
		}
		if was := w.Rollout; was != nil && (was.Generation != s.seen.Generation || was.UID != s.seen.UID) {
			s.queued = true
			return
		}
		s.observe(&w, done.Listed)
		s.readIntent()
		s.approve()
		s.giveBackUnused(&w)
		next := plan.Next(w, done)
		switch {
		case s.anyAvailable(next.Unavailable):
		case len(next.Tasks) > 0:
			if !s.perform(&done, next.Tasks) {
				s.queued = true
				return
			}
		case next.Change == status.Unchanged:
			if s.waiting, s.memory = next.Wait, next.Memory; next.Wake > 0 {
				s.wakeBy(s.now.Add(next.Wake))
			}
			s.endPass(done.Failed)
			return
		case s.seen != s.rollout || s.chance(s.disorder/4): // A conflict, or another refusal.
			s.queued = true
			return
		default:
			s.record(next)
		}
	}
}

// anyAvailable asks the server about the revisions that a plan takes for unavailable, and reports whether the cache was behind.
func (s *sim) anyAvailable(unavailable []*model.ReplicaSet) bool {
	for _, cached := range unavailable {
		if rs := s.set(cached.Hash); rs != nil && rs.stored.Available > cached.Available {
			rs.seen, rs.listed = rs.stored, rs.stored
			return true
		}
	}
	return false
}

// endPass has the work queue try again what a policy has refused, each time later.
func (s *sim) endPass(failed task.Failures) {
	if !slices.ContainsFunc(failed, func(f task.Failure) bool { return s.forbids(f.Action) }) {
		if s.backoff = 0; len(failed) == 0 {
			s.cameToRest()
			s.noteAlongside()
		}
		return
	}
	s.backoff = min(max(2*s.backoff, 5*time.Second), 5*time.Minute)
	s.wakeBy(s.now.Add(s.backoff))
}

func (s *sim) wakeBy(at time.Time) {
	if s.wake.IsZero() || at.Before(s.wake) {
		s.wake = at
	}
}

// observe shows the controller its caches. It learns of other controllers' ReplicaSets only once it has listed them.
func (s *sim) observe(w *model.World, listed bool) {
	w.Now, w.Rollout, w.AnalysisFault = s.now, s.seen, s.analysisFault
	w.PluginCall = s.call
	w.Workload = s.seenDeployment.digest(s.seen.Selector)
	w.Autoscaler, w.Sample, w.WarmUp, w.Memory = s.digestHPA(), s.sample, warmUp, s.memory
	w.ReplicaSets, w.Runs, w.Pods = w.ReplicaSets[:0], w.Runs[:0], nil
	for _, rs := range s.sets {
		found := listed && cmp.Or(s.seen.Status.StableRS, rs.seen.Hash) == rs.seen.Hash
		if rs.seen.Owner == stranger && !found {
			continue
		}
		known := rs.seen
		if !cached(known) {
			if known = rs.listed; known == nil || known.Owner != s.seenDeployment.uid {
				continue
			}
		}
		w.ReplicaSets, s.shown[known.Hash] = append(w.ReplicaSets, known), known.Available
		for i := 0; i < len(rs.pods) && s.seen.Restarting(s.now); i++ {
			w.Pods = append(w.Pods, model.Pod{
				Name: fmt.Sprintf("%s-%d", rs.stored.Name, i), UID: types.UID(rs.stored.Hash), Owner: rs.stored.UID,
				Created: rs.pods[i], Available: int32(i) < s.available(rs),
			})
		}
	}
	for _, r := range s.runs {
		w.Runs = append(w.Runs, r.seen)
	}
	w.Namespace = s.namespaceRules()
	s.observeConfig(w)
	s.observePeers(w)
	w.Carried, w.RouterFault = s.readRouter(s.seen)
	names := s.seen.ServiceNames()
	if w.Former = model.FormerOf(w); w.Former != nil {
		w.Former.Carried, w.Former.RouterFault = s.readRouter(w.Former.Rollout)
		names = append(names, w.Former.Rollout.ServiceNames()...)
	}
	w.Services = w.Services[:0]
	for _, name := range names {
		if service := s.service(name); service != nil {
			w.Services = append(w.Services, service)
		}
	}
}

// perform does tasks up to the first that fails. It reports whether the pass can go on.
func (s *sim) perform(done *task.Outcomes, tasks []task.Task) bool {
	// Kubernetes can answer one write before the next is made. But the controller looks at its caches only between
	// plans, and the checks go by what it has seen. So nothing reaches the caches until the plan's last write.
	answered := false
	defer func() {
		if answered {
			s.deliver(s.disorder)
		}
	}()
	for _, t := range tasks {
		refusal, undone := s.refusal(t.Action), s.undone.Admit(t.Action, s.now)
		switch {
		case !undone.Until.IsZero():
			done.Failed = append(done.Failed, task.Failure{Action: t.Action, Cause: task.Undone, Message: "it does not stick"})
			if s.wakeBy(undone.Until); undone.New {
				s.note("WriteAltered: cannot %s", t.Action)
				s.require(s.deployment == nil || s.hadPolicy || s.failureOverwritten(t.Action), "Evenkeel and Kubernetes undo each other: cannot %s", t.Action)
			}
			return true
		case s.outdated(t.Action), s.conflicts(t.Action):
			return false
		case refusal != nil:
			done.Failed = append(done.Failed, *refusal)
			return true
		case s.forbids(t.Action):
			done.Failed = append(done.Failed, task.Failure{Action: t.Action, Message: "a policy denies it"})
			s.note("%s: denied", t.Action)
			return true
		case s.chance(s.disorder / 8):
			done.Failed, s.queued = append(done.Failed, task.Failure{Action: t.Action, Message: "the server is busy"}), true
			s.note("%s: refused", t.Action)
			return true
		}
		if before := s.snapshot(); s.apply(done, t.Action) {
			s.undone.Done(t.Action, s.now)
			s.wrote(before, t.Action, describe(t.Action), t.Why)
			s.noteHandBack(t.Action)
			answered = s.syncDeployment() || answered
		}
	}
	return true
}
