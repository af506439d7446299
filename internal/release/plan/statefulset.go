package plan

import (
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// This file has what only a StatefulSet needs. Its partition holds it back, and the Rollout controller keeps that while there is a Rollout.

// holdWithoutRollout closes the partition of a StatefulSet that asks for steps and cannot have its Rollout,
// so that its next pod template waits as a Deployment's would. An update that Kubernetes has begun is left to finish first.
func (p *pass) holdWithoutRollout() {
	set := p.StatefulSet
	if set == nil || inplace.Held(set) || p.subject.Strategy != "" ||
		!annotation.NamesStrategy(set.Annotations, set.Spec.Template.Annotations, p.Profiles) {
		return
	}
	if !inplace.AtRest(set) {
		p.plan.FollowsRelease = true
		return
	}
	p.do(Write{Verb: Update, From: set, To: inplace.WithPartition(set, inplace.ClosedPartition, inplace.OwnPartition(set))})
}

// ownPartition warns that a partition of the user's does nothing.
func (w World) ownPartition() []event.Event {
	own := w.Subject().Partition
	if own == 0 {
		return nil
	}
	return []event.Event{event.Warningf(ReasonPartitionIgnored,
		"The partition %d keeps no pod back while Evenkeel releases this StatefulSet: the steps say how many pods get a new revision, "+
			`and a promotion gives it to all. Remove spec.updateStrategy.rollingUpdate.partition, and add a "pause" to the steps`, own)}
}
