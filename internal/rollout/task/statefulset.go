package task

import (
	"fmt"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file has the actions that only a StatefulSet needs.

// ReadStatefulSet asks the server, and not a cache, for the StatefulSet, its revisions and its pods.
// It writes nothing. The caller reports that it has done so in Outcomes.Listed.
type ReadStatefulSet struct{}

// SetPartition sets the partition, and marks the StatefulSet as held. It is void if the StatefulSet has changed.
type SetPartition struct {
	To int32
	// Replaces is the pod, if any, that Kubernetes will delete for it. Kubernetes
	// asks no disruption budget, so a dry run of this eviction must succeed first.
	Replaces Evict
}

// ReportStatefulSet makes Stable the revision that pods below the partition start from and, unless
// Counts is nil, writes the rest of the status too. It is void if the StatefulSet has changed.
type ReportStatefulSet struct {
	Stable string
	Counts *model.StatefulSetStatus
}

// DeletePod removes a pod that is not ready, whatever its disruption budgets say. It is void if the pod has changed.
type DeletePod struct{ Pod model.StatefulPod }

// LabelPods gives pods the label rollouts-pod-template-hash, with the hash of their revision.
type LabelPods struct{ Pods []model.StatefulPod }

func (ReadStatefulSet) String() string { return "read the StatefulSet" }
func (a DeletePod) String() string     { return "delete " + a.Pod.Name }
func (LabelPods) String() string       { return "label the pods with their revision" }

func (a SetPartition) String() string {
	if a.To == inplace.ClosedPartition {
		return "close the partition"
	}
	return fmt.Sprintf("lower the partition to %d", a.To)
}

func (a ReportStatefulSet) String() string {
	if a.Counts != nil {
		return "write the StatefulSet's status"
	}
	return "make " + a.Stable + " the current revision"
}

func (ReadStatefulSet) subject() string   { return "" }
func (a SetPartition) subject() string    { return a.Replaces.Pod }
func (ReportStatefulSet) subject() string { return "" }
func (a DeletePod) subject() string       { return a.Pod.Name }
func (LabelPods) subject() string         { return "" }
