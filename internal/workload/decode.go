package workload

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/quickjson"
)

// lenient decodes a part that a custom resource may use for something else.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	if quickjson.Unmarshal(data, &l.value) != nil {
		l.value = *new(T)
	}
	return nil
}

// container leaves out the bulk of a container, and so its faults too.
type container struct {
	Name          string                         `json:"name"`
	Resources     resources                      `json:"resources"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
}

type podSpec struct {
	Containers     []container `json:"containers"`
	InitContainers []container `json:"initContainers"`
	Resources      resources   `json:"resources"`
}

// resources leaves the quantities unparsed. Only their presence matters, and one like 1e-999999999 takes minutes to parse.
type resources struct {
	Requests map[corev1.ResourceName]unread `json:"requests"`
	Limits   map[corev1.ResourceName]unread `json:"limits"`
}

// unread accepts any JSON value.
type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }

// zeroed returns the same resources, each with a quantity of zero.
func (r resources) zeroed() *corev1.ResourceRequirements {
	whole := &corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for name := range r.Requests {
		whole.Requests[name] = resource.Quantity{}
	}
	for name := range r.Limits {
		whole.Limits[name] = resource.Quantity{}
	}
	return whole
}

// Decode reads an object of any kind. A pod template is taken from spec.template if one is there.
func Decode(data []byte) (*Object, error) {
	var object struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     lenient[struct {
			Strategy       lenient[appsv1.DeploymentStrategy]        `json:"strategy"`
			UpdateStrategy lenient[appsv1.StatefulSetUpdateStrategy] `json:"updateStrategy"`
			Replicas       lenient[*int32]                           `json:"replicas"`
			WorkloadRef    lenient[v1alpha1.WorkloadRef]             `json:"workloadRef"`
			Template       struct {
				Metadata struct {
					Annotations map[string]string `json:"annotations"`
				} `json:"metadata"`
				Spec lenient[podSpec] `json:"spec"`
			} `json:"template"`
		}] `json:"spec"`
		Status lenient[struct {
			StableRS      string          `json:"stableRS"`
			ReadyReplicas lenient[*int32] `json:"readyReplicas"`
			Conditions    []struct {
				Type    v1alpha1.ConditionType `json:"type"`
				Message string                 `json:"message"`
			} `json:"conditions"`
		}] `json:"status"`
	}
	if err := quickjson.Unmarshal(data, &object); err != nil {
		return nil, fmt.Errorf("decode the object: %w", err)
	}
	if object.Kind == "" {
		return nil, errors.New("decode the object: it has no kind")
	}
	template := object.Spec.value.Template
	spec := template.Spec.value
	o := Of(object.TypeMeta, &object.Metadata, &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: template.Metadata.Annotations},
		Spec:       corev1.PodSpec{Containers: widen(spec.Containers), InitContainers: widen(spec.InitContainers), Resources: spec.Resources.zeroed()},
	})
	switch {
	case o.Is(Deployment):
		o.Strategy = unlessRolling(string(object.Spec.value.Strategy.value.Type))
	case o.Is(StatefulSet):
		o.Strategy = unlessRolling(string(object.Spec.value.UpdateStrategy.value.Type))
	}
	replicas := object.Spec.value.Replicas.value
	o.Stopped = replicas != nil && *replicas == 0
	o.Size = Size{Desired: replicas, Ready: object.Status.value.ReadyReplicas.value}
	if o.Is(Rollout) {
		o.Size = SizeOf(replicas, ptr.Deref(o.Size.Ready, 0))
	}
	if ref := object.Spec.value.WorkloadRef.value; o.Is(Rollout) && KindOf(ref.APIVersion, ref.Kind) == Deployment && ref.Name != "" {
		shrinks := ref.ScaleDown == v1alpha1.ScaleDownOnSuccess || ref.ScaleDown == v1alpha1.ScaleDownProgressively
		o.WorkloadRef = &DeploymentRef{
			Deployment: ref.Name, Replacing: shrinks && object.Status.value.StableRS != "", Since: object.Metadata.CreationTimestamp.Time,
		}
	}
	if o.StandsIn() {
		o.ReleaseInputs = rolloutInputs(data)
		for _, c := range object.Status.value.Conditions {
			if c.Type == v1alpha1.ConditionInvalidSpec {
				o.Invalid = c.Message
			}
		}
	}
	return o, nil
}

func widen(containers []container) []corev1.Container {
	whole := make([]corev1.Container, len(containers))
	for i, c := range containers {
		whole[i] = corev1.Container{Name: c.Name, Resources: *c.Resources.zeroed(), RestartPolicy: c.RestartPolicy}
	}
	return whole
}
