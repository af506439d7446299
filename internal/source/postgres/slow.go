package postgres

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	mostSlowQueries = 1024
	// slowFor is how long a query counts as slow after it last timed out. So one that never gets its turn is tried again.
	slowFor = 2 * time.Minute
)

// slowLane lets the queries that timed out lately run only one at a time, so that they leave the other connections to the rest.
type slowLane struct {
	queries *cache.LRUExpireCache
	running sync.Mutex
}

func newSlowLane() *slowLane { return &slowLane{queries: cache.NewLRUExpireCache(mostSlowQueries)} }

// admit reports whether a query may run now. If so, call done when it has ended.
func (l *slowLane) admit(query string) (done func(), ok bool) {
	if _, slow := l.queries.Get(query); !slow {
		return func() {}, true
	}
	return l.running.Unlock, l.running.TryLock()
}

func (l *slowLane) record(query string, timedOut bool) {
	if timedOut {
		l.queries.Add(query, nil, slowFor)
	} else {
		l.queries.Remove(query)
	}
}
