package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// A StatefulSet has no ReplicaSets. Each of its ControllerRevisions stands for one, with the pods that run it as its size.

// Ordinals is what is known of a StatefulSet's pods.
type Ordinals struct {
	// Pods are sorted from the highest ordinal down.
	Pods []StatefulPod
	// Update names the ControllerRevision of the pod template. It is empty until Kubernetes has made that.
	Update string
	// Autoscaler is the StatefulSet's HPA, or nil. It matters only for sleep, as a release adds no pods.
	Autoscaler *hpa.Autoscaler
}

// StatefulPod is a pod of a StatefulSet.
type StatefulPod struct {
	Name            string
	UID, Owner      types.UID
	ResourceVersion string
	Created         time.Time
	// Revision names its ControllerRevision, and Label is its rollouts-pod-template-hash.
	Revision, Label string
	// ReadySince is zero unless it is ready.
	ReadySince time.Time
	// Leaving is true for a pod that is terminating or has ended. GoneBy is the end of its grace period, if it has one.
	Leaving bool
	GoneBy  time.Time

	// Index is its ordinal less the first, which is what a partition counts. It and Available are set by SetStatefulSet.
	Index     int32
	Available bool
}

// Ready reports whether the pod has its Ready condition.
func (p *StatefulPod) Ready() bool { return !p.ReadySince.IsZero() }

// NewStatefulPod digests a pod.
func NewStatefulPod(object *corev1.Pod) StatefulPod {
	pod := StatefulPod{
		Name: object.Name, UID: object.UID, Owner: ControllerOf(object), ResourceVersion: object.ResourceVersion, Created: object.CreationTimestamp.Time,
		Revision: object.Labels[appsv1.StatefulSetRevisionLabel], Label: object.Labels[v1alpha1.LabelPodTemplateHash],
		Leaving: object.Status.Phase == corev1.PodSucceeded || object.Status.Phase == corev1.PodFailed,
	}
	if object.DeletionTimestamp != nil {
		pod.Leaving, pod.GoneBy = true, object.DeletionTimestamp.Time
	}
	for _, c := range object.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			pod.ReadySince = cmp.Or(c.LastTransitionTime.Time, pod.Created)
		}
	}
	return pod
}

// RevisionHash returns the hash by which Evenkeel knows a ControllerRevision, which is the end of its name.
func RevisionHash(name string) string { return name[strings.LastIndex(name, "-")+1:] }

// TemplateOf returns the pod template that a StatefulSet's ControllerRevision holds.
func TemplateOf(object *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	var patch struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	err := v1alpha1.CheckAmounts(object.Data.Raw)
	if err == nil {
		err = json.Unmarshal(object.Data.Raw, &patch)
	}
	if err != nil {
		return nil, fmt.Errorf("read the pod template of ControllerRevision %s: %w", object.Name, err)
	}
	return &patch.Spec.Template, nil
}

// NewControllerRevision digests a ControllerRevision as a ReplicaSet with no pods.
func NewControllerRevision(object *appsv1.ControllerRevision) ReplicaSet {
	rs := ReplicaSet{
		Name: object.Name, UID: object.UID, Created: object.CreationTimestamp.Time, Owner: ControllerOf(object), Deleting: object.DeletionTimestamp != nil,
		Hash: RevisionHash(object.Name), Revision: object.Revision, Record: ParseRecord(object.Annotations), Observed: true, Stateful: true,
	}
	// One that cannot be read matches no pod template, which Kubernetes' status then makes up for.
	if template, err := TemplateOf(object); err == nil {
		rs.Sum = revision.SumOf(template)
	}
	return rs
}

// PodSelector returns the label that a revision's pods have from the start.
func (rs *ReplicaSet) PodSelector() labels.Set {
	if rs.Stateful {
		return labels.Set{appsv1.StatefulSetRevisionLabel: rs.Name}
	}
	return labels.Set{rs.HashLabel(): rs.Hash}
}

// PodOwner returns the UID of the controller of a revision's pods.
func (rs *ReplicaSet) PodOwner() types.UID {
	if rs.Stateful {
		return rs.Owner
	}
	return rs.UID
}

// SetStatefulSet puts a StatefulSet into a world that has its time and its Rollout. set is from NewStatefulSet.
// Revisions and pods that are not its own are left out, and no argument is changed.
func (w *World) SetStatefulSet(set *Workload, revisions []ReplicaSet, pods []StatefulPod) {
	w.Workload, w.ReplicaSets, w.Ordinals.Pods = set, nil, nil
	uid, prefix := set.StatefulSet.UID, w.Rollout.Name+"-"
	// Kubernetes is about to adopt those that have no owner.
	own := func(owner types.UID) bool { return owner == uid || owner == "" }
	byName := map[string]*ReplicaSet{}
	for _, rs := range revisions {
		if own(rs.Owner) && rs.Name == prefix+rs.Hash && !rs.Deleting {
			rs.Owner = uid
			w.ReplicaSets, byName[rs.Name] = append(w.ReplicaSets, &rs), &rs
		}
	}
	for _, pod := range pods {
		digits, named := strings.CutPrefix(pod.Name, prefix)
		ordinal, err := strconv.ParseUint(digits, 10, 31)
		if !named || err != nil || !own(pod.Owner) {
			continue
		}
		pod.Index = int32(ordinal) - set.StatefulSet.FirstOrdinal
		minReady := set.StatefulSet.MinReady
		pod.Available = pod.Ready() && !pod.Leaving && (minReady == 0 || !w.Now.Before(pod.ReadySince.Add(minReady)))
		w.Ordinals.Pods = append(w.Ordinals.Pods, pod)
		if rs := byName[pod.Revision]; rs != nil && !pod.Leaving {
			rs.count(&pod, set.Replicas)
		}
	}
	slices.SortFunc(w.Ordinals.Pods, func(a, b StatefulPod) int { return cmp.Compare(b.Index, a.Index) })
	w.Ordinals.Update = chooseUpdate(set, w.ReplicaSets).Name
}

// count adds a pod to its revision. One that a scale-down is about to remove counts only among Pods.
func (rs *ReplicaSet) count(pod *StatefulPod, replicas int32) {
	if rs.Pods++; pod.Index < 0 || pod.Index >= replicas {
		return
	}
	rs.Desired++
	if pod.Ready() {
		rs.Ready++
	}
	if pod.Available {
		rs.Available++
	}
}

// chooseUpdate returns the revision of the pod template, or Absent. It gives that the number which Kubernetes is about to.
func chooseUpdate(set *Workload, all ReplicaSets) *ReplicaSet {
	status, update := set.StatefulSet.Status, Absent
	for _, rs := range all {
		if status.ObservedGeneration >= set.Generation && rs.Name == status.UpdateRevision {
			update = rs
			break
		}
		if rs.Sum == set.Template.Sum && rs.Revision >= update.Revision {
			update = rs
		}
	}
	if newest := all.Newest(); update.Exists() && update.Revision < newest.Revision {
		update.Revision = newest.Revision + 1
	}
	return update
}
