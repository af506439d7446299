package waker

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// watchLinger is how long a Service's pods are still watched after its last connection has left the queue.
const watchLinger = 30 * time.Second

// lobby keeps a queue, and a watch of its pods, for each destination that is being called. One that nobody calls costs the API server nothing.
type lobby struct {
	// ctx ends when the waker exits, and all connections with it.
	ctx     context.Context
	cluster directory
	dial    DialFunc
	maxWait time.Duration

	mu     sync.Mutex
	queues map[destination]*watchedQueue
}

type watchedQueue struct {
	*queue
	stopWatch context.CancelFunc
	lastBusy  time.Time
}

func newLobby(ctx context.Context, cluster directory, dial DialFunc, maxWait time.Duration) *lobby {
	l := &lobby{ctx: ctx, cluster: cluster, dial: dial, maxWait: maxWait, queues: map[destination]*watchedQueue{}}
	context.AfterFunc(ctx, func() { l.sweep(time.Now().Add(maxWait)) }) // Every wait is over.
	return l
}

// hold takes over a connection and its ticket.
func (l *lobby) hold(client *net.TCPConn, ticket *ticket, to destination) {
	ticket.hold()
	l.queueFor(to).add(waiter{client: client, ticket: ticket, deadline: time.Now().Add(l.maxWait)})
}

func (l *lobby) queueFor(to destination) *queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[to]
	if q == nil {
		ctx := logr.NewContext(l.ctx, logr.FromContextOrDiscard(l.ctx).WithValues("service", to.service.String(), "port", to.port))
		watchCtx, stop := context.WithCancel(ctx)
		q = &watchedQueue{queue: &queue{ctx: ctx, dial: l.dial}, stopWatch: stop}
		l.queues[to] = q
		go l.cluster.watchPods(watchCtx, to, q.setPods)
	}
	q.lastBusy = time.Now()
	return q.queue
}

// sweep drops the connections that wait in vain, and the queues that are no longer used.
func (l *lobby) sweep(now time.Time) {
	l.mu.Lock()
	queues := slices.Collect(maps.Values(l.queues))
	l.mu.Unlock()
	for _, q := range queues { // This asks the kernel about every connection, so it must not hold up other queues.
		q.sweep(now)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for to, q := range l.queues {
		switch {
		case q.busy():
			q.lastBusy = now
		case now.Sub(q.lastBusy) > watchLinger:
			q.stopWatch()
			delete(l.queues, to)
		}
	}
}
