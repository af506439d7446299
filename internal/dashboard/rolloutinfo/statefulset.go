package rolloutinfo

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Argo's shapes have no StatefulSets, so each ControllerRevision is described as a ReplicaSet with the pods that run it.

const kindStatefulSet = "StatefulSet"

func trimControllerRevision(object *appsv1.ControllerRevision) *ReplicaSetInfo {
	if owner := metav1.GetControllerOfNoCopy(object); owner == nil || owner.Kind != kindStatefulSet {
		return nil
	}
	info := &ReplicaSetInfo{ObjectMeta: identify(object), Revision: object.Revision, hash: model.RevisionHash(object.Name)}
	if template, err := model.TemplateOf(object); err == nil {
		info.containers, info.Images = containersOf(template.Spec.Containers)
		info.initContainers, info.InitContainerImages = containersOf(template.Spec.InitContainers)
	}
	return info
}

func trimStatefulPod(pod *corev1.Pod) *PodInfo {
	info, digest := trimPod(pod), model.NewStatefulPod(pod)
	info.revision, info.serving = digest.Revision, digest.Ready() && !digest.Leaving
	return info
}

// historyOf returns a StatefulSet's revisions, newest first.
func (f family) historyOf(set types.UID) []ReplicaSetInfo {
	revisions := slices.Clone(f.histories[set])
	slices.SortStableFunc(revisions, func(a, b ReplicaSetInfo) int { return cmp.Compare(b.Revision, a.Revision) })
	for i := range revisions {
		r := &revisions[i]
		for _, pod := range f.ordinals[set] {
			if pod.revision != r.ObjectMeta.Name {
				continue
			}
			if r.Pods, r.Replicas = append(r.Pods, pod), r.Replicas+1; pod.serving {
				r.Available++
			}
		}
		switch {
		case r.Replicas == 0:
			r.Status = "ScaledDown"
		case r.Available < r.Replicas:
			r.Status = "Progressing"
		default:
			r.Status = "Healthy"
		}
		r.Icon = icon(r.Status)
	}
	return revisions
}
