package model

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// StatefulSet is what a Rollout needs to know, beside the pod template, of a StatefulSet that it releases in place.
type StatefulSet struct {
	UID             types.UID
	ResourceVersion string
	Deleting        bool
	// Rolling is true under the update strategy RollingUpdate, which alone has a partition.
	Rolling bool
	// Held is true once it has Evenkeel's mark.
	Held                    bool
	Partition, OwnPartition int32
	// StableRevision is the annotation that names the stable ControllerRevision.
	StableRevision string
	FirstOrdinal   int32
	// Ordered is true if Kubernetes starts a pod only once all those below it are available.
	Ordered  bool
	MinReady time.Duration
	Status   StatefulSetStatus
}

// StatefulSetStatus is the part of a StatefulSet's status that Evenkeel reads, and at times writes.
type StatefulSetStatus struct {
	ObservedGeneration                           int64
	Replicas, Ready, Available, Current, Updated int32
	CurrentRevision, UpdateRevision              string
}

// NewStatefulSet digests a StatefulSet, for a Rollout that may be the record of its releases.
func NewStatefulSet(object *appsv1.StatefulSet) *Workload {
	spec, status := &object.Spec, &object.Status
	w := NewWorkload(object.Generation, spec.Replicas, spec.Selector, &spec.Template)
	w.Keys = new(annotation.Ours(object.Annotations))
	w.StatefulSet = &StatefulSet{
		UID: object.UID, ResourceVersion: object.ResourceVersion, Deleting: object.DeletionTimestamp != nil,
		Rolling: spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType,
		Held:    inplace.Held(object), Partition: inplace.Partition(object), OwnPartition: inplace.OwnPartition(object),
		StableRevision: object.Annotations[inplace.KeyStableRevision],
		FirstOrdinal:   ptr.Deref(spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start,
		Ordered:        spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		MinReady:       time.Duration(spec.MinReadySeconds) * time.Second,
		Status: StatefulSetStatus{
			ObservedGeneration: status.ObservedGeneration, Replicas: status.Replicas, Ready: status.ReadyReplicas,
			Available: status.AvailableReplicas, Current: status.CurrentReplicas, Updated: status.UpdatedReplicas,
			CurrentRevision: status.CurrentRevision, UpdateRevision: status.UpdateRevision,
		},
	}
	return w
}

// OfStatefulSet reports whether Evenkeel made the Rollout to record the releases of the StatefulSet of its name.
func (ro *Rollout) OfStatefulSet() bool {
	ref := ro.Spec.WorkloadRef
	return ref != nil && ref.APIVersion == "apps/v1" && ref.Kind == "StatefulSet" && ref.Name == ro.Name &&
		ro.Labels[inplace.LabelManagedBy] == inplace.Manager
}

// StatefulSet returns the StatefulSet that is released in place, or nil.
func (w *World) StatefulSet() *StatefulSet {
	if w.Workload == nil || !w.Rollout.OfStatefulSet() {
		return nil
	}
	return w.Workload.StatefulSet
}

// validateForStatefulSet is validateSpec for the Rollout of a StatefulSet, which runs one pod for each ordinal and no others.
func validateForStatefulSet(spec v1alpha1.RolloutSpec) Fault {
	spec.WorkloadRef = nil
	c := &checker{fault: validateSpec(&spec), wiring: true}
	ro, canary := &Rollout{Rollout: v1alpha1.Rollout{Spec: spec}}, spec.Strategy.Canary
	const problem = "Forbidden: this cannot work on a StatefulSet, whose pods are replaced in place; remove it"
	c.refuse(spec.Strategy.BlueGreen != nil, "spec.strategy.blueGreen", problem)
	if canary == nil {
		return c.fault
	}
	c.refuse(canary.TrafficRouting != nil, CanaryPath+"trafficRouting", problem)
	for _, name := range ro.ServiceNames() {
		c.refuse(true, ro.ServicePath(name), problem)
	}
	c.refuse(canary.AntiAffinity != nil, CanaryPath+"antiAffinity", problem)
	c.refuse(canary.CanaryMetadata != nil, CanaryPath+"canaryMetadata", problem)
	c.refuse(canary.StableMetadata != nil, CanaryPath+"stableMetadata", problem)
	for _, step := range canary.Steps {
		c.refuse(step.Experiment != nil, CanaryPath+"steps[].experiment", problem)
	}
	return c.fault
}

// takeFromStatefulSet gives the spec a StatefulSet's size. It has no pods to spare for
// verifying a release at zero replicas, so such a release waits for it to wake.
func (s *Spec) takeFromStatefulSet(w *World) {
	s.Replicas = min(w.Workload.Replicas, MaxReplicas)
	if chosen := s.Guards.WhenAsleep; chosen == annotation.Verify || chosen == "" && s.Sleep(w).Asleep {
		s.Guards.WhenAsleep = annotation.Defer
	}
}
