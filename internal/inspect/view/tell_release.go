package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/action/decide"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// releaseStory answers "what is it waiting for?"
type releaseStory struct {
	forecaster
	*story
}

func (s releaseStory) tell() {
	r := s.releasing
	next, stable := s.revision(r.ro.Status.CurrentPodHash), s.revision(r.ro.Status.StableRS)
	next.Revision = r.Revision
	switch {
	case !r.Current && s.gating.verdict.Gate != "":
		return
	case Settling(r.ro):
		s.say("Its configuration or its pod template has changed. The release begins in a few seconds, with whatever else changes by then")
		return
	case !r.Current:
		s.say("The controller has not taken up the latest change yet. That takes a moment; if it lasts, no controller is running this Rollout")
		s.offer("evenkeel preflight", "see who runs Rollouts")
		return
	case r.ro.Status.CurrentPodHash == "":
	case r.Aborted && !r.Updating:
		s.warn("The release of its new pod template was aborted before it began. Revision %s is stable", titled(stable, Revision{}))
	case r.Aborted:
		s.tellAbort(next, stable)
	case !r.Updating && r.progress().Reason == v1alpha1.ReasonReplicaSetCreateError:
		s.say("The release of its new pod template cannot begin. Revision %s is stable", titled(stable, Revision{}))
	case r.Updating:
		s.tellUpdate(next, stable)
	default:
		text := "No release is under way. Revision " + titled(next, Revision{}) + " is stable"
		if since := r.ro.Condition(v1alpha1.ConditionCompleted).LastTransitionTime; !since.IsZero() {
			text = fmt.Sprintf("No release is under way. Revision %s has been stable since %s", titled(next, Revision{}), s.moment(since.Time))
		}
		s.say("%s", text)
	}
	s.tellOutcomes()
	s.tellChanges()
	s.tellConfig()
	s.tellShares()
	s.tellPartition()
	if weight := r.strandedWeight(); weight > 0 {
		s.warn("%d%% of the traffic has yet to go back, and is waiting for %s. If those pods cannot start, make room for them or lower the replica count",
			weight, r.plan.Wait)
	}
	s.tellCost()
	s.tellRuns()
	// A ReplicaSet that cannot be created is told of by itself.
	if failing := r.ro.Condition(model.ConditionWriteFailing); failing.Type != "" && r.progress().Reason != v1alpha1.ReasonReplicaSetCreateError {
		s.warn("%s", failing.Message)
	}
	s.tellRouterPlugin()
	s.tellGroup()
	s.tellFreeze()
	s.tellWait(stable)
}

// tellRouterPlugin says what the wait of an aborted release leaves out, and how to give up on a plugin.
func (s releaseStory) tellRouterPlugin() {
	r := s.releasing
	if r.Aborted && r.plan.Wait.For == progress.ForRouterPlugin {
		s.say("It is waiting for %s", r.plan.Wait)
	}
	if r.ro.AwaitsWithdrawal() {
		s.warn("%s", r.ro.Condition(model.ConditionWithdrawal).Message)
		s.offerAction(Promote)
	}
}

// titled reads like "4 (web:1.3)". It names the images that the other revision does not have, or else says that its configuration differs.
func titled(r, other Revision) string {
	images := slices.DeleteFunc(slices.Clone(r.Images), func(image string) bool { return slices.Contains(other.Images, image) })
	if len(images) == 0 && len(r.Changes) > 0 {
		return fmt.Sprintf("%d (configuration)", r.Revision)
	}
	if len(images) == 0 {
		return fmt.Sprint(r.Revision)
	}
	return fmt.Sprintf("%d (%s)", r.Revision, strings.Join(images, ", "))
}

func (s releaseStory) tellUpdate(next, stable Revision) {
	r := s.releasing
	text := "Revision " + titled(next, stable) + " is being released"
	if stable.Name != "" {
		text += " in place of revision " + titled(stable, next)
	}
	switch {
	case r.ro.Status.PromoteFull:
		s.say("%s, with no further steps or analysis", text)
	case r.Step > 0:
		s.say("%s, and is at step %d of %d: %s", text, r.Step, r.Steps, stepList{r}.all()[r.Step-1].Text)
	case r.Steps > 0:
		s.say("%s, and has no step left", text)
	case r.Strategy == BlueGreen:
		s.say("%s, blue-green by way of Service %s", text, r.ro.Spec.Strategy.BlueGreen.ActiveService)
	default:
		s.say("%s", text)
	}
}

func (s releaseStory) tellAbort(next, stable Revision) {
	r := s.releasing
	text := fmt.Sprintf("Revision %s was aborted at %s", titled(next, stable), s.moment(r.progress().LastUpdateTime.Time))
	if cause := r.abortCause(); cause != "" {
		s.warn("%s: %s", text, cause)
	} else {
		s.warn("%s, by hand", text)
	}
}

// tellShares gives each revision's pods and traffic, with the planner's reason.
func (s releaseStory) tellShares() {
	if len(s.Shares) < 2 && !s.releasing.Updating {
		return
	}
	told := map[string]bool{}
	for _, r := range s.revisions {
		if r.Desired+r.Ready == 0 {
			continue
		}
		if told[r.Why] {
			r.Why = ""
		}
		told[r.Why] = true
		name := fmt.Sprintf("Revision %d", r.Revision)
		if r.Revision == 0 {
			name = "ReplicaSet " + r.Name
		}
		has := Count(r.Ready, "ready pod")
		if r.Ready != r.Desired {
			has = fmt.Sprintf("%s, going to %d", has, r.Desired)
		}
		if len(r.Ordinals) > 0 {
			has += ", at " + Ordinals(r.Ordinals)
		}
		s.say("%s has %d%% of the traffic and %s", name, r.Weight, strings.TrimSuffix(has+" ("+r.Why+")", " ()"))
	}
}

// tellCost repeats what the controller measured of the new revision's CPU.
func (s releaseStory) tellCost() {
	r := s.releasing
	switch cost := r.ro.Condition(model.ConditionCost); {
	case cost.Message == "" || !r.Updating || r.Aborted || r.plan.Wait.For == progress.ForCostCheck:
	case cost.Reason == model.ReasonCostOverLimit || cost.Reason == model.ReasonNoMetrics:
		s.warn("%s", cost.Message)
	default:
		s.say("%s", cost.Message)
	}
}

// tellRuns reports on each metric that is being measured, or that stopped the release.
func (s releaseStory) tellRuns() {
	r := s.releasing
	for _, run := range s.runs {
		stopped := run.Phase == string(v1alpha1.AnalysisPhaseInconclusive) && r.inconclusive()
		if run.Revision != r.Revision || !r.Updating || r.Aborted || (final(run.Phase) && !stopped) {
			continue
		}
		noun := "Analysis"
		if run.Gate == v1alpha1.RolloutTypeBackground {
			noun = "Background analysis"
		}
		for _, m := range run.Metrics {
			if text := noun + " of " + m.Name + " " + m.progress(s.moment); !m.DryRun && m.Failed+m.Inconclusive+m.Errors > 0 {
				s.warn("%s", text)
			} else {
				s.say("%s", text)
			}
		}
	}
}

// progress completes "Analysis of error-rate".
func (m RunMetric) progress(moment func(time.Time) string) string {
	taken := m.Successful + m.Failed + m.Inconclusive
	if last := len(m.Measurements) - 1; taken+m.Errors == 0 && last >= 0 && m.Measurements[last].Phase == string(v1alpha1.AnalysisPhasePending) {
		return "has no result yet. The last attempt: " + m.Measurements[last].Message
	}
	if taken+m.Errors == 0 {
		return "has no result yet"
	}
	text := "has taken " + Count(taken, "measurement")
	if m.Planned > 0 {
		text = fmt.Sprintf("has taken %d of %s", taken, Count(m.Planned, "measurement"))
	}
	text += ": " + m.Tally()
	if m.Failed > 0 && m.FailureLimit >= m.Failed && !m.DryRun {
		text += fmt.Sprintf("; %s would fail it", Count(m.FailureLimit-m.Failed+1, "more failure"))
	}
	for _, last := range slices.Backward(m.Measurements) {
		switch {
		case last.Phase == string(v1alpha1.AnalysisPhaseError), last.Phase == string(v1alpha1.AnalysisPhasePending):
			return text + ". The last attempt: " + last.Message
		case last.Value == "":
		case m.SuccessCondition != "":
			return fmt.Sprintf("%s. The last value was %s, and to pass it needs %s", text, last.dated(moment), m.SuccessCondition)
		default:
			return strings.TrimSuffix(fmt.Sprintf("%s. The last value was %s, and it fails on %s", text, last.dated(moment), m.FailureCondition), ", and it fails on ")
		}
	}
	return text
}

// Tally reads like "3 passed, 1 failed".
func (m RunMetric) Tally() string {
	parts := []string{fmt.Sprintf("%d passed", m.Successful)}
	add := func(n int32, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	add(m.Failed, fmt.Sprintf("%d failed", m.Failed))
	add(m.Inconclusive, fmt.Sprintf("%d inconclusive", m.Inconclusive))
	add(m.Errors, Count(m.Errors, "error"))
	return strings.Join(parts, ", ")
}

// dated reads like "0.9996, at 14:05 UTC (3m ago)".
func (m Measurement) dated(moment func(time.Time) string) string {
	if m.At.IsZero() {
		return m.Short()
	}
	return m.Short() + ", at " + moment(m.At)
}

// Short returns the value as it fits in a sentence.
func (m Measurement) Short() string {
	const most = 60
	if m.Text != "" {
		return m.Text
	}
	if letters := []rune(m.Value); len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return m.Value
}

func (s releaseStory) tellWait(stable Revision) {
	r := s.releasing
	waiting := r.Waiting
	if ends := r.pauseEnds(); !ends.IsZero() && r.Current && !r.ro.Spec.Paused && !r.pausedByKubectl() && !r.held() && !r.awaitsData() {
		waiting = "its pause to end at " + s.moment(ends)
	}
	if r.heldByRouterPlugin() {
		waiting = awaitedRouterPlugin // The cause has been told.
	}
	switch {
	case waiting == "":
		return
	case r.invalid().Reason != "":
		s.warn("Its Rollout has been invalid since %s, and no release goes on until that is corrected: %s", s.moment(r.Since), r.invalid().Message)
		s.offer(s.command("kubectl edit"), "correct it, unless the fault is in another object that the message names")
		return
	case r.Queued:
		s.say("Its new pod template is not released while the Deployment is paused")
		s.offer(s.command("kubectl rollout resume"), "release it")
		return
	case r.Aborted && r.Updating && r.stableIsGone():
		s.warn("It serves all the same, because the stable %s is gone. Put the stable pod template back, or set a new one", s.revisionKind())
		s.offerAction(PromoteFull)
		return
	case r.Aborted && !r.Updating:
		s.offerAction(Retry)
		return
	case r.Aborted && r.Group != nil:
		s.say("It stays aborted until a retry or a new pod template")
		s.offer(r.groupCommand("evenkeel retry"), "release the aborted members again from the start")
		s.offer(r.groupCommand("evenkeel undo"), "put the stable revisions back")
		return
	case r.Aborted:
		s.say("It stays aborted until a retry or a new pod template")
		s.offerAction(Retry)
		if r.Config != nil && r.Config.Continues != 0 && r.Config.Continues == stable.Revision {
			s.warn("The stable pods still read %s and no copies, so put the earlier values back yourself", list(r.Config.Tracked))
		} else if undo := s.forecastOfUndo(stable.Revision); undo != nil {
			s.offerButton(s.command("evenkeel undo", fmt.Sprintf("--to-revision=%d", stable.Revision)),
				fmt.Sprintf("%s, on revision %d", decide.Page.Name(Undo), stable.Revision), undo.inBrief())
		}
		return
	case r.progress().Reason == v1alpha1.ReasonReplicaSetCreateError:
		s.warn("Its new ReplicaSet cannot be created: %s", r.progress().Message)
	case r.held() && waiting == r.awaitedThaw(): // The reason and the end have been told.
		s.say("It has been held since %s. Scaling goes on, and its progress deadline does not run", s.moment(r.Since))
	case r.Since.IsZero():
		s.say("It is waiting for %s", waiting)
	default:
		s.say("Since %s it has been waiting for %s", s.moment(r.Since), waiting)
	}
	s.tellDeadline()
	s.offerCommands()
}

func (s releaseStory) tellDeadline() {
	r := s.releasing
	outcome := "counts as stalled"
	if r.ro.Spec.ProgressDeadlineAbort {
		outcome = "is aborted"
	}
	switch {
	case r.awaitsData():
		s.say("The workload may sleep, so that is no fault. The release goes on by itself, and its progress deadline does not run")
	case r.stalled():
		s.warn("That is longer than its progress deadline of %s, so it counts as stalled. It goes on by itself if the wait ends", Brief(r.ro.ProgressDeadline()))
	case r.Updating && r.Phase == string(v1alpha1.RolloutPhaseProgressing) && r.plan.Wait.For == progress.ForPods:
		s.say("With no progress by %s, it %s", s.moment(r.progress().LastUpdateTime.Add(r.ro.ProgressDeadline())), outcome)
	}
}

// offerCommands chooses the commands that answer what the release waits for. Their forecasts say what each would do.
func (s releaseStory) offerCommands() {
	r := s.releasing
	atCheck := r.Step > 0 && (r.step().Analysis != nil || r.step().Experiment != nil || r.step().Plugin != nil)
	switch {
	case r.pausedByKubectl():
		s.offer(s.command("kubectl rollout resume"), "carry on from where it stands")
	case r.ro.Spec.Paused:
		s.offerAction(Resume)
	case !r.Updating, r.ro.AwaitsWithdrawal():
	case r.held():
		s.offerAction(OverrideFreeze)
	case r.pause() != nil, atCheck:
		s.offerAction(Promote)
	case r.awaitsData():
		s.offerAction(PromoteFull)
	}
	if !r.Updating {
		return
	}
	inconclusive := r.inconclusive()
	if r.pause() != nil && r.Step > 0 && r.Step < r.Steps || inconclusive && r.Step == 0 {
		s.offerAction(PromoteFull)
	}
	s.offerAction(Abort)
}
