package plan

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Made reports whether Evenkeel made an object for the workload. The owner is
// matched by name, as a restored workload has a new UID, and may have been removed.
func Made(object metav1.Object, w workload.Whole) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return object.GetLabels()[inplace.LabelManagedBy] == inplace.Manager && (owner == nil || owner.Kind == w.Kind.Kind && owner.Name == w.Name)
}

// kindBehind returns the kind of the workload that Evenkeel made a Rollout for. A Deployment and a StatefulSet may have the same name.
func kindBehind(ro *v1alpha1.Rollout) schema.GroupKind {
	owner, ref := metav1.GetControllerOfNoCopy(ro), ro.Spec.WorkloadRef
	if owner != nil && owner.Kind == workload.StatefulSet.Kind || owner == nil && ref != nil && ref.Kind == workload.StatefulSet.Kind {
		return workload.StatefulSet
	}
	return workload.Deployment
}

// keepRollout undoes any drift from the settings. The replica count, spec.paused and spec.restartAt are not its to keep.
func (p *pass) keepRollout() {
	p.keepCanaryService()
	to := p.rollout.DeepCopy()
	p.blueprint().shape(to)
	var told event.Event
	if !equality.Semantic.DeepEqual(to.Spec.Strategy, p.rollout.Spec.Strategy) || !maps.Equal(to.Annotations, p.rollout.Annotations) {
		told = event.Normalf(ReasonRolloutUpdated, "Updated Rollout %s to match the %s and its release annotations", to.Name, p.subject.Kind.Kind)
	}
	if !equality.Semantic.DeepEqual(to, p.rollout) {
		p.do(Write{Verb: Update, From: p.rollout, To: to, Event: told, Optional: true})
	}
}

// servicesOf returns the Services that a Rollout pins.
func servicesOf(ro *v1alpha1.Rollout) []string {
	switch s := ro.Spec.Strategy; {
	case s.BlueGreen != nil:
		return named(s.BlueGreen.ActiveService, s.BlueGreen.PreviewService)
	case s.Canary != nil:
		return named(s.Canary.StableService, s.Canary.CanaryService)
	}
	return nil
}
