package plan

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/internal/hpa"
)

// door is a sim whose workload wakes on request, and whose pods each use some CPU.
type door struct {
	*sim
	cores float64
	fault string
}

func newDoor(replicas int32, lines ...string) *door {
	d := &door{sim: newSim(append([]string{"wakeOnRequest=web"}, lines...)...), cores: 0.002}
	d.replicas, d.world.SettleTime, d.world.Detour.Known = replicas, 5*time.Second, true
	d.pods = func() Sample {
		pod := Pod{ReadySince: monday, From: d.world.Now, CPU: []hpa.CPUUse{{Used: d.cores}}}
		return Sample{Pods: slices.Repeat([]Pod{pod}, int(d.replicas)), Fault: d.fault}
	}
	return d
}

// request is a connection that reaches the waker, if the Service leads there.
func (d *door) request() {
	if d.world.Detour.InPlaceSince.IsZero() {
		return
	}
	d.world.Detour.Held, d.world.Detour.LastUsed = d.replicas == 0, d.world.Now
	d.settle()
	d.world.Detour.Held = false
	d.settle()
}

func (d *door) trouble(problem string) {
	d.world.Detour.Problem = problem
	d.settle()
}

func TestWakeOnRequest(t *testing.T) {
	for name, c := range map[string]struct {
		replicas int32
		keys     []string
		play     func(*door)
		want     string
	}{
		"the key alone wakes it at the size that it had": {3, nil, func(d *door) {
			d.wait(time.Hour)
			d.restart()
			d.request()
		}, `
07:05:05 Created HPA web: it records that the workload sleeps, and wakes to 3
07:05:05 Scaled to zero, because it has been idle for 5m0s
08:00:00 Scaled from zero to 3, because a request arrived
08:00:00 Deleted HPA web, because the workload has no bounds, and needs one only while it sleeps`},

		"one pod that uses CPU is not idle": {1, onCPU, func(d *door) {
			d.cores = 0.02
			d.wait(time.Hour + time.Second)
			d.cores = 0.01
			d.wait(time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on cpu at 70%
08:05:35 Scaled to zero, because it has been idle for 5m0s`},

		"unknown CPU is not idle": {1, nil, func(d *door) {
			d.fault = "no metrics"
			d.wait(time.Hour)
		}, `
07:00:30 The pods' CPU is unknown, so the workload will not sleep: no metrics`},

		"a request while it falls asleep calls that off, and doubles the wait": {1, onCPU, func(d *door) {
			d.wait(5*time.Minute + 3*time.Second)
			d.request()
			d.wait(time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on cpu at 70%
07:15:35 Scaled to zero, because it has been idle for 10m0s, which is longer than idleAfter as it was soon needed again last time`},

		"each early wake doubles the wait, and a long sleep halves it": {1, append([]string{"idleAfter=2m"}, onCPU...), func(d *door) {
			for _, awake := range []time.Duration{3 * time.Minute, 5 * time.Minute, time.Hour} {
				d.wait(awake)
				d.request()
			}
			d.wait(time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on cpu at 70%
07:02:05 Scaled to zero, because it has been idle for 2m0s
07:03:00 Scaled from zero to 1, because a request arrived
07:07:05 Scaled to zero, because it has been idle for 4m0s, which is longer than idleAfter as it was soon needed again last time
07:08:00 Scaled from zero to 1, because a request arrived
07:16:05 Scaled to zero, because it has been idle for 8m0s, which is longer than idleAfter as it was soon needed again last time
08:08:00 Scaled from zero to 1, because a request arrived
08:12:05 Scaled to zero, because it has been idle for 4m0s, which is longer than idleAfter as it was soon needed again last time`},

		"it neither sleeps nor stays asleep without a waker": {1, onCPU, func(d *door) {
			d.trouble("No waker is ready.")
			d.wait(time.Hour)
			d.trouble("")
			d.wait(time.Hour)
			d.trouble("No waker is ready.")
			d.wait(time.Hour)
		}, `
07:00:00 Created HPA web: 1 to 10 replicas on cpu at 70%
07:00:05 A request could not wake this workload, so it does not sleep when idle. No waker is ready.
08:00:00 A request can now wake this workload
08:00:05 Scaled to zero, because it has been idle for 5m0s
09:00:00 A request could not wake this workload, so it does not sleep when idle. No waker is ready.
09:00:15 Scaled from zero to 1, because no waker holds its requests`},

		"a window with a maximum of zero is not woken": {2, []string{"schedule.off/when=07:01-09:00 UTC", "schedule.off/maxReplicas=0"}, func(d *door) {
			d.wait(time.Hour)
			d.world.Detour.Held = true // One that a waker had taken before.
			d.settle()
			d.world.Detour.Held = false
			d.wait(2 * time.Hour)
			d.request()
		}, `
07:01:00 Created HPA web: it records that the workload sleeps, and wakes to 2
07:01:00 Scaled to zero, because schedule off sets a maximum of zero
10:00:00 Scaled from zero to 2, because a request arrived
10:00:00 Deleted HPA web, because the workload has no bounds, and needs one only while it sleeps`},

		"a Service that comes a moment late is not told of": {1, nil, func(d *door) {
			d.trouble("Service web does not exist.")
			d.wait(time.Second)
			d.trouble("")
			d.wait(time.Minute)
		}, "\n"},

		"removing the key wakes it, whatever is left behind": {2, []string{"idleAfter=1m"}, func(d *door) {
			d.wait(time.Hour)
			d.annotate("wakeOnRequest=")
			d.wait(time.Hour)
		}, `
07:01:05 Created HPA web: it records that the workload sleeps, and wakes to 2
07:01:05 Scaled to zero, because it has been idle for 1m0s
08:00:00 Scaled from zero to 2, because Evenkeel no longer scales it
08:00:00 Deleted HPA web, because nothing asks for the workload to sleep any more
08:00:00 evenkeel.dev/idleAfter: "1m" has no effect without evenkeel.dev/wakeOnRequest or evenkeel.dev/maxReplicas; add one, or remove this key`},

		"a typo leaves the last good keys in force": {2, nil, func(d *door) {
			d.annotate("idleAfter=soon")
			d.wait(time.Hour)
			d.request()
		}, `
07:00:00 evenkeel.dev/idleAfter: "soon" is not a duration in whole seconds; write it like "90s", "5m" or "1h30m"
07:05:05 Created HPA web: it records that the workload sleeps, and wakes to 2
07:05:05 Scaled to zero, because it has been idle for 5m0s
08:00:00 Scaled from zero to 2, because a request arrived
08:00:00 Deleted HPA web, because the workload has no bounds, and needs one only while it sleeps`},
	} {
		d := newDoor(c.replicas, c.keys...)
		d.settle()
		c.play(d)
		if diff := cmp.Diff(c.want, d.story()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestNoRequestFindsTheDoorShut(t *testing.T) {
	slept := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := 1 + random.Int32N(3)
		d := newDoor(size, "idleAfter=20s")
		d.dies = func() bool { return random.IntN(5) == 0 }
		d.check = func(_ Plan, action Action) {
			detour := d.world.Detour
			switch {
			case action.Verb != Scale:
			case action.Replicas > 0 && action.Replicas != size:
				t.Fatalf("seed %d: it woke to %d, and had %d:%s", seed, action.Replicas, size, d.story())
			case action.Replicas == 0 && (detour.InPlaceSince.IsZero() || d.world.Now.Sub(detour.InPlaceSince) < d.world.SettleTime):
				t.Fatalf("seed %d: it slept before the proxies knew of the waker:%s", seed, d.story())
			case action.Replicas == 0:
				slept++
			}
		}
		d.settle()
		for range 40 {
			d.wait(time.Duration(1+random.IntN(40)) * time.Second)
			if random.IntN(6) == 0 {
				d.restart()
			}
			if d.replicas == 0 && d.mode != DetourOn {
				t.Fatalf("seed %d: it sleeps with no detour:%s", seed, d.story())
			}
			if random.IntN(3) == 0 {
				if d.request(); d.replicas == 0 {
					t.Fatalf("seed %d: a request did not wake it:%s", seed, d.story())
				}
			}
		}
	}
	if slept < 100 {
		t.Errorf("only %d sleeps were tried", slept)
	}
}
