package keda

import (
	"cmp"
	"encoding/json"
	"errors"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"
)

// spec has the fields of a ScaledObject in KEDA 2.20. Each is either carried over or named in a Gap, and so is any other.
type spec struct {
	ScaleTargetRef struct {
		APIVersion             string `json:"apiVersion"`
		Kind                   string `json:"kind"`
		Name                   string `json:"name"`
		EnvSourceContainerName string `json:"envSourceContainerName"`
	} `json:"scaleTargetRef"`
	PollingInterval       *int32 `json:"pollingInterval"`
	CooldownPeriod        *int32 `json:"cooldownPeriod"`
	InitialCooldownPeriod *int32 `json:"initialCooldownPeriod"`
	IdleReplicaCount      *int32 `json:"idleReplicaCount"`
	MinReplicaCount       int32  `json:"minReplicaCount"`
	MaxReplicaCount       int32  `json:"maxReplicaCount"`
	Fallback              *struct {
		FailureThreshold int32  `json:"failureThreshold"`
		Replicas         int32  `json:"replicas"`
		Behavior         string `json:"behavior"`
	} `json:"fallback"`
	Advanced struct {
		RestoreToOriginalReplicaCount bool           `json:"restoreToOriginalReplicaCount"`
		ScalingModifiers              map[string]any `json:"scalingModifiers"`
		HPA                           struct {
			Name     string `json:"name"`
			Behavior struct {
				ScaleUp   scalingRules `json:"scaleUp"`
				ScaleDown scalingRules `json:"scaleDown"`
			} `json:"behavior"`
		} `json:"horizontalPodAutoscalerConfig"`
	} `json:"advanced"`
	Triggers []triggerSpec `json:"triggers"`
}

type scalingRules struct {
	StabilizationWindowSeconds *int32                           `json:"stabilizationWindowSeconds"`
	SelectPolicy               string                           `json:"selectPolicy"`
	Policies                   []autoscalingv2.HPAScalingPolicy `json:"policies"`
	// Tolerance is a number or a string. It is no Quantity, because parsing one like 1e999999999 takes minutes.
	Tolerance any `json:"tolerance"`
}

type triggerSpec struct {
	Type              string            `json:"type"`
	Name              string            `json:"name"`
	MetricType        string            `json:"metricType"`
	UseCachedMetrics  bool              `json:"useCachedMetrics"`
	Metadata          map[string]string `json:"metadata"`
	AuthenticationRef *struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"authenticationRef"`
}

const defaultMaxReplicaCount = 100

func (t *translator) decode() bool {
	t.spec.MaxReplicaCount = defaultMaxReplicaCount
	var unknown []error
	data, err := json.Marshal(t.in.Object.Object["spec"])
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(data, &t.spec, strictjson.DisallowUnknownFields)
	}
	if err != nil {
		t.lose("spec", "could not be read: %v", err)
		return false
	}
	for _, err := range unknown {
		field := "spec"
		var named strictjson.FieldError
		if errors.As(err, &named) {
			field += "." + named.FieldPath()
		}
		t.lose(field, "is not a field that Evenkeel knows")
	}
	return true
}

// TargetOf returns the kind and the name of the workload that a ScaledObject scales.
func TargetOf(object *unstructured.Unstructured) (schema.GroupVersionKind, string) {
	field := func(name string) string {
		value, _, _ := unstructured.NestedString(object.Object, "spec", "scaleTargetRef", name) // Translate reports one of another type.
		return value
	}
	return schema.FromAPIVersionAndKind(cmp.Or(field("apiVersion"), "apps/v1"), cmp.Or(field("kind"), "Deployment")), field("name")
}
