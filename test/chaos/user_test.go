package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// user keeps one app busy with releases, commands and changes of load, and waits for the outcome of each.
type user struct {
	*app
	dice          *rand.Rand
	rounds        atomic.Int64
	leaving, gone atomic.Bool
	// edits counts the user's edits of specs, and meddled lists all that the user has done beside giving commands.
	edits   int
	meddled []string
}

var userNames = flag.String("users", "", "the workloads that have users, such as config,statefulset,freeze,group; by default the brief run has all but those four")

// shapesInUse returns those that -users names, or else those of a brief or a full run.
func shapesInUse(t *testing.T) (chosen []shape) {
	usual := append([]shape{sleeper}, releasing...)
	all := slices.Concat(usual, []shape{configured, stateful, freezing, grouped})
	if *userNames == "" {
		return dose(usual, all)
	}
	for name := range strings.SplitSeq(*userNames, ",") {
		at := slices.IndexFunc(all, func(s shape) bool { return s.name == name })
		if at < 0 {
			t.Fatalf("-users: there is no workload %q; see the shapes in manifests_test.go", name)
		}
		chosen = append(chosen, all[at])
	}
	return chosen
}

// startUsers has an app of each shape in use, until the function that it returns is called.
func (s *stage) startUsers(t *testing.T) (stop func()) {
	var running sync.WaitGroup
	for _, of := range shapesInUse(t) {
		u := &user{app: s.prepare(t, of), dice: dice(of.name)}
		u.fatalf = func(format string, args ...any) { t.Errorf(format, args...); runtime.Goexit() }
		s.users = append(s.users, u)
		running.Go(func() {
			defer u.gone.Store(true)
			u.create()
			u.awaitUp()
			for u.rounds.Add(1); !u.leaving.Load(); u.rounds.Add(1) {
				u.round()
			}
		})
	}
	stop = sync.OnceFunc(func() {
		for _, u := range s.users {
			u.leaving.Store(true)
		}
		running.Wait()
		for _, u := range s.users {
			t.Logf("%s: %d rounds, %d releases, and %q", u.name, u.rounds.Load()-1, u.newest-1, u.meddled)
		}
	})
	t.Cleanup(stop)
	s.awaitUsers(t)
	return stop
}

// rounds counts those that all users have begun.
func (s *stage) rounds() (sum int64) {
	for _, u := range s.users {
		sum += u.rounds.Load()
	}
	return sum
}

// awaitUsers waits until every user has seen the end of what is under way.
func (s *stage) awaitUsers(t *testing.T) {
	t.Helper()
	var before []int64
	for _, u := range s.users {
		before = append(before, u.rounds.Load())
	}
	for i, u := range s.users {
		harness.EventuallyWithin(t, 3*patience, func() error {
			if u.rounds.Load() == before[i] && !u.gone.Load() {
				return fmt.Errorf("%s does not get on", u.namespace)
			}
			return nil
		})
		if u.gone.Load() {
			t.Fatalf("the user of %s has given up", u.namespace)
		}
	}
}

func (u *user) dawdle() { time.Sleep(time.Duration(u.dice.Int64N(int64(time.Second)))) }

func (u *user) changeLoad() {
	pods := 2 * u.dice.IntN(3)
	if u.resize(pods); pods > 0 {
		u.awaitSize(pods)
		return
	}
	// It gets time to fall asleep, but need not: a leader must see all of idleAfter itself, and may not live that long.
	u.await("at most one pod", func(s scene) bool { return s.get("Deployment/web").Spec.Replicas <= 1 })
	time.Sleep(5 * time.Second)
}

func (u *user) round() {
	switch u.name {
	case sleeper.name:
		u.changeLoad()
	case freezing.name:
		u.releaseThroughFreezes()
	case grouped.name:
		u.releaseWithPartner()
	default:
		u.releaseAtRandom()
	}
}

func (u *user) releaseAtRandom() {
	setVersion, goBack := u.setVersion, u.setVersion
	if inPlace(u.shape) && !u.configured {
		setVersion, goBack = pick(u.dice, u.setVersion, u.replace), pick(u.dice, u.setVersion, u.replace, u.undo)
	}
	u.releaseBy(setVersion)
	if u.dawdle(); u.dice.IntN(2) == 0 {
		u.resize(2 + u.dice.IntN(4))
	}
	if u.dice.IntN(2) == 0 {
		u.awaitGate()
		u.meddleAtTimes()
	}
	switch u.dice.IntN(7) {
	case 0:
		u.promoteFull()
		u.awaitPromoted()
	case 1: // A second release overtakes the first.
		u.release()
		u.finish()
	case 2:
		u.abort()
		u.awaitAborted()
		u.meddleAtTimes()
		u.retry()
		u.finish()
	case 3:
		u.abort()
		u.resize(2 + u.dice.IntN(4))
		u.awaitAborted()
		goBack(u.stable)
		u.awaitPromoted()
	default:
		u.finish()
	}
}
