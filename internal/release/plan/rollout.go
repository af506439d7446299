package plan

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// Made reports whether Evenkeel made an object for the Deployment. The owner is
// matched by name, as a restored Deployment has a new UID, and may have been removed.
func Made(object metav1.Object, d *appsv1.Deployment) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return object.GetLabels()[inplace.LabelManagedBy] == inplace.Manager && (owner == nil || owner.Kind == "Deployment" && owner.Name == d.Name)
}

// keepRollout undoes any drift from the settings. The replica count, spec.paused and spec.restartAt are not its to keep.
func (p *pass) keepRollout() {
	p.keepCanaryService()
	to := p.rollout.DeepCopy()
	p.blueprint().shape(to)
	var told event.Event
	if !equality.Semantic.DeepEqual(to.Spec.Strategy, p.rollout.Spec.Strategy) || !maps.Equal(to.Annotations, p.rollout.Annotations) {
		told = event.Normalf(ReasonRolloutUpdated, "Updated Rollout %s to match the Deployment and its release annotations", to.Name)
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
