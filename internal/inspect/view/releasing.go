package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// releasing is what the Rollout planner and the Rollout's status say of a workload.
type releasing struct {
	Release
	*facts
	// ro has the strategy that is in force, which after an edit may not be the spec's.
	ro   *model.Rollout
	plan plan.Plan
	// rules is what the freezes and windows say now.
	rules freeze.Verdict
}

// CaughtUp reports whether a Rollout's status speaks of its spec, of the
// generation of its workloadRef, of its configuration, and of every command that was sent to it.
// Until then, the status may be that of the previous release.
func CaughtUp(ro *model.Rollout, workloadGeneration int64) bool {
	reached := func(recorded string, generation int64) bool {
		n, err := strconv.ParseInt(recorded, 10, 64)
		return err == nil && n >= generation
	}
	s := &ro.Status
	saysAborted := ro.Condition(v1alpha1.ConditionProgressing).Reason == v1alpha1.ReasonRolloutAborted
	invalid := ro.Condition(v1alpha1.ConditionInvalidSpec).Reason != ""
	if Settling(ro) || ro.Condition(model.ConditionFrozen).Reason == model.ReasonOverrideRequested {
		return false
	}
	return reached(s.ObservedGeneration, ro.Generation) && s.Phase != "" &&
		(workloadGeneration == 0 || reached(s.WorkloadObservedGeneration, workloadGeneration)) &&
		(invalid || (s.Abort == saysAborted && (!s.Abort || !s.PromoteFull) && (!s.ControllerPause || len(s.PauseConditions) > 0)))
}

func newReleasing(f *facts) *releasing {
	if f.release == nil {
		return nil
	}
	world := f.world()
	ro := plan.InForce(world)
	r, s := &releasing{facts: f, ro: ro}, &ro.Status
	var generation int64
	if f.lender != nil {
		generation = f.lender.Generation
	}
	r.Release = Release{
		Rollout: ro.Name, Phase: string(s.Phase), Message: s.Message, Current: CaughtUp(ro, generation),
		Updating: s.CurrentPodHash != s.StableRS, Aborted: s.Abort,
	}
	r.Revision, _ = strconv.ParseInt(ro.Annotations[v1alpha1.AnnotationRevision], 10, 64) // Unreadable is none.
	for _, rs := range f.replicaSets {
		if f.owns(rs) && rs.Hash == s.CurrentPodHash {
			r.Revision = rs.Revision
		}
	}
	if canary := ro.Spec.Strategy.Canary; canary != nil {
		r.Strategy, r.Steps, r.Routed = Canary, int32(len(canary.Steps)), canary.TrafficRouting != nil
		if index := ptr.Deref(s.CurrentStepIndex, 0); r.Updating && !r.Aborted && index >= 0 && index < r.Steps {
			r.Step = index + 1
		}
	} else if ro.Spec.Strategy.BlueGreen != nil {
		r.Strategy, r.Routed = BlueGreen, true
	}
	if !f.partsUnknown {
		r.plan = plan.Explain(world, nil)
	}
	spec, _ := model.Resolve(&world, nil)
	r.rules = spec.Freeze(&world)
	r.Freeze, r.Group, r.Config = r.freeze(), r.group(&world, spec), r.config()
	r.Unstarted = f.hasNewTemplate()
	r.Queued = f.pausedByKubectl() && r.Unstarted && (!r.Aborted || r.Updating)
	if r.Waiting, r.Since = r.awaits(); !r.Current {
		r.Phase, r.Message = string(v1alpha1.RolloutPhaseProgressing), "waiting for "+r.Waiting
	}
	r.Momentary = r.Current && s.Phase == v1alpha1.RolloutPhaseProgressing && !r.heldByRouterPlugin() && !r.awaitsGroup() && !r.configUnavailable() && !r.awaitsData() &&

		r.evictionBlocked().Type == "" && slices.Contains([]progress.WaitKind{progress.ForController, progress.ForRouterPlugin, progress.Nothing}, r.plan.Wait.For)
	r.Standstill = r.standstill()
	r.Actions, r.Images = commands{r}.actions(), imagesOf(cmp.Or(f.lender, f.self).containers)
	if v := r.judge(); v.state == Degraded {
		r.Failure = v.headline
	}
	return r
}

// awaitsData is true while a gate of a workload that may sleep has nothing to go by.
func (r *releasing) awaitsData() bool { return r.ro.Condition(model.ConditionAwaitingData).Type != "" }

func (r *releasing) invalid() v1alpha1.Condition {
	return r.ro.Condition(v1alpha1.ConditionInvalidSpec)
}

func (r *releasing) progress() v1alpha1.Condition {
	return r.ro.Condition(v1alpha1.ConditionProgressing)
}

func (r *releasing) stalled() bool {
	return r.progress().Reason == v1alpha1.ReasonProgressDeadlineExceeded
}

const awaitedRouterPlugin = "its router plugin to recover"

// heldByRouterPlugin reports whether a release, or the return of its traffic, stands still because a router plugin fails.
func (r *releasing) heldByRouterPlugin() bool {
	weights := ptr.Deref(r.ro.Status.Canary.Weights, v1alpha1.TrafficWeights{})
	failing := r.ro.Condition(model.ConditionWriteFailing).Reason == model.ReasonRouterPlugin
	return r.ro.AwaitsWithdrawal() || failing && r.Phase != string(v1alpha1.RolloutPhasePaused) && (r.Updating || weights.Canary.Weight > 0)
}

// abortCause is empty where a user aborted. Argo Rollouts, and Evenkeel before it had the condition, give only a whole sentence.
func (r *releasing) abortCause() string {
	if aborted := r.ro.Condition(model.ConditionAborted); aborted.Type != "" {
		return aborted.Message
	}
	return r.progress().Message
}

// pause returns the pause that the controller has taken, or nil.
func (r *releasing) pause() *v1alpha1.PauseCondition {
	return model.MainPause(r.ro.Status.PauseConditions)
}

// inconclusive reports whether the release is paused for a run that ended with no verdict.
func (r *releasing) inconclusive() bool { return r.pause() != nil && model.Inconclusive(*r.pause()) }

// pauseEnds is zero unless a timer runs.
func (r *releasing) pauseEnds() time.Time {
	switch pause := r.pause(); {
	case pause == nil:
	case pause.Reason == v1alpha1.PauseReasonCanaryPauseStep && r.Step > 0 && r.step().Pause != nil:
		if length, timed := model.PauseLength(r.step().Pause); timed {
			return pause.StartTime.Add(length)
		}
	case pause.Reason == v1alpha1.PauseReasonBlueGreenPause && r.Strategy == BlueGreen:
		if bg := r.ro.Spec.Strategy.BlueGreen; bg.AutoPromotionSeconds > 0 && ptr.Deref(bg.AutoPromotionEnabled, true) {
			return pause.StartTime.Add(time.Duration(bg.AutoPromotionSeconds) * time.Second)
		}
	}
	return time.Time{}
}

func (r *releasing) step() *v1alpha1.Step { return &r.ro.Spec.Strategy.Canary.Steps[r.Step-1] }

// awaits says what the release waits for, and since when. What status records
// comes first, because it also holds under a controller other than ours.
func (r *releasing) awaits() (string, time.Time) {
	switch pause := r.pause(); {
	case Settling(r.ro):
		return progress.Wait{For: progress.ForSettling}.String(), time.Time{}
	case !r.Current:
		return "the controller to take up the latest change", time.Time{}
	case r.invalid().Reason != "":
		return "its spec to be corrected", r.invalid().LastUpdateTime.Time
	case r.Queued:
		return awaitedResume, time.Time{}
	case r.evictionBlocked().Type != "":
		return "a disruption budget: " + r.evictionBlocked().Message, r.evictionBlocked().LastTransitionTime.Time
	case r.Aborted:
		return "a retry or a new pod template", r.progress().LastUpdateTime.Time
	case r.ro.Condition(model.ConditionRestartBlocked).Type != "":
		blocked := r.ro.Condition(model.ConditionRestartBlocked)
		return "a disruption budget to allow the restart: " + blocked.Message, blocked.LastTransitionTime.Time
	case r.ro.AwaitsWithdrawal():
		pending := r.ro.Condition(model.ConditionWithdrawal)
		return awaitedRouterPlugin + ": " + pending.Message, pending.LastTransitionTime.Time
	case r.heldByRouterPlugin():
		failing := r.ro.Condition(model.ConditionWriteFailing)
		return awaitedRouterPlugin + ": " + failing.Message, failing.LastTransitionTime.Time
	case r.plan.Wait.For == progress.ForRewiring:
		return r.plan.Wait.String(), time.Time{}
	case r.pausedByKubectl():
		return awaitedResume, r.ro.Condition(v1alpha1.ConditionPaused).LastTransitionTime.Time
	case pause != nil && pause.Reason == progress.PauseReasonEdited:
		return "someone to confirm the edit of its strategy by promoting it", pause.StartTime.Time
	case r.ro.Spec.Paused:
		return "someone to lift the manual pause", r.ro.Condition(v1alpha1.ConditionPaused).LastTransitionTime.Time
	case r.held():
		return r.awaitedThaw(), r.ro.Condition(model.ConditionFrozen).LastTransitionTime.Time
	case r.awaitsData():
		return r.ro.Condition(model.ConditionAwaitingData).Message, r.ro.Condition(model.ConditionAwaitingData).LastUpdateTime.Time
	case r.inconclusive():
		return "someone to judge an inconclusive result", pause.StartTime.Time
	case pause != nil && r.pauseEnds().IsZero():
		return "someone to promote it", pause.StartTime.Time
	case pause != nil:
		return "its pause to end at " + r.clock(r.pauseEnds()), pause.StartTime.Time
	case r.Phase == string(v1alpha1.RolloutPhaseHealthy):
		return "", time.Time{}
	case r.awaitsGroup():
		return r.awaitedGroup(), r.ro.Condition(model.ConditionGroup).LastUpdateTime.Time
	case r.configUnavailable() && !r.Updating:
		return "its configuration: " + r.Config.Unavailable, r.ro.Condition(model.ConditionConfigUnavailable).LastTransitionTime.Time
	case r.ro.Restarting(r.now) && r.pods == nil:
		return "its pods to be restarted", r.ro.Spec.RestartAt.Time
	}
	since := r.progress().LastUpdateTime.Time
	if r.stalled() {
		since = since.Add(-r.ro.ProgressDeadline())
	}
	for _, run := range r.runs {
		if r.plan.Wait.For == progress.ForRunEnd && r.plan.Wait.Name == run.Name {
			since = run.Created
		}
	}
	if r.plan.Wait.For != progress.Nothing {
		return r.plan.Wait.Describe(r.clock), since
	}
	if at := r.ro.Spec.RestartAt; at != nil && at.After(r.now) {
		return "the restart that is set for " + r.clock(at.Time), time.Time{}
	}
	return "its pods to settle", since
}

// strandedWeight is the percentage of traffic that an abort or an undo has
// yet to take back, because the stable revision has too few pods to carry it.
func (r *releasing) strandedWeight() int32 {
	s, wait := &r.ro.Status, r.plan.Wait
	switch {
	case r.Updating && !r.Aborted, wait.For != progress.ForPods, wait.Have >= wait.Want:
	case r.Strategy == BlueGreen && cmp.Or(s.BlueGreen.ActiveSelector, s.StableRS) != s.StableRS:
		return 100
	case r.Strategy == Canary && s.Canary.Weights != nil && r.leadsTo(s.Canary.Weights.Canary) != s.StableRS:
		return percent(s.Canary.Weights.Canary.Weight, model.WholeWeight(r.ro.Spec.Strategy.Canary))
	}
	return 0
}

func (r *releasing) stableIsGone() bool {
	return !r.partsUnknown && !slices.ContainsFunc(r.replicaSets, func(rs *replicaSet) bool { return r.owns(rs) && rs.Hash == r.ro.Status.StableRS })
}

// abortHeadline says why the release was aborted, and what keeps the abort from finishing.
func (r *releasing) abortHeadline() string {
	headline, cause := fmt.Sprintf("revision %d was aborted", r.Revision), r.abortCause()
	switch weight := r.strandedWeight(); {
	case r.stableIsGone() && r.stateful():
		headline += ", but its pods stay"
	case r.stableIsGone():
		headline += ", but serves because the stable " + r.revisionKind() + " is gone"
	case r.evictionBlocked().Type != "":
		headline, cause = headline+", but still has pods", r.evictionBlocked().Message
	case weight > 0:
		headline += fmt.Sprintf(", but still has %d%% of the traffic", weight)
	}
	return strings.TrimSuffix(headline+": "+cause, ": ")
}

func (r *releasing) judge() verdict {
	switch failing := r.ro.Condition(model.ConditionWriteFailing); {
	case r.ro.Status.ObservedGeneration == "":
		return verdict{Progressing, r.now.Sub(r.release.created) > patience, "no controller has taken up its Rollout yet"}
	case Settling(r.ro):
		return verdict{state: Progressing, headline: "waiting for " + r.Waiting}
	case !r.Current:
	case r.invalid().Reason != "":
		return verdict{state: Degraded, headline: "invalid: " + r.invalid().Message}
	case r.Queued:
		return verdict{state: Paused, headline: "its new pod template is waiting for " + r.Waiting}
	case r.Aborted && !r.Updating:
		return verdict{state: Degraded, headline: "the release of its new pod template was aborted"}
	case r.Aborted:
		return verdict{state: Degraded, headline: r.abortHeadline()}
	case r.ro.Condition(model.ConditionServiceMismatch).Type != "":
		return verdict{state: Degraded, headline: r.ro.Condition(model.ConditionServiceMismatch).Message}
	case r.stalled():
		return verdict{state: Degraded, headline: "stalled waiting for " + r.Waiting}
	case r.Phase == string(v1alpha1.RolloutPhaseDegraded), r.progress().Reason == v1alpha1.ReasonReplicaSetCreateError:
		return verdict{state: Degraded, headline: r.progress().Message}
	case failing.Type != "" && r.Phase == string(v1alpha1.RolloutPhasePaused):
		return verdict{Paused, true, failing.Message}
	case r.configUnavailable():
		return verdict{State(r.Phase), true, r.Config.Unavailable}
	case r.Phase == string(v1alpha1.RolloutPhasePaused):
		unreadable := r.held() && r.Freeze.Cause == freeze.Unreadable
		return verdict{Paused, unreadable || r.inconclusive(), "waiting for " + r.Waiting}
	case r.heldByRouterPlugin():
		return verdict{Progressing, true, "waiting for " + r.Waiting}
	case r.Phase == string(v1alpha1.RolloutPhaseProgressing) && r.plan.Wait.For == progress.ForRouterPlugin: // Also after an undo.
	case r.Waiting != "" && r.podsReturning():
	case !r.Updating && r.Config != nil && r.Config.Undone != "" && !r.ro.Restarting(r.now):
		return verdict{Healthy, true, fmt.Sprintf("revision %d is stable, and an undo has set the applied configuration aside", r.Revision)}
	case r.Waiting == "", !r.Updating && !r.ro.Restarting(r.now):
		return verdict{state: Healthy} // Pods that come and go with the load are not a release.
	}
	return verdict{state: Progressing, headline: "waiting for " + r.Waiting}
}

func (r *releasing) roleOf(rs *replicaSet) Role {
	switch s := &r.ro.Status; {
	case r.Strategy == BlueGreen && rs.Hash == cmp.Or(s.BlueGreen.ActiveSelector, s.StableRS):
		return Active
	case rs.Hash == s.StableRS:
		return Stable
	case rs.Hash != s.CurrentPodHash:
		return Old
	case r.Strategy == BlueGreen:
		return Preview
	}
	return Candidate
}

func (r *releasing) whySized(rs *replicaSet) string {
	for _, size := range r.plan.Sizes {
		if size.Name == rs.Name && (size.Replicas == rs.Desired || rs.Stateful) {
			return size.Reason(r.clock)
		}
	}
	return ""
}

// weigh replaces a revision's share of the ready pods by what a router or a Service gives it.
func (r *releasing) weigh(revision *Revision) {
	switch s := &r.ro.Status; {
	case r.Strategy == BlueGreen && s.BlueGreen.ActiveSelector != "":
		if revision.Weight = 0; revision.Role == Active {
			revision.Weight = 100
		}
	case r.Strategy == Canary && r.Routed && s.Canary.Weights != nil:
		var weight int32
		for _, to := range []v1alpha1.WeightDestination{s.Canary.Weights.Canary, s.Canary.Weights.Stable} {
			if r.leadsTo(to) == revision.Hash {
				weight += to.Weight
			}
		}
		revision.Weight = percent(weight, model.WholeWeight(r.ro.Spec.Strategy.Canary))
	}
	if r.Updating && revision.Hash == r.ro.Status.CurrentPodHash {
		r.Weight = revision.Weight
	}
}

// leadsTo returns the revision that gets a destination's traffic. Its Service may have moved on while the
// routers cannot be written, and status then stays as it was. One that has lost its pin is recorded with no hash.
func (r *releasing) leadsTo(to v1alpha1.WeightDestination) string {
	for _, service := range r.services {
		if service.Name == to.ServiceName && service.Hash != "" {
			return service.Hash
		}
	}
	return cmp.Or(to.PodTemplateHash, r.ro.Status.StableRS)
}
