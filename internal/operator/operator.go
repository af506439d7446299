// Package operator wires the controllers into one process: flags, leader
// election, health, metrics and shutdown. It makes no decisions about workloads.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	rollouts "evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/history"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify"
	"evenkeel.dev/evenkeel/internal/release"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
	"evenkeel.dev/evenkeel/internal/scrape"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/gauges"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

const shutdownTimeout = 20 * time.Second

// operator is what each part's setup needs.
type operator struct {
	Options
	cluster *kube.Cluster
	events  *kube.Events
	manager manager.Manager
	// workloads is shared by autoscaling and releases.
	workloads *watch.Set
	releases  *release.Controller
	gauges    gauges.Collector
	// page has the metrics that are not in controller-runtime's registry.
	page scrape.Page
	// notifications is nil if they are off.
	notifications *notify.Controller
	// history is nil if none is kept.
	history *history.Recorder
	// port is nil if nothing calls for a TLS port.
	port *port
	// fence is nil without leader election.
	fence *kube.Fence
	// failures collects what went wrong in adding tasks and checks.
	failures []error
}

// Run runs the operator until ctx ends or leadership is lost.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	o, err := newOperator(ctx, config, options)
	if err != nil {
		return err
	}
	o.everywhere("discovery", endless(o.cluster.Catalog.Run))
	o.everywhere("events", endless(o.events.Run))
	o.leading("disown", o.cluster.Disowner.Run)
	o.watchWorkloads()
	o.setUpGauges()
	o.setUpHistory()
	o.setUpReleases()
	o.setUpRollouts()
	o.failures = append(o.failures,
		metrics.Registry.Register(o.cluster.Watches()),
		o.manager.AddHealthzCheck("process", healthz.Ping),
		o.setUpAutoscaling(),
		o.witnessCommands(),
		o.setUpNotifications(),
	)
	o.readyWhen("process", func() bool { return true })
	if err := errors.Join(o.failures...); err != nil {
		return err
	}
	return o.manager.Start(ctx)
}

func newOperator(ctx context.Context, config *rest.Config, options Options) (*operator, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The number of workers bounds the load, and the server has its own fairness.
	// Within a cluster, bandwidth is cheaper than the CPU that both ends would spend on gzip.
	config.DisableCompression = true
	config.WarningHandlerWithContext = log.NewKubeAPIWarningLogger(log.KubeAPIWarningLoggerOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), rollouts.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cluster, err := kube.Connect(config, scheme, options.WatchNamespace)
	if err != nil {
		return nil, err
	}
	if err := cluster.Catalog.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("reach the cluster at %s: %w", config.Host, err)
	}
	cluster.Disowner = kube.NewDisowner(cluster.Client)
	o := &operator{Options: options, cluster: cluster, events: kube.NewEvents(cluster)}
	settings := manager.Options{
		Scheme: scheme, Logger: log.FromContext(ctx), GracefulShutdownTimeout: new(shutdownTimeout),
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddr, FilterProvider: o.metricsFilter},
		HealthProbeBindAddress: options.HealthAddr, PprofBindAddress: options.ProfilingAddr,
	}
	if options.LeaderElection {
		if o.fence, err = elect(config, options, &settings); err != nil {
			return nil, err
		}
	}
	// The manager's own cache and client go unused: see kube.Cache.
	if o.manager, err = manager.New(config, settings); err != nil {
		return nil, err
	}
	return o, nil
}

// metricsFilter puts the page in place of controller-runtime's handler, which would serve only its registry.
func (o *operator) metricsFilter(*rest.Config, *http.Client) (metricsserver.Filter, error) {
	return func(logr.Logger, http.Handler) (http.Handler, error) { return o.page.Handler(metrics.Registry), nil }, nil
}

func (o *operator) watchWorkloads() {
	switch {
	case o.Autoscaling.Enabled:
		o.workloads = watch.NewSet(o.cluster, o.Autoscaling.ReplicaSets)
	case o.Rollouts == takeover.Off:
		o.workloads = watch.NewSetOf(o.cluster, workload.Deployment, workload.StatefulSet)
	default:
		o.workloads = watch.NewSetOf(o.cluster, workload.Deployment, workload.StatefulSet, workload.Rollout)
	}
	if o.Rollouts != takeover.Off { // Only the roles for Rollouts may patch a workload.
		o.workloads.Disown(workload.Deployment, workload.StatefulSet, workload.Rollout)
	}
	o.everywhere("workloads", endless(o.workloads.Run))
}

// task is work that lasts until its context ends. An error ends the process.
type task func(context.Context) error

func endless(run func(context.Context)) task {
	return func(ctx context.Context) error { run(ctx); return nil }
}

// everywhere runs a task on every replica.
func (o *operator) everywhere(name string, run task) {
	o.failures = append(o.failures, o.manager.Add(runnable{name: name, run: run}))
}

// leading runs a task on the leader. A process that loses leadership exits.
func (o *operator) leading(name string, run task) {
	o.failures = append(o.failures, o.manager.Add(runnable{name: name, run: run, leader: true, fence: o.fence}))
}

// readyWhen makes readiness wait for a condition.
func (o *operator) readyWhen(name string, ready func() bool) {
	o.failures = append(o.failures, o.manager.AddReadyzCheck(name, func(*http.Request) error {
		if !ready() {
			return errors.New("not ready")
		}
		return nil
	}))
}

type runnable struct {
	name   string
	run    task
	leader bool
	fence  *kube.Fence
}

func (r runnable) NeedLeaderElection() bool { return r.leader }

func (r runnable) Start(ctx context.Context) error {
	if r.fence != nil {
		ctx = r.fence.Guard(ctx)
	}
	if err := r.run(log.IntoContext(ctx, log.Log.WithName(r.name))); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}
