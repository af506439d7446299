// Package progress decides where a release stands: its step, its gates, users' commands, and why it is held.
//
// It knows revisions by hash, and nothing of what runs their pods. A Release never changes:
// Decide, Approve, StartRuns, Advance and CallPlugin each return a new one.
package progress

import (
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Revision identifies one pod template. Its zero value stands for a revision that does not exist.
type Revision struct {
	Hash   string
	Number int64
}

func (r Revision) exists() bool { return r.Hash != "" }

// Facts is all that progress needs to know of a workload.
type Facts struct {
	Now  time.Time
	Spec *model.Spec
	Runs []*model.Run
	// PluginCall is the last call of a step plugin, or nil.
	PluginCall *model.PluginCall
	Sleep      model.Sleep

	// Replaced is true when the Deployment that a workloadRef names has pods of its own.
	Replaced bool

	// Next is the newest revision.
	Next Revision
	// StableExists and CurrentExists say whether the revisions that the recorded status names do.
	StableExists, CurrentExists bool
	// StableTaken is true when another controller owns the stable revision.
	StableTaken bool
	// NotCreated is true when the pod template's revision could not be made, or be made the newest.
	NotCreated bool
	// WriteRefused is true when a write has failed without which new pods would get traffic that is not theirs.
	WriteRefused bool
	// TemplateIsStable is true when the stable revision runs the pod template, and TemplatePending when Next does not.
	TemplateIsStable, TemplatePending bool
	// Rollback is set when Next is a return to a revision from before the stable one.
	Rollback *Rollback

	// Crash says why a pod of Next will not come up, if that is plain.
	Crash string
	Cost  Cost
	// ReportedCost is about the recorded CostAcceptable condition.
	ReportedCost model.ReportedCost

	// SameValues is true when Next only moves the stable revision's pods onto copies of the configuration that they have.
	SameValues bool
	Freeze     freeze.Verdict
	// FrozenAt is from the record of Next.
	FrozenAt model.FrozenAt
	Group    Group
}

// Rollback describes a return to an earlier revision.
type Rollback struct {
	// Between counts the revisions between it and the stable one.
	Between int32
	// Unproven is true if it was never stable.
	Unproven bool
	// Running is true while it still has the pods from before it was replaced.
	Running bool
	// Approved is true if it is one of the stable revisions that led to the present one, and such a return takes no steps.
	Approved bool
}

// Release is where a workload stands between its stable revision and its newest one.
type Release struct {
	// Status has what has been decided. Package status completes it.
	Status v1alpha1.RolloutStatus
	// Events are to be recorded once Status is.
	Events []event.Event
	// RecordFirst is set by a decision that must be recorded before it is acted on, because acting would destroy its evidence.
	RecordFirst bool

	// Began and Retried are true when the release has just started, or started again after an abort.
	Began, Retried bool
	// AbortCause says why it has just been aborted, unless a user did that.
	AbortCause  string
	AbortGround AbortGround
	// Unverified is true when it has just been promoted without passing its gates.
	Unverified bool
	// ReportedCost is about the CostAcceptable condition of Status.
	ReportedCost model.ReportedCost

	facts *Facts
	// newTemplate is true when the release has just begun because the pod template changed.
	newTemplate bool
	// approved is true when a user has just ended a blue-green pause.
	approved bool
}

// Recorded returns the release as status has it, with nothing decided yet.
func Recorded(facts Facts) *Release {
	return &Release{Status: *facts.Spec.Recorded(), ReportedCost: facts.ReportedCost, facts: &facts}
}

// Updating is true until the newest revision is promoted.
func (r *Release) Updating() bool { return r.Status.CurrentPodHash != r.Status.StableRS }

// Retreating is true while all traffic is to go back to the stable revision, and all other pods are to go:
// after an abort, and before an edit of the wiring takes effect.
func (r *Release) Retreating() bool { return r.Updating() && r.Status.Abort || r.facts.Spec.Rewiring }

// Releasing is true while there is an update that is not Retreating.
func (r *Release) Releasing() bool { return r.Updating() && !r.Retreating() }

// Vacated is true for a workload at rest that someone else has scaled to zero. That is how it is handed back to a Deployment.
func (r *Release) Vacated() bool {
	return r.facts.Spec.Replicas == 0 && !r.Updating() && (!r.facts.Sleep.Asleep || r.facts.Replaced)
}

// Going is true while there is a release and nothing holds it.
func (r *Release) Going() bool { return r.Releasing() && r.Hold() == NotHeld }

// StandingIn is true while an aborted revision serves in place of a stable one that has been deleted. The stable
// template went with it, so the choice is between these pods and none. Status still names the stable revision
// and keeps the abort, which therefore finishes as soon as the user brings that template back.
func (r *Release) StandingIn() bool {
	return r.Status.Abort && !r.stableExists() && r.facts.Next.exists()
}

func (r *Release) stableExists() bool {
	f, stable := r.facts, r.Status.StableRS
	recorded := f.Spec.Recorded()
	return f.StableExists && (stable == recorded.StableRS || recorded.StableRS == "") || f.CurrentExists && stable == recorded.CurrentPodHash ||
		f.Next.exists() && stable == f.Next.Hash
}

// VerifiesAsleep is true when a workload of no replicas is given pods so that its release can be judged.
func (r *Release) VerifiesAsleep() bool {
	return r.facts.Spec.Replicas == 0 && r.Releasing() && r.stableExists() && r.whenAsleep() == annotation.Verify
}

func (r *Release) whenAsleep() annotation.WhenAsleep {
	switch chosen := r.facts.Spec.Guards.WhenAsleep; {
	case chosen != "":
		return chosen
	case r.facts.Sleep.Asleep:
		return annotation.Verify
	}
	return annotation.Promote
}

// onlyCopies is true for a release that only moves the pods onto copies of the values that they have.
// Both revisions are the same to users, so there is nothing to freeze, to wait for with a group, or to abort for a crash.
func (r *Release) onlyCopies() bool { return r.facts.SameValues && r.Status.PromoteFull }

// Stalled reports whether status records that the progress deadline has been exceeded.
func (r *Release) Stalled() bool {
	return r.facts.Spec.Rollout.Condition(v1alpha1.ConditionProgressing).Reason == v1alpha1.ReasonProgressDeadlineExceeded
}

// Conditions returns those of Status.
func (r *Release) Conditions() model.Conditions { return r.Status.Conditions }

func (r *Release) pause(reason v1alpha1.PauseReason) *v1alpha1.PauseCondition {
	for i, condition := range r.Status.PauseConditions {
		if condition.Reason == reason {
			return &r.Status.PauseConditions[i]
		}
	}
	return nil
}

// WithTraffic returns the release with the weights that the routers carry, which are nil where there is no router.
func (r *Release) WithTraffic(weights *v1alpha1.TrafficWeights, albs []v1alpha1.ALBStatus) *Release {
	d := r.edit()
	d.Status.Canary.Weights = weights
	if len(albs) > 0 {
		d.Status.ALB, d.Status.ALBs = &albs[0], albs
	}
	var before int32
	if recorded := r.facts.Spec.Recorded().Canary.Weights; recorded != nil {
		before = recorded.Canary.Weight
	}
	if weights != nil && weights.Canary.Weight != before {
		d.tell(event.Normalf("TrafficWeightUpdated", "Traffic weight updated from %d to %d", before, weights.Canary.Weight))
	}
	return d.Release
}

// WithProxyWait returns the release with this wait for proxies, or with none.
func (r *Release) WithProxyWait(wait model.ProxyWait) *Release {
	if wait.Routing == "" && !r.Conditions().Has(model.ConditionProxiesFollowing) {
		return r
	}
	d := r.edit()
	d.Status.Conditions = r.Conditions().WithProxyWait(wait)
	return d.Release
}

// DropProxyWaitFirst returns the release without its wait for proxies, and to be recorded at once.
func (r *Release) DropProxyWaitFirst() *Release {
	d := r.WithProxyWait(model.ProxyWait{}).edit()
	d.RecordFirst = true
	return d.Release
}

// WithCollision returns the release with the collision count raised, so that the pod template gets another hash.
func (r *Release) WithCollision() *Release {
	d := r.edit()
	d.Status.CollisionCount, d.RecordFirst = new(ptr.Deref(r.Status.CollisionCount, 0)+1), true
	return d.Release
}

// Restarted returns the release with spec.restartAt recorded as carried out.
func (r *Release) Restarted() *Release {
	d := r.edit()
	d.Status.RestartedAt = r.facts.Spec.Rollout.Spec.RestartAt
	return d.Release
}
