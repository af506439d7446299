package replay

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/inspect/replay/load"
)

var seeds = flag.Uint64("seeds", 40, "how many random scenarios to replay with and without shortcuts")

// wholePlanner decides as the controller does: by plan.Next, from the annotations and a stored HPA.
type wholePlanner struct {
	stored *plan.HPA
	memory plan.Memory
}

func (p *wholePlanner) Next(w plan.World, hpaFails bool) plan.Decision {
	if w.Memory = p.memory; p.stored != nil {
		w.HPAs = []*plan.HPA{plan.Trim(p.stored)}
		if hpaFails {
			w.HPAs[0].Status.Conditions = []autoscalingv2.HorizontalPodAutoscalerCondition{{Type: autoscalingv2.ScalingActive, Status: corev1.ConditionFalse}}
		}
	}
	planned := plan.Next(w)
	d := plan.Decision{Replicas: *w.Replicas, Bounds: planned.Bounds, Detour: planned.Detour.Mode}
	for _, action := range planned.Actions {
		if action.Verb == plan.Scale {
			d.Replicas = action.Replicas
		} else {
			p.stored = action.To
		}
		planned.Done(w.Now, action, plan.Outcome{HPA: action.To, Replicas: action.Replicas})
	}
	d.Min, d.Max, d.UsualMax = d.Replicas, d.Replicas, d.Replicas
	if p.stored != nil {
		d.Min, d.Max, d.UsualMax, d.Fallback = *p.stored.Spec.MinReplicas, p.stored.Spec.MaxReplicas, hpa.Digest(p.stored).Max, plan.InFallback(p.stored)
	}
	if p.memory, d.Wake = planned.Memory, planned.Wake; d.Wake.IsZero() {
		d.Wake = w.Now.Add(time.Hour)
	}
	return d
}

func TestShortcutsChangeNothing(t *testing.T) {
	var all Totals
	for seed := range *seeds {
		r := dice{rand.New(rand.NewPCG(seed, 0))}
		s := r.scenario()
		totals := replayBothWays(t, fmt.Sprint("seed ", seed), s, r.load(s))
		all.SizeChanges += totals.SizeChanges
		all.Wakes += totals.Wakes
		all.MinutesUnknown += totals.MinutesUnknown
	}
	if n := int(*seeds); all.SizeChanges < 5*n || all.Wakes < n/2 || all.MinutesUnknown == 0 {
		t.Errorf("too little happened for the comparison to mean much: %+v", all)
	}
}

// Few seeds lead to these.
func TestShortcutsChangeNothingInRareCases(t *testing.T) {
	mixed := minutes("cpu", 0.1, 10)
	mixed.Series = append(mixed.Series, minutes("jobs", 10, 1, 30, 1, 60, 8).Series...)
	warming := scenario(t, web("maxReplicas=10", onCPU, "external.jobs/targetAverageValue=10", "warmUp=5m"), Options{})
	replayBothWays(t, "another metric rises during a warm-up", warming, mixed)

	resting := scenario(t, web("minReplicas=0", "maxReplicas=10", onCPU, "schedule.day/when=08:00-18:00 UTC", "schedule.day/minReplicas=1"), Options{})
	replayBothWays(t, "a gap restarts the wait for sleep", resting, minutes("cpu", 0.1, 2, gap, 2, 0.1, 10))
}

// replayBothWays compares a replay with one that calls plan.Next and the HPA controller at every tick.
func replayBothWays(t *testing.T, name string, s *Scenario, l load.Load) Totals {
	t.Helper()
	options := RunOptions{Trace: true}
	thorough, err := newSimulation(s, l, options)
	if err != nil {
		t.Fatal(err)
	}
	thorough.thorough, thorough.operator.planner = true, &wholePlanner{}
	want := thorough.run()
	if diff := cmp.Diff(want, replayed(t, s, l, options), cmpopts.EquateNaNs()); diff != "" {
		t.Fatalf("%s: %v, %+v, steps of %s (-thorough +quick):\n%s", name, s.workload.Annotations, s.options, l.Step, diff)
	}
	return want.Totals
}

type dice struct{ *rand.Rand }

func pick[T any](r dice, choices ...T) T { return choices[r.IntN(len(choices))] }

// scenario draws keys until the grammar accepts them.
func (r dice) scenario() *Scenario {
	for {
		var lines []string
		maybe := func(percent int, more ...string) {
			if r.IntN(100) < percent {
				lines = append(lines, more...)
			}
		}
		at := func() string { return monday.Add(time.Duration(r.IntN(3600)) * time.Second).Format(time.RFC3339) }
		maybe(40, "wakeOnRequest=web")
		maybe(70, "idleAfter="+pick(r, "0s", "1s", "20s", "1m", "4m"))
		maybe(10, "paused="+at())
		maybe(10, "awakeUntil="+at())
		w := web()
		if r.IntN(10) > 0 {
			maybe(100, "maxReplicas="+pick(r, "3", "12", "40"), "minReplicas="+pick(r, "0", "0", "1", "3"))
			maybe(60, "cpu/targetAverageUtilization="+pick(r, "50", "70"))
			maybe(10, "cpu.app/targetAverageValue=400m")
			maybe(10, "memory/targetAverageUtilization=80")
			maybe(15, "pod/packets=100")
			maybe(15, "external.jobs/targetAverageValue=30")
			maybe(45, "prometheus.rps/query=sum(rps)", "prometheus.rps/targetAverageValue="+pick(r, "10", "200u"), "prometheus.rps/wakeAbove="+pick(r, "0", "0", "3"))
			maybe(10, "prometheus.lag/query=sum(lag)", "prometheus.lag/targetAverageValue=5")
			maybe(30, "fallbackReplicas=3")
			maybe(35, "warmUp="+pick(r, "20s", "3m"))
			for _, direction := range []string{"scaleUp", "scaleDown"} {
				maybe(30, direction+"/stabilizationWindow="+pick(r, "0s", "45s", "100s", "10m"))
				maybe(30, direction+"/policies="+pick(r, "1 pod per 1m", "30% per 50s", "2 pods per 5m, 50% per 15s"))
				maybe(15, direction+"/selectPolicy="+pick(r, "Min", "Min", "Disabled"))
				maybe(10, direction+"/tolerance="+pick(r, "0.02", "0.3"))
			}
			maybe(30, "schedule.peak/when=00:20-00:45 UTC", "schedule.peak/minReplicas="+pick(r, "1", "3"))
			maybe(25, "schedule.low/when=00:35-01:05 UTC", "schedule.low/maxReplicas="+pick(r, "0", "2"))
		} else if r.IntN(2) == 0 {
			w.NamespaceAnnotations = keys("include=all", "schedule.night/when=00:10-00:30 UTC", "schedule.night/maxReplicas=0")
		}
		w.Annotations, w.Replicas = keys(lines...), new(1+r.Int32N(5))
		s, err := New(w, Options{
			StartUp: pick(r, 0, 7500*time.Millisecond, 30*time.Second, 200*time.Second), SyncPeriod: pick(r, 15*time.Second, 15*time.Second, 40*time.Second),
			DownscaleWindow: pick(r, 0, time.Minute), FromReplicas: r.IntN(4) == 0,
		})
		if err == nil {
			return s
		}
	}
}

// load has spells of idleness, of gaps, of steady load and of noise.
func (r dice) load(s *Scenario) load.Load {
	l := load.Load{Start: monday, Step: pick(r, time.Minute, time.Minute, 7*time.Second, 22500*time.Millisecond, 5*time.Minute)}
	shape := make([]float64, 0, 90*time.Minute/l.Step)
	for len(shape) < cap(shape) {
		level, noise := pick(r, 0, 0, 0, math.NaN(), 0.2, 1.05, 3, 8, 25), pick(r, 0, 0, 0.5)
		for range min(1+r.IntN(int(12*time.Minute/l.Step)), cap(shape)-len(shape)) {
			shape = append(shape, level*(1+noise*r.Float64()))
		}
	}
	l.Series = []load.Series{{Name: "unused", Values: shape}}
	for _, m := range s.Metrics() {
		values, weight, gap := make([]float64, len(shape)), pick(r, 1, 1, 0.5, 2), r.IntN(len(shape))
		for i := range values {
			if values[i] = shape[i] * weight * m.PerPod; m.PerPod == 0 {
				values[i] = shape[i]
			}
			if i >= gap && i < gap+len(shape)/15 {
				values[i] = math.NaN()
			}
		}
		l.Series = append(l.Series, load.Series{Name: m.Name, Values: values})
	}
	return l
}

// BenchmarkYear replays a year of minutes with a daily shape, idle nights, and noise in every minute.
func BenchmarkYear(b *testing.B) {
	r, values := rand.New(rand.NewPCG(1, 0)), make([]float64, 365*24*60)
	for i := range values {
		values[i] = max(0, 4+6*math.Sin(float64(i)*2*math.Pi/(24*60))) * (0.8 + 0.4*r.Float64())
	}
	l := load.Load{Start: monday, Step: time.Minute, Series: []load.Series{{Name: "cpu", Values: values}, {Name: "rps", Values: values}}}
	const cpu = "cpu/targetAverageUtilization=70"
	for _, c := range []struct {
		name  string
		lines []string
	}{
		{"cpu", []string{cpu}},
		{"policies", []string{cpu, "scaleDown/policies=1 pod per 2m", "schedule.day/when=Mon-Fri 08:00-18:00 Europe/Berlin", "schedule.day/minReplicas=4"}},
		{"sleeper", []string{"minReplicas=0", "prometheus.rps/query=sum(rps)", "prometheus.rps/targetAverageValue=1"}},
		{"wakeOnRequest", []string{cpu, "wakeOnRequest=web"}},
		{"warmUp", []string{cpu, "warmUp=2m"}},
		{"warmUpOf500Pods", []string{"cpu/targetAverageValue=20m", "warmUp=2m"}},
	} {
		s := scenario(b, web(append(c.lines, "maxReplicas=600")...), Options{StartUp: 30 * time.Second})
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				replayed(b, s, l, RunOptions{})
			}
		})
	}
}
