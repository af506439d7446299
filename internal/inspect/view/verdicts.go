package view

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	releaseplan "evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload"
)

// toldVerdict is an Event in which the controller said that a workload's pod template cannot take its steps, or why it has no HPA.
type toldVerdict struct {
	event.Event
	about corev1.ObjectReference
	name  string
	at    time.Time
	ofHPA bool
}

// followVerdicts lets a user who may read only one namespace learn what depends on the install.
func (w *watches) followVerdicts() {
	scope := w.scope(corev1.SchemeGroupVersion.WithResource("events"))
	scope.Labels = kube.LabelTopic
	cache := kube.NewTypedCache(w.cluster, scope, func(e *corev1.Event) *toldVerdict {
		told := event.Event{Reason: event.Reason(e.Reason), Message: e.Message, Warning: e.Type == corev1.EventTypeWarning}
		about := workload.KindOf(e.InvolvedObject.APIVersion, e.InvolvedObject.Kind)
		if !refusesHPA(e) && (!workload.ReleasedInPlace(about) || releaseplan.VerdictIn(told, false).Gate == "") {
			return nil
		}
		return &toldVerdict{told, e.InvolvedObject, e.Name, describeEvent(e).At, refusesHPA(e)}
	})
	w.verdicts = addParts(w, scope, cache, func(t *toldVerdict) ID {
		return NewID(workload.KindOf(t.about.APIVersion, t.about.Kind), t.about.Namespace, t.about.Name)
	})
	w.all[len(w.all)-1].optional = true
}

// refusesHPA reports whether an Event of the controller's can say why it has made no HPA.
// Only the controller knows the sources, the profiles and which of its writes were refused.
func refusesHPA(e *corev1.Event) bool {
	reasons := []event.Reason{scaleplan.ReasonInvalid, scaleplan.ReasonRefused, scaleplan.ReasonNameTaken}
	return e.Labels[kube.LabelTopic] == "autoscaling" && slices.Contains(reasons, event.Reason(e.Reason))
}

// gatherObstacles adds what may keep a Deployment or a StatefulSet from being released.
func (w *watches) gatherObstacles(f *facts) {
	f.noCRDs = !w.serves(v1alpha1.RolloutResource.GroupResource())
	f.namesake = f.release == nil && w.rollouts.Get(f.id.key()) != nil
	for _, ro := range w.byReference.List(f.id.ref()) {
		if f.release == nil && (f.borrower == "" || ro.Name < f.borrower) {
			f.borrower = ro.Name
		}
	}
	f.told = w.lastTold(f, false)
}

// lastTold returns the latest verdict on the workload's HPA, or else on its release. It is empty if there is none.
func (w *watches) lastTold(f *facts, ofHPA bool) event.Event {
	told := slices.DeleteFunc(w.verdicts.List(f.id.ref()), func(t *toldVerdict) bool { return t.about.UID != f.self.UID || t.ofHPA != ofHPA })
	if len(told) == 0 {
		return event.Event{}
	}
	// Their names sort by age, which orders those of one second.
	return slices.MaxFunc(told, func(a, b *toldVerdict) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.name, b.name)) }).Event
}
