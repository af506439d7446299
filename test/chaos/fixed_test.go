package chaos

import (
	"testing"
	"time"
)

// A real conflict is followed by the change that caused it, which starts the next pass. This one is not.
func TestConflictThatNoChangeFollows(t *testing.T) {
	s := newStage(t)
	s.deploy(fleet{replicas: 1, program: s.binary, lease: chartLease})
	a := s.newApp(t, basic)
	a.release()
	a.awaitGate()
	time.Sleep(3 * time.Second) // Until the last pod counts are written.

	s.weather.set(map[mishap]float64{conflict: 1}, "")
	a.send(a.rollout(), "{status: {message: scribbled}}")
	time.Sleep(2 * time.Second)
	s.weather.set(nil, "")
	a.await("the status to be mended", func(s scene) bool { return s.rollout().Status.Message == "CanaryPauseStep" })
}
