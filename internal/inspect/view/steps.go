package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// stepList says how far each of a canary's steps has come.
type stepList struct{ *releasing }

func (r stepList) all() (steps []Step) {
	if r.Strategy != Canary {
		return nil
	}
	canary := r.ro.Spec.Strategy.Canary
	outcomes, recorded := model.StepOutcomesOf(&r.ro.Status)
	recorded = recorded && r.ro.Steps.Match(r.ro.Status.CurrentStepHash)
	for i := range canary.Steps {
		step := describeStep(&canary.Steps[i], model.WholeWeight(canary))
		switch number := int32(i + 1); {
		case number == r.Step:
			step.State, step.Ends = StepCurrent, r.pauseEnds()
		case r.Aborted, r.Revision == 0, r.atFirstRevision(), r.Step > 0 && number > r.Step, !r.Updating && (!recorded || i >= len(outcomes)):
			step.State = StepPending
		case !recorded && r.ro.Status.PromoteFull:
			step.State = r.byItsRun(number, StepPassed)
		case !recorded:
			step.State = r.byItsRun(number, StepDone)
		case i >= len(outcomes): // The controller has yet to take up the command.
			step.State = r.byItsRun(number, StepSkipped)
		default:
			step.State = cmp.Or(stepStates[outcomes[i]], r.byItsRun(number, StepPassed))
		}
		steps = append(steps, step)
	}
	return steps
}

// atFirstRevision reports whether nothing has been released since the revision that the workload began with.
// That one had nothing to replace, so it took no steps.
func (r stepList) atFirstRevision() bool {
	switch {
	case r.ro.Status.StableRS == "":
		return true
	case r.Updating:
		return false
	case r.Revision == 1:
		return true
	}
	// A Deployment that is taken up keeps its number. Its revision is then older than its Rollout, and none was made after it.
	stable := r.withHash(r.ro.Status.StableRS)
	later := func(rs *replicaSet) bool { return r.owns(rs) && rs.Created.After(stable.Created) }
	return r.inPlace() && !r.stateful() && stable.Created.Before(r.release.created) && !slices.ContainsFunc(r.replicaSets, later)
}

// note returns Detail.StepsNote.
func (r stepList) note(steps []Step) string {
	switch {
	case len(steps) == 0:
		return ""
	case r.Aborted && !r.Updating:
		return "The release of the new pod template was aborted before it began. A retry starts at step 1"
	case r.Aborted:
		return fmt.Sprintf("Revision %d was aborted. A retry starts at step 1", r.Revision)
	case r.Step > 0:
		return fmt.Sprintf("Revision %d is at step %d of %d", r.Revision, r.Step, r.Steps)
	case r.atFirstRevision():
		return "A first revision takes no steps. These are for the next release"
	case r.Updating:
		return fmt.Sprintf("Revision %d is being promoted", r.Revision)
	case steps[0].State == StepPending:
		return "No release is under way"
	}
	return fmt.Sprintf("No release is under way. These were the steps of revision %d", r.Revision)
}

var stepStates = map[model.StepOutcome]StepState{model.StepDone: StepDone, model.StepSkipped: StepSkipped, model.StepInconclusive: StepInconclusive}

// byItsRun returns the state of a step that has no recorded outcome: that which its last run shows, or else the given one.
func (r stepList) byItsRun(step int32, otherwise StepState) StepState {
	var last *run
	for _, run := range r.runs {
		if run.Revision == r.Revision && run.Step == step && run.digest.Owner == r.ro.UID && (last == nil || run.Created.After(last.Created)) {
			last = run
		}
	}
	switch {
	case last == nil:
		return otherwise
	case last.digest.Phase == v1alpha1.AnalysisPhaseInconclusive:
		return StepInconclusive
	case last.digest.Phase == v1alpha1.AnalysisPhaseSuccessful && !last.digest.Terminating:
		return StepDone
	}
	return StepSkipped
}

// tellOutcomes names the steps that the newest revision is past without having passed them.
func (s releaseStory) tellOutcomes() {
	steps := stepList{s.releasing}.all()
	numbers := func(state StepState) (numbers []string) {
		for i, step := range steps {
			if step.State == state {
				numbers = append(numbers, strconv.Itoa(i+1))
			}
		}
		return numbers
	}
	named := func(numbers []string) string { return verb(int32(len(numbers)), "step ", "steps ") + list(numbers) }
	if inconclusive := numbers(StepInconclusive); len(inconclusive) > 0 {
		s.say("It was promoted past an inconclusive result at %s", named(inconclusive))
	}
	if skipped := numbers(StepSkipped); len(skipped) > 0 && len(skipped) == len(steps) {
		s.say("It has taken none of its steps")
	} else if len(skipped) > 0 {
		s.say("It has skipped %s", named(skipped))
	}
}

func describeStep(step *v1alpha1.Step, whole int32) Step {
	share := func(weight int32) string { return decimal(100*float64(weight)/float64(whole)) + "%" }
	switch {
	case step.SetWeight != nil:
		return Step{Kind: "setWeight", Text: share(*step.SetWeight) + " of traffic"}
	case step.Pause != nil:
		if length, timed := model.PauseLength(step.Pause); timed {
			return Step{Kind: "pause", Text: "pause " + Brief(length)}
		}
		return Step{Kind: "pause", Text: "pause until promoted"}
	case step.Analysis != nil:
		var names []string
		for _, template := range step.Analysis.Templates {
			names = append(names, template.TemplateName)
		}
		return Step{Kind: "analysis", Text: "analysis " + strings.Join(names, ", ")}
	case step.Experiment != nil:
		return Step{Kind: "experiment", Text: strings.TrimSuffix("experiment for "+string(step.Experiment.Duration), " for ")}
	case step.SetCanaryScale != nil:
		text := "size the canary by its traffic"
		if scale := step.SetCanaryScale; !scale.MatchTrafficWeight && scale.Replicas != nil {
			text = "size the canary at " + pods(*scale.Replicas)
		} else if !scale.MatchTrafficWeight && scale.Weight != nil {
			text = "size the canary at " + share(*scale.Weight)
		}
		return Step{Kind: "setCanaryScale", Text: text}
	case step.SetHeaderRoute != nil:
		return routeStep("setHeaderRoute", "header", step.SetHeaderRoute.Name, len(step.SetHeaderRoute.Match))
	case step.SetMirrorRoute != nil:
		return routeStep("setMirrorRoute", "mirror", step.SetMirrorRoute.Name, len(step.SetMirrorRoute.Match))
	case step.Plugin != nil:
		return Step{Kind: "plugin", Text: "plugin " + step.Plugin.Name}
	}
	return Step{Text: "empty step"}
}

func routeStep(kind, noun, name string, matches int) Step {
	change := "add"
	if matches == 0 {
		change = "remove"
	}
	return Step{Kind: kind, Text: fmt.Sprintf("%s %s route %s", change, noun, name)}
}
