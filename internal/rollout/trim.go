package rollout

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file is all that the controller's caches keep. No pod template is among it.

// keepNothing is for a watch that only tells of changes.
func keepNothing(*metav1.PartialObjectMetadata) *struct{} { return nil }

func decodeRollout(data []byte) *model.Rollout {
	ro, err := model.DecodeRollout(data)
	if err != nil {
		log.Log.WithName("rollouts").Error(err, "Leaving a Rollout alone")
	}
	return ro
}

// parentOf returns the Rollout that controls an object, with no name for an orphan. It is false for anyone else's.
func parentOf(object metav1.Object) (kube.Key, bool) {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return kube.Key{Namespace: object.GetNamespace()}, true
	}
	return kube.Key{Namespace: object.GetNamespace(), Name: owner.Name},
		owner.Kind == v1alpha1.RolloutKind.Kind && owner.APIVersion == v1alpha1.GroupVersion.String()
}

// parentOfReplicaSet also files one that was taken up for a Deployment under that Deployment's Rollout, which has the same name.
func parentOfReplicaSet(object *appsv1.ReplicaSet) (kube.Key, bool) {
	parent, ours := parentOf(object)
	return parent, ours || object.Labels[inplace.LabelScaledBy] != "" && metav1.GetControllerOfNoCopy(object).Kind == "Deployment"
}

func trimReplicaSet(object *appsv1.ReplicaSet) *child[model.ReplicaSet] {
	if parent, ours := parentOfReplicaSet(object); ours {
		return &child[model.ReplicaSet]{parent, model.NewReplicaSet(object)}
	}
	return nil
}

// runHead is what a Rollout reads of an AnalysisRun or an Experiment.
type runHead struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Terminate bool `json:"terminate"`
	} `json:"spec"`
	Status struct {
		Phase            v1alpha1.AnalysisPhase    `json:"phase"`
		Message          string                    `json:"message"`
		Conditions       []v1alpha1.Condition      `json:"conditions"`
		MetricResults    []v1alpha1.MetricResult   `json:"metricResults"`
		RunSummary       v1alpha1.RunSummary       `json:"runSummary"`
		TemplateStatuses []v1alpha1.TemplateStatus `json:"templateStatuses"`
	} `json:"status"`
}

func decodeRun(data []byte, digest func(*runHead) *model.Run) *child[model.Run] {
	var head runHead
	if json.Unmarshal(data, &head) != nil { // The schema vouches for these fields.
		return nil
	}
	if parent, ours := parentOf(&head.Metadata); ours && parent.Name != "" {
		return &child[model.Run]{parent, digest(&head)}
	}
	return nil
}

func decodeAnalysisRun(data []byte) *child[model.Run] {
	return decodeRun(data, func(h *runHead) *model.Run {
		return model.NewAnalysisRun(&v1alpha1.AnalysisRun{
			ObjectMeta: h.Metadata, Spec: v1alpha1.AnalysisRunSpec{Terminate: h.Spec.Terminate},
			Status: v1alpha1.AnalysisRunStatus{
				Phase: h.Status.Phase, Message: h.Status.Message, MetricResults: h.Status.MetricResults, RunSummary: h.Status.RunSummary,
			},
		})
	})
}

func decodeExperiment(data []byte) *child[model.Run] {
	return decodeRun(data, func(h *runHead) *model.Run {
		return model.NewExperiment(&v1alpha1.Experiment{
			ObjectMeta: h.Metadata, Spec: v1alpha1.ExperimentSpec{Terminate: h.Spec.Terminate},
			Status: v1alpha1.ExperimentStatus{
				Phase: h.Status.Phase, Message: h.Status.Message, Conditions: h.Status.Conditions, TemplateStatuses: h.Status.TemplateStatuses,
			},
		})
	})
}

type service struct {
	model.Service
	namespace string
	uid       types.UID
	created   time.Time
}

func trimService(object *corev1.Service, named bool) *service {
	if !named && object.Annotations[v1alpha1.AnnotationManagedBy] == "" {
		return nil
	}
	return &service{*model.NewService(object), object.Namespace, object.UID, object.CreationTimestamp.Time}
}

func (s *service) markedFor() []kube.Key {
	if s == nil || s.ManagedBy == "" {
		return nil
	}
	return []kube.Key{{Namespace: s.namespace, Name: s.ManagedBy}}
}
