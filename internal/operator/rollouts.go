package operator

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/templatecache"
	"evenkeel.dev/evenkeel/internal/plugin"
	"evenkeel.dev/evenkeel/internal/rollout"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

func checkWarmUp(warmUp time.Duration) error {
	if warmUp < 0 || warmUp > time.Hour {
		return fmt.Errorf("--release-warm-up %s: use from 0s to 1h", warmUp)
	}
	return nil
}

// setUpRollouts runs everything that acts on argoproj.io objects behind one gate.
func (o *operator) setUpRollouts() {
	if o.Rollouts == takeover.Off {
		return
	}
	o.Routers.IstioPrimarySecret.Namespace = o.configNamespace()
	o.leading("rollouts", func(ctx context.Context) error {
		if _, served := o.cluster.Catalog.Lookup(v1alpha1.RolloutResource.GroupResource()); !served {
			log.FromContext(ctx).Info("The Rollout CRDs are not installed; Rollouts will run once they are")
		}
		err := o.cluster.Catalog.Await(ctx,
			v1alpha1.RolloutResource.GroupResource(), v1alpha1.AnalysisRunResource.GroupResource(), v1alpha1.ExperimentResource.GroupResource(),
			v1alpha1.AnalysisTemplateResource.GroupResource(), v1alpha1.ClusterAnalysisTemplateResource.GroupResource())
		if err != nil {
			return err
		}
		return takeover.Gate{
			Cluster: o.cluster, Mode: o.Rollouts, InstanceID: o.InstanceID, Install: o.Namespace + "/" + o.Name,
			LeaseDuration: o.Lease.Duration, RenewDeadline: o.Lease.renewDeadline(), RetryPeriod: o.Lease.retryPeriod(),
		}.Run(ctx, o.runReleases)
	})
}

// runReleases runs the controllers behind the gate until ctx ends. It can be called again afterwards.
func (o *operator) runReleases(ctx context.Context) error {
	notifier, err := o.awaitNotifier(ctx)
	if err != nil {
		return err
	}
	templates := templatecache.New(o.cluster, o.InstanceID)
	plugins := plugin.NewHost(o.cluster, o.configNamespace(), o.Plugins)
	options := rollout.Options{
		InstanceID: o.InstanceID, Routers: o.Routers, WarmUp: o.WarmUp, Version: o.Version, Ungated: o.releases.Ungated,
		Plugins: plugins, Notifier: notifier, CopySecrets: o.CopySecrets,
	}
	if o.history != nil {
		stop, err := o.history.RecordReleases(ctx)
		if err != nil {
			return err
		}
		defer stop()
		options.History = o.history
	}
	rollouts, err := rollout.New(o.cluster, o.events, templates, options)
	if err != nil {
		return err
	}
	if o.history != nil && !o.Autoscaling.Enabled { // Otherwise the HPA controller's watch tells it.
		rollouts.TapHPAs(o.history.ReceiveHPA)
	}
	for _, collector := range rollouts.Collectors() {
		if err := metrics.Registry.Register(collector); err != nil {
			return fmt.Errorf("register the metrics of Rollouts: %w", err)
		}
		defer metrics.Registry.Unregister(collector)
	}
	defer o.page.Add(rollouts.Scrape)()
	defer o.gauges.AddRollouts(rollouts.Sizes)()

	stop, err := o.releases.Begin(ctx, rollouts.WakeDeployments)
	if err != nil {
		return err
	}
	defer stop()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { templates.Run(ctx); return nil })
	group.Go(func() error { plugins.Run(ctx); return nil })
	group.Go(func() error { return rollouts.Run(ctx) })
	group.Go(func() error { return o.runAnalysis(ctx, templates, plugins) })
	group.Go(func() error { return o.releases.Run(ctx) })
	if o.notifications != nil {
		group.Go(func() error { o.notifications.WatchRollouts(ctx); return nil })
	}
	return group.Wait()
}
