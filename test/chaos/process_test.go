package chaos

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

var fullKills = flag.Int("kills", 200, "how many leaders a full run kills")

// killLeaders kills each leader just after one of its first writes, before it has the answer, or else at a random time.
// None lives for more than a few seconds, and every user's commands must have their outcome all the same.
func (s *stage) killLeaders(t *testing.T) {
	d, kills, midWrite := dice("kills"), dose(2, *fullKills), 0
	start, roundsBefore := time.Now(), s.rounds()
	for range kills {
		if slices.ContainsFunc(s.users, func(u *user) bool { return u.gone.Load() }) {
			t.Fatal("a user has given up")
		}
		p, replica := leader(t, s.pods...)
		var left atomic.Int64
		left.Store(1 + d.Int64N(20))
		p.proxy.afterWrite.Store(new(func(*http.Request) {
			if left.Add(-1) == 0 {
				p.kill()
			}
		}))
		select {
		case <-replica.Ended():
			midWrite++
		case <-time.After(time.Duration(d.Int64N(int64(4 * time.Second)))):
			p.kill()
		}
		p.proxy.afterWrite.Store(nil)
	}
	t.Logf("%d kills, %d of them between a write and its answer, in %s. Meanwhile the users finished %d rounds",
		kills, midWrite, time.Since(start).Round(time.Second), s.rounds()-roundsBefore)
}

func (s *stage) storm(t *testing.T) {
	chances := map[mishap]float64{conflict: 0.08, throttled: 0.04, failure: 0.06, lostAnswer: 0.08, delay: 0.08, lag: 0.1, cut: 0.1, expired: 0.4}
	s.weather.set(chances, "")
	defer s.weather.set(nil, "")
	time.Sleep(dose(6*time.Second, 2*time.Minute))
	harness.EventuallyWithin(t, patience, func() error {
		for m := range chances {
			if s.weather.tally()[m] == 0 {
				return fmt.Errorf("no %s has been injected", m)
			}
		}
		return nil
	})
	t.Log(s.weather.tally())
}

func (s *stage) restartControlPlane(t *testing.T) {
	d := dice("restarts")
	for range dose(1, 2) {
		for _, part := range []harness.Part{harness.Etcd, harness.APIServer} {
			must(t, s.observer.catchUp(t.Context()))
			must(t, s.cluster.Kill(part))
			time.Sleep(time.Duration(d.Int64N(int64(dose(time.Second, 20*time.Second)))))
			must(t, s.cluster.Restart(part))
			if *full {
				s.awaitUsers(t)
			}
		}
	}
}

// restartAtRest has a new leader take over a cluster in which nothing changes. An HPA or a delay
// may still move something, so it tries until one takeover has cost nothing.
func (s *stage) restartAtRest(t *testing.T) {
	harness.EventuallyWithin(t, patience, func() error {
		mark := s.cluster.Mark()
		old, _ := leader(t, s.pods...)
		old.shutDown()
		_, replica := leader(t, s.pods...)
		for _, u := range s.users {
			harness.EventuallyWithin(t, patience, func() error {
				page, _ := replica.Metrics() // One that has lost its Lease has no page.
				if passed := slices.ContainsFunc(strings.Split(page, "\n"), func(line string) bool {
					return strings.HasPrefix(line, "rollout_reconcile_count") && strings.Contains(line, u.namespace)
				}); page != "" && u.releases() && !passed {
					return errors.New("no pass over " + u.namespace)
				}
				return nil
			})
		}
		time.Sleep(2 * time.Second)
		writes, err := s.operator.Writes(mark)
		if err == nil && (len(writes) > 0 || !replica.Leads()) {
			err = fmt.Errorf("the new leader lost its Lease, or wrote: %v", writes)
		}
		return err
	})
}
