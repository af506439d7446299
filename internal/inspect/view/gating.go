package view

import (
	"cmp"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	releaseplan "evenkeel.dev/evenkeel/internal/release/plan"
)

// gating is what a workload's release keys ask for, and whether that can be carried out.
type gating struct {
	*facts
	faults annotation.Faults
	// asked is true if the keys call for a Rollout, however badly.
	asked bool
	// hidden is true if it has a Rollout, or should have, and that could not be read.
	hidden  bool
	verdict releaseplan.Verdict
}

// newGating takes the release that the workload's Rollout shows, or nil.
func newGating(f *facts, r *Release) gating {
	g, self := gating{facts: f, asked: f.release != nil}, f.self
	if !self.MayGetRollout() {
		g.faults = self.CheckRelease(nil)
		return g
	}
	if self.Profile != "" { // A client does not read the profiles.
		g.faults = annotation.CheckReleaseValues(self.Own, self.Template)
		g.asked = g.asked || self.TakenUp() || g.faults.Fatal() || f.told.Reason != "" || annotation.NamesStrategy(self.Own, self.Template, nil)
	} else {
		var settings *annotation.Release
		settings, g.faults = self.ReleaseSettings(nil)
		g.asked = settings != nil || g.faults.Fatal()
	}
	g.hidden = f.rolloutsUnknown && (g.asked || self.TakenUp())
	switch {
	case g.pending():
		g.verdict = g.whyPending()
	case r != nil && !r.Current && !Settling(f.release.rollout) && f.told.Reason == releaseplan.ReasonNotRunning:
		g.verdict = releaseplan.VerdictIn(f.told, true)
	}
	return g
}

// whyPending judges by what a client can see, and otherwise takes the controller's last word.
func (g gating) whyPending() releaseplan.Verdict {
	told := releaseplan.VerdictIn(g.told, g.self.TakenUp())
	if g.self.Profile != "" {
		return told
	}
	seen := releaseplan.Circumstances{Workload: g.self.Object, Namesake: g.namesake, Borrower: g.borrower}
	if g.noCRDs {
		seen.Idle = releaseplan.NoCRDs
	}
	// Only the controller knows whether anything holds Kubernetes back.
	if own := releaseplan.Judge(seen); own.Gate == releaseplan.NotGated || own.Gate != "" && told.Gate != releaseplan.NotGated {
		return own
	}
	return told
}

// pending is true while there is no Rollout to show.
func (g gating) pending() bool { return g.asked && g.release == nil && !g.rolloutsUnknown }

const awaitedRollout = "Evenkeel to make its Rollout"

// amend returns the release with the verdict in it. One that has no Rollout is never healthy.
func (g gating) amend(r *Release) *Release {
	if g.pending() {
		r = &Release{
			Rollout: g.id.Name, Phase: string(v1alpha1.RolloutPhaseProgressing), Waiting: awaitedRollout, Images: imagesOf(g.self.containers),
			Failure: g.faults.FirstFatal(),
		}
		if name := g.askedGroup(); name != "" {
			r.Group = &Group{Name: name}
		}
	}
	if g.verdict.Gate != "" {
		r.Gate, r.Failure, r.MayPass = g.verdict.Gate, g.verdict.Event.Message, !g.noCRDs && !g.faults.Fatal()
	}
	if r != nil && r.Failure != "" && !r.Current {
		r.Phase = string(v1alpha1.RolloutPhaseDegraded)
	}
	return r
}

func (g gating) judge() verdict {
	switch {
	case g.verdict.Gate != "":
		return verdict{state: Degraded, headline: g.verdict.Event.Message}
	case g.pending() && g.faults.Fatal():
		return verdict{state: Degraded, headline: g.faults.FirstFatal()}
	case g.pending():
		return verdict{Progressing, g.now.Sub(g.self.created) > patience, "waiting for " + awaitedRollout}
	case len(g.faults) > 0 && g.hidden:
		return verdict{Unknown, true, cmp.Or(g.faults.FirstFatal(), g.faults[0].String())}
	case len(g.faults) > 0:
		return verdict{Healthy, true, cmp.Or(g.faults.FirstFatal(), g.faults[0].String())}
	case g.hidden:
		return verdict{state: Unknown, headline: "its release is unknown, because its Rollout could not be read"}
	}
	return verdict{state: Healthy}
}

func (g gating) tell(s *story) {
	for _, fault := range g.faults {
		// With no Rollout, the first fault is usually the verdict's cause.
		if g.verdict.Gate == "" || fault.Warning || g.release != nil {
			s.warn("%s", fault)
		}
	}
	switch {
	case g.verdict.Gate != "":
		s.warn("%s", g.verdict.Event.Message)
	case g.pending():
		g.tellLatest(s, releaseplan.ReasonRefused)
		s.warn("Its annotations ask for releases, but it has no Rollout yet. Until it has one, no pod template takes the steps")
		s.offer("evenkeel preflight", "check that Evenkeel is running, and runs Rollouts")
	case g.hidden:
		s.say("Whether a release is under way, and which revision has the traffic, is unknown, because its Rollout could not be read")
	case g.asked && g.faults.Fatal():
		s.say("Until that is corrected, releases follow the last good settings")
	case g.self.TakenUp() && !g.asked:
		s.say("Its release annotations are gone, but its Rollout stays until its pod template is the stable revision's")
		g.tellLatest(s, releaseplan.ReasonUnverified)
	case g.release != nil && g.self.Profile != "":
		g.tellLatest(s, releaseplan.ReasonInvalid)
	}
	if g.asked {
		g.tellLatest(s, releaseplan.ReasonPreviewExposed)
		g.tellLatest(s, releaseplan.ReasonClaimShared)
	}
	if g.self.Move != nil {
		s.say("The Deployment stays paused until its next pod template, because Kubernetes would replace the pods that its Rollout started")
	}
}

// tellLatest repeats a warning of the controller's, which rests on objects that a client does not read.
func (g gating) tellLatest(s *story, reason event.Reason) {
	for _, e := range g.events {
		switch told := event.Reason(e.Reason); {
		case e.Kind != g.id.Kind:
		case told == reason:
			g.repeat(s, e)
			return
		case told == releaseplan.ReasonRolloutUpdated && reason == releaseplan.ReasonInvalid:
			return // The keys have been read since.
		}
	}
}
