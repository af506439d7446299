package takeover

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Gate lets work run only while no Argo controller can be acting.
type Gate struct {
	Cluster    *kube.Cluster
	Mode       Mode
	InstanceID string
	// Install identifies this install as a holder. Its replicas share the identity,
	// because only their leader runs the gate: a new leader need not wait for a second Lease to run out.
	Install                                   string
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Run calls work whenever the gate opens, and ends its context when the gate closes. It returns when ctx ends or work fails.
func (g Gate) Run(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changed := make(chan struct{}, 1)
	judge, err := g.watch(ctx, changed)
	for err == nil && ctx.Err() == nil {
		verdict := judge()
		term, endTerm := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func() { ended <- g.serve(term, verdict, work) }()
		for running := true; running; {
			select {
			case err = <-ended:
				running = false
			case <-changed:
				if !judge().equal(verdict) {
					endTerm()
				}
			}
		}
		endTerm()
	}
	return err
}

// watch follows Argo's Leases in every namespace, and returns a function that judges them.
func (g Gate) watch(ctx context.Context, changed chan<- struct{}) (func() Verdict, error) {
	var watched []*kube.Cache[Lease]
	for _, name := range slices.Compact([]string{LeaseName(""), LeaseName(g.InstanceID)}) {
		cache := caches.Leases(g.Cluster, name, func(l *coordinationv1.Lease) *Lease {
			return &Lease{kube.Key{Namespace: l.Namespace, Name: l.Name}, ptr.Deref(l.Spec.HolderIdentity, "")}
		})
		cache.OnChange(func(kube.Change[Lease]) { kube.Signal(changed) })
		go cache.Run(ctx)
		if err := kube.Await(ctx, cache.Synced()); err != nil {
			return nil, err
		}
		watched = append(watched, cache)
	}
	return func() Verdict {
		var leases []Lease
		for _, cache := range watched {
			for _, lease := range cache.List() {
				leases = append(leases, *lease)
			}
		}
		return Judge(g.Mode, g.InstanceID, leases)
	}, nil
}

func (g Gate) serve(ctx context.Context, verdict Verdict, work func(context.Context) error) error {
	logger := log.FromContext(ctx)
	switch {
	case verdict.Blocker.Name != "":
		logger.Info("Leaving Rollouts to Argo Rollouts, which holds its Lease. To take over, stop it and set --rollouts=on", "lease", verdict.Blocker.String())
		<-ctx.Done()
		return nil
	case len(verdict.Hold) > 0:
		return g.holding(ctx, verdict.Hold[0], func(ctx context.Context) error { return g.serve(ctx, Verdict{Hold: verdict.Hold[1:]}, work) })
	}
	logger.Info("Running Rollouts")
	defer logger.Info("Stopped running Rollouts")
	if err := work(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

// holding waits for a Lease and runs work for as long as it holds that. It releases the Lease once work has ended.
func (g Gate) holding(ctx context.Context, lease kube.Key, work func(context.Context) error) error {
	logger, identity := log.FromContext(ctx), holderPrefix+g.Install
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, lease.Namespace, lease.Name,
		resourcelock.ResourceLockConfig{Identity: identity}, rest.CopyConfig(g.Cluster.Config), g.RenewDeadline)
	if err != nil {
		return fmt.Errorf("prepare to contend for Lease %s: %w", lease, err)
	}
	fence, won, over := kube.NewFence(lock, g.RenewDeadline), make(chan struct{}), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: fence, Name: lease.Name,
		LeaseDuration: g.LeaseDuration, RenewDeadline: g.RenewDeadline, RetryPeriod: g.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(won) },
			OnStoppedLeading: func() { close(over) },
			OnNewLeader: func(holder string) {
				if holder != identity && holder != "" {
					logger.Info("Another controller holds Argo Rollouts' Lease. Rollouts are its to run until it stops renewing that", "lease", lease.String(), "holder", holder)
				}
			},
		},
	})
	if err != nil {
		return fmt.Errorf("prepare to contend for Lease %s: %w", lease, err)
	}
	election, resign := context.WithCancel(logr.NewContext(context.Background(), logger.WithValues("lease", lease.String())))
	defer func() { resign(); <-over; g.release(ctx, fence) }()
	term, endTerm := context.WithCancel(fence.Guard(ctx))
	defer endTerm()
	go func() { elector.Run(election); endTerm() }()
	if kube.Await(term, won) != nil {
		return nil
	}
	return work(term)
}

// release gives a Lease up, if it is still ours. The elector's own release would also clear one that Argo has taken meanwhile.
func (g Gate) release(ctx context.Context, lock resourcelock.Interface) {
	ctx, cancel := context.WithTimeout(logr.NewContext(context.Background(), log.FromContext(ctx)), g.RenewDeadline)
	defer cancel()
	record, _, err := lock.Get(ctx)
	if err == nil && record.HolderIdentity == lock.Identity() {
		record.HolderIdentity = ""
		err = lock.Update(ctx, *record)
	}
	if client.IgnoreNotFound(err) != nil {
		log.FromContext(ctx).Info("Cannot release Argo Rollouts' Lease, which will run out by itself", "lease", lock.Describe(), "reason", err.Error())
	}
}
