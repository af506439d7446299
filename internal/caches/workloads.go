package caches

import (
	jsonv2 "github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
)

// The scalable kinds that are built into Kubernetes.
var (
	DeploymentResource            = appsv1.SchemeGroupVersion.WithResource("deployments")
	StatefulSetResource           = appsv1.SchemeGroupVersion.WithResource("statefulsets")
	ReplicaSetResource            = appsv1.SchemeGroupVersion.WithResource("replicasets")
	ReplicationControllerResource = corev1.SchemeGroupVersion.WithResource("replicationcontrollers")
)

var pods = corev1.SchemeGroupVersion.WithResource("pods")

// Workloads follows all objects of a scalable kind, because no selector can ask for annotations.
// trim gets a built-in kind as its Go type, and any other as a *kube.RawObject.
func Workloads[T any](c *kube.Cluster, resource schema.GroupVersionResource, trim func(client.Object) *T) *kube.Cache[T] {
	switch resource {
	case DeploymentResource, StatefulSetResource, ReplicaSetResource, ReplicationControllerResource:
		return kube.NewTypedCache(c, all(c, resource), trim)
	}
	return kube.NewRawCache(c, all(c, resource), func(object *kube.RawObject) *T { return trim(object) })
}

// WorkloadMetadata is Workloads for a caller that reads only metadata.
func WorkloadMetadata[T any](c *kube.Cluster, resource schema.GroupVersionResource, trim func(metav1.Object) *T) *kube.Cache[T] {
	return Workloads(c, resource, func(object client.Object) *T {
		raw, isRaw := object.(*kube.RawObject)
		if !isRaw {
			return trim(object)
		}
		var decoded metav1.PartialObjectMetadata
		if jsonv2.Unmarshal(raw.JSON, &decoded) != nil { // The server vouches for metadata.
			return nil
		}
		return trim(&decoded)
	})
}

// Deployments shares its watch with Workloads.
func Deployments[T any](c *kube.Cluster, trim func(*appsv1.Deployment) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, all(c, DeploymentResource), trim)
}

// StatefulSets shares its watch with Workloads.
func StatefulSets[T any](c *kube.Cluster, trim func(*appsv1.StatefulSet) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, all(c, StatefulSetResource), trim)
}

// Referenced follows a kind that a Rollout's workloadRef may name. Only Deployments are watched anyway.
func Referenced[T any](c *kube.Cluster, resource schema.GroupVersionResource, trim func(metav1.Object) *T) *kube.Cache[T] {
	if resource == DeploymentResource {
		return WorkloadMetadata(c, resource, trim)
	}
	return kube.NewMetadataCache(c, all(c, resource), func(object *metav1.PartialObjectMetadata) *T { return trim(object) })
}

// HPAs follows all of them, because one that is not Evenkeel's may scale the same workload.
func HPAs[T any](c *kube.Cluster, trim func(*autoscalingv2.HorizontalPodAutoscaler) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, all(c, autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")), trim)
}

// ReplicaSets follows those of Rollouts and Experiments, and of Deployments that are released in place.
func ReplicaSets[T any](c *kube.Cluster, trim func(*appsv1.ReplicaSet) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, labelled(c, ReplicaSetResource, v1alpha1.LabelPodTemplateHash), trim)
}

// ControllerRevisions follows the metadata of all of them.
func ControllerRevisions[T any](c *kube.Cluster, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	return kube.NewMetadataCache(c, all(c, appsv1.SchemeGroupVersion.WithResource("controllerrevisions")), trim)
}

// StatefulSetPods follows the metadata of the pods of all StatefulSets.
func StatefulSetPods[T any](c *kube.Cluster, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	return kube.NewMetadataCache(c, labelled(c, pods, appsv1.StatefulSetPodNameLabel), trim)
}

// UnlabelledPods follows the metadata of Deployments' pods that lack the label rollouts-pod-template-hash.
func UnlabelledPods[T any](c *kube.Cluster, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	return kube.NewMetadataCache(c, labelled(c, pods, inplace.LabelHash+",!"+v1alpha1.LabelPodTemplateHash), trim)
}

// AnalysisJobs follows the Jobs of AnalysisRuns in one namespace, or with none in all.
func AnalysisJobs[T any](c *kube.Cluster, namespace string, trim func(*batchv1.Job) *T) *kube.Cache[T] {
	scope := kube.Scope{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: namespace, Labels: v1alpha1.LabelAnalysisRunUID}
	return kube.NewTypedCache(c, scope, trim)
}

// AnalysisPods follows the pods of those Jobs.
func AnalysisPods[T any](c *kube.Cluster, namespace string, trim func(*corev1.Pod) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, kube.Scope{Resource: pods, Namespace: namespace, Labels: v1alpha1.LabelAnalysisRunUID}, trim)
}
