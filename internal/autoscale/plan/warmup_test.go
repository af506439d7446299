package plan

import (
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/hpa"
)

// aged returns pods that started and became ready some time ago, and that use a share of their CPU request.
func aged(count int, now time.Time, age time.Duration, share float64) []Pod {
	pod := Pod{Started: now.Add(-age), ReadySince: now.Add(-age), From: now.Add(-15 * time.Second), CPU: []hpa.CPUUse{{Request: 1, Used: share}}}
	return slices.Repeat([]Pod{pod}, count)
}

func TestWarmUpLimitsTheMaximum(t *testing.T) {
	const young, old = 20 * time.Second, time.Hour
	now := monday.Add(time.Hour)
	for name, c := range map[string]struct {
		replicas int32
		// scaledUp says that the size has only just become replicas.
		scaledUp bool
		sample   Sample
		want     int32
	}{
		"no pod is young":                 {3, false, Sample{Pods: aged(3, now, old, 3)}, 10},
		"flat load with a surge":          {3, false, Sample{Pods: append(aged(3, now, old, 0.7), aged(1, now, young, 3)...)}, 3},
		"all pods are young":              {3, false, Sample{Pods: aged(3, now, young, 3)}, 3},
		"one is yet to start":             {3, false, Sample{Pods: append(aged(3, now, old, 0.7), Pod{Started: now})}, 3},
		"one never starts":                {3, false, Sample{Pods: append(aged(3, now, old, 0.7), Pod{Started: monday})}, 10},
		"a real rise":                     {3, false, Sample{Pods: append(aged(1, now, old, 1.4), aged(2, now, young, 4)...)}, 6},
		"a rise within tolerance":         {3, false, Sample{Pods: append(aged(2, now, old, 0.75), aged(1, now, young, 4)...)}, 3},
		"readings from before a scale-up": {6, true, Sample{Pods: append(aged(3, now, old, 1.4), aged(3, now, 5*time.Second, 3)...)}, 6},
		"a reading that began too early":  {3, false, Sample{Pods: aged(3, now, 70*time.Second, 3)}, 3},
		"another metric rises":            {3, false, Sample{Pods: aged(3, now, young, 3), Autoscaler: &hpa.Autoscaler{TotalRatio: 2}}, 6},
		"the pods cannot be listed":       {3, false, Sample{Fault: "forbidden"}, 10},
	} {
		s := newSim(append([]string{"warmUp=1m"}, onCPU...)...)
		s.pods = func() Sample { return Sample{} }
		if !c.scaledUp {
			s.replicas = c.replicas
		}
		s.settle()
		s.wait(time.Hour)
		s.pods, s.world.Pods.Outdated = func() Sample { return c.sample }, true
		s.scale(c.replicas)
		live := s.world.HPAs[0]
		if live.Spec.MaxReplicas != c.want || WarmingUp(live) != (c.want < 10) || hpa.Digest(live).Max != 10 {
			t.Errorf("%s: a maximum of %d with %v, want %d:%s", name, live.Spec.MaxReplicas, live.Annotations[keyWarmingUp], c.want, s.story())
		}
	}
}

func TestAWarmUpEnds(t *testing.T) {
	for name, c := range map[string]struct {
		age   func(now time.Time) time.Duration
		lasts time.Duration
	}{
		"when the pods are warm":    {func(now time.Time) time.Duration { return now.Sub(monday) }, 75 * time.Second},
		"though pods keep crashing": {func(time.Time) time.Duration { return time.Second }, time.Minute + readingLag},
	} {
		s := newSim(append([]string{"warmUp=1m"}, onCPU...)...)
		s.pods = func() Sample { return Sample{Pods: aged(3, s.world.Now, c.age(s.world.Now), 3)} }
		s.scale(3)
		s.world.Pods = nil
		writes := s.writes
		s.restart()
		if s.wait(c.lasts - time.Second); !WarmingUp(s.world.HPAs[0]) || s.writes != writes {
			t.Errorf("%s: it ended early, or a restart wrote:%s", name, s.story())
		}
		if s.wait(2 * warmingInterval); s.world.HPAs[0].Spec.MaxReplicas != 10 {
			t.Errorf("%s: it goes on:%s", name, s.story())
		}
	}
}
