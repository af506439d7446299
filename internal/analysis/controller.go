// Package analysis runs AnalysisRuns. It observes, asks package plan, records the status, and only
// then acts, so a process that dies at any point leaves nothing that the next would do twice.
package analysis

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/job"
	"evenkeel.dev/evenkeel/internal/analysis/measure"
	"evenkeel.dev/evenkeel/internal/analysis/metricplugin"
	"evenkeel.dev/evenkeel/internal/analysis/plan"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/plugin"
)

// workers only write to the API server. They never wait for a provider.
const workers = 16

// Options configure a Controller.
type Options struct {
	InstanceID string
	Measure    measure.Options
	Jobs       job.Place
	// Plugins is nil if plugins are off. The caller runs it.
	Plugins *plugin.Host
}

// Controller runs the AnalysisRuns of one controller instance.
type Controller struct {
	// Runs is also what the Experiment controller reads.
	Runs *kube.Cache[Run]

	client   client.Client
	status   kube.InlineStatus[v1alpha1.AnalysisRunStatus]
	events   *kube.Events
	standing *kube.Standing
	passes   *kube.PassMetrics
	loop     *kube.Loop[kube.Key]
	orphans  *kube.Loop[deletedRun]
	jobs     *job.Jobs
	probes   *probes
}

// deletedRun is a run that is gone.
type deletedRun struct {
	kube.Key
	uid types.UID
}

// New returns a controller that does nothing until Run is called.
func New(cluster *kube.Cluster, events *kube.Events, options Options) *Controller {
	secrets := func(ctx context.Context, name kube.Key, secret *corev1.Secret) error {
		return cluster.Client.Get(ctx, name, secret)
	}
	c := &Controller{
		Runs:   caches.AnalysisRuns(cluster, caches.OfInstance(options.InstanceID), decodeRun),
		client: cluster.Client, events: events, standing: events.Standing("analysis"), passes: kube.NewPassMetrics("analysis_run"),
		status: kube.NewInlineStatus[v1alpha1.AnalysisRunStatus](cluster, v1alpha1.AnalysisRunResource),
	}
	c.loop = kube.NewLoop("analysisrun", workers, c.passes.Measure(c.pass, func(key kube.Key) bool { return c.Runs.Get(key) != nil }))
	c.orphans = kube.NewLoop("analysisjob", 1, c.deleteOrphans)
	c.jobs = job.New(cluster, options.Jobs, secrets, c.loop.Add)
	options.Measure.RunStarted = c.runStarted
	all := newProviders(measure.New(options.Measure, secrets), c.jobs, metricplugin.New(options.Plugins, cluster.Client, secrets))
	c.probes = &probes{call: all.call, wake: c.loop.Add, byRun: map[kube.Key][]*probe{}}
	c.Runs.OnChange(c.runChanged)
	return c
}

// runStarted reads the cache, because the first probes of a run hold it as it was before it had a status.
func (c *Controller) runStarted(key kube.Key) time.Time {
	if run := c.Runs.Get(key); run != nil && run.Status.StartedAt != nil {
		return run.Status.StartedAt.Time
	}
	return time.Time{}
}

func (c *Controller) runChanged(change kube.Change[Run]) {
	old, now := change.Old, change.New
	if old != nil && (now == nil || now.UID != old.UID) {
		c.jobs.Forget(old.UID)
		c.standing.Forget(old.UID)
		if c.jobs.Detached() {
			c.orphans.Add(deletedRun{old.Key, old.UID})
		}
	}
	if change.Own && old != nil && old.Spec.Terminate == now.Spec.Terminate {
		return // The pass that wrote this status has done all that follows from it.
	}
	if !change.Initial || !now.Status.Phase.Final() {
		c.loop.Add(change.Key)
	} else if now.Spec.TTLStrategy != nil {
		c.loop.AddIdle(change.Key)
	}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer c.probes.running.Wait()
	defer background.Wait()
	defer stop()
	c.probes.life = ctx
	if err := c.standing.Recall(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Warnings that still stand will be repeated")
	}
	background.Go(func() { c.Runs.Run(ctx) })
	background.Go(func() { c.jobs.Run(ctx) })
	background.Go(func() { _ = c.orphans.Run(ctx) }) // It can fail only as the loop below does.
	return c.loop.Run(ctx)
}

func (c *Controller) pass(ctx context.Context, key kube.Key) (time.Duration, error) {
	run := c.Runs.Get(key)
	if run == nil || run.Deleting {
		c.probes.keep(key, nil, nil)
		return 0, nil
	}
	next := plan.Next(plan.World{
		Now: time.Now(), Spec: run.Spec, Status: run.Status, Unreadable: run.unreadable, WaitsForData: run.waitsForData,
		Readings: c.probes.readings(run),
	})
	if !equality.Semantic.DeepEqual(next.Status, run.Status) {
		stored, err := c.status.Replace(ctx, key, run.Version, next.Status)
		if err != nil {
			return 0, client.IgnoreNotFound(err)
		}
		c.Runs.Observe(stored)
	}
	c.probes.keep(key, run, next.Probes)
	for _, told := range next.Events {
		c.events.Record(ctx, run.Reference(v1alpha1.AnalysisRunKind), told)
	}
	return next.Wake, c.clean(ctx, run, next)
}

func (c *Controller) clean(ctx context.Context, run *Run, next plan.Plan) error {
	awaited := make([]provider.Attempt, len(next.Probes))
	for i, probe := range next.Probes {
		awaited[i] = probe.Attempt
	}
	errs := []error{c.jobs.Sweep(ctx, run.Key, run.UID, next.Status.MetricResults, awaited)}
	c.standing.Tell(ctx, run.Reference(v1alpha1.AnalysisRunKind), c.jobs.Warnings(run.UID))
	if next.Expired {
		expired := &v1alpha1.AnalysisRun{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name}}
		errs = append(errs, client.IgnoreNotFound(c.client.Delete(ctx, expired, client.Preconditions{UID: &run.UID})))
	}
	return errors.Join(errs...)
}

// deleteOrphans does the garbage collector's work for Jobs that could have no owner.
func (c *Controller) deleteOrphans(ctx context.Context, run deletedRun) (time.Duration, error) {
	return 0, c.jobs.Sweep(ctx, run.Key, run.uid, nil, nil)
}
