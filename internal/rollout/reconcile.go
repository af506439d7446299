package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/status"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

const (
	// maxRounds ends a pass that does not come to rest, as when another controller undoes each write.
	maxRounds = 100
	// outdatedRetry is for a conflict that no change follows, as when a proxy or a webhook has answered with one.
	outdatedRetry = 2 * time.Second
	// unwatchedRecheck is for what no watch may show: a ReplicaSet that another controller owns, and the routes of a strategy that is not in force.
	unwatchedRecheck = 10 * time.Second
	// countsDelay gathers the changes of pod counts during a release into one status write.
	countsDelay = 2 * time.Second
	// maxCountsDelay is the most that it grows to while many Rollouts release at once.
	maxCountsDelay = 15 * time.Second
	// delayPerRelease is what each release under way adds to the wait of routine reports. When many
	// release at once, the API server has better things to do.
	delayPerRelease = 250 * time.Millisecond
)

var (
	// errOutdated ends a pass whose Rollout has changed or gone.
	errOutdated = errors.New("the Rollout has changed")
	// errStalePlan ends a round whose plan came from a cache that lagged, and has been brought up to date.
	errStalePlan = errors.New("the plan was made from a stale cache")
)

// pass is one reconciliation of one Rollout: rounds of observing, planning and applying, until nothing is left.
type pass struct {
	*Controller
	key kube.Key
	// world is observed afresh in each round, and done is what became of the tasks of earlier rounds.
	world model.World
	done  task.Outcomes
	// deleted hides what this pass has deleted, until the caches learn of it.
	deleted map[types.UID]bool
	// fetched holds the Services that this pass has had to ask the server for, with nil for one that does not exist.
	fetched map[string]*model.Service
	// taken holds the ReplicaSets of other controllers that ListReplicaSets has found.
	taken []*model.ReplicaSet
	// untaken holds those that it has found of a Deployment that is released in place, and that no cache has.
	untaken []*model.ReplicaSet
	// followed is the strategy that was in force in the last round, or nil.
	followed *model.StrategyJSON
	// givenBack is true once what that strategy does not use has been given back.
	givenBack bool
	// retryAt is when a write that did not stick may be made again.
	retryAt time.Time
	// rescue limits the tasks of this round.
	rescue rescue
	// observed is true after the first round.
	observed bool
	// retry holds the failures that may pass.
	retry []error
}

func (c *Controller) reconcile(ctx context.Context, key kube.Key) (time.Duration, error) {
	ro := c.rollouts.Get(key)
	if ro == nil || ro.DeletionTimestamp != nil {
		c.forget(key)
		return c.giveBackAll(ctx, key)
	}
	p := &pass{Controller: c, key: key, deleted: map[types.UID]bool{}, fetched: map[string]*model.Service{}}
	p.world.Rollout = ro
	wake, err := p.converge(ctx, ro)
	if errors.Is(err, errOutdated) {
		// The change may be one of our own writes, or have come back with one, and then wakes nobody.
		if c.rollouts.Get(key) != ro {
			c.loop.Add(key)
		}
		return outdatedRetry, nil
	}
	p.retry = append(p.retry, err)
	p.tellRefusal(ctx)
	if !p.retryAt.IsZero() {
		wake = sooner(wake, max(time.Until(p.retryAt), time.Second))
	}
	if p.world.Former != nil || len(p.taken) > 0 {
		wake = sooner(wake, unwatchedRecheck)
	}
	return wake, errors.Join(p.retry...)
}

// sooner returns the shorter of two waits, where zero is for ever.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 {
		return b
	}
	return min(a, b)
}

func (c *Controller) forget(key kube.Key) {
	c.countsDue.forget(key)
	c.samples.forget(key)
	c.memories.forget(key)
	c.refused.forget(key)
	c.unconfirmed.forget(key)
	c.workloads.forget(key)
	c.statefulSets.forget(key)
	c.configs.forget(key)
	c.metrics.forget(key)
	if c.notifier != nil {
		c.notifier.Forget(key)
	}
}

func (p *pass) converge(ctx context.Context, ro *model.Rollout) (time.Duration, error) {
	for range maxRounds {
		if err := p.confirmLastWrite(ctx); err != nil {
			return 0, err
		}
		if err := p.observe(ctx, ro.UID, ro.Generation); err != nil {
			return 0, err
		}
		if err := p.followStrategy(ctx); err != nil {
			p.retry = append(p.retry, err)
		}
		next := plan.Next(p.world, p.done)
		if len(next.Tasks) > 0 {
			if p.anyAvailable(ctx, next.Unavailable) {
				continue
			}
			if err := p.perform(ctx, next.Tasks); err != nil {
				return 0, err
			}
			continue
		}
		if next.Change == status.Unchanged {
			p.remember(next.Memory)
			if p.countsDue.forget(p.key); next.Wake == 0 {
				p.samples.forget(p.key)
			}
			return next.Wake, nil
		}
		if wait := p.postpone(next); wait > 0 {
			return wait, nil
		}
		if stored, err := p.record(ctx, next); err != nil || !stored {
			return next.Wake, err
		}
	}
	return 0, fmt.Errorf("not at rest after %d rounds: is another controller changing the same objects?", maxRounds)
}

// postpone returns how long a status that differs only in its pod counts can wait.
func (p *pass) postpone(next plan.Plan) time.Duration {
	if next.Change != status.Counts {
		return 0
	}
	due := p.countsDue.get(p.key)
	if due.IsZero() {
		due = p.world.Now.Add(min(max(countsDelay, time.Duration(p.countsDue.len())*delayPerRelease), maxCountsDelay))
		p.countsDue.set(p.key, due)
	}
	if wait := due.Sub(p.world.Now); next.Wake == 0 || wait < next.Wake {
		return wait
	}
	return next.Wake
}

// perform does tasks up to the first that fails, and tells the next round of that failure.
func (p *pass) perform(ctx context.Context, tasks []task.Task) error {
	var done []event.Event
	defer func() { reporter(p.rollout()).record(ctx, done) }()
	for _, t := range tasks {
		err := p.admit(ctx, t.Action)
		if err == nil {
			err = reporter(p.rollout()).announce(ctx, nil, t.Events, func() error { return p.attempt(ctx, t.Action) })
		}
		switch {
		case err == nil:
			log.FromContext(ctx).V(1).Info("Done: "+t.Action.String(), "why", t.Why)
			p.noteWritten(t.Action)
			p.tellResized(t)
			done = append(done, t.Events...)
			continue
		case errors.Is(err, errStalePlan):
			return nil
		case errors.Is(err, errOutdated), kube.Terminating(err):
			return errOutdated
		case ctx.Err() != nil, errors.Is(err, kube.ErrFenced):
			return err
		}
		p.fail(t.Action, err)
		return nil
	}
	return nil
}

// refusal is an error whose cause the planner knows what to do about.
type refusal struct {
	error
	cause task.Cause
}

func (p *pass) fail(action task.Action, err error) {
	failure := task.Failure{Action: action, Message: err.Error()}
	if refused, is := errors.AsType[refusal](err); is {
		failure.Cause = refused.cause
		if problem, is := errors.AsType[*traffic.Problem](refused.error); is {
			failure.Reason = event.Reason(problem.Reason)
		}
	} else {
		p.retry = append(p.retry, fmt.Errorf("%s: %w", action, err))
		if kube.Refused(err) {
			failure.Cause = task.Refused
		}
	}
	p.done.Failed = append(p.done.Failed, failure)
}

// record writes the status, unless the Rollout has changed since it was read: users'
// commands arrive there too. It reports whether the server stored anything new.
func (p *pass) record(ctx context.Context, next plan.Plan) (bool, error) {
	before := p.world.Rollout
	if p.history != nil {
		p.history.Deciding(&p.world, &next.Status, next.AbortGround)
	}
	err := reporter(p.rollout()).announce(ctx, &next.Status, next.Events, func() error {
		return p.rollout().patch(ctx, types.JSONPatchType, []operation{
			{"replace", "/metadata/resourceVersion", before.ResourceVersion},
			{"add", "/status", &next.Status},
		}, "status")
	})
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return false, errOutdated
	case err != nil:
		return false, fmt.Errorf("record status: %w", err)
	}
	p.countsDue.forget(p.key)
	p.remember(next.Memory)
	reporter(p.rollout()).record(ctx, next.Events)
	p.metrics.timeRelease(before.Status.Duration, next.Status.Duration, p.world.Now)
	// An older CRD drops the fields that it does not know. Sending them again would change nothing.
	after := p.rollouts.Get(p.key)
	return after != nil && after.ResourceVersion != before.ResourceVersion, nil
}

// remember keeps a plan's memory for the next pass. A Rollout at rest has none, and takes no room.
func (p *pass) remember(memory model.Memory) {
	if memory == (model.Memory{}) {
		p.memories.forget(p.key)
	} else {
		p.memories.set(p.key, memory)
	}
}
