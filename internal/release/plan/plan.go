package plan

import (
	"encoding/json"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Next returns what to do about the workload in w. It plans one write at a
// time, and each leaves a state from which any later process can carry on.
// It sizes no pods: the Rollout controller does that, for as long as there is a Rollout.
func Next(w World) Plan {
	p := newPass(w)
	if p.subject.DeletionTimestamp != nil {
		return Plan{} // The garbage collector sees to it.
	}
	p.readKeys()
	switch {
	case p.instance() != w.Instance:
		return p.leaveToOther()
	case p.rollout != nil && p.rollout.DeletionTimestamp != nil:
		p.waitFor("the deleted Rollout %s to go", p.rollout.Name)
	case !p.asked && p.atRest():
		p.leave()
	case p.rollout != nil:
		p.keepRollout()
		p.tidyServices()
		p.diagnose()
	case p.lostRollout():
		p.restore()
	default:
		p.enter()
	}
	p.plan.Standing = append(p.plan.Standing, w.Risks()...)
	return p.plan
}

// instance returns the id of the install that is to release the workload. One that has begun to keeps it.
func (p *pass) instance() string {
	switch {
	case p.rollout != nil:
		return p.rollout.Labels[v1alpha1.LabelInstanceID]
	case p.move != nil:
		return p.move.Instance
	}
	return p.subject.Instance()
}

// lostRollout reports whether a workload with no Rollout is to get one whatever its keys say. A StatefulSet is marked
// before its first Rollout is made, so one that has keys enters as if it were new, and stays held while they are faulty.
func (p *pass) lostRollout() bool {
	return p.takenUp() && (p.StatefulSet == nil || !p.asked)
}

func (p *pass) leaveToOther() Plan {
	if p.rollout != nil || p.lostRollout() || p.settings == nil {
		return Plan{}
	}
	return Plan{Standing: []event.Event{Judge(p.Circumstances()).Event}}
}

// enter makes the first Rollout.
func (p *pass) enter() {
	if p.blocked() || p.settings == nil {
		p.holdWithoutRollout()
		return
	}
	p.keepCanaryService()
	p.do(Write{Verb: Create, To: p.blueprint().newRollout(p.size()), Event: event.Normalf(ReasonMovingIn,
		"Made Rollout %s to record the releases. The %s keeps its pods", p.subject.Name, p.subject.Kind.Kind)})
}

// blocked reports whether something stands in the way of a new Rollout, and says what.
func (p *pass) blocked() bool {
	verdict := Judge(p.Circumstances())
	if verdict.Gate == "" || p.lostRollout() && p.Rollout == nil {
		return false
	}
	if p.plan.Standing = append(p.plan.Standing, verdict.Event); p.Rollout != nil || p.Borrower != "" {
		p.plan.Wake = recheck
	}
	return true
}

// restore makes a deleted Rollout again. It recovers its status from the revisions.
func (p *pass) restore() {
	if p.blocked() {
		return
	}
	ro := p.blueprint().newRollout(p.size())
	if p.settings == nil {
		ro.Spec.Strategy = p.lastStrategy()
	}
	told := event.Warningf(ReasonRolloutRestored, "Made the missing Rollout %s again. A release that was under way starts from its first step", ro.Name)
	if p.Deployment != nil && len(p.revisions) == 0 && p.move == nil { // The Deployment is a copy of one that was taken up.
		told = event.Event{}
	}
	p.keepCanaryService()
	p.do(Write{Verb: Create, To: ro, Event: told})
}

// lastStrategy returns the strategy that the newest ReplicaSet with a record has. Without one, a release waits for a user.
func (p *pass) lastStrategy() v1alpha1.Strategy {
	var recorded model.ReplicaSets
	for _, rs := range p.revisions {
		if digest := model.NewReplicaSet(rs); digest.Record != nil {
			recorded = append(recorded, digest)
		}
	}
	var strategy v1alpha1.Strategy
	if record := recorded.Newest().Record; record != nil && json.Unmarshal([]byte(record.Strategy), &strategy) == nil {
		return strategy
	}
	canary := p.blueprint().paced()
	canary.Steps = []v1alpha1.Step{{Pause: &v1alpha1.Pause{}}}
	return v1alpha1.Strategy{Canary: canary}
}

// diagnose repeats on the workload, where its users look, what is wrong behind it.
func (p *pass) diagnose() {
	if status := p.rollout.Status; status.Phase == v1alpha1.RolloutPhaseDegraded {
		p.warn(ReasonDegraded, "Rollout %s is degraded: %s", p.rollout.Name, status.Message)
	}
	if p.asked {
		return
	}
	p.plan.FollowsRelease = true
	const until = "Rollout %s stays, because the %s would run a pod template that %s; roll the template back, or %s"
	switch status := p.rollout.Status; {
	case status.Abort:
		p.warn(ReasonUnverified, until, p.rollout.Name, p.subject.Kind.Kind, "was aborted", "run `evenkeel promote --full` to take it as it is")
	case status.CurrentPodHash != status.StableRS:
		p.warn(ReasonUnverified, until, p.rollout.Name, p.subject.Kind.Kind, "has not finished its release", "let the release finish under its last settings")
	}
}
