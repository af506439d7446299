package poll

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/source"
)

func worker(i int) kube.Key { return kube.Key{Namespace: "shop", Name: fmt.Sprint("worker-", i)} }

func TestAThousandQueuesFillAFewRequests(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		p.Lead()
		a.after(0, func() { a.batch, a.value = 250, 7 })
		for i := range 1000 {
			p.Bind(worker(i), queries("a", fmt.Sprint(i)), i < 100)
			time.Sleep(13 * time.Millisecond) // They begin at all times.
		}
		a.after(time.Minute, func() { a.calls, a.answered = 0, nil })
		a.after(time.Minute, func() {
			// The sleepers take 40 rounds of one request. In 4 of those, the rest fill 3 more.
			if a.calls > 40+4*3 || len(a.answered) != 40*100+4*900 || a.largest != 250 {
				t.Errorf("%d requests of up to %d questions, with %d answers", a.calls, a.largest, len(a.answered))
			}
		})
		wantValue(t, p, worker(999), "7 <nil>")
	})
}

func TestASlowQuestionDoesNotSpoilItsBatch(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		const mates = 99
		a.after(0, func() { a.batch, a.value = 100, 7 })
		p.Bind(web, queries("a", "slow"), false)
		for i := range mates {
			p.Bind(worker(i), queries("a", fmt.Sprint(i)), false)
		}
		a.after(time.Second, func() { a.hangs = true })
		for range 120 {
			time.Sleep(time.Second)
			for i := range mates {
				wantValue(t, p, worker(i), "7 <nil>")
			}
		}
		wantValue(t, p, web, "no answer in time")
		a.after(0, func() { a.calls = 0 })
		a.after(time.Minute, func() {
			if a.hangs = false; a.calls > 4+3 {
				t.Errorf("%d requests in four rounds, so the others are not in one batch again", a.calls)
			}
		})
		a.after(time.Minute, func() { a.largest = 0 })
		a.after(time.Minute, func() {
			if a.largest != mates+1 {
				t.Errorf("once it is quick, the largest batch is %d", a.largest)
			}
		})
	})
}

func TestWorkInFlightIsNeverIdle(t *testing.T) {
	for inFlight, want := range map[float64]plan.Level{0: plan.Idle, 1: plan.Busy} {
		u := &use{probe: &probe{last: read(source.Answer{Value: 2, InFlight: inFlight}, source.Queue, time.Now(), 0)}, query: annotation.Query{WakeAbove: 10}}
		if u.judge(time.Now()); u.reading.Level != want {
			t.Errorf("with %g in flight: got %+v", inFlight, u.reading)
		}
	}
}

func TestPartitionsCapTheValueButNotTheLevel(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		a.after(0, func() { a.value, a.mostPods = 1000, 3 })
		lag := queries("a", "q")
		lag[0].WakeAbove = 500
		for target, want := range map[string]string{"10": "30 <nil>", "20": "60 <nil>", "400": "1000 <nil>"} {
			lag[0].Target.AverageValue = new(resource.MustParse(target))
			p.Bind(web, lag, false)
			wantValue(t, p, web, want)
			if r := p.Readings(web)["load"]; r.Level != plan.Busy || r.Value != 1000 || r.MostPods != 3 {
				t.Errorf("the planner would see %+v", r)
			}
		}
	})
}

func TestARecordGetsOnlyWhatItsNamespaceMayAsk(t *testing.T) {
	bubble(t, func(t *testing.T, p *Poller, a, _ *server) {
		outsider := kube.Key{Namespace: "bank", Name: "web"}
		a.after(0, func() { a.value = 7 })
		p.SetSources(map[string]source.Entry{"a": a.entry("shop")})
		p.Bind(web, queries("a", "q"), false)
		wantValue(t, p, web, "7 <nil>")
		p.Bind(outsider, queries("a", "q"), false)
		wantValue(t, p, outsider, `source "a" is not open to this namespace`)
		if r := p.Readings(outsider)["load"]; r.Value != 0 || r.Level != plan.Unknown {
			t.Errorf("the planner would see %+v", r)
		}

		p.SetSources(map[string]source.Entry{"a": a.entry("bank")})
		wantValue(t, p, outsider, "7 <nil>")
		wantValue(t, p, web, "not open")

		sql := queries("a", "SELECT 1")
		sql[0].Kind = source.SQL
		p.Bind(outsider, sql, false)
		wantValue(t, p, outsider, "takes no sql keys")
		a.after(0, func() { a.calls = 0 })
		a.after(time.Minute, func() {
			if a.calls > 0 {
				t.Errorf("%d requests for queries that are refused", a.calls)
			}
		})
	})
}

func TestSourcesAreReplacedWhileTheyRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung, kept, moved := &server{hangs: true}, &server{value: 1}, &server{value: 2}
		p := New(map[string]source.Entry{"a": hung.entry(), "b": kept.entry()}, 15*time.Second)
		told, reconsidered := make(chan kube.Key, 10), 0
		p.OnChange(func(hpa kube.Key) { told <- hpa })
		p.OnSources(func() { reconsidered++ })
		go p.Run(t.Context())
		p.Bind(web, queries("a", "slow"), false)
		p.Bind(worker(0), queries("b", "q"), false)
		wantValue(t, p, worker(0), "1 <nil>")
		<-told

		p.SetSources(map[string]source.Entry{"a": moved.entry(), "b": kept.entry()})
		wantValue(t, p, web, "2 <nil>")
		if closed := []int{hung.closed, kept.closed, moved.closed}; !slices.Equal(closed, []int{1, 0, 0}) || kept.calls != 1 || reconsidered != 0 {
			t.Errorf("after a new address: closed %v, asked the other source %d times, and reconsidered %d times", closed, kept.calls, reconsidered)
		}
		for len(told) > 0 {
			if hpa := <-told; hpa != web {
				t.Errorf("told %v", hpa)
			}
		}

		p.SetSources(map[string]source.Entry{"b": kept.entry()})
		wantValue(t, p, web, `there is no source "a"`)
		if moved.closed != 1 || reconsidered != 1 || len(told) != 1 {
			t.Errorf("after a removal: closed %d times, reconsidered %d times, and told %d", moved.closed, reconsidered, len(told))
		}
	})
}
