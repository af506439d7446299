package caches

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// ServiceResource is that of Services.
var ServiceResource = corev1.SchemeGroupVersion.WithResource("services")

var endpointSlices = discoveryv1.SchemeGroupVersion.WithResource("endpointslices")

// Services follows all of them, because users' Services have no label of ours.
func Services[T any](c *kube.Cluster, trim func(*corev1.Service) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, all(c, ServiceResource), trim)
}

// RouterObjects follows the metadata of one of a router's kinds. An object is read whole when that has changed.
func RouterObjects[T any](c *kube.Cluster, resource kube.Resource, trim func(*metav1.PartialObjectMetadata) *T) *kube.Cache[T] {
	scope := kube.Scope{Resource: resource.GroupVersionResource}
	if resource.Namespaced {
		scope.Namespace = c.Namespace
	}
	return kube.NewMetadataCache(c, scope, trim)
}

// Routes follows a kind of route that an annotated Deployment names. It needs the backends, so this is a second watch beside RouterObjects.
func Routes[T any](c *kube.Cluster, resource schema.GroupVersionResource, decode func([]byte) *T) *kube.Cache[T] {
	return kube.NewJSONCache(c, all(c, resource), decode)
}

// Endpoints follows the EndpointSlices that Kubernetes keeps for Services' selectors.
func Endpoints[T any](c *kube.Cluster, trim func(*discoveryv1.EndpointSlice) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, labelled(c, endpointSlices, discoveryv1.LabelManagedBy+"="+wire.KubernetesManager), trim)
}

// EndpointsOf follows those of one Service.
func EndpointsOf[T any](c *kube.Cluster, service kube.Key, trim func(*discoveryv1.EndpointSlice) *T) *kube.Cache[T] {
	selector := labels.Set{discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: wire.KubernetesManager}
	return kube.NewTypedCache(c, kube.Scope{Resource: endpointSlices, Namespace: service.Namespace, Labels: selector.String()}, trim)
}

// WakerEndpoints follows the EndpointSlices of the wakers' own Service, whoever keeps them.
func WakerEndpoints[T any](c *kube.Cluster, service kube.Key, trim func(*discoveryv1.EndpointSlice) *T) *kube.Cache[T] {
	scope := kube.Scope{Resource: endpointSlices, Namespace: service.Namespace, Labels: discoveryv1.LabelServiceName + "=" + service.Name}
	return kube.NewTypedCache(c, scope, trim)
}

// Detours follows the EndpointSlices that lead sleeping workloads' Services to the wakers.
func Detours[T any](c *kube.Cluster, trim func(*discoveryv1.EndpointSlice) *T) *kube.Cache[T] {
	return kube.NewTypedCache(c, labelled(c, endpointSlices, wire.Selector), trim)
}
