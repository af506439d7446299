package metricsapi

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/serving"
	"evenkeel.dev/evenkeel/internal/serving/certs"
)

// recheck is how often to look at what is not watched: our Service and ClusterRole.
const recheck = 30 * time.Second

// Demand is the registrar's view of the HPAs.
type Demand interface {
	// Await blocks until Needs can be trusted.
	Await(context.Context) error
	Needs(plan.MetricsAPI) bool
	// Reconsider is called when Delivery has changed.
	Reconsider()
}

// Registrar keeps an APIService for as long as some HPA needs it, and no longer:
// while a registered API is down, no namespace in the cluster can be deleted.
type Registrar struct {
	cluster *kube.Cluster
	install serving.Install
	keeper  *certs.Keeper
	// serves is false without sources, when all there is to do is to withdraw.
	serves bool

	registrations *kube.Cache[Registration]
	// terminating holds our own namespace once that is being deleted.
	terminating *kube.Cache[struct{}]
	loop        *kube.Loop[string]
	demand      Demand
	decided     chan struct{}

	mu      sync.Mutex
	api     plan.MetricsAPI
	problem string
}

// NewRegistrar sends no request.
func NewRegistrar(cluster *kube.Cluster, install serving.Install, keeper *certs.Keeper, serves bool) *Registrar {
	r := &Registrar{cluster: cluster, install: install, keeper: keeper, serves: serves, decided: make(chan struct{}), api: plan.ViaAdapter}
	r.loop = kube.NewLoop("metrics-api", 1, r.pass)
	r.registrations = caches.APIServices(cluster, DecodeRegistration)
	r.registrations.OnChange(func(kube.Change[Registration]) { r.Wake() })
	r.terminating = caches.Namespace(cluster, install.Namespace, func(namespace *metav1.PartialObjectMetadata) *struct{} {
		if namespace.DeletionTimestamp == nil {
			return nil
		}
		return &struct{}{}
	})
	r.terminating.OnChange(func(kube.Change[struct{}]) { r.Wake() })
	keeper.OnChange(r.Wake)
	return r
}

// Wake asks for a pass.
func (r *Registrar) Wake() { r.loop.Add("registration") }

// Decided is closed once Delivery is based on what the cluster has registered.
func (r *Registrar) Decided() <-chan struct{} { return r.decided }

// Delivery returns the API that HPAs should ask, and why not Evenkeel's if they cannot.
func (r *Registrar) Delivery() (api plan.MetricsAPI, problem string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.api, r.problem
}

// Run keeps the registrations until ctx ends. It is for the leader.
func (r *Registrar) Run(ctx context.Context, demand Demand) error {
	r.demand = demand
	if !r.serves {
		r.decide(ctx, plan.ViaAdapter, "")
	}
	go r.registrations.Run(ctx)
	go r.terminating.Run(ctx)
	if err := errors.Join(kube.Await(ctx, r.registrations.Settled()), demand.Await(ctx)); err != nil {
		return err
	}
	r.Wake()
	return r.loop.Run(ctx)
}

func (r *Registrar) pass(ctx context.Context, _ string) (time.Duration, error) {
	if !r.registrations.HasSynced() {
		if err := r.registrations.Err(); r.serves && apierrors.IsForbidden(err) {
			r.decide(ctx, plan.ViaAdapter, err.Error())
		}
		return time.Second, nil
	}
	var endpoint serving.Endpoint
	wanted := plan.ViaAdapter
	if r.serves && len(r.terminating.Keys()) == 0 {
		var problem string
		var err error
		wanted, problem = Choose(r.registrations.List(), r.install.Is)
		endpoint, err = r.install.Locate(ctx)
		if _, unreachable := errors.AsType[serving.UnreachableError](err); unreachable {
			wanted, problem = plan.ViaAdapter, err.Error()
		} else if err != nil {
			return 0, err
		}
		r.decide(ctx, wanted, problem)
	}
	var failures []error
	for api := range served {
		failures = append(failures, r.converge(ctx, api, api == wanted && r.demand.Needs(api), endpoint))
	}
	return recheck, errors.Join(failures...)
}

func (r *Registrar) decide(ctx context.Context, api plan.MetricsAPI, problem string) {
	r.mu.Lock()
	changed := api != r.api || problem != r.problem
	r.api, r.problem = api, problem
	r.mu.Unlock()
	if !kube.Closed(r.decided) {
		close(r.decided)
	}
	if !changed {
		return
	}
	if problem != "" {
		log.FromContext(ctx).Info("Cannot serve the values of queries, so HPAs will ask kube-metrics-adapter for those of Prometheus", "reason", problem)
	}
	r.demand.Reconsider()
}
