package view

import (
	"cmp"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/action/decide"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
)

// forecaster asks the planner what would follow each action on a release.
type forecaster struct{ *built }

// foresee returns nil if the planner would be misled by what cannot be read, or does not get to decide.
func (fc forecaster) foresee(world model.World) *plan.Outlook {
	if fc.partsUnknown || fc.gating.verdict.Gate != "" || fc.releasing.ro.Status.StableRS == "" {
		return nil
	}
	if outlook, known := plan.Foresee(world); known {
		return &outlook
	}
	return nil
}

// forecast returns what would follow an action other than Undo, or nil if it would do nothing.
func (fc forecaster) forecast(action Action) *forecast {
	r, world := commands{fc.releasing}, fc.world()
	write, applies := r.write(action)
	// All that a promotion would do then is what the button Resume says better.
	if !applies || action == Promote && write.Kind == decide.Resumes {
		return nil
	}
	f := &forecast{forecaster: fc, write: write}
	switch action {
	case Restart:
	case SetImage:
		f.outlook = fc.foresee(plan.AfterNewTemplate(world))
	default:
		after, written := r.after(action, write, world)
		if written {
			f.outlook = fc.foresee(after)
		}
		if f.outlook != nil && fc.changesNothing(action, f.outlook) {
			return nil
		}
	}
	f.tell(action)
	return f
}

// changesNothing reports whether the planner would take a write back, or has had the same one already.
func (fc forecaster) changesNothing(action Action, after *plan.Outlook) bool {
	switch {
	case action == Pause, action == Resume: // They count for the next release too.
		return false
	case action != Abort && after.Last.Status.Abort && fc.releasing.Aborted:
		return true
	case action == PromoteFull && fc.releasing.awaitsGroup() && after.Last.AwaitsGroup():
		return true
	}
	before := fc.foresee(fc.world())
	return before != nil && before.Taken() == after.Taken()
}

// forecastOfUndo returns what would follow an undo to the revision with this number, or nil if it would do nothing.
func (fc forecaster) forecastOfUndo(number int64) *forecast {
	at := slices.IndexFunc(fc.replicaSets, func(rs *replicaSet) bool { return rs.Revision == number && commands{fc.releasing}.canGoBackTo(rs) })
	if at < 0 {
		return nil
	}
	f := &forecast{forecaster: fc, outlook: fc.foreseeReturn(fc.replicaSets[at])}
	f.tellUndo(fc.replicaSets[at])
	return f
}

func (fc forecaster) offers() (offers []Offer) {
	add := func(action Action, revision int64, f *forecast) {
		if f != nil && slices.Contains(fc.Release.Actions, action) {
			offer := Offer{Action: action, Revision: revision, Label: decide.Page.Name(action), Forecast: f.inFull()}
			if action == SetImage {
				offer.Returns = fc.returns()
			}
			offers = append(offers, offer)
		}
	}
	for _, action := range buttons {
		add(action, 0, fc.forecast(action))
	}
	for _, revision := range fc.revisions {
		add(Undo, revision.Revision, fc.forecastOfUndo(revision.Revision))
	}
	return offers
}

// offerAction adds an action's command to the last sentence, with its forecast, unless it would do nothing.
func (s releaseStory) offerAction(action Action) {
	if f, words := s.forecast(action), strings.Fields(decide.CommandLine.Name(action)); f != nil {
		s.offerButton(s.command("evenkeel "+words[0], words[1:]...), decide.Page.Name(action), cmp.Or(f.inBrief(), "carry on from where it stands"))
	}
}

// offerButton is offer for a command that the page has a button for.
func (s *story) offerButton(line, button, effect string) {
	s.offer(line, effect)
	commands := s.sentences[len(s.sentences)-1].Commands
	commands[len(commands)-1].Button = button
}
