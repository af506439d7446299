package poll

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source"
)

// server answers at once, but for the requests with a query that starts with "slow" while it hangs.
type server struct {
	mu                            sync.Mutex
	value                         float64
	mostPods                      int32
	err                           error
	hangs                         bool
	batch, largest                int
	calls, open, mostOpen, closed int
	// answered has the times of the answers.
	answered []time.Time
}

// config is equal only to that of the same server.
type config struct {
	id     string
	server *server
}

func (config) Validate() error       { return nil }
func (c config) Open() source.Source { return c.server }

func (s *server) entry(namespaces ...string) source.Entry {
	return source.Entry{Kind: source.Kind{Name: "Prometheus", Family: source.Prometheus}, Config: config{fmt.Sprintf("%p", s), s}, Namespaces: namespaces}
}

func (s *server) BatchSize() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(s.batch, 1)
}

func (s *server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed++
}

func (s *server) Read(ctx context.Context, questions []source.Question) (answers []source.Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.largest = s.calls+1, max(s.largest, len(questions))
	if !s.hangs || !slices.ContainsFunc(questions, func(q source.Question) bool { return strings.HasPrefix(q.Text, "slow") }) {
		for range questions {
			s.answered = append(s.answered, time.Now())
			answers = append(answers, source.Answer{Value: s.value, MostPods: s.mostPods, Err: s.err})
		}
		return answers
	}
	s.open++
	s.mostOpen = max(s.mostOpen, s.open)
	s.mu.Unlock()
	<-ctx.Done()
	s.mu.Lock()
	s.open--
	return source.Fail(questions, egress.ErrTimeout)
}

// after waits on the test's fake clock, then lets edit see and change the server.
func (s *server) after(d time.Duration, edit func()) {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

var web = kube.Key{Namespace: "shop", Name: "web"}

func queries(from, text string) []annotation.Query {
	return []annotation.Query{{Name: "load", Source: from, Kind: source.Prometheus, Question: source.Question{Text: text}}}
}

func bubble(t *testing.T, test func(t *testing.T, p *Poller, a, b *server)) {
	synctest.Test(t, func(t *testing.T) {
		a, b := &server{}, &server{}
		p := New(map[string]source.Entry{"a": a.entry(), "b": b.entry()}, 15*time.Second)
		go p.Run(t.Context())
		test(t, p, a, b)
	})
}

func wantValue(t *testing.T, p *Poller, hpa kube.Key, want string) {
	t.Helper()
	synctest.Wait()
	value, _, err := p.Value(hpa.Namespace, plan.ID(hpa.Name), "load")
	if got := fmt.Sprint(value, " ", err); !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOutcomes(t *testing.T) {
	now := time.Now()
	for want, answer := range map[string]source.Answer{
		"NaN": {Value: math.NaN()}, "infinite": {Value: math.Inf(-1)}, "negative": {Value: -1}, "too large": {Value: 1e300},
		"stale": {Value: 1, At: now.Add(-time.Hour)}, "empty": {Empty: true}, "down": {Value: 1, InFlight: 1, Err: errors.New("down")},
		"rate of queries": {Err: &egress.RateLimitError{}},
	} {
		u := &use{probe: &probe{last: read(answer, source.SQL, now, 0)}, query: annotation.Query{EmptyIsZero: want != "empty"}}
		if u.judge(now); u.reading.Level != plan.Unknown || !strings.Contains(u.reading.Problem, want) {
			t.Errorf("got %+v, want unknown and %q", u.reading, want)
		}
	}
}

func TestEqualQueriesShareARequest(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		a.after(0, func() { a.value = 7 })
		long := kube.Key{Namespace: "other", Name: strings.Repeat("x", 200)}
		for _, hpa := range []kube.Key{web, long} {
			p.Bind(hpa, queries("a", "q"), false)
			wantValue(t, p, hpa, "7 <nil>")
		}
		wantValue(t, p, kube.Key{Namespace: "other", Name: "web"}, "no HPA")
		a.after(20*time.Second, func() {
			if a.calls != 2 {
				t.Errorf("%d requests in two rounds", a.calls)
			}
		})
		p.Bind(web, nil, false)
		p.Bind(long, nil, false)
		a.after(time.Minute, func() {
			if a.calls != 2 || len(p.bindings)+len(p.feeds["a"].probes) > 0 {
				t.Errorf("after unbinding: %d requests, and %v", a.calls, p.bindings)
			}
		})
	})
}

// bindSlow binds workloads of twenty slow queries each. The first of each is named "load".
func bindSlow(p *Poller, workloads int) {
	for i := range workloads {
		all := queries("a", fmt.Sprint("slow ", i))
		for j := range 19 {
			all = append(all, annotation.Query{Name: fmt.Sprint(j), Source: "a", Kind: source.Prometheus, Question: source.Question{Text: fmt.Sprint("slow ", i, j)}})
		}
		p.Bind(kube.Key{Name: fmt.Sprint(i)}, all, false)
	}
}

func TestHangingQueriesDelayNoOtherWorkload(t *testing.T) {
	for name, answeredAtFirst := range map[string]bool{"from the start": false, "all of a sudden": true} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
				const workloads = 10
				p.Lead()
				p.Bind(web, queries("a", "q"), true)
				a.after(0, func() { a.hangs = !answeredAtFirst })
				bindSlow(p, workloads)
				a.after(time.Second, func() { a.hangs, a.answered = true, []time.Time{time.Now()} })
				a.after(time.Minute, func() { a.mostOpen = 0 })
				a.after(3*time.Minute, func() {
					times := slices.Concat(a.answered, []time.Time{time.Now()})
					for i := range len(times) - 1 {
						if gap := times[i+1].Sub(times[i]); gap > 3*time.Second {
							t.Errorf("the sleeping workload was not polled for %s", gap)
						}
					}
					if a.mostOpen > workloads*maxRetries {
						t.Errorf("%d hanging requests at once", a.mostOpen)
					}
				})
				wantValue(t, p, kube.Key{Name: "9"}, "no answer in time")
				a.after(0, func() { a.hangs = false })
				time.Sleep(Timeout + p.interval)
				wantValue(t, p, kube.Key{Name: "9"}, "0 <nil>")
			})
		})
	}
}

func TestABackloggedSourceExpiresAndDelaysNoOther(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		const workloads = 150
		bindSlow(p, workloads)
		p.Bind(web, queries("b", "q"), false)
		a.after(time.Second, func() { a.hangs = true })
		a.after(45*time.Second, func() {
			if most := 2 * laneWidth * int(1+Timeout/slowAfter); a.mostOpen > most {
				t.Errorf("%d requests at once, want at most %d", a.mostOpen, most)
			}
		})
		wantValue(t, p, web, "0 <nil>")
		stale := 0
		for i := range workloads {
			for _, r := range p.Readings(kube.Key{Name: fmt.Sprint(i)}) {
				if r.Level != plan.Unknown {
					t.Fatalf("the planner would see %+v", r)
				}
				if r.Problem == problemExpired {
					stale++
				}
			}
		}
		if stale == 0 {
			t.Error("no result expired")
		}
	})
}

func TestARateLimitWaitsForItsReset(t *testing.T) {
	for reset, wait := range map[time.Duration]time.Duration{90 * time.Second: 90 * time.Second, time.Hour: maxReset} {
		bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
			p.Lead()
			a.after(0, func() { a.value, a.err = 7, &egress.RateLimitError{Reset: reset} })
			p.Bind(web, queries("a", "q"), true)
			wantValue(t, p, web, "waits for the reset")
			p.Bind(web, queries("a", "q"), false) // Waking would poll at once.
			a.after(wait-time.Second, func() {
				if a.err = nil; a.calls != 1 {
					t.Errorf("%d requests before the reset", a.calls)
				}
			})
			time.Sleep(2 * time.Second)
			wantValue(t, p, web, "7 <nil>")
		})
	}
}

func TestOnlyTheLeaderPollsFastAndOnlyWhileAsleep(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		inAMinute := func(least, most int) {
			t.Helper()
			a.after(0, func() { a.calls = 0 })
			a.after(time.Minute, func() {
				if a.calls < least || a.calls > most {
					t.Errorf("%d requests in a minute, want %d to %d", a.calls, least, most)
				}
			})
		}
		p.Bind(web, queries("a", "q"), true)
		inAMinute(3, 5)
		p.Lead()
		inAMinute(40, 50)
		p.Bind(web, queries("a", "q"), false)
		inAMinute(3, 6)
	})
}

func TestStandbyDoesNotUndoAWake(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		p.Bind(web, queries("a", "q"), true)
		a.after(time.Second, func() { a.value = 50 })
		wantValue(t, p, web, "no result since the workload woke")
		p.Bind(web, queries("a", "q"), false)
		wantValue(t, p, web, "50 <nil>")
	})
}

func TestQueriesComeDueOnBeatsWithinTheirInterval(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, b *server) {
		for i := range 300 {
			time.Sleep(time.Millisecond)
			p.Bind(kube.Key{Name: fmt.Sprint(i)}, queries("a", fmt.Sprint(i)), false)
		}
		p.Bind(web, queries("b", "up"), false)
		a.after(5*time.Minute, func() { a.answered = nil })
		a.after(15*time.Second, func() {
			if beats := len(slices.CompactFunc(a.answered, time.Time.Equal)); beats < 30 || beats > 60 {
				t.Errorf("the queries ran at %d moments of an interval, want them spread over its 60 beats", beats)
			}
		})
		b.after(time.Hour, func() {
			for i, at := range b.answered[1:] {
				if gap := at.Sub(b.answered[i]); gap < 12*time.Second || gap > 15*time.Second {
					t.Errorf("a query ran again after %s, want 12 to 15 s", gap)
				}
			}
		})
	})
}
