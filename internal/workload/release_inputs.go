package workload

import (
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/quickjson"
)

var seed = maphash.MakeSeed()

// Fingerprint returns a number that changes when any of the values does. It is valid only within this process.
func Fingerprint(values ...any) uint64 {
	data, _ := json.Marshal(values) // They are parts of API objects.
	return maphash.Bytes(seed, data)
}

// DeploymentInputs returns a Deployment's Object.ReleaseInputs.
func DeploymentInputs(d *appsv1.Deployment) uint64 {
	s := &d.Spec
	return Fingerprint(d.Labels[v1alpha1.LabelInstanceID], s.Template.Labels, s.Strategy, s.MinReadySeconds, s.RevisionHistoryLimit, s.ProgressDeadlineSeconds,
		ClaimsOf(&s.Template.Spec), Subscriptions(d.Annotations))
}

// StatefulSetInputs returns a StatefulSet's Object.ReleaseInputs. The partition that a release moves is not among them.
func StatefulSetInputs(set *appsv1.StatefulSet) uint64 {
	w := WholeStatefulSet(set)
	return Fingerprint(w.Instance(), w.Strategy, w.Partition, w.MinReadySeconds, w.RevisionHistoryLimit, Subscriptions(set.Annotations))
}

// Subscriptions returns the annotations that subscribe to Argo Rollouts' notification triggers, or nil.
func Subscriptions(annotations map[string]string) (found map[string]string) {
	for key, value := range annotations {
		if strings.HasPrefix(key, v1alpha1.PrefixNotifications) {
			if found == nil {
				found = map[string]string{}
			}
			found[key] = value
		}
	}
	return found
}

// ClaimsOf returns, sorted, the PersistentVolumeClaims that all pods of a template share.
func ClaimsOf(pod *corev1.PodSpec) (names []string) {
	for _, volume := range pod.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && claim.ClaimName != "" {
			names = append(names, claim.ClaimName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rolloutInputs returns Object.ReleaseInputs for a workload's Rollout. What degrades it counts too, as that is told on the workload.
func rolloutInputs(data []byte) uint64 {
	var ro struct {
		Metadata struct {
			Labels          map[string]string       `json:"labels"`
			OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
		} `json:"metadata"`
		Spec struct {
			Strategy                json.RawMessage `json:"strategy"`
			Selector                json.RawMessage `json:"selector"`
			WorkloadRef             json.RawMessage `json:"workloadRef"`
			MinReadySeconds         json.RawMessage `json:"minReadySeconds"`
			RevisionHistoryLimit    json.RawMessage `json:"revisionHistoryLimit"`
			ProgressDeadlineSeconds json.RawMessage `json:"progressDeadlineSeconds"`
		} `json:"spec"`
		Status struct {
			Phase   v1alpha1.RolloutPhase `json:"phase"`
			Message string                `json:"message"`
		} `json:"status"`
	}
	_ = quickjson.Unmarshal(data, &ro) // Whatever it reads will do.
	if ro.Status.Phase != v1alpha1.RolloutPhaseDegraded {
		ro.Status.Message = ""
	}
	return Fingerprint(ro.Metadata, ro.Spec, ro.Status.Message)
}
