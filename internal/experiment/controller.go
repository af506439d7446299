// Package experiment runs Experiments. It does the I/O, and package plan makes the decisions.
package experiment

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis"
	"evenkeel.dev/evenkeel/internal/analysis/templatecache"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/experiment/plan"
	"evenkeel.dev/evenkeel/internal/kube"
)

const (
	workers = 4
	// maxRounds bounds how often one pass plans again after a refusal.
	maxRounds = 20
)

// Controller runs the Experiments of one controller instance. It is also the collector of their metrics.
type Controller struct {
	client   client.Client
	status   kube.InlineStatus[v1alpha1.ExperimentStatus]
	events   *kube.Events
	standing *kube.Standing
	passes   *kube.PassMetrics
	loop     *kube.Loop[kube.Key]

	experiments *kube.Cache[experiment]
	replicaSets children[plan.ReplicaSet]
	services    children[plan.Service]
	runs        *kube.Cache[analysis.Run]
	runsByOwner *kube.Index[analysis.Run]
	templates   *templatecache.Cache
	// overruled has an *overruled for the UID of each Experiment. Only that Experiment's passes use it.
	overruled sync.Map
	// needed is signalled by the first Experiment.
	needed chan struct{}
}

// New returns a controller that does nothing until Run is called. The caller runs the two caches.
func New(
	cluster *kube.Cluster, events *kube.Events, instanceID string, runs *kube.Cache[analysis.Run], templates *templatecache.Cache,
) *Controller {
	c := &Controller{
		client: cluster.Client, events: events, standing: events.Standing("experiment"), passes: kube.NewPassMetrics("experiment"),
		status:      kube.NewInlineStatus[v1alpha1.ExperimentStatus](cluster, v1alpha1.ExperimentResource),
		experiments: caches.Experiments(cluster, caches.OfInstance(instanceID), decodeExperiment),
		runs:        runs, runsByOwner: runs.Index(func(run *analysis.Run) []kube.Key { return ownerOf(run.Identity) }),
		templates: templates, needed: make(chan struct{}, 1),
	}
	c.loop = kube.NewLoop("experiment", workers, c.passes.Measure(c.pass, func(key kube.Key) bool { return c.experiments.Get(key) != nil }))
	c.replicaSets = follow(caches.ReplicaSets(cluster, trimReplicaSet), c.loop.Add)
	c.services = follow(caches.Services(cluster, trimService), c.loop.Add)
	c.experiments.OnChange(func(change kube.Change[experiment]) {
		if change.Old != nil && (change.New == nil || change.New.UID != change.Old.UID) {
			c.standing.Forget(change.Old.UID)
			c.overruled.Delete(change.Old.UID)
		}
		kube.Signal(c.needed)
		c.loop.Add(change.Key)
	})
	runs.OnChange(c.runChanged)
	return c
}

// runChanged ignores the measurements, which are most of a run's changes.
func (c *Controller) runChanged(change kube.Change[analysis.Run]) {
	old, now := change.Old, change.New
	if old != nil && now != nil && old.Status.Phase == now.Status.Phase && old.Owner.UID == now.Owner.UID {
		return
	}
	for _, run := range []*analysis.Run{old, now} {
		if run != nil {
			c.loop.Add(ownerOf(run.Identity)...)
		}
	}
}

// Run works until ctx ends. A cluster without Experiments is spared the watches of their children.
func (c *Controller) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { c.experiments.Run(ctx) })
	if kube.Await(ctx, c.needed) == nil {
		if err := c.standing.Recall(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Warnings that still stand will be repeated")
		}
		background.Go(func() { c.replicaSets.Run(ctx) })
		background.Go(func() { c.services.Run(ctx) })
		// This fails only when ctx has ended, and then the loop has just its queue to shut down.
		_ = kube.Await(ctx, c.replicaSets.Synced(), c.services.Synced(), c.runs.Synced(), c.templates.Synced())
	}
	return c.loop.Run(ctx)
}

// pass carries out one plan. Each write wakes the Experiment again, so only a refusal needs another round.
func (c *Controller) pass(ctx context.Context, key kube.Key) (wake time.Duration, err error) {
	var refusals []plan.Refusal
	for range maxRounds {
		e := c.experiments.Get(key)
		if e == nil || e.Deleting {
			return 0, nil
		}
		remembered, _ := c.overruled.LoadOrStore(e.UID, newOverruled())
		undone := remembered.(*overruled)
		world, err := c.observe(ctx, e, undone)
		if err != nil {
			return 0, err
		}
		world.Refusals = refusals
		next := plan.Next(world)
		if err := c.report(ctx, e, next); err != nil {
			return 0, client.IgnoreNotFound(err)
		}
		refused, err := c.apply(ctx, e, next.Actions, undone)
		switch {
		case len(refused) == 0:
			return next.Wake, err
		case next.Status.Phase.Final(): // There is no verdict left to change, and the pods must still go.
			return next.Wake, errors.New(refused[0].Message)
		}
		refusals = append(refusals, refused...)
	}
	return 0, errors.New(refusals[len(refusals)-1].Message)
}

func (c *Controller) report(ctx context.Context, e *experiment, next plan.Plan) error {
	if equality.Semantic.DeepEqual(next.Status, e.object.Status) {
		return nil
	}
	stored, err := c.status.Replace(ctx, e.Key, e.Version, next.Status)
	if err != nil {
		return err
	}
	c.experiments.Observe(stored)
	for _, told := range next.Events {
		c.tell(ctx, e, told)
	}
	return nil
}

func (c *Controller) tell(ctx context.Context, e *experiment, told event.Event) {
	c.events.Record(ctx, e.Reference(v1alpha1.ExperimentKind), told)
}
