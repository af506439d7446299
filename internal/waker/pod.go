package waker

import (
	"net/netip"
	"time"
)

const (
	// dialsAtOnce paces the burst on a pod that has just started. While its backlog is full, dials
	// do not complete, so the other connections stay in the queue, where the next pod can take them.
	dialsAtOnce = 16
	// After a first failure a pod is left alone for firstPause, and a first dial may take firstDialTimeout. Both
	// double with each failure in a row. The timeout starts short because the kernel repeats a lost SYN only after a second.
	firstPause       = 15 * time.Millisecond
	firstDialTimeout = 250 * time.Millisecond
	maxDoublings     = 4
	// failuresWorthLogging is more than a pod that is only a little late to listen will cause.
	failuresWorthLogging = 8
)

// pod is a ready pod's address, and how dialling it has gone. Its queue's lock guards it.
type pod struct {
	address netip.AddrPort
	dialing int
	// failures counts those since the last success.
	failures   int
	restsUntil time.Time
}

// available reports whether the pod may be dialled. One that is failing holds up only one connection at a time.
func (p *pod) available(now time.Time) bool {
	if p.failures > 0 {
		return p.dialing == 0 && !now.Before(p.restsUntil)
	}
	return p.dialing < dialsAtOnce
}

func (p *pod) pause() time.Duration { return firstPause << min(p.failures-1, maxDoublings) }

func (p *pod) dialTimeout() time.Duration { return firstDialTimeout << min(p.failures, maxDoublings) }
