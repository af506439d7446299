package kube

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// lagging is a watch of a server whose changes have the versions 1, 2, 3 and so on. It sends only when told to.
type lagging struct {
	*watch.RaceFreeFakeWatcher
	sent int
}

func (l *lagging) send(upTo int) {
	for l.sent < upTo {
		l.sent++
		l.Modify(object("a", strconv.Itoa(l.sent), ""))
	}
}

// follower is a cache, as far as streams can tell.
type follower struct {
	watch.Interface
	server *lagging
	cancel context.CancelFunc

	mu    sync.Mutex
	got   []string
	ended bool
}

func follow(t *testing.T, all *streams, of subject, after string) *follower {
	f := &follower{server: &lagging{RaceFreeFakeWatcher: watch.NewRaceFreeFake()}}
	f.server.sent, _ = strconv.Atoi(after)
	ctx, cancel := context.WithCancel(t.Context())
	events, err := all.watch(ctx, of, after, func(ctx context.Context) (watch.Interface, error) {
		context.AfterFunc(ctx, f.server.Stop)
		return f.server, nil
	}, func(event watch.Event) (watch.Event, bool) { return event, true })
	if err != nil {
		t.Fatal(err)
	}
	f.Interface, f.cancel = events, cancel
	t.Cleanup(f.leave)
	go f.read(ctx)
	synctest.Wait()
	return f
}

func (f *follower) read(ctx context.Context) {
	for more := true; more; {
		var event watch.Event
		select {
		case <-ctx.Done():
			return
		case event, more = <-f.ResultChan():
		}
		f.mu.Lock()
		if changed, is := event.Object.(*metav1.PartialObjectMetadata); is {
			f.got = append(f.got, changed.ResourceVersion)
		} else if more {
			f.got = append(f.got, string(event.Type))
		}
		f.ended = !more
		f.mu.Unlock()
	}
}

func (f *follower) leave() {
	f.cancel()
	f.Stop()
}

func (f *follower) state() (string, bool) {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return fmt.Sprint(f.got), f.ended
}

func (f *follower) expect(t *testing.T, want string, wantEnded bool) {
	t.Helper()
	if got, ended := f.state(); got != want || ended != wantEnded {
		t.Errorf("got %s (ended: %t), want %s (%t)", got, ended, want, wantEnded)
	}
}

func openOf(followers ...*follower) int {
	synctest.Wait()
	return len(slices.DeleteFunc(slices.Clone(followers), func(f *follower) bool { return f.server.IsStopped() }))
}

func TestEachReaderGetsEveryEventOnceAndOneWatchIsLeft(t *testing.T) {
	const changes = 60
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			random, all := rand.New(rand.NewPCG(seed, 0)), &streams{}
			var followers []*follower
			// starts has those that are still reading.
			starts := map[*follower]int{}
			for latest := 1; latest < changes; latest++ {
				switch some := random.IntN(max(1, len(followers))); {
				case len(starts) == 0 || random.IntN(6) == 0:
					start := max(1, latest-random.IntN(5))
					followers = append(followers, follow(t, all, subject{}, strconv.Itoa(start)))
					starts[followers[len(followers)-1]] = start
				case len(starts) > 1 && random.IntN(12) == 0:
					followers[some].leave()
					delete(starts, followers[some])
				default:
					followers[some].server.send(latest - random.IntN(3))
				}
			}
			for _, f := range followers {
				f.server.send(changes)
			}
			for f, start := range starts {
				var want []int
				for version := start + 1; version <= changes; version++ {
					want = append(want, version)
				}
				f.expect(t, fmt.Sprint(want), false)
			}
			if open := openOf(followers...); open != 1 || t.Failed() {
				t.Fatalf("seed %d leaves %d watches open", seed, open)
			}
		})
	}
}

func TestAStreamedListingIsNotShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &streams{}
		first, second := follow(t, all, subject{}, "5"), follow(t, all, subject{}, "")
		second.server.Add(object("a", "7", ""))
		second.server.Add(object("b", "2", ""))
		third := follow(t, all, subject{}, "")
		if open := openOf(first, second, third); open != 3 {
			t.Errorf("%d watches are open during the listings", open)
		}
		end := object("", "7", "")
		end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		second.server.Action(watch.Bookmark, end)
		if open := openOf(first, second); open != 1 {
			t.Errorf("%d watches are open after the listing", open)
		}
		first.server.send(8)
		first.expect(t, "[6 7 8]", false)
		second.expect(t, "[7 2 7 8]", false)
		third.expect(t, "[]", false)
	})
}

func TestOnlyTheSameSubjectIsShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &streams{}
		var followers []*follower
		for _, of := range []subject{{}, {namespace: "shop"}, {labels: "app"}, {fields: "metadata.name=a"}, {form: jsonForm}, {resource: namespacesResource}} {
			followers = append(followers, follow(t, all, of, "5"))
		}
		// An aggregated API may have versions of its own making.
		followers = append(followers, follow(t, all, subject{}, "x"))
		if open := openOf(followers...); open != len(followers) {
			t.Errorf("%d of %d watches are open", open, len(followers))
		}
	})
}

func TestAllReadersLearnOfTheEnd(t *testing.T) {
	for want, end := range map[string]func(*lagging){
		"[]":      (*lagging).Stop,
		"[ERROR]": func(server *lagging) { server.Error(&metav1.Status{}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			all := &streams{}
			first, second := follow(t, all, subject{}, "5"), follow(t, all, subject{}, "9")
			end(first.server)
			first.expect(t, want, true)
			second.expect(t, want, true)
			if counts := all.count(); len(counts) > 0 {
				t.Errorf("it still counts %v", counts)
			}
		})
	}
}

func TestAWatchLastsUntilItsLastReaderLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &streams{}
		first, second := follow(t, all, subject{}, "5"), follow(t, all, subject{}, "5")
		first.leave()
		synctest.Wait()
		first.server.send(6)
		second.expect(t, "[6]", false)
		if second.leave(); openOf(first, second) != 0 {
			t.Error("a watch is open with no reader")
		}
	})
}
