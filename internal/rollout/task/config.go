package task

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file has the actions for a workload whose revisions read copies of its ConfigMaps and Secrets.

// CopyConfig makes one of a revision's copies from the object named From, which must still have the copy's values.
type CopyConfig struct {
	ReplicaSet *model.ReplicaSet
	Copy       podconfig.Copy
	From       string
}

// StandFor records on a ReplicaSet the state of the user's objects that its copies stand for. An empty Live removes the record.
type StandFor struct {
	ReplicaSet *model.ReplicaSet
	Live       string
}

// RestoreTemplate takes the copies that an undo has brought to the workload's pod template out of it again.
type RestoreTemplate struct{}

func (a CopyConfig) String() string {
	return fmt.Sprintf("copy %s for %s", a.Copy.Ref, a.ReplicaSet.Name)
}
func (RestoreTemplate) String() string { return "take the copies out of the pod template" }

func (a StandFor) String() string {
	if a.Live == "" {
		return "forget the undo to " + a.subject()
	}
	return "record the undo to " + a.subject()
}

func (a CopyConfig) subject() string    { return a.Copy.Object().String() }
func (a StandFor) subject() string      { return a.ReplicaSet.Name }
func (RestoreTemplate) subject() string { return "" }

// Meta returns the copy's metadata. It has none of the source's labels and annotations, by which another tool would take it for its own.
// The garbage collector deletes it with the ReplicaSet.
func (a CopyConfig) Meta(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: a.Copy.As,
		Labels:      map[string]string{inplace.LabelManagedBy: inplace.Manager, podconfig.LabelVersion: a.Copy.ID},
		Annotations: map[string]string{podconfig.KeySource: a.Copy.Name},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: a.ReplicaSet.Name, UID: a.ReplicaSet.UID, Controller: new(true)},
		},
	}
}
