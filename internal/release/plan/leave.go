package plan

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file returns a workload whose release keys are gone to plain Kubernetes.

// atRest reports whether Kubernetes, left to itself, would start only pods of the stable revision.
func (p *pass) atRest() bool {
	if set := p.StatefulSet; set != nil {
		return !inplace.Held(set) || inplace.AtRest(set)
	}
	if p.move != nil && p.move.Phase != workload.Carried {
		return false
	}
	if len(p.revisions) == 0 {
		return p.move == nil || p.rollout == nil
	}
	if ro := p.rollout; ro != nil &&
		(ro.Status.CurrentPodHash != ro.Status.StableRS || ro.Status.WorkloadObservedGeneration != strconv.FormatInt(p.Deployment.Generation, 10)) {
		return false
	}
	return p.state() == inplace.Stable && slices.ContainsFunc(p.revisions, func(rs *appsv1.ReplicaSet) bool {
		return rs.Labels[inplace.LabelScaledBy] == string(inplace.ByDeployment) && RunsTemplate(rs, p.Deployment)
	})
}

// RunsTemplate reports whether a ReplicaSet runs a Deployment's pod template, Evenkeel's own keys aside.
// One that reads copies of its configuration does not, and Kubernetes would replace it.
func RunsTemplate(rs *appsv1.ReplicaSet, d *appsv1.Deployment) bool {
	return len(podconfig.CopiesOf(&rs.Spec.Template)) == 0 && SamePods(rs, d)
}

// SamePods is RunsTemplate with a revision's copies taken for the objects that they were made from.
func SamePods(rs *appsv1.ReplicaSet, d *appsv1.Deployment) bool {
	original := *rs
	original.Spec.Template = *podconfig.Original(&rs.Spec.Template)
	return model.NewReplicaSet(&original).Shape.Runs(revision.ShapeOf(podconfig.Original(&d.Spec.Template), nil))
}

// leave deletes the Rollout, whose controller then gives back the routes and the Services. The marks go after that:
// while a Service is pinned to the stable revision, Kubernetes must not replace that one.
func (p *pass) leave() {
	if p.rollout != nil {
		p.do(Write{Verb: Delete, From: p.rollout, Event: event.Normalf(ReasonMovingOut,
			"Deleted Rollout %s, because the %s has no release annotations left", p.rollout.Name, p.subject.Kind.Kind)})
		return
	}
	p.tidyServices()
	if !p.takenUp() {
		return
	}
	told := event.Normalf(ReasonMovedOut, "Kubernetes rolls out each new pod template by itself again")
	if p.StatefulSet != nil {
		p.giveBack(told)
		return
	}
	if slices.ContainsFunc(p.Services, func(s corev1.Service) bool { return p.pins(&s) }) {
		p.plan.Wake = time.Second
		return
	}
	// The stable one goes last, so that atRest holds until then.
	for _, scaler := range []inplace.Scaler{inplace.ByEvenkeel, inplace.ByDeployment} {
		for _, rs := range p.revisions {
			if stable := rs.Labels[inplace.LabelScaledBy] == string(inplace.ByDeployment); stable == (scaler == inplace.ByDeployment) {
				p.do(Write{Verb: Update, From: rs, To: Unmarked(rs)})
			}
		}
	}
	p.do(Write{Verb: Update, From: p.Deployment, To: Plain(p.Deployment), Event: told})
}

// marks are the annotations that Evenkeel puts on a Deployment and its ReplicaSets.
var marks = append([]string{inplace.KeyState, inplace.KeyOnCopies, workload.KeyMove}, inplace.Records...)

// Unmarked returns a ReplicaSet without Evenkeel's marks.
func Unmarked(from *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	rs := from.DeepCopy()
	if delete(rs.Labels, inplace.LabelScaledBy); inplace.Own(rs) {
		delete(rs.Labels, v1alpha1.LabelPodTemplateHash)
	}
	for _, key := range marks {
		delete(rs.Annotations, key)
	}
	if rs.Annotations[inplace.KeyDesiredReplicas] == inplace.LockedReplicas {
		rs.Annotations[inplace.KeyDesiredReplicas] = fmt.Sprint(ptr.Deref(rs.Spec.Replicas, 1))
	}
	return rs
}

// Plain returns a Deployment without Evenkeel's marks, and without its pause.
func Plain(from *appsv1.Deployment) *appsv1.Deployment {
	d := from.DeepCopy()
	d.Spec.Paused = d.Spec.Paused && workload.MoveOf(d.Annotations) == nil
	for _, key := range marks {
		delete(d.Annotations, key)
	}
	return d
}
