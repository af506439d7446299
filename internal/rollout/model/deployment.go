package model

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Deployment is what a Rollout needs to know, beside the pod template, of a Deployment that it releases in place.
type Deployment struct {
	UID             types.UID
	ResourceVersion string
	Deleting        bool
	Paused          bool
	State           inplace.State
	// Move is set while it still carries the record of a move to its Rollout.
	Move *workload.Move
	// OnCopies is true while it has the annotation inplace.KeyOnCopies.
	OnCopies bool
	// Strays is true if kubectl rollout undo has copied a ReplicaSet's marks to it.
	Strays bool
	// MinAvailable is how many available pods make it Available.
	MinAvailable int32
	// NoSurge is true for a rolling update that takes an old pod away before it starts a new one.
	NoSurge bool
	Status  DeploymentStatus
	// ProgressedAt is when its Progressing condition was last updated.
	ProgressedAt time.Time
}

// DeploymentStatus is the part of a Deployment's status that Evenkeel writes while the Deployment controller cannot.
type DeploymentStatus struct {
	ObservedGeneration                               int64
	Replicas, Updated, Ready, Available, Unavailable int32
	// HasMinimum is its Available condition.
	HasMinimum bool
	// Progressing is the reason of that condition.
	Progressing string
}

// NewDeployment digests a Deployment, for a Rollout that may be the record of its releases.
func NewDeployment(object *appsv1.Deployment) *Workload {
	spec, status := &object.Spec, &object.Status
	w := NewWorkload(object.Generation, spec.Replicas, spec.Selector, &spec.Template)
	_, labelled := spec.Template.Labels[v1alpha1.LabelPodTemplateHash]
	d := &Deployment{
		UID: object.UID, ResourceVersion: object.ResourceVersion, Deleting: object.DeletionTimestamp != nil, Paused: spec.Paused,
		State: inplace.State(object.Annotations[inplace.KeyState]), Move: workload.MoveOf(object.Annotations),
		Strays:       labelled || slices.ContainsFunc(inplace.Records, func(key string) bool { _, found := object.Annotations[key]; return found }),
		MinAvailable: w.Replicas, OnCopies: object.Annotations[inplace.KeyOnCopies] != "",
		Status: DeploymentStatus{
			ObservedGeneration: status.ObservedGeneration, Replicas: status.Replicas, Updated: status.UpdatedReplicas,
			Ready: status.ReadyReplicas, Available: status.AvailableReplicas, Unavailable: status.UnavailableReplicas,
		},
	}
	if pace := spec.Strategy.RollingUpdate; pace != nil {
		surge, unavailable := Pace(pace.MaxSurge, pace.MaxUnavailable, w.Replicas)
		d.MinAvailable, d.NoSurge = w.Replicas-unavailable, surge == 0
	}
	for _, c := range status.Conditions {
		switch c.Type {
		case appsv1.DeploymentAvailable:
			d.Status.HasMinimum = c.Status == corev1.ConditionTrue
		case appsv1.DeploymentProgressing:
			d.Status.Progressing, d.ProgressedAt = c.Reason, c.LastUpdateTime.Time
		}
	}
	w.Deployment, w.Keys = d, new(annotation.Ours(object.Annotations))
	return w
}

// digestInPlace adds what concerns a ReplicaSet of a Deployment, and returns the pod template as the Deployment would have it.
func (rs *ReplicaSet) digestInPlace(object *appsv1.ReplicaSet) *corev1.PodTemplateSpec {
	template := object.Spec.Template
	rs.ScaledBy, rs.Native = inplace.Scaler(object.Labels[inplace.LabelScaledBy]), inplace.Own(object)
	rs.DeploymentSizedFor = int32(number(object.Annotations[inplace.KeyDesiredReplicas]))
	if rs.Native {
		template.Labels = maps.Clone(template.Labels)
		delete(template.Labels, inplace.LabelHash)
		rs.Hash, rs.Sum = object.Spec.Selector.MatchLabels[inplace.LabelHash], revision.SumOf(&template).WithConfig(rs.Copies.Versions())
	}
	if rs.Native && rs.ScaledBy == "" {
		rs.Revision = number(object.Annotations[inplace.KeyRevision])
	}
	if rs.ScaledBy == inplace.ByDeployment { // Kubernetes does not update Evenkeel's annotation when it scales.
		rs.SizedFor = rs.Desired
	}
	return &template
}

// InPlace reports whether Evenkeel made the Rollout to record the releases of the Deployment of its name. That Deployment owns the ReplicaSets.
func (ro *Rollout) InPlace() bool {
	ref := ro.Spec.WorkloadRef
	return ref != nil && ref.Kind == "Deployment" && ref.Name == ro.Name && ro.Labels[inplace.LabelManagedBy] == inplace.Manager
}

// Deployment returns the Deployment that is released in place, or nil.
func (w *World) Deployment() *Deployment {
	if w.Workload == nil || !w.Rollout.InPlace() {
		return nil
	}
	return w.Workload.Deployment
}

// Owns reports whether a ReplicaSet's controller is the Rollout, or the workload that it releases in place.
func (w *World) Owns(rs *ReplicaSet) bool {
	d, set := w.Deployment(), w.StatefulSet()
	return rs.Owner == w.Rollout.UID || d != nil && rs.Owner == d.UID || set != nil && rs.Owner == set.UID
}

// Rescaled reports whether the replicas of a Deployment that is released in place have changed since they were passed on to its Rollout.
func (w *World) Rescaled() bool {
	d := w.Deployment()
	if d == nil || d.Move.RolloutScales() {
		return false
	}
	passed, found := w.Rollout.Annotations[inplace.KeyReplicas]
	return !found || number(passed) != int64(w.Workload.Replicas)
}

// PausedByUser reports whether someone has run kubectl rollout pause on the Deployment. A nil Deployment is not paused.
func (d *Deployment) PausedByUser() bool { return d != nil && d.Paused && d.Move == nil }

// underDeployment returns the world with the size and the pause of a Deployment that is released in place as the Rollout's own.
func underDeployment(w *World) *World {
	paused := w.Deployment().PausedByUser()
	if !paused && !w.Rescaled() {
		return w
	}
	under, ro := *w, *w.Rollout
	if ro.Spec.Paused = ro.Spec.Paused || paused; w.Rescaled() {
		ro.Spec.Replicas = new(w.Workload.Replicas)
	}
	under.Rollout = &ro
	return &under
}
