package action

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Promotion says how far a promotion goes.
type Promotion struct {
	// Full skips all steps, pauses and analysis.
	Full bool
	// OverrideFreeze lifts any freeze or closed window for the rest of the release. Without Full, it ends a pause but skips no step.
	OverrideFreeze bool
}

// Promote ends a pause, or else skips the step under way. It also lifts a manual pause.
// While an edit waits for a router plugin that fails, it gives up on that plugin instead.
func (s *Sender) Promote(ctx context.Context, t Target) (Result, error) {
	return s.PromoteWith(ctx, t, Promotion{})
}

// PromoteFull skips all steps, pauses and analysis. It also lifts a manual pause.
func (s *Sender) PromoteFull(ctx context.Context, t Target) (Result, error) {
	return s.PromoteWith(ctx, t, Promotion{Full: true})
}

// PromoteWith sends any kind of promotion.
func (s *Sender) PromoteWith(ctx context.Context, t Target, how Promotion) (Result, error) {
	r, err := s.reader.read(ctx, t)
	if err != nil {
		return Result{}, err
	}
	// Waiting for the controller would pass a gate of a release that nobody has seen yet.
	switch {
	case t.Seen != (Seen{}) || r.Status.CurrentPodHash == "":
	case r.newValues:
		return Result{}, outdated("the configuration has changed since %s; look again, with evenkeel status", r.revision())
	case !how.Full && r.templateIgnored() && r.behind:
		return Result{}, outdated("the pod template has changed since %s; look again, with evenkeel status", r.revision())
	}
	p, needs := promoter{Promotion: how, target: t, rules: s.reader.readFreeze(ctx, r)}, sameStep
	if how.Full {
		needs = noNewStop
	}
	if how.OverrideFreeze {
		p.user = s.user(ctx)
	}
	return s.sendPromotion(ctx, t, r, needs, p.decide)
}

// CheckPromotion refuses the promotion of a group of which one member would refuse it, so that the others do not go on without that one.
func (s *Sender) CheckPromotion(ctx context.Context, members []Target, how Promotion) error {
	for _, t := range members {
		r, err := s.reader.read(ctx, t)
		if err != nil {
			return err
		}
		if r.behind { // The promotion itself waits for the controller.
			continue
		}
		p := promoter{Promotion: how, target: t, rules: s.reader.readFreeze(ctx, r)}
		if _, err := p.decide(r); err != nil && !isIdle(err) {
			return refuse("no member was promoted, because of %s: %v", t.Name, err)
		}
	}
	return nil
}

// promoter decides on one promotion.
type promoter struct {
	Promotion
	target Target
	rules  freezeRules
	user   string
}

func (p promoter) decide(r *release) (change, error) {
	c, err := p.unfrozen(r)
	switch {
	case err != nil && r.promotable() != nil:
		return c, err
	case p.Full && r.Status.Abort && r.updating() && p.rules.Holds():
		// An aborted release is not held, so there is no freeze yet for the controller to lift.
		return change{}, refuse("%s was aborted, and %s. To go on all the same, use retry, and then promote --full --override-freeze",
			r.revision(), p.rules.describe())
	case !r.frozen(), r.AwaitsWithdrawal() && p.Promotion == Promotion{}:
		return c, err
	case p.OverrideFreeze && (err == nil || isIdle(err)):
		return r.withOverride(c, p.user), nil
	case p.OverrideFreeze:
		return c, err
	case p.Full:
		return change{}, r.refuseFrozen(p.rules, "promote --full")
	}
	return change{}, r.refuseFrozen(p.rules, "promote")
}

// unfrozen returns what the promotion does where no freeze holds it.
func (p promoter) unfrozen(r *release) (change, error) {
	if p.Full {
		return promoteFull(r, p.target.Seen)
	}
	// Whoever names a whole group, or means a freeze, has not asked to skip whatever step a release happens to be at.
	c, err := promote(r)
	atGate := len(r.Status.PauseConditions) > 0 || r.AwaitsWithdrawal()
	switch {
	case err != nil, atGate, p.target.Group == "" && !p.OverrideFreeze:
		return c, err
	case r.Spec.Paused && !r.frozen():
		return resume(r)
	case p.OverrideFreeze:
		return change{}, idle("%s is not frozen and not at a pause; to skip its step, leave out --override-freeze", r.revision())
	}
	return change{}, idle("%s is not at a pause; to skip its step, promote it by name", r.revision())
}

// promotable refuses any kind of promotion of a release whose state is not the one that it would act on.
func (r *release) promotable() error {
	switch {
	case r.pausedByKubectl():
		return r.refusePaused()
	case r.behind:
		return refuse(notTakenUp)
	case r.templateIgnored():
		return refuse(notStarted)
	}
	return nil
}

// sendPromotion writes a promotion to the status, and then lifts a manual pause, which is in the spec.
func (s *Sender) sendPromotion(ctx context.Context, t Target, first *release, needs scope, decide decision) (Result, error) {
	var promoted *release
	result, err := s.sendFrom(ctx, t, command{needs: needs, readsStatus: true, decide: func(r *release) (change, error) {
		promoted = r
		return decide(r)
	}}, first)
	if err != nil {
		return Result{}, err
	}
	// The object is the server's answer to the write, so a promotion that only lifted the pause ends here.
	if paused, _, _ := unstructured.NestedBool(promoted.object.Object, "spec", "paused"); !paused {
		return result, nil
	}
	t.Seen = Seen{Position: &promoted.position}
	resumed, err := s.send(ctx, t, command{needs: sameTemplate, decide: resume})
	if err != nil {
		// This is no Refusal, since the status may have been written.
		return Result{}, fmt.Errorf("%s, but lifting the manual pause failed: %v", result.Message, err) //nolint:errorlint // See above.
	}
	resumed.Changed, resumed.Message = result.Changed || resumed.Changed, result.Message+", and lifted the manual pause"
	return resumed, nil
}

func promote(r *release) (change, error) {
	status, c := &r.Status, change{}
	var steps []v1alpha1.Step
	if canary := r.Spec.Strategy.Canary; canary != nil {
		steps = canary.Steps
	}
	index := max(ptr.Deref(status.CurrentStepIndex, 0), 0)
	atStep, stepRun := int(index) < len(steps), ptr.Deref(status.Canary.CurrentStepAnalysisRunStatus, v1alpha1.RunRef{})
	switch paused := len(status.PauseConditions) > 0; {
	case r.pausedByKubectl():
		return c, r.refusePaused()
	case r.behind:
		return c, refuse(notTakenUp)
	case r.AwaitsWithdrawal():
		return giveUpOnPlugin(r), nil
	case r.templateIgnored():
		return c, refuse(notStarted)
	case status.Abort:
		return c, refuse("%s was aborted; use retry to release it again, or promote --full to skip its steps", r.revision())
	case r.updating() && r.invalid().Reason != "":
		// The steps in force are not the spec's, and the correction may bring others again.
		return c, refuse("its Rollout is invalid, so no step is passed; correct that first: %s", r.invalid().Message)
	case paused && r.Condition(model.ConditionEdited).Type != "":
		c.status, c.message = fields{"pauseConditions": nil}, "confirmed the edit of the strategy; "+r.revision()+" goes on under it"
	case paused && atStep && stepRun.Status == v1alpha1.AnalysisPhaseInconclusive:
		c.status = fields{"pauseConditions": nil, "controllerPause": false, "currentStepIndex": index + 1}
		c.message = fmt.Sprintf("promoted %s past the inconclusive analysis of step %d of %d", r.revision(), index+1, len(steps))
	case paused:
		c.status, c.message = fields{"pauseConditions": nil}, "promoted "+r.revision()
		if atStep && steps[index].Pause != nil {
			c.message += fmt.Sprintf(" past the pause at step %d of %d", index+1, len(steps))
		}
	case r.updating() && atStep:
		c.status = fields{"pauseConditions": nil, "currentStepIndex": index + 1}
		c.message = fmt.Sprintf("promoted %s, skipping step %d of %d (%s)",
			r.revision(), index+1, len(steps), model.DescribeStep(&steps[index]))
	case r.Spec.Paused:
		return resume(r)
	case r.updating() && r.awaitsGroup():
		return c, idle("%s has passed its own steps. %s", r.revision(), r.Condition(model.ConditionGroup).Message)
	case r.updating():
		return c, idle("%s is not paused and has no step to skip; see what it waits for with explain, or use promote --full",
			r.revision())
	default:
		return c, idle(nothingUnderWay)
	}
	return c, nil
}

// giveUpOnPlugin lets an edit take effect although a router plugin that it drops has not taken its traffic back. It passes no gate.
func giveUpOnPlugin(r *release) change {
	conditions := model.Conditions(slices.Clone(r.Status.Conditions))
	for i := range conditions {
		if conditions[i].Type == model.ConditionWithdrawal {
			conditions[i].Reason = model.ReasonGiveUpRequested
		}
	}
	return change{
		status:  fields{"conditions": conditions},
		message: "gave up on the router plugin, which may still send traffic to the canary side; reset its weights and routes by hand",
	}
}

func promoteFull(r *release, seen Seen) (change, error) {
	switch err := r.promotable(); {
	case err != nil:
		return change{}, err
	case !r.updating():
		return change{message: r.revision() + " is fully promoted already"}, nil
	case r.Status.Abort && seen.Revision != nil && seen.Position == nil:
		// A revision's number does not say whether its sender knows of the abort.
		return change{}, outdated("%s was aborted; to override that, use retry, or name no revision", r.revision())
	}
	c := change{status: fields{"promoteFull": true}, message: "promoted " + r.revision() + " past all steps and analysis"}
	if r.Cohort != nil {
		c.message += "; it still waits for the rest of group " + r.Cohort.Group
	}
	return c, nil
}

func (r *release) awaitsGroup() bool {
	stage := model.Conditions(r.Status.Conditions).Stage()
	return stage == model.StageVerified || stage == model.StageReady
}
