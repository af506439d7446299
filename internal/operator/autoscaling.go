package operator

import (
	"context"

	"evenkeel.dev/evenkeel/internal/autoscale"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/autoscale/poll"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/serving/metricsapi"
	"evenkeel.dev/evenkeel/internal/source/catalog"
)

// setUpAutoscaling adds the HPA controller and, if there is a TLS port, what the API server calls on it.
func (o *operator) setUpAutoscaling() error {
	if !o.Autoscaling.Enabled {
		o.leading("withdraw", o.withdraw)
		o.leading("withdraw-detours", o.withdrawDetours)
		return nil
	}
	servers, err := o.Autoscaling.Load()
	if err != nil {
		return err
	}
	hasSources := len(servers) > 0 || o.Autoscaling.Sources != "" // Entries that are left out may be corrected later.
	port, err := o.openPort(hasSources)
	if err != nil {
		return err
	}
	o.port = port
	config := autoscale.Config{
		Cluster: o.cluster, Events: o.events,
		Workloads: o.workloads,
		Poller:    poll.New(servers, o.Autoscaling.PrometheusInterval),
		Detours:   o.setUpDetours(), SettleTime: o.Routers.SettleTime,
		Profiles:      o.profiles(),
		Delivery:      func() (plan.MetricsAPI, string) { return plan.ViaAdapter, "" },
		DemandChanged: func() {},
	}
	var registrar *metricsapi.Registrar
	var prerequisites []<-chan struct{}
	if port != nil {
		registrar = metricsapi.NewRegistrar(o.cluster, port.install, port.keeper, hasSources)
		config.Delivery, config.DemandChanged = registrar.Delivery, registrar.Wake
		prerequisites = append(prerequisites, registrar.Decided())
	}

	controller := autoscale.New(config)
	o.gauges.Autoscaled = controller.Autoscaled
	if o.history != nil {
		controller.TellHistory(o.history)
		o.history.AwaitHPAs = controller.Await
	}
	o.everywhere("autoscale", endless(controller.Watch))
	o.everywhere("prometheus", endless(config.Poller.Run))
	o.readyWhen("autoscale", func() bool { return controller.Ready() && kube.Closed(config.Workloads.Settled()) })
	o.leading("autoscale", func(ctx context.Context) error {
		if err := kube.Await(ctx, prerequisites...); err != nil {
			return err
		}
		return controller.Lead(ctx)
	})
	if port == nil {
		o.leading("withdraw", o.withdraw)
		return nil
	}
	o.leading("metrics-api", func(ctx context.Context) error { return registrar.Run(ctx, controller) })
	o.serveWebhooks(port, controller)
	if !hasSources {
		return nil
	}
	o.everywhere("sources", endless(func(ctx context.Context) {
		o.Autoscaling.Follow(ctx, func(sources catalog.Catalog) { config.Poller.SetSources(sources) })
	}))
	return o.serveMetrics(port, config.Poller)
}
