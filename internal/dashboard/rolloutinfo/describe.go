package rolloutinfo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// family holds a namespace's objects under the UID of their controller.
type family struct {
	sets        map[types.UID][]ReplicaSetInfo
	pods        map[types.UID][]PodInfo
	histories   map[types.UID][]ReplicaSetInfo
	ordinals    map[types.UID][]PodInfo
	runs        map[types.UID][]AnalysisRunInfo
	experiments map[types.UID][]ExperimentInfo
}

// byOwner copies objects into groups, each with the oldest first.
func byOwner[T any](objects []*T, meta func(*T) *ObjectMeta) map[types.UID][]T {
	slices.SortFunc(objects, func(a, b *T) int {
		return cmp.Or(meta(a).CreationTimestamp.Compare(meta(b).CreationTimestamp.Time), cmp.Compare(meta(a).Name, meta(b).Name))
	})
	groups := map[types.UID][]T{}
	for _, object := range objects {
		owner := meta(object).owner
		groups[owner] = append(groups[owner], *object)
	}
	return groups
}

func (f family) describe(r *rollout) RolloutInfo {
	meta, status, pod := identify(&r.Metadata), r.Status, r.Spec.Template.Spec
	meta.ResourceVersion, meta.Generation = r.Metadata.ResourceVersion, r.Metadata.Generation
	meta.Labels, meta.Annotations = r.Metadata.Labels, r.Metadata.Annotations
	info := RolloutInfo{
		ObjectMeta: meta, Generation: status.ObservedGeneration, RestartedAt: "Never",
		Desired: ptr.Deref(r.Spec.Replicas, 1), Current: status.Replicas, Updated: status.UpdatedReplicas,
		Ready: status.ReadyReplicas, Available: status.AvailableReplicas,
		Containers: pod.Containers, InitContainers: pod.InitContainers,
		ReplicaSets: f.revisionsOf(r), AnalysisRuns: f.runs[meta.UID], Experiments: f.experiments[meta.UID],
	}
	info.Status, info.Message = r.phase()
	info.Icon = icon(info.Status)
	if status.RestartedAt != nil {
		info.RestartedAt = status.RestartedAt.UTC().Format(time.RFC3339)
	}
	for i := range info.Experiments {
		e := &info.Experiments[i]
		e.ReplicaSets, e.AnalysisRuns = f.setsOf(e.ObjectMeta.UID), f.runs[e.ObjectMeta.UID]
	}
	var newest ReplicaSetInfo
	for i := range info.ReplicaSets {
		r.assignRoles(&info.ReplicaSets[i])
		if info.ReplicaSets[i].hash == status.CurrentPodHash {
			newest = info.ReplicaSets[i]
		}
	}
	if len(info.Containers) == 0 { // The template is in the workload that spec.workloadRef names.
		info.Containers, info.InitContainers = newest.containers, newest.initContainers
	}
	if canary := r.Spec.Strategy.Canary; canary != nil {
		info.Strategy, info.Steps = "Canary", canary.Steps
		if len(canary.Steps) > 0 && status.CurrentStepIndex != nil {
			info.Step = fmt.Sprintf("%d/%d", *status.CurrentStepIndex, len(canary.Steps))
		}
		set, actual := r.weights(newest)
		info.SetWeight, info.ActualWeight = fmt.Sprint(set), fmt.Sprint(actual)
	} else if r.Spec.Strategy.BlueGreen != nil {
		info.Strategy = "BlueGreen"
	}
	return info
}

// revisionsOf includes the revisions of a Deployment or a StatefulSet whose releases the Rollout records.
func (f family) revisionsOf(r *rollout) []ReplicaSetInfo {
	switch owner := metav1.GetControllerOfNoCopy(&r.Metadata); {
	case owner == nil || owner.Name != r.Metadata.Name:
	case owner.Kind == "Deployment":
		return f.setsOf(r.Metadata.UID, owner.UID)
	case owner.Kind == kindStatefulSet:
		return f.historyOf(owner.UID)
	}
	return f.setsOf(r.Metadata.UID)
}

func (f family) setsOf(owners ...types.UID) (sets []ReplicaSetInfo) {
	for _, owner := range owners {
		sets = append(sets, f.sets[owner]...)
	}
	slices.SortStableFunc(sets, func(a, b ReplicaSetInfo) int { return cmp.Compare(b.Revision, a.Revision) })
	for i := range sets {
		sets[i].Pods = f.pods[sets[i].ObjectMeta.UID]
	}
	return sets
}

// phase never passes off the status of an earlier spec as that of this one.
func (r *rollout) phase() (phase, message string) {
	workload := r.Metadata.Annotations[v1alpha1.AnnotationWorkloadGeneration]
	switch {
	case r.Status.Phase == "", r.Status.ObservedGeneration != strconv.FormatInt(r.Metadata.Generation, 10):
		return string(v1alpha1.RolloutPhaseProgressing), "the controller has yet to see the latest spec"
	case workload != "" && r.Status.WorkloadObservedGeneration != "" && workload != r.Status.WorkloadObservedGeneration:
		return string(v1alpha1.RolloutPhaseProgressing), "the controller has yet to see the latest pod template"
	}
	return string(r.Status.Phase), r.Status.Message
}

func (r *rollout) assignRoles(set *ReplicaSetInfo) {
	if set.hash == "" {
		return
	}
	set.Stable = set.hash == r.Status.StableRS
	canary := r.Spec.Strategy.Canary
	if canary == nil {
		set.Active = set.hash == r.Status.BlueGreen.ActiveSelector
		set.Preview = !set.Active && set.hash == r.Status.BlueGreen.PreviewSelector
		return
	}
	set.Canary = !set.Stable && set.hash == r.Status.CurrentPodHash
	if canary.PingPong != nil && (set.Stable || set.Canary) {
		set.Ping = set.Stable == (r.Status.Canary.StablePingPong == v1alpha1.Ping)
		set.Pong = !set.Ping
	}
}

// weights returns the share of traffic that the steps so far ask for a canary's newest revision, and the share that it has.
func (r *rollout) weights(newest ReplicaSetInfo) (set, actual int32) {
	canary, status := r.Spec.Strategy.Canary, r.Status
	all := int32(100)
	if canary.TrafficRouting != nil {
		all = ptr.Deref(canary.TrafficRouting.MaxTrafficWeight, all)
	}
	index := max(0, int(ptr.Deref(status.CurrentStepIndex, 0)))
	switch {
	case status.Abort:
		set = 0
	case index >= len(canary.Steps):
		set = all
	default:
		for _, step := range canary.Steps[:index+1] {
			set = ptr.Deref(step.SetWeight, set)
		}
	}
	switch {
	case newest.Stable:
		actual = all
	case canary.TrafficRouting != nil && status.Canary.Weights != nil:
		actual = status.Canary.Weights.Canary.Weight
	case canary.TrafficRouting == nil && status.AvailableReplicas > 0:
		actual = min(100, newest.Available*100/status.AvailableReplicas)
	}
	return set, actual
}
