package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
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

// giveBack takes the records off the revisions first. Nothing would lead to them once the StatefulSet has lost its own marks.
func (p *pass) giveBack(told event.Event) {
	for _, marked := range MarkedRevisions(p.StatefulSet, p.ControllerRevisions) {
		p.do(Write{Verb: Update, From: marked, To: UnmarkedRevision(marked), Optional: true})
	}
	p.do(Write{Verb: Update, From: p.StatefulSet, To: inplace.GivenBack(p.StatefulSet), Event: told})
}

// MarkedRevisions returns those of a StatefulSet's ControllerRevisions that have the record of a release.
func MarkedRevisions(set *appsv1.StatefulSet, all []appsv1.ControllerRevision) (marked []*appsv1.ControllerRevision) {
	for i := range all {
		if metav1.IsControlledBy(&all[i], set) && metav1.HasAnnotation(all[i].ObjectMeta, revision.AnnotationProgress) {
			marked = append(marked, &all[i])
		}
	}
	return marked
}

// UnmarkedRevision returns a ControllerRevision without that record, which would be out of date if the StatefulSet were taken up again.
func UnmarkedRevision(from *appsv1.ControllerRevision) *appsv1.ControllerRevision {
	to := from.DeepCopy()
	delete(to.Annotations, revision.AnnotationProgress)
	return to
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
