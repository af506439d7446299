package replay

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evenkeel.dev/evenkeel/internal/inspect/replay/load"
)

const onCPU = "cpu/targetAverageUtilization=50"

var (
	gap = math.NaN()
	// onJobs gives a pod ten jobs.
	onJobs = []string{"maxReplicas=10", "prometheus.jobs/query=sum(jobs)", "prometheus.jobs/targetAverageValue=10"}
	nearly = cmp.Options{cmpopts.EquateApprox(0, 1e-9), cmpopts.EquateNaNs()}
)

func at(seconds float64) time.Time { return monday.Add(time.Duration(seconds * float64(time.Second))) }

// The HPA is evaluated at 7.5 s, and every 15 s from then on. Pods take 30 s to start.
func TestTotals(t *testing.T) {
	const hour = 3600
	jobs := func(more ...string) Workload { return web(slices.Concat(onJobs, more)...) }
	unbounded := web("wakeOnRequest=web")
	unbounded.Replicas = new(int32(3))
	for _, c := range []struct {
		name     string
		workload Workload
		load     load.Load
		want     Totals
	}{
		{"at rest over the target, which is no overload", jobs(), minutes("jobs", 40, 1, 42, 9), Totals{
			Minutes: 10, PodHours: 4 * 600.0 / hour, MinutesOverTarget: 9, Worst: Peak{1.05, at(60), "jobs", 4}, LeastPods: 4, MostPods: 4,
		}},
		{"at rest where the HPA rounds down to its tolerance", web("maxReplicas=10", onCPU), minutes("cpu", 2, 1, 2.22, 9), Totals{
			Minutes: 10, PodHours: 4 * 600.0 / hour, MinutesOverTarget: 9, Worst: Peak{1.11, at(60), "cpu", 4}, LeastPods: 4, MostPods: 4,
		}},
		{"a step up waits for a sync and the pods, and a step down for the window", jobs(), minutes("jobs", 20, 1, 40, 2, 20, 7), Totals{
			Minutes: 10, PodHours: (2*600 + 2*(472.5-67.5)) / hour, MinutesOverTarget: 37.5 / 60, MinutesOverloaded: 37.5 / 60,
			Worst: Peak{2, at(60), "jobs", 2}, SizeChanges: 2, LeastPods: 2, MostPods: 4,
		}},
		{"at the maximum", jobs(), minutes("jobs", 150, 6), Totals{
			Minutes: 6, PodHours: 1, MinutesOverTarget: 6, MinutesOverloaded: 6, MinutesAtMaximum: 6, Worst: Peak{1.5, at(0), "jobs", 10}, LeastPods: 10, MostPods: 10,
		}},
		{"a gap neither shrinks nor sleeps", jobs("minReplicas=0"), minutes("jobs", 40, 1, gap, 20, -1, 20, math.Inf(1), 19), Totals{
			Minutes: 60, PodHours: 4, MinutesUnknown: 59, Worst: Peak{1, at(0), "jobs", 4}, LeastPods: 4, MostPods: 4,
		}},
		{"fallback after a minute", jobs("fallbackReplicas=5"), minutes("jobs", 10, 1, gap, 4), Totals{
			Minutes: 5, PodHours: (300 + 4*(300-127.5)) / hour, MinutesUnknown: 4, Worst: Peak{1, at(0), "jobs", 1}, SizeChanges: 1, LeastPods: 1, MostPods: 5,
		}},
		{"sleep below wakeAbove, and a wake to the load's size", jobs("minReplicas=0", "idleAfter=2m", "prometheus.jobs/wakeAbove=1"), minutes("jobs", 5, 1, 1, 7, 30, 2), Totals{
			Minutes: 10, PodHours: (180 + 3*120.0) / hour, MinutesOverTarget: 0.5, MinutesOverloaded: 0.5, MinutesWaiting: 0.5, MinutesAsleep: 5,
			Worst: Peak{1, at(510), "jobs", 3}, SizeChanges: 2, Wakes: 1, MostPods: 3,
		}},
		{"a schedule sleeps through load", jobs("schedule.night/when=00:00-00:04 UTC", "schedule.night/maxReplicas=0"), minutes("jobs", 10, 10), Totals{
			Minutes: 10, PodHours: 0.1, MinutesOverTarget: 4.5, MinutesOverloaded: 4.5, MinutesWaiting: 4.5, MinutesAsleep: 4,
			Worst: Peak{1, at(270), "jobs", 1}, SizeChanges: 1, Wakes: 1, MostPods: 1,
		}},
		{"a request wakes a workload with no bounds to its size", unbounded, minutes("cpu", 0.02, 10, 1, 2), Totals{
			Minutes: 12, PodHours: 3 * (305 + 120.0) / hour, MinutesOverTarget: 0.5, MinutesOverloaded: 0.5, MinutesWaiting: 0.5, MinutesAsleep: 295.0 / 60,
			SizeChanges: 2, Wakes: 1, MostPods: 3,
		}},
		{"a pause", jobs("paused=true"), minutes("jobs", 0, 30, 30, 30), Totals{
			Minutes: 60, PodHours: 1, MinutesOverTarget: 30, MinutesOverloaded: 30, MinutesAtMaximum: 30, Worst: Peak{3, at(1800), "jobs", 1}, LeastPods: 1, MostPods: 1,
		}},
		{"a target finer than the HPA counts", jobs("prometheus.jobs/targetAverageValue=200u"), minutes("jobs", 0.0008, 1, 0.0016, 1), Totals{
			Minutes: 2, PodHours: (4*120 + 4*52.5) / hour, MinutesOverTarget: 37.5 / 60, MinutesOverloaded: 37.5 / 60,
			Worst: Peak{2, at(60), "jobs", 4}, SizeChanges: 1, LeastPods: 4, MostPods: 8,
		}},
	} {
		got := replayed(t, scenario(t, c.workload, Options{StartUp: 30 * time.Second}), c.load, RunOptions{})
		if diff := cmp.Diff(Result{Totals: c.want}, got, nearly); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestTrace(t *testing.T) {
	s := scenario(t, web(slices.Concat(onJobs, []string{"schedule.late/when=00:03-00:09 UTC", "schedule.late/minReplicas=6"})...), Options{StartUp: 90 * time.Second})
	got := replayed(t, s, minutes("jobs", 20, 1, 40, 2, gap, 1), RunOptions{Trace: true})
	want := Result{
		Trace: []Step{
			{Pods: 2, Ready: 2, Min: 1, Max: 10, Share: 1, Needed: 2},
			{Pods: 4, Ready: 2, Min: 1, Max: 10, Share: 2, Needed: 4, MinutesOverloaded: 1},
			{Pods: 4, Ready: 4, Min: 1, Max: 10, Share: 2, Needed: 4, MinutesOverloaded: 0.625},
			{Pods: 6, Ready: 4, Min: 6, Max: 10, Open: []string{"late"}, Share: gap, Needed: gap},
		},
		Totals: Totals{
			Minutes: 4, PodHours: (2*67.5 + 4*120 + 6*52.5) / 3600, MinutesOverTarget: 1.625, MinutesOverloaded: 1.625, MinutesUnknown: 1,
			Worst: Peak{2, at(60), "jobs", 2}, SizeChanges: 2, LeastPods: 2, MostPods: 6,
		},
	}
	if diff := cmp.Diff(want, got, nearly); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAHigherTargetDoesNotCureOverloadByTheOldYardstick(t *testing.T) {
	base, l := scenario(t, web("maxReplicas=10", onCPU), Options{}), minutes("cpu", 4, 10)
	lean, err := base.With(keys("cpu/targetAverageUtilization=100"))
	if err != nil {
		t.Fatal(err)
	}
	own, old := replayed(t, lean, l, RunOptions{}).Totals, replayed(t, lean, l, RunOptions{Yardstick: new(base.Yardstick())}).Totals
	if own.MinutesOverloaded != 0 || old.MinutesOverloaded != 10 || old.Worst.Share != 2 || own.PodHours != old.PodHours {
		t.Errorf("by its own yardstick %+v\nby the old one %+v", own, old)
	}
}

func TestWarmUpHoldsBackAWorkloadWhosePodsAreAllYoung(t *testing.T) {
	l := minutes("cpu", 0, 10, 2, 5)
	for warmUp, want := range map[string][]int32{"1s": {4, 4, 4, 4, 4}, "3m": {1, 1, 1, 4, 4}} {
		var got []int32
		for _, step := range replayed(t, scenario(t, web("maxReplicas=10", onCPU, "wakeOnRequest=web", "warmUp="+warmUp), Options{}), l, RunOptions{Trace: true}).Trace[10:] {
			got = append(got, step.Pods)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with a warmUp of %s: got %v, want %v", warmUp, got, want)
		}
	}
}

func TestSchedulesFollowDaylightSavingTime(t *testing.T) {
	s := scenario(t, web("maxReplicas=5", "schedule.early/when=01:00-04:00 Europe/Berlin", "schedule.early/minReplicas=5"), Options{})
	for from, want := range map[string]string{
		"2027-03-26T12:00:00Z": "Sat 00:00, Sat 03:00, Sun 00:00, Sun 02:00, Sun 23:00, Mon 02:00",
		"2027-10-29T12:00:00Z": "Fri 23:00, Sat 02:00, Sat 23:00, Sun 03:00, Mon 00:00, Mon 03:00",
	} {
		l := minutes("any", 0, 3*24*60)
		l.Start, _ = time.Parse(time.RFC3339, from)
		var changes []string
		trace := replayed(t, s, l, RunOptions{Trace: true}).Trace
		for i := 1; i < len(trace); i++ {
			if trace[i].Pods != trace[i-1].Pods {
				changes = append(changes, l.At(i).Format("Mon 15:04"))
			}
		}
		if got := strings.Join(changes, ", "); got != want {
			t.Errorf("from %s the size changes at %s UTC, want %s", from, got, want)
		}
	}
}

func TestAWindowOpensAfterMoreThanAYear(t *testing.T) {
	s := scenario(t, web("maxReplicas=5", "schedule.sale/when=2029-06-01 00:00-12:00 UTC", "schedule.sale/minReplicas=5"), Options{})
	l := minutes("any", 0, 1000)
	l.Step = 24 * time.Hour
	if got := replayed(t, s, l, RunOptions{}).Totals; math.Abs(got.PodHours-(24000+4*12)) > 1e-9 {
		t.Errorf("got %+v, want four more pods for 12 hours", got)
	}
}

func TestGoroutinesShareAScenario(t *testing.T) {
	s, l := scenario(t, web(slices.Concat(onJobs, []string{"minReplicas=0"})...), Options{}), minutes("jobs", 80, 50, 0, 50, 30, 50)
	want := replayed(t, s, l, RunOptions{Trace: true})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			derived, err := s.With(keys("maxReplicas=10"))
			for _, s := range []*Scenario{s, derived} {
				if got, runErr := Run(s, l, RunOptions{Trace: true}); err != nil || runErr != nil || !cmp.Equal(want, got) {
					t.Errorf("got %+v (%v, %v), want %+v", got.Totals, err, runErr, want.Totals)
				}
			}
		})
	}
	group.Wait()
}

func TestLoadsThatAreRefused(t *testing.T) {
	s := scenario(t, web(onJobs...), Options{SyncPeriod: time.Second})
	with := func(step time.Duration) load.Load {
		l := minutes("jobs", 1, 1000)
		l.Step = step
		return l
	}
	uneven := minutes("other", 1, 3)
	uneven.Series = append(uneven.Series, minutes("jobs", 1, 2).Series...)
	for want, l := range map[string]load.Load{
		"no values": {}, "no series for metric jobs": minutes("cpu", 1, 5), "has 2 values, but the load has 3": uneven,
		"a step of 0s": with(0), "more than 10 years": with(math.MaxInt64), "periods of the HPA": with(24 * time.Hour),
	} {
		if _, err := Run(s, l, RunOptions{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
