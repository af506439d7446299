package task

import (
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file has the actions that only a Deployment that is released in place needs.

// TakeUp marks a ReplicaSet as a revision of the Deployment, makes the Deployment its
// controller, and gives its pods the label rollouts-pod-template-hash.
type TakeUp struct {
	HandTo
	Revision int64
}

// HandTo says who scales a ReplicaSet from now on.
type HandTo struct {
	ReplicaSet *model.ReplicaSet
	Scaler     inplace.Scaler
}

// SyncTemplate makes a ReplicaSet's pod template exactly the Deployment's. It replaces no pod.
type SyncTemplate struct{ ReplicaSet *model.ReplicaSet }

// ReadDeployment asks the server, and not a cache, for the Deployment. It writes nothing.
// The caller reports that it has done so in Outcomes.DeploymentRead.
type ReadDeployment struct{}

// RemoveStrays takes off the Deployment what kubectl rollout undo has copied there from a ReplicaSet.
type RemoveStrays struct{}

// Carry sets the size, the pause and the record of a Deployment that was moved to its Rollout. A nil Move removes the record.
type Carry struct {
	Replicas int32
	Paused   bool
	Move     *workload.Move
}

// ReportDeployment writes the Deployment's state and, unless Status is nil, its status.
type ReportDeployment struct {
	State inplace.State
	// OnCopies is for the annotation inplace.KeyOnCopies.
	OnCopies bool
	Status   *model.DeploymentStatus
	// Message is that of the Progressing condition.
	Message string
	// RestartDeadline writes that condition even if its reason stays, because Kubernetes' progress deadline counts from then.
	RestartDeadline bool
}

func (a TakeUp) String() string       { return "take up " + a.subject() }
func (a SyncTemplate) String() string { return "copy the pod template to " + a.subject() }
func (ReadDeployment) String() string { return "read the Deployment" }
func (RemoveStrays) String() string   { return "remove a ReplicaSet's marks from the Deployment" }

func (a HandTo) String() string {
	if a.Scaler == inplace.ByEvenkeel {
		return "lock " + a.subject()
	}
	return "unlock " + a.subject()
}

func (a Carry) String() string {
	if a.Paused {
		return fmt.Sprintf("keep the Deployment paused at %d replicas", a.Replicas)
	}
	return fmt.Sprintf("resume the Deployment at %d replicas", a.Replicas)
}

func (a ReportDeployment) String() string { return "report the Deployment as " + string(a.State) }

func (a HandTo) subject() string         { return a.ReplicaSet.Name }
func (a SyncTemplate) subject() string   { return a.ReplicaSet.Name }
func (ReadDeployment) subject() string   { return "" }
func (RemoveStrays) subject() string     { return "" }
func (Carry) subject() string            { return "" }
func (ReportDeployment) subject() string { return "" }

// Marks returns the label and the annotations that say who scales the ReplicaSet.
func (a HandTo) Marks() (labelled, annotated map[string]string) {
	size := fmt.Sprint(a.ReplicaSet.Desired)
	annotated = map[string]string{inplace.KeyDesiredReplicas: size, v1alpha1.AnnotationDesiredReplicas: fmt.Sprint(a.ReplicaSet.SizedFor)}
	// Kubernetes would try to make a ReplicaSet beside one on copies, with a warning each time.
	if a.Scaler == inplace.ByEvenkeel || a.ReplicaSet.OnCopies() {
		annotated[inplace.KeyDesiredReplicas] = inplace.LockedReplicas
	}
	return map[string]string{inplace.LabelScaledBy: string(a.Scaler)}, annotated
}

// Marks adds the revision's hash and number to those of HandTo.
func (a TakeUp) Marks() (labelled, annotated map[string]string) {
	labelled, annotated = a.HandTo.Marks()
	labelled[v1alpha1.LabelPodTemplateHash], annotated[v1alpha1.AnnotationRevision] = a.ReplicaSet.Hash, fmt.Sprint(a.Revision)
	if !a.ReplicaSet.Native { // This puts it in kubectl rollout history.
		annotated[inplace.KeyRevision] = fmt.Sprint(a.Revision)
	}
	return labelled, annotated
}

// InDeployment returns the ReplicaSet to create, as the Deployment controller would have made it, but empty and locked.
func (a CreateReplicaSet) InDeployment(d *appsv1.Deployment) *appsv1.ReplicaSet {
	hash := labels.Set{inplace.LabelHash: a.Hash}
	template, selector := podconfig.Original(&d.Spec.Template).DeepCopy(), d.Spec.Selector.DeepCopy()
	if a.Copies.PointAt(template); len(a.Copies) > 0 {
		// An undo to it must not take the marks off the Deployment, as Kubernetes is always ready to make a ReplicaSet without copies.
		marks := labels.Set{inplace.KeyState: string(inplace.Withheld), inplace.KeyOnCopies: "true"}
		a.Annotations = labels.Merge(labels.Merge(PassedOn(d), marks), a.Annotations)
	}
	template.Labels, selector.MatchLabels = labels.Merge(template.Labels, hash), labels.Merge(selector.MatchLabels, hash)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: a.Name,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
			Labels:          labels.Merge(template.Labels, labels.Set{v1alpha1.LabelPodTemplateHash: a.Hash, inplace.LabelScaledBy: string(inplace.ByEvenkeel)}),
			Annotations: labels.Merge(a.Annotations, labels.Set{
				revision.AnnotationProgress: a.Record.String(), inplace.KeyDesiredReplicas: inplace.LockedReplicas,
				inplace.KeyRevision: a.Annotations[v1alpha1.AnnotationRevision],
			}),
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), MinReadySeconds: d.Spec.MinReadySeconds, Selector: selector, Template: *template},
	}
}

// PassedOn returns the Deployment's annotations for a ReplicaSet that Kubernetes does not take for the pod template's own, and
// so copies none to. kubectl rollout undo replaces the Deployment's annotations by the ReplicaSet's.
func PassedOn(d *appsv1.Deployment) map[string]string {
	annotations := maps.Clone(d.Annotations)
	for _, key := range append([]string{corev1.LastAppliedConfigAnnotation, workload.KeyMove, inplace.KeyState, inplace.KeyOnCopies}, inplace.Records...) {
		delete(annotations, key)
	}
	return annotations
}

// Conditions returns those that differ from a recorded status, with the reasons that Kubernetes gives them.
func (a ReportDeployment) Conditions(recorded model.DeploymentStatus, now metav1.Time) (changed []appsv1.DeploymentCondition) {
	add := func(kind appsv1.DeploymentConditionType, is bool, reason, message string) {
		status := corev1.ConditionFalse
		if is {
			status = corev1.ConditionTrue
		}
		changed = append(changed, appsv1.DeploymentCondition{
			Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now,
		})
	}
	if has := a.Status.HasMinimum; has && !recorded.HasMinimum {
		add(appsv1.DeploymentAvailable, true, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else if !has && recorded.HasMinimum {
		add(appsv1.DeploymentAvailable, false, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	if reason := a.Status.Progressing; reason != recorded.Progressing || a.RestartDeadline {
		add(appsv1.DeploymentProgressing, reason != v1alpha1.ReasonProgressDeadlineExceeded, reason, a.Message)
	}
	return changed
}
