package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 10 * time.Second
	// passTimeout keeps a request that hangs from holding a worker forever.
	passTimeout = 2 * time.Minute
)

// Pass reconciles one object. A positive wake asks for another pass after that
// long, and is honoured even when the pass also returns an error.
type Pass[K comparable] func(ctx context.Context, key K) (wake time.Duration, err error)

// Loop is a work queue with its workers. No key is in two passes at once. A
// pass that fails or panics is retried with a backoff of at most ten seconds,
// and write conflicts are retried without being logged.
type Loop[K comparable] struct {
	name    string
	workers int
	pass    Pass[K]
	queue   priorityqueue.PriorityQueue[K]
}

// NewLoop returns a loop that collects keys until Run is called. Its name
// labels its metrics and log lines.
func NewLoop[K comparable](name string, workers int, pass Pass[K]) *Loop[K] {
	return &Loop[K]{name: name, workers: workers, pass: pass, queue: priorityqueue.New(name, func(o *priorityqueue.Opts[K]) {
		o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, lastRetry)
	})}
}

// Add queues keys.
func (l *Loop[K]) Add(keys ...K) { l.AddAfter(0, keys...) }

// AddAfter queues keys once the delay has passed.
func (l *Loop[K]) AddAfter(delay time.Duration, keys ...K) {
	l.queue.AddWithOpts(priorityqueue.AddOpts{After: delay, Priority: new(0)}, keys...)
}

// AddIdle queues keys behind all others. It is for the first listing, so that
// a user's change does not wait for objects that probably need nothing.
func (l *Loop[K]) AddIdle(keys ...K) {
	l.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, keys...)
}

// AddUrgent queues keys ahead of all others, even those that are queued already.
func (l *Loop[K]) AddUrgent(keys ...K) {
	l.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(1)}, keys...)
}

// Run works the queue until ctx ends, and returns when the passes under way have.
func (l *Loop[K]) Run(ctx context.Context) error {
	logger := log.FromContext(ctx).WithValues("controller", l.name)
	workers, err := controller.NewTypedUnmanaged(l.name, controller.TypedOptions[K]{
		Reconciler:              reconcile.TypedFunc[K](l.reconcile),
		MaxConcurrentReconciles: l.workers,
		ReconciliationTimeout:   passTimeout,
		// The default names no object, even beside a pass's error, for keys of our own types.
		LogConstructor: func(key *K) logr.Logger {
			if key == nil {
				return logger
			}
			return logger.WithValues("object", fmt.Sprint(*key))
		},
		// A loop is built anew each time leadership is won.
		SkipNameValidation: new(true),
		NewQueue: func(string, workqueue.TypedRateLimiter[K]) workqueue.TypedRateLimitingInterface[K] {
			return l.queue
		},
	})
	if err != nil {
		return fmt.Errorf("build the %s controller: %w", l.name, err)
	}
	return workers.Start(ctx) // It shuts the queue down, which panics if done twice.
}

func (l *Loop[K]) reconcile(ctx context.Context, key K) (reconcile.Result, error) {
	wake, err := l.pass(ctx, key)
	if wake > 0 {
		l.AddAfter(wake, key)
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{Requeue: true}, nil //nolint:staticcheck,nolintlint // Deprecated, but the only way to back off without an error in the log.
	}
	return reconcile.Result{}, err
}
