package progress

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/names"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// RunRequest is an AnalysisRun or an Experiment that a release needs. One of Analysis and Experiment is set.
type RunRequest struct {
	Name string
	model.Gate
	Analysis   *v1alpha1.RolloutAnalysis
	Experiment *v1alpha1.ExperimentStep
}

// request describes the run of a kind that the spec asks for at this point, if it does.
func (r *Release) request(kind model.RunKind) (RunRequest, bool) {
	spec, steps, step := r.facts.Spec, r.Steps(), r.Step()
	want := RunRequest{Gate: model.Gate{Kind: kind, Hash: r.facts.Next.Hash, Revision: r.facts.Next.Number}}
	switch {
	case kind == model.StepRun && step != nil:
		want.Step, want.Analysis = steps.Index, step.Analysis
	case kind == model.ExperimentRun && step != nil:
		want.Step, want.Experiment = steps.Index, step.Experiment
	case kind == model.BackgroundRun && spec.Canary != nil && spec.Canary.Analysis != nil:
		if steps.Index >= min(ptr.Deref(spec.Canary.Analysis.StartingStep, 0), steps.Count()) {
			want.Analysis = model.Background(spec.Canary)
		}
	case kind == model.PreRun && spec.BlueGreen != nil:
		want.Analysis = spec.BlueGreen.PrePromotionAnalysis
	case kind == model.PostRun && spec.BlueGreen != nil:
		want.Analysis = spec.BlueGreen.PostPromotionAnalysis
	}
	return want, want.Analysis != nil || want.Experiment != nil
}

// StartRuns makes sure that there is a run of each of these kinds that the spec asks for, and returns those to create.
// A run's name is recorded in status before the run is created, so that its verdict cannot come too soon to be noticed.
// foreign has the names that other objects were found to have.
func StartRuns(r *Release, kinds []model.RunKind, foreign []string) (*Release, []RunRequest) {
	if !r.Going() || r.Status.PromoteFull {
		return r, nil
	}
	d := r.edit()
	var create []RunRequest
	for _, kind := range kinds {
		want, asked := d.request(kind)
		if !asked || d.Run(kind) != nil || d.Passed(kind) {
			continue
		}
		if want.Name = RunRef(&d.Status, kind).Name; want.Name != "" && !r.runNameTaken(want.Name, foreign) {
			create = append(create, want)
			continue
		}
		run := &model.Run{Gate: want.Gate, Name: r.freeRunName(want.Gate, foreign)}
		d.setRun(kind, run)
		d.tellPhase(run)
	}
	return d.Release, create
}

func (r *Release) runNameTaken(name string, foreign []string) bool {
	return slices.Contains(foreign, name) || slices.ContainsFunc(r.facts.Runs, func(run *model.Run) bool { return run.Name == name })
}

func (r *Release) freeRunName(gate model.Gate, foreign []string) string {
	for attempt := 0; ; attempt++ {
		if name := runName(r.facts.Spec.Rollout.Name, gate, attempt); !r.runNameTaken(name, foreign) {
			return name
		}
	}
}

// isRunName reports whether runName could have made this name for the gate.
func isRunName(name, rollout string, gate model.Gate) bool {
	attempt, _ := strconv.Atoi(name[strings.LastIndexAny(name, ".-")+1:]) // A name that ends in no number is a first attempt's.
	return name == runName(rollout, gate, 0) || name == runName(rollout, gate, attempt)
}

func runName(rollout string, gate model.Gate, attempt int) string {
	suffix, separator := fmt.Sprintf("-%s-%d", gate.Hash, gate.Revision), "."
	switch gate.Kind {
	case model.StepRun:
		suffix += fmt.Sprintf("-%d", gate.Step)
	case model.ExperimentRun:
		suffix, separator = fmt.Sprintf("%s-%d", suffix, gate.Step), "-"
	case model.PreRun:
		suffix += "-pre"
	case model.PostRun:
		suffix += "-post"
	}
	if attempt > 0 {
		suffix += fmt.Sprintf("%s%d", separator, attempt)
	}
	return names.Fit(rollout, suffix, names.Subdomain)
}
