package metricsapi

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

// APIServices is the resource that registrations are.
var APIServices = caches.APIServiceResource

// served is the version that Evenkeel registers for each API.
var served = map[plan.MetricsAPI]schema.GroupVersion{
	plan.ViaExternal: {Group: "external.metrics.k8s.io", Version: "v1beta1"},
	plan.ViaCustom:   {Group: "custom.metrics.k8s.io", Version: "v1beta2"},
}

// Registration is the part of an APIService that Evenkeel reads and writes.
// The real type would link the whole aggregator.
type Registration struct {
	metav1.TypeMeta
	Metadata struct {
		Name            string                  `json:"name"`
		ResourceVersion string                  `json:"resourceVersion,omitempty"`
		Labels          map[string]string       `json:"labels,omitempty"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Group   string `json:"group"`
		Version string `json:"version"`
		Service struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
		CABundle             []byte `json:"caBundle"`
		GroupPriorityMinimum int32  `json:"groupPriorityMinimum"`
		VersionPriority      int32  `json:"versionPriority"`
	} `json:"spec"`
}

// DecodeRegistration returns nil for an APIService that is for neither metrics API.
func DecodeRegistration(data []byte) *Registration {
	var r Registration
	if json.Unmarshal(data, &r) != nil || r.API() == "" {
		return nil
	}
	return &r
}

// API returns the metrics API that the registration is for, in whatever version, or "".
func (r *Registration) API() plan.MetricsAPI {
	for api, version := range served {
		if version.Group == r.Spec.Group {
			return api
		}
	}
	return ""
}

// Service returns who answers for the API.
func (r *Registration) Service() kube.Key {
	return kube.Key{Namespace: r.Spec.Service.Namespace, Name: r.Spec.Service.Name}
}
