package poll

import (
	"context"
	"sync"
	"time"
)

const (
	// laneWidth bounds the requests in one lane of a source that have just begun.
	laneWidth = 16
	// slowAfter is how long a request keeps its place in a lane. It then goes on without one, so that
	// a lane starts at least 64 requests a second however slow they are.
	slowAfter = 250 * time.Millisecond
	// maxRetries bounds the requests under way for one workload's queries that timed out last time.
	maxRetries = 4
)

// slots is a semaphore that serves its callers in order.
type slots chan struct{}

// take waits for a slot. The function that gives it back may be called more than once.
func (s slots) take(ctx context.Context) (giveBack func(), err error) {
	select {
	case s <- struct{}{}:
		return sync.OnceFunc(func() { <-s }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// lanes pace the requests to one source. Queries that are new, or that timed out last time, wait apart
// from those that are being answered, so no number of them delays those.
type lanes struct{ untried, answered, timedOut slots }

func newLanes() lanes {
	return lanes{untried: make(slots, laneWidth), answered: make(slots, laneWidth), timedOut: make(slots, laneWidth)}
}

// retries returns the slots of the least busy workload that uses a probe. The caller holds the Poller's lock.
func (pr *probe) retries() (retries slots) {
	for _, u := range pr.uses {
		if retries == nil || len(u.binding.retries) < len(retries) {
			retries = u.binding.retries
		}
	}
	return retries
}

// paced calls request when its turn has come, unless ctx ends first. retries may be nil.
func paced(ctx context.Context, lane, retries slots, request func()) {
	if retries != nil {
		giveBack, err := retries.take(ctx)
		if err != nil {
			return
		}
		defer giveBack()
	}
	leave, err := lane.take(ctx)
	if err != nil {
		return
	}
	defer leave()
	defer time.AfterFunc(slowAfter, leave).Stop()
	request()
}
