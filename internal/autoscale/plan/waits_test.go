package plan

import (
	"testing"
	"time"
)

// Each wait takes as long under leaders that live for 7 seconds as it does under one.
func TestWaitsOutlastLeaders(t *testing.T) {
	awake := func(s *sim) bool { return s.replicas > 0 }
	for name, c := range map[string]struct {
		begin func() *sim
		done  func(*sim) bool
		lasts time.Duration
	}{
		"a sleeper whose metric is unknown": {func() *sim {
			s := newSim(sleeper...)
			s.load(0)
			s.wait(time.Hour)
			s.load(-1)
			return s
		}, awake, unknownLimit},
		"the fallback": {func() *sim {
			s := newSim(append([]string{"fallbackReplicas=3"}, sleeper...)...)
			s.load(5)
			s.load(-1)
			return s
		}, func(s *sim) bool { return InFallback(s.world.HPAs[0]) }, unknownLimit},
		"a sleeper with no waker": {func() *sim {
			d := newDoor(1)
			d.settle()
			d.wait(time.Hour)
			d.trouble("No waker is ready.")
			return d.sim
		}, awake, problemLimit},
		"pods that never get warm": {func() *sim {
			s := newSim(append([]string{"warmUp=1m"}, onCPU...)...)
			s.pods = func() Sample { return Sample{Pods: aged(3, s.world.Now, time.Second, 3)} }
			s.scale(3)
			return s
		}, func(s *sim) bool { return !WarmingUp(s.world.HPAs[0]) }, time.Minute + readingLag},
	} {
		s := c.begin()
		restart := func() {
			s.world.Pods = nil
			s.restart()
		}
		var waited time.Duration
		for ; !c.done(s) && waited < time.Hour; waited += time.Second {
			if waited%(7*time.Second) == 0 {
				restart()
			}
			s.wait(time.Second)
		}
		if waited < c.lasts || waited > c.lasts+warmingInterval {
			t.Errorf("%s: it took %s, want %s:%s", name, waited, c.lasts, s.story())
		}
		writes := s.writes
		if restart(); !c.done(s) || s.writes != writes {
			t.Errorf("%s: the next leader began again, or wrote:%s", name, s.story())
		}
	}
}

func TestAnUnknownMetricIsRecordedOnlyByAProcessThatNeverKnewIt(t *testing.T) {
	s := newSim(sleeper...)
	s.load(0)
	s.wait(time.Hour)
	writes := s.writes
	s.load(-1)
	if s.wait(30 * time.Second); s.writes != writes {
		t.Errorf("a failure of the source cost %d writes", s.writes-writes)
	}
	s.restart()
	s.wait(50 * time.Second)
	if s.load(0); s.world.HPAs[0].Annotations[keyWaits] != "" {
		t.Error("the record outlasts the wait")
	}
	s.load(-1)
	s.restart()
	if s.wait(unknownLimit - time.Second); s.replicas != 0 {
		t.Errorf("an earlier wait has shortened this one:%s", s.story())
	}
}
