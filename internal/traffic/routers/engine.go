// Package routers reads and writes the objects of every traffic router, on behalf of the Rollout controller.
package routers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/alb/elb"
	"evenkeel.dev/evenkeel/internal/traffic/plan"
)

// Engine routes the traffic of all Rollouts. Calls for different Rollouts may overlap; calls for one must not.
type Engine struct {
	cluster  *kube.Cluster
	options  Options
	watches  *watches
	couriers *couriers
	aws      *elb.Client
	// answers holds what AWS last said, by subject. It is apart from memory, which Release drops, because
	// a blue-green Rollout is released in every pass.
	answers *cache.Expiring
	// histories holds a plan.History for each object that a Rollout has written. It too has to outlast Release.
	histories *cache.Expiring
	// writtenLately holds the UIDs of the objects that the engine has just written to.
	writtenLately *cache.Expiring

	mu       sync.Mutex
	rollouts map[kube.Key]*memory
}

// memory is what the engine keeps of one Rollout between passes. Losing it costs only time.
type memory struct {
	// want and carried are as last seen, and changed is when they or the objects last changed.
	want    traffic.Routing
	carried traffic.Carried
	changed time.Time
	// objects holds those that the Rollout uses, by traffic.Ref.ID.
	objects map[string]*known
	// switches names the Services that were pointed at another revision and have yet to gain traffic, and says
	// when their endpoints were first seen to follow.
	switches map[string]time.Time
	// sessions are by the plugin's name.
	sessions map[string]*session
	// retry is the pending wake-up, if any.
	retry *time.Timer
}

// New returns an engine that calls wake when something changes that a Rollout's routing depends on.
// wake must not block. The cluster's Catalog must be running.
func New(cluster *kube.Cluster, options Options, wake func(kube.Key)) *Engine {
	watches := newWatches(cluster, options.IstioPrimarySecret, wake)
	return &Engine{
		cluster: cluster, options: options, watches: watches,
		couriers: &couriers{host: options.Plugins, wake: wake, lifetime: watches.lifetime, turns: map[string]chan struct{}{}},
		aws:      elb.New(cmp.Or(options.ALBResourceTag, defaultResourceTag)),
		answers:  cache.NewExpiring(), histories: cache.NewExpiring(), writtenLately: cache.NewExpiring(),
		rollouts: map[kube.Key]*memory{},
	}
}

// Run follows CRDs as they come and go, until ctx ends. It first wakes every Rollout that has an undo record on
// an object, so that one that was deleted while no engine ran is released.
func (e *Engine) Run(ctx context.Context) { e.watches.run(ctx) }

func (e *Engine) remember(rollout kube.Key) *memory {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.rollouts[rollout] == nil {
		e.rollouts[rollout] = &memory{changed: time.Now(), objects: map[string]*known{}, switches: map[string]time.Time{}, sessions: map[string]*session{}}
	}
	return e.rollouts[rollout]
}

// Read returns what the Rollout's objects route now, whoever wrote it, and the most that its plugins may.
// With a *traffic.Problem, it covers the objects that could be read.
func (e *Engine) Read(ctx context.Context, t traffic.Target) (traffic.Carried, error) {
	return e.open(ctx, t.Key()).carried(t)
}

// Apply makes the Rollout's objects route as wanted, with at most one write to each. It sends no request
// when they already do. The Result's Events and Recheck hold even beside an error.
//
// A write that does not last is told of once and not repeated. If it concerns the weights, Verified is false.
//
// A *traffic.Problem says which objects cannot be routed. The others are then written only if that takes
// traffic off the canary or leaves it as it is, so that a broken route can stop a release but not an abort.
//
// Plugins are told in the background, and the Result is Held until they have answered. A PluginError says that one has failed.
// whole is called only for them.
func (e *Engine) Apply(ctx context.Context, t traffic.Target, want traffic.Routing, whole WholeRollout) (traffic.Result, error) {
	t = t.Following(want)
	p := e.open(ctx, t.Key())
	p.whole = whole
	p.takeSessions(t)
	now, unreadable := p.carried(t)
	if unreadable != nil && !isProblem(unreadable) {
		return traffic.Result{}, unreadable
	}
	if !reflect.DeepEqual(p.memory.want, want) || !p.memory.carried.Equal(now) {
		p.memory.noteSwitches(want)
		p.memory.want, p.memory.carried, p.memory.changed = want, now, time.Now()
	}
	p.goal = plan.GoalOf(t, want)
	planned, changes, err := p.plan(t, want)
	if err != nil {
		return p.result, err
	}
	p.forgetUnused()
	p.forgetResolved(planned)

	err = p.carryOut(t, now, want, changes, cmp.Or(planned.Problem, unreadable))
	if err == nil && p.altered { // A second plan shows whether what the server stored will do.
		planned, _, err = p.plan(t, want)
	}
	waitsForEndpoints := p.result.Held
	plugins, pluginFailure := p.hearPlugins()
	if err == nil && !waitsForEndpoints {
		err = p.verify(t, want, planned, plugins)
	}
	p.putBack(planned.Dropped)
	if p.result.Settling = p.unsettled() > 0; p.result.Settling {
		p.result.SettleTime, p.result.Version = p.engine.options.SettleTime, p.version(planned.Managed)
	}
	p.result.RecheckWithin(p.unsettled())
	return p.result, cmp.Or(err, pluginFailure)
}

// plan returns the plan for the objects as they are now, and those of its changes that are worth making.
func (p *pass) plan(t traffic.Target, want traffic.Routing) (plan.Plan, []traffic.Change, error) {
	world := plan.World{Objects: p, Recorded: p.engine.watches.recorded(t.Key()), Settled: p.unsettled() <= 0}
	planned, err := plan.Route(world, t, want)
	if err != nil {
		return plan.Plan{}, nil, err
	}
	changes, err := p.giveUpRepeats(planned.Changes, func(change traffic.Change) (bool, error) {
		return plan.MovesTraffic(p, t, change, planned.Changes)
	})
	return planned, changes, err
}

// carryOut makes the planned writes and starts the plugins' errands, unless it is too early for them. It returns problem if nothing worse happens.
func (p *pass) carryOut(t traffic.Target, now traffic.Carried, want traffic.Routing, changes []traffic.Change, problem error) error {
	due := p.pluginsDue(want)
	if len(changes)+len(due) == 0 {
		return problem
	}
	canary, stable := plan.Gaining(t, now, want)
	if problem != nil && len(canary) > 0 {
		return problem
	}
	verdict, err := p.destinationsReady(t, canary, stable)
	if err != nil {
		return err
	}
	if verdict.Waiting != "" {
		p.result.Held = true
		p.conclude(verdict)
		return problem
	}
	// Weights must not follow a pin that was refused.
	pastRefusals := len(canary) == 0 && !now.Pinned
	if err = p.writeAll(changes, pastRefusals); err == nil || len(canary) == 0 {
		err = cmp.Or(err, p.beginErrands(due, t, want))
	}
	p.memory.carried, _ = p.carried(t) // A failure only makes the next pass see a change.
	return cmp.Or(err, problem)
}

// putBack returns dropped objects to stable. Anyone can put an undo record on an object of their own, so neither a
// failure nor a success here may delay the Rollout.
func (p *pass) putBack(dropped []traffic.Change) {
	changed := p.memory.changed
	if err := p.undo(dropped); err != nil {
		log.FromContext(p.ctx).Info("Cannot put back a route that the Rollout no longer names; retrying", "reason", err.Error())
		p.wakeIn(refusalRecheck)
	}
	p.memory.changed = changed
}

// undo makes the changes that return objects to stable, past any that is refused.
func (p *pass) undo(changes []traffic.Change) error {
	changes, err := p.giveUpRepeats(changes, always)
	if err != nil {
		return err
	}
	return p.writeAll(changes, true)
}

// verify asks the proxies that can tell whether the routing is in force.
func (p *pass) verify(t traffic.Target, want traffic.Routing, planned plan.Plan, plugins traffic.Verdict) error {
	verdict, err := plan.Confirm(p, t)
	verdict = p.weightsKept(planned).And(verdict).And(plugins)
	if err == nil && t.Spec.ALB != nil && p.engine.options.VerifyALB {
		var weights traffic.Verdict
		weights, err = p.verifyWeights(t, want)
		verdict = verdict.And(weights)
	}
	p.conclude(verdict)
	return err
}

func (p *pass) conclude(verdict traffic.Verdict) {
	p.result.Verified, p.result.Waiting = verdict.Verified(), verdict.Waiting
}

// unsettled returns how much longer the proxies may be routing as they did before the last change.
func (p *pass) unsettled() time.Duration {
	return time.Until(p.memory.changed.Add(p.engine.options.SettleTime))
}

// version returns Result.Version. A plugin that has failed and then accepts a routing may have changed it, so that counts too.
func (p *pass) version(managed []traffic.Ref) string {
	sum := sha256.New()
	fmt.Fprintln(sum, p.result.PluginFailed)
	for _, ref := range managed {
		if object := p.memory.objects[ref.ID()]; object != nil {
			fmt.Fprintln(sum, object.edition)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

func isProblem(err error) bool {
	_, is := errors.AsType[*traffic.Problem](err)
	return is
}
