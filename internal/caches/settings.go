package caches

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/kube"
)

// Namespaces follows the metadata of those that the operator is responsible for.
func Namespaces[T any](c *kube.Cluster, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	return kube.NewMetadataCache(c, c.NamespacesScope(), trim)
}

// Namespace follows the metadata of one, which need not be among those.
func Namespace[T any](c *kube.Cluster, name string, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	return kube.NewMetadataCache(c, named(corev1.SchemeGroupVersion.WithResource("namespaces"), kube.Key{Name: name}), trim)
}

// ConfigMap follows one, or with no namespace all that have its name.
func ConfigMap[T any](c *kube.Cluster, key kube.Key, trim func(*corev1.ConfigMap) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, named(corev1.SchemeGroupVersion.WithResource("configmaps"), key), trim)
}

// PodConfig follows the metadata of all ConfigMaps or of all Secrets. Their values are never sent.
func PodConfig[T any](c *kube.Cluster, resource string, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	return kube.NewMetadataCache(c, all(c, corev1.SchemeGroupVersion.WithResource(resource)), trim)
}

// Leases follows those of one name, in every namespace.
func Leases[T any](c *kube.Cluster, name string, trim func(*coordinationv1.Lease) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, named(coordinationv1.SchemeGroupVersion.WithResource("leases"), kube.Key{Name: name}), trim)
}

// Admission follows one webhook configuration, admission policy or binding. O is the resource's Go type.
func Admission[O runtime.Object, T any](c *kube.Cluster, resource, name string, trim func(O) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, named(admissionv1.SchemeGroupVersion.WithResource(resource), kube.Key{Name: name}), trim)
}

// APIServiceResource is that of the registrations of aggregated APIs.
var APIServiceResource = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// APIServices follows all of them. They come as JSON, because client-go lacks their type.
func APIServices[T any](c *kube.Cluster, decode func([]byte) *T) *kube.Cache[T] {
	return kube.NewJSONCache(c, kube.Scope{Resource: APIServiceResource}, decode)
}
