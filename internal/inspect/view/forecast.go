package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/action/decide"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// forecast puts into words what an action would write, and what the planner would make of that. It decides nothing.
// Its words have no times, so they stay the same while only time passes.
type forecast struct {
	forecaster
	write decide.Write
	// outlook is nil where the planner cannot be asked. The words then say only what is written.
	outlook *plan.Outlook

	sentences, briefs []string
}

// inFull is for a dialog, and inBrief for the comment on a command line.
func (f *forecast) inFull() string  { return strings.Join(f.sentences, " ") }
func (f *forecast) inBrief() string { return strings.Join(f.briefs, ", then ") }

func (f *forecast) say(format string, args ...any) {
	f.sentences = append(f.sentences, Ended(fmt.Sprintf(format, args...)))
}

func (f *forecast) brief(format string, args ...any) {
	f.briefs = append(f.briefs, fmt.Sprintf(format, args...))
}

func (f *forecast) tell(action Action) {
	r := f.releasing
	switch action {
	case Abort:
		f.tellAbort()
		return
	case Pause:
		f.tellPause()
		return
	case Restart:
		pace := "a few at a time"
		if r.stateful() {
			pace = "one at a time"
		}
		f.say("Every pod is replaced, %s. The revision stays the same", pace)
		return
	case SetImage:
		f.tellNewImage()
		return
	case Retry:
		f.tellRetry()
	case Resume:
		f.say("The manual pause is lifted, and no step is skipped")
	case PromoteFull:
		f.tellFullPromotion()
	case OverrideFreeze:
		f.say("Revision %d goes on through any freeze or closed window, and your user name is recorded", r.Revision)
		f.brief("let this release go on all the same")
		f.tellPromotion()
	default:
		f.tellPromotion()
	}
	if r.ro.Spec.Paused && action != Retry && action != Resume {
		f.say("The manual pause is lifted too")
	}
	if f.write.Kind != decide.GivesUpOnPlugin {
		f.tellCourse()
	}
}

func (f *forecast) tellPromotion() {
	switch r := f.releasing; f.write.Kind {
	case decide.GivesUpOnPlugin:
		f.say("The edit takes effect without the router plugin, which may still send traffic to the canary side. No step is passed")
		f.brief("give up on the plugin, and leave its weights as they are")
	case decide.ConfirmsEdit:
		f.say("The edit of the strategy is confirmed")
		f.brief("confirm the edit")
	case decide.PassesInconclusiveStep:
		f.say("The release goes past the inconclusive analysis of step %d", r.Step)
		f.brief("accept the result")
	case decide.SkipsStep:
		f.say("Step %d is skipped", r.Step)
		f.brief("skip step %d", r.Step)
	case decide.EndsPause:
		f.tellEndOfPause()
	}
}

func (f *forecast) tellEndOfPause() {
	r := f.releasing
	inconclusive := r.inconclusive()
	if inconclusive {
		f.say("The inconclusive result is set aside, and the %s is run again", f.repeated())
		f.brief("measure again")
	}
	ofStrategy := func(p v1alpha1.PauseCondition) bool {
		return p.Reason == v1alpha1.PauseReasonCanaryPauseStep || p.Reason == v1alpha1.PauseReasonBlueGreenPause && !inconclusive
	}
	switch {
	case !slices.ContainsFunc(r.ro.Status.PauseConditions, ofStrategy):
	case !r.pauseEnds().IsZero():
		f.say("The rest of the pause is skipped")
	default:
		f.say("The pause ends")
	}
	if f.outlook == nil && !inconclusive {
		f.brief("end the pause")
	}
}

// repeated names the run that has come out inconclusive.
func (f *forecast) repeated() string {
	for _, kind := range model.RunKinds {
		if progress.RunRef(&f.releasing.ro.Status, kind).Status == v1alpha1.AnalysisPhaseInconclusive {
			return kind.Noun()
		}
	}
	return model.ExperimentRun.Noun() // Status has no verdict of those.
}

func (f *forecast) tellFullPromotion() {
	r := f.releasing
	if r.Aborted {
		f.say("The abort is overridden")
	}
	f.say("Every remaining step, pause and analysis is skipped")
	if r.Step > 0 {
		f.brief("skip all the remaining steps")
	} else {
		f.brief("skip every check")
	}
}

func (f *forecast) tellRetry() {
	if r := f.releasing; r.Updating && !r.Unstarted {
		f.say("Revision %d is released again from the start, with fresh analysis", r.Revision)
		f.brief("release revision %d again from the start", r.Revision)
	} else {
		f.say("The new pod template is released after all")
		f.brief("release the new pod template after all")
	}
	if f.outlook != nil && f.outlook.First.Status.PromoteFull {
		f.tellSkipping()
	}
}

func (f *forecast) tellSkipping() {
	f.say("Its steps, pauses and analysis are skipped")
	f.brief("skip its steps")
}

func (f *forecast) tellPause() {
	switch r := f.releasing; {
	case !r.Updating || r.Aborted:
		f.say("No release is under way. The next one does not go on until you use Resume. Autoscaling carries on")
	case r.Strategy == BlueGreen:
		f.say("The active Service stays as it is, and revision %d does not become the stable one, until you use Resume. Analysis and autoscaling carry on", r.Revision)
	default:
		f.say("No step completes, and revision %d does not become the stable one, until you use Resume. Analysis and autoscaling carry on", r.Revision)
	}
}

func (f *forecast) tellAbort() {
	r := f.releasing
	stable := f.revision(r.ro.Status.StableRS)
	back := "go back to the stable revision"
	if stable.Name != "" {
		back = fmt.Sprintf("go back to revision %d", stable.Revision)
	}
	switch {
	case !r.Updating || r.Aborted:
		f.say("All traffic stays with the stable revision. The new pod template is not released until you use Retry")
	case f.outlook != nil && f.outlook.Last.StandingIn():
		f.say("Revision %d is marked as aborted, but goes on serving, because the stable %s is gone", r.Revision, r.revisionKind())
		back = "mark it as aborted"
	case r.stateful():
		f.say("The pods of revision %d go back to the stable revision, one at a time. It is not released again until you use Retry", r.Revision)
	case r.Weight == 0 && !r.WeightUnknown:
		f.say("All traffic stays with the stable revision. Revision %d is not released until you use Retry", r.Revision)
	default:
		f.say("All traffic returns to the stable revision, once that has the pods for it. Revision %d is not released again until you use Retry", r.Revision)
	}
	if r.Group != nil && r.Group.Stage != "" {
		f.say("The members of group %s that are released with it are aborted too", r.Group.Name)
		back += ", and abort the members that are released with it"
	}
	f.brief("%s", back)
}

func (f *forecast) tellNewImage() {
	if r := f.releasing; r.Updating && !r.Aborted {
		f.say("A changed image starts a new release, in place of that of revision %d", r.Revision)
	} else {
		f.say("A changed image starts a new release")
	}
	f.tellStart()
	const instead = "can be a rollback instead, which may skip every check and move all traffic at once"
	switch earlier := f.earlierImages(); {
	case len(earlier) > 0:
		f.say("But going back to an earlier image (%s) %s", list(abridged(earlier)), instead)
	case f.revisionsUnknown || slices.ContainsFunc(f.replicaSets, (commands{f.releasing}).canGoBackTo):
		f.say("But going back to an earlier image %s", instead)
	}
}

func (f *forecast) tellUndo(to *replicaSet) {
	r := f.releasing
	name := titled(Revision{Share: Share{Revision: to.Revision}, Images: to.images}, Revision{})
	isStable := to.Hash == r.ro.Status.StableRS
	if isStable {
		f.say("The pod template of revision %s is put back", name)
		f.brief("%s", f.whatUndoRestores())
	} else {
		f.say("The pod template of revision %s is released again", name)
	}
	kept, lost := UndoneValues(r.ro, r.template(), r.withHash(r.ro.Status.CurrentPodHash), to.ReplicaSet)
	if len(kept) > 0 {
		f.say("Its values of %s come back too, and your own objects stay as they are", podconfig.Join(kept))
	}
	if len(lost) > 0 {
		f.say("Its pods get the present values of %s", podconfig.Join(lost))
	}
	f.tellReturn(to)
}

func (f *forecast) whatUndoRestores() string {
	if c := f.releasing.Config; c != nil && len(c.Changed) > 0 {
		return "put the stable pod template and configuration back"
	}
	return "put the stable pod template back"
}

// tellReturn is tellStart for the pod template of an earlier revision.
func (f *forecast) tellReturn(to *replicaSet) {
	isStable := to.Hash == f.releasing.ro.Status.StableRS
	if o := f.outlook; o != nil && !o.Unstarted && isStable && o.First.Status.CurrentPodHash == to.Hash {
		f.say("That is the stable revision, so no step is taken: it gets all traffic as soon as it has the pods for it")
		return
	}
	f.tellStart()
}

// tellStart is tellCourse for the release of another pod template.
func (f *forecast) tellStart() {
	switch o := f.outlook; {
	case o == nil:
		f.say("Whether it takes its steps or skips them cannot be told in advance")
		return
	case o.Unstarted, o.Last.Status.Abort:
	case o.First.Status.PromoteFull || !o.First.Updating():
		f.tellSkipping()
	case o.First.Steps().Count() > 0:
		f.say("It takes its %s, and skips none", Count(o.First.Steps().Count(), "step"))
	case f.releasing.Strategy == BlueGreen:
		f.say("It starts as the preview, and skips no pause or analysis")
	}
	f.tellCourse()
}

// tellCourse says where the release goes from there, and what it stops for.
func (f *forecast) tellCourse() {
	switch o := f.outlook; {
	case o == nil && f.partsUnknown:
		f.say("What follows cannot be told, because some parts of the release cannot be read")
	case o == nil:
	case o.Unstarted:
		f.say("Nothing is released yet: it waits for %s", f.awaitedStart())
		f.brief("wait for %s", f.awaitedStart())
	case o.Last.Status.Abort:
		f.say("%s", strings.TrimSuffix("The release is aborted at once: "+o.First.AbortCause, ": "))
		f.brief("be aborted at once")
	case !o.First.Updating() && !f.releasing.Updating && !o.First.Began:
		f.say("No release is under way")
	case f.releasing.Strategy == BlueGreen:
		f.tellSwitch()
	default:
		f.tellSteps()
	}
}

func (f *forecast) awaitedStart() string {
	if f.pausedByKubectl() {
		return awaitedResume
	}
	return "its spec to be corrected"
}

func (f *forecast) tellSwitch() {
	o, status := f.outlook, &f.releasing.ro.Status
	switch active := cmp.Or(status.BlueGreen.ActiveSelector, status.StableRS); {
	case active == o.Last.Status.CurrentPodHash:
		f.say("Revision %d keeps the traffic", o.Revision)
	case o.Switched || !o.Last.Updating():
		f.say("The active Service switches to revision %d, once all its pods are ready", o.Revision)
		f.brief("switch the traffic to revision %d", o.Revision)
	default:
		f.say("The active Service does not switch to revision %d yet", o.Revision)
	}
	if o.Last.Updating() {
		f.tellWait()
		return
	}
	f.say("It then becomes the stable revision")
	if len(f.briefs) == 0 {
		f.brief("finish the release")
	}
}

func (f *forecast) tellSteps() {
	o := f.outlook
	first, last := o.First.Steps().Index, o.Last.Steps().Index
	if first < last {
		way := f.stepAt(first)
		if last-first > 2 {
			way += ", and so on to " + f.stepAt(last-1)
		} else if last-first == 2 {
			way += ", and after it " + f.stepAt(last-1)
		}
		f.say("Next is %s", way)
		f.brief("go on to %s", way)
	}
	step := o.Last.Step()
	switch {
	case !o.Last.Updating() && f.stateful():
		f.say("All pods then move to revision %d, one at a time, and it becomes the stable revision", o.Revision)
		f.brief("finish the release")
	case !o.Last.Updating():
		f.say("Revision %d then takes all traffic as its pods get ready, and becomes the stable revision", o.Revision)
		f.brief("finish the release")
	case step != nil && o.Last.Going() && slices.Contains(stepWaits, o.Wait.For) && o.Wait.Run != model.BackgroundRun:
		f.say("It %s waits at %s", f.thenOrStill(), f.stepAt(last))
		f.brief("wait at %s", f.stepAt(last))
	case o.Wait.For == progress.ForGroup:
		f.say("Revision %d then takes all traffic as its pods get ready", o.Revision)
		f.tellWait()
	default:
		f.tellWait()
	}
}

// stepWaits are the waits that a step's own text tells of.
var stepWaits = []progress.WaitKind{progress.ForPromotion, progress.ForPauseEnd, progress.ForRunStart, progress.ForRunEnd, progress.ForPlugin}

// stepAt reads like "step 3: 50% of traffic".
func (f *forecast) stepAt(index int32) string {
	whole := model.WholeWeight(cmp.Or(f.releasing.ro.Spec.Strategy.Canary, &v1alpha1.CanaryStrategy{}))
	return fmt.Sprintf("step %d: %s", index+1, describeStep(&f.outlook.Last.Steps().All[index], whole).Text)
}

// thenOrStill is "still" for a release that has not moved, and has started nothing.
func (f *forecast) thenOrStill() string {
	o, r := f.outlook, f.releasing
	if f.write.Kind == decide.Resumes && len(o.Started) == 0 && r.pause() != nil && (r.Step == 0 || o.Last.Steps().Index == r.Step-1) {
		return "still"
	}
	return "then"
}

func (f *forecast) tellWait() {
	f.say("It %s waits for %s", f.thenOrStill(), f.awaited())
	f.brief("wait for %s", f.awaited())
}

// awaited completes "waits for". Where the planner's own words have a time, or name a field, it has plainer ones.
func (f *forecast) awaited() string {
	last, wait := f.outlook.Last, f.outlook.Wait
	switch hold := last.Hold(); {
	case last.Retreating():
		return progress.Wait{For: progress.ForRewiring}.String()
	case hold == progress.HeldBySpecPaused && f.pausedByKubectl():
		return awaitedResume
	case hold == progress.HeldBySpecPaused:
		return "someone to lift the manual pause"
	case hold == progress.HeldByInconclusiveRun:
		return "someone to judge an inconclusive result"
	case hold == progress.HeldByGroup && f.releasing.Group != nil:
		return "the rest of group " + f.releasing.Group.Name + ", before it takes all traffic"
	case hold != progress.NotHeld:
		return progress.Wait{For: progress.ForHold, Hold: hold}.String()
	case wait.For == progress.ForGroup && f.releasing.Group != nil:
		return "the rest of group " + f.releasing.Group.Name + ", to become stable with them"
	case wait.For == progress.ForPromotion:
		return "someone to promote it"
	case wait.For == progress.ForPauseEnd:
		return "its pause to end"
	case wait.Run != "":
		return "its " + wait.Run.Noun()
	}
	return cmp.Or(wait.String(), "its pods")
}
