// Package workload reads annotated workloads of any scalable kind, from a
// manifest or from a watch, and keeps only what Evenkeel's planners use.
package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	release "evenkeel.dev/evenkeel/internal/release/plan"
)

// Object is a workload, or any other object with our keys, trimmed.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	UID                               types.UID
	// Generation moves when the replica count does, wherever the kind keeps that.
	Generation int64
	Deleting   bool
	// Controller is the kind of its controlling owner, if it has one.
	Controller schema.GroupKind
	// Own and Template are our keys on the object and on its pod template.
	Own, Template annotation.Keys
	// Pod is nil for an object with no pod template, or none of our keys.
	Pod *annotation.Pod
	// Hold is set on a Deployment whose pods a Rollout runs, or is taking or giving back.
	Hold *release.Hold
	// Recreate says that a Deployment has that strategy. Decode sets it, but Of does not see the strategy.
	Recreate bool
}

// The kinds that have releases.
var (
	Deployment = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	Rollout    = v1alpha1.RolloutKind.GroupKind()
)

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return plan.KindOf(o.APIVersion, o.Kind) == kind }

// StandsIn reports whether the object is the Rollout that runs the pods of the Deployment of its name.
func (o *Object) StandsIn() bool { return o.Is(Rollout) && o.Controller == Deployment }

// Annotated reports whether the object carries any of our keys.
func (o *Object) Annotated() bool { return len(o.Own)+len(o.Template) > 0 }

// Autoscaled returns the object as the autoscaling planner takes it.
func (o *Object) Autoscaled() plan.Workload {
	keys, ignored := annotation.Select(o.Own, o.Template)
	w := plan.Workload{
		APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID,
		Keys: keys, TemplateIgnored: ignored, Pod: o.Pod,
	}
	if w.ViaRollout = o.Hold.RolloutScales(); o.Hold.Moving() {
		w.MovingSince = o.Hold.Since
	}
	return w
}

// Reference returns what an Event needs to point at the object.
func (o *Object) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}

// Of trims an object that is decoded already. template may be nil.
func Of(kind metav1.TypeMeta, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec) *Object {
	o := &Object{
		APIVersion: kind.APIVersion, Kind: kind.Kind, Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID,
		Generation: meta.Generation, Deleting: meta.DeletionTimestamp != nil, Own: annotation.Ours(meta.Annotations),
	}
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
		o.Controller = plan.KindOf(owner.APIVersion, owner.Kind)
	}
	if o.Is(Deployment) {
		o.Hold = release.HoldOf(meta.Annotations)
	}
	if template != nil {
		if o.Template = annotation.Ours(template.Annotations); o.Annotated() {
			o.Pod = annotation.PodOf(&template.Spec)
		}
	}
	return o
}
