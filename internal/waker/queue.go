package waker

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// queue holds the connections for one destination, and hands them to its ready pods in turn, oldest first.
// A held connection has no goroutine and no buffer: what its client has sent stays in the kernel.
type queue struct {
	ctx  context.Context
	dial DialFunc

	mu      sync.Mutex
	waiting []waiter
	// dialing counts the connections that have left waiting for a dial, and return if that fails.
	dialing int
	pods    []*pod
	turn    int
}

type waiter struct {
	client   *net.TCPConn
	ticket   *ticket
	deadline time.Time
}

func (w waiter) drop(why outcome) {
	w.ticket.drop(why)
	reset(w.client)
}

func (q *queue) add(w waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, w)
	q.dispatch()
}

func (q *queue) setPods(addresses []netip.AddrPort) {
	q.mu.Lock()
	defer q.mu.Unlock()
	known := make(map[netip.AddrPort]*pod, len(q.pods))
	for _, p := range q.pods {
		known[p.address] = p
	}
	q.pods = nil
	for _, address := range addresses {
		if known[address] == nil {
			known[address] = &pod{address: address}
		}
		q.pods = append(q.pods, known[address])
	}
	q.dispatch()
}

func (q *queue) busy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)+q.dialing > 0
}

// dispatch starts as many dials as the pods can take. The caller holds the lock.
func (q *queue) dispatch() {
	for len(q.waiting) > 0 {
		p := q.nextPod(time.Now())
		if p == nil {
			return
		}
		w := q.waiting[0]
		q.waiting[0] = waiter{} // Or the array would keep the connection in memory.
		q.waiting = q.waiting[1:]
		q.dialing++
		p.dialing++
		go q.connect(w, p, p.dialTimeout())
	}
}

func (q *queue) nextPod(now time.Time) *pod {
	for range q.pods {
		q.turn = (q.turn + 1) % len(q.pods)
		if p := q.pods[q.turn]; p.available(now) {
			return p
		}
	}
	return nil
}

// connect joins a connection to a pod, or puts it back. Nothing has been read from it, so another try is always safe.
func (q *queue) connect(w waiter, p *pod, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(q.ctx, timeout)
	defer cancel()
	server, err := q.dial(ctx, p.address)

	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.dispatch()
	q.dialing--
	p.dialing--
	if err == nil {
		p.failures, p.restsUntil = 0, time.Time{}
		join(q.ctx, w.client, server, w.ticket)
		return
	}
	now := time.Now()
	q.rest(p, err, now)
	if now.Before(w.deadline) && q.ctx.Err() == nil {
		q.waiting = slices.Insert(q.waiting, 0, w)
	} else {
		w.drop(outcomeTimedOut)
	}
}

// rest leaves a pod alone for a moment after a dial has failed. Dials that fail together count once.
func (q *queue) rest(p *pod, err error, now time.Time) {
	if now.Before(p.restsUntil) {
		return
	}
	if p.failures++; p.failures == failuresWorthLogging {
		logr.FromContextOrDiscard(q.ctx).Info("Cannot connect to a ready pod; check that it listens, and that NetworkPolicies admit the waker", "reason", err.Error())
	}
	p.restsUntil = now.Add(p.pause())
	time.AfterFunc(p.pause(), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.dispatch()
	})
}

// sweep drops the connections whose time is up, or whose client has gone.
func (q *queue) sweep(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	timedOut := 0
	q.waiting = slices.DeleteFunc(q.waiting, func(w waiter) bool {
		switch {
		case abandoned(w.client):
			w.drop(outcomeAbandoned)
		case !now.Before(w.deadline):
			w.drop(outcomeTimedOut)
			timedOut++
		default:
			return false
		}
		return true
	})
	if timedOut > 0 {
		logr.FromContextOrDiscard(q.ctx).Info("Closed connections that no pod took within --max-wait", "connections", timedOut, "readyPods", len(q.pods))
	}
}
