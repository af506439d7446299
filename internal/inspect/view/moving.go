package view

import (
	"cmp"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	moveplan "evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload"
)

// moving is what a workload's release annotations ask for, and how far a Deployment has handed its pods to its Rollout.
type moving struct {
	*facts
	faults annotation.Faults
	// asked is true if the annotations call for a Rollout, however badly.
	asked bool
}

func newMoving(f *facts) moving {
	m := moving{facts: f, asked: f.release != nil}
	if f.self.Profile != "" {
		return m // A client does not read the profiles.
	}
	if m.faults = f.self.CheckRelease(nil); f.self.Is(workload.Deployment) {
		settings, _ := workload.ReleaseSettings(f.self.Own, f.self.Template, nil, f.self.Recreate)
		m.asked = settings != nil || m.faults.Fatal()
	}
	return m
}

// pending is true while there is no Rollout to show.
func (m moving) pending() bool { return m.asked && m.release == nil && !m.rolloutsUnknown }

// awaits completes "waiting for". It is empty at rest.
func (m moving) awaits() string {
	if m.pending() {
		return "Evenkeel to make its Rollout"
	}
	return ""
}

func (m moving) fault() string {
	if at := slices.IndexFunc(m.faults, func(f annotation.Fault) bool { return !f.Warning }); at >= 0 {
		return m.faults[at].String()
	}
	return ""
}

// amend returns the release as the move leaves it: not healthy until the pods are where they belong.
func (m moving) amend(r *Release) *Release {
	const progressing = string(v1alpha1.RolloutPhaseProgressing)
	switch {
	case m.pending():
		r = &Release{Rollout: m.id.Name, Phase: progressing, Waiting: m.awaits(), Images: imagesOf(m.self.containers)}
		if r.Failure = m.fault(); r.Failure != "" {
			r.Phase = string(v1alpha1.RolloutPhaseDegraded)
		}
	}
	return r
}

func (m moving) judge() verdict {
	v := verdict{state: Healthy}
	if waiting := m.awaits(); waiting != "" {
		v = verdict{state: Progressing, headline: "waiting for " + waiting}
	}
	if len(m.faults) > 0 {
		v.problem, v.headline = true, cmp.Or(m.fault(), m.faults[0].String())
	}
	if m.pending() && m.faults.Fatal() {
		v.state = Degraded
	}
	return v
}

func (m moving) tell(s *story) {
	for _, fault := range m.faults {
		s.warn("%s", fault)
	}
	switch {
	case m.pending() && m.faults.Fatal():
		s.say("Until that is corrected it has no Rollout, and no new pod template is rolled out")
		return
	case m.pending():
		s.warn("Its annotations ask for releases, but it has no Rollout yet")
	case m.asked && m.faults.Fatal():
		s.say("Until that is corrected, releases follow the last good settings")
		return
	case m.self.TakenUp() && !m.asked:
		s.say("Its release annotations are gone, but its Rollout stays until its pod template is the stable revision's")
	default:
		return
	}
	m.tellObstacle(s)
}

// tellObstacle repeats the controller's last word on the move, which rests on objects that a client does not read.
func (m moving) tellObstacle(s *story) {
	for _, e := range m.events {
		switch event.Reason(e.Reason) {
		case moveplan.ReasonMovingIn, inplace.ReasonMovedIn, moveplan.ReasonMovingOut, moveplan.ReasonMovedOut:
			return
		case moveplan.ReasonWaiting:
			s.say("Evenkeel reported at %s: %s", m.moment(e.At), e.Message)
			return
		case moveplan.ReasonBlocked, moveplan.ReasonUnverified, moveplan.ReasonRefused, moveplan.ReasonNotRunning, moveplan.ReasonInvalid:
			s.warn("Evenkeel reported at %s: %s", m.moment(e.At), e.Message)
			return
		}
	}
	if m.pending() {
		s.offer("evenkeel preflight", "check that Evenkeel is running, and runs Rollouts")
	}
}
