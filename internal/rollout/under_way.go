package rollout

import (
	"sync"

	"evenkeel.dev/evenkeel/internal/kube"
)

// underWay follows the passes that are running, to spare a Rollout another for a change that one of them has seen.
// A pass observes again after each write, and the watch often tells of that very write before the server's answer does.
type underWay struct {
	mu     sync.Mutex
	passes map[kube.Key]arrivals
}

// arrivals says whether changes have come since a pass began, and since it last observed.
type arrivals struct{ sinceStart, sinceObserving bool }

func newUnderWay() *underWay { return &underWay{passes: map[kube.Key]arrivals{}} }

func (u *underWay) begin(key kube.Key) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.passes[key] = arrivals{}
}

// tell leaves a change that is in its cache to the running pass. It reports false if there is none.
func (u *underWay) tell(key kube.Key) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	_, running := u.passes[key]
	if running {
		u.passes[key] = arrivals{sinceStart: true, sinceObserving: true}
	}
	return running
}

// observing is called before a pass reads the caches.
func (u *underWay) observing(key kube.Key) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.passes[key] = arrivals{sinceStart: u.passes[key].sinceStart}
}

// end reports whether the changes call for another pass. One in which something has failed has not dealt with those that it saw.
func (u *underWay) end(key kube.Key, succeeded bool) (again bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	came := u.passes[key]
	delete(u.passes, key)
	return came.sinceObserving || came.sinceStart && !succeeded
}
