// Package inplace names the marks by which a Deployment is released in place. The admission policy, the controllers
// and the commands all read them. Every later version must read them too.
//
// The Deployment is never paused, and its strategy is never changed. An admission policy refuses those writes of the
// Deployment controller that would roll a new pod template out, and Evenkeel sizes the Deployment's ReplicaSets instead.
package inplace

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
)

// The label on the Rollout and the Service that Evenkeel makes for a Deployment.
const (
	LabelManagedBy = "app.kubernetes.io/managed-by"
	Manager        = "evenkeel"
)

// KeyState is the annotation on a Deployment that holds its State. Kubernetes copies it
// to each ReplicaSet that it tries to make, which is how the admission policy gets to see it.
const KeyState = "status.evenkeel.dev/gate"

// State says who scales a Deployment's pods, and whether its pod template is approved. It is empty until Evenkeel has taken it up.
type State string

// The states.
const (
	// Stable is the state at rest. The stable revision runs the pod template, and Kubernetes scales it.
	Stable State = "Stable"
	// Releasing lasts for as long as Evenkeel sizes the ReplicaSets. Its own HPA then scales the Rollout.
	Releasing State = "Releasing"
	// Settling is Stable, but that HPA stays on the Rollout until its readings have caught up.
	Settling State = "Settling"
	// Withheld is for a pod template that was aborted or cannot be taken up. Kubernetes scales the stable revision.
	Withheld State = "Withheld"
)

// Gated reports whether the pod template may be one that has yet to pass its gates.
func (s State) Gated() bool { return s == Releasing || s == Withheld }

// KeyOnCopies is the annotation on a Deployment whose ReplicaSets read copies of its ConfigMaps and Secrets. The Deployment
// controller takes none of those for the one that runs the pod template, so the admission policy keeps it from saying so in status.
const KeyOnCopies = "status.evenkeel.dev/onCopies"

// KeyGroup is the annotation on a Rollout that records, for as long as a release lasts, which members of its group are released with it.
const KeyGroup = "status.evenkeel.dev/group"

// LabelScaledBy is on each ReplicaSet that Evenkeel has taken up, and holds a Scaler.
// It is a label because kubectl rollout undo copies a ReplicaSet's annotations to its Deployment.
const LabelScaledBy = "status.evenkeel.dev/scaledBy"

// Scaler is who may change a ReplicaSet's size.
type Scaler string

// The scalers.
const (
	// ByDeployment lets the Deployment controller scale it to the Deployment's replicas, and to no other size.
	ByDeployment Scaler = "deployment"
	// ByEvenkeel locks it against the Deployment controller.
	ByEvenkeel Scaler = "evenkeel"
)

// The Deployment controller's own annotations on a ReplicaSet.
const (
	KeyRevision = "deployment.kubernetes.io/revision"
	// KeyDesiredReplicas is the Deployment's replicas when the ReplicaSet was last scaled, and KeyMaxReplicas adds maxSurge to that.
	KeyDesiredReplicas = "deployment.kubernetes.io/desired-replicas"
	KeyMaxReplicas     = "deployment.kubernetes.io/max-replicas"
)

// LockedReplicas is the KeyDesiredReplicas of a locked ReplicaSet. While one with pods has a value other than the Deployment's
// replicas, the Deployment controller only tries to scale. It makes no ReplicaSet and runs no progress deadline, which a pause would exceed.
const LockedReplicas = "2147483647"

// KeyReplicas is the annotation on a Deployment's Rollout that holds the Deployment's replicas when they were last passed on.
// It shows which of the two has been scaled since.
const KeyReplicas = "status.evenkeel.dev/replicas"

// KeyPromoted is the annotation on a Deployment's Rollout that lists, oldest first,
// the hashes of the stable revision and of those that led to it.
const KeyPromoted = "status.evenkeel.dev/promoted"

// The reasons of the Events that the Rollout controller records on the Deployment, where its users look.
const (
	ReasonMovedIn         event.Reason = "MovedIn"
	ReasonRollingBack     event.Reason = "RollingBack"
	ReasonRolloutScaled   event.Reason = "RolloutScaled"
	ReasonReplicasIgnored event.Reason = "ReplicasIgnored"
)

// ReasonPaused is the reason of a Deployment's Progressing condition while its release stands at a pause.
const ReasonPaused = "ReleasePaused"

// Records are Evenkeel's annotations on a ReplicaSet. kubectl rollout undo copies them to the Deployment, from where
// Kubernetes would copy them over those of another ReplicaSet. The policy refuses that, and Evenkeel takes them off the Deployment.
var Records = []string{
	v1alpha1.AnnotationRevision, v1alpha1.AnnotationRevisionHistory, v1alpha1.AnnotationDesiredReplicas,
	v1alpha1.AnnotationScaleDownDeadline, v1alpha1.AnnotationWorkloadGeneration, KeyPromoted, KeyReplicas,
	"status.evenkeel.dev/progress", "status.evenkeel.dev/restartSurge", "status.evenkeel.dev/podsAtFullLoad",
	"status.evenkeel.dev/configStandsFor",
}

// LabelHash is the label by which a Deployment's ReplicaSet selects its pods. Services are pinned by it too,
// because a pod that starts while Evenkeel is down has no rollouts-pod-template-hash yet.
const LabelHash = appsv1.DefaultDeploymentUniqueLabelKey

// Pin returns the label by which a Service is pinned to a revision, and that revision's hash. Both are empty if it is not pinned.
func Pin(service *corev1.Service) (label, hash string) {
	selector := service.Spec.Selector
	switch {
	case selector[v1alpha1.LabelPodTemplateHash] != "":
		label = v1alpha1.LabelPodTemplateHash
	case selector[LabelHash] != "" && service.Annotations[v1alpha1.AnnotationManagedBy] != "":
		label = LabelHash
	}
	return label, selector[label]
}

// Own reports whether a ReplicaSet is of the kind that a Deployment makes. A Rollout's has another label in its
// selector, so a Deployment can adopt it, but never takes it for the one that runs its pod template.
func Own(rs *appsv1.ReplicaSet) bool {
	return rs.Spec.Selector != nil && rs.Spec.Selector.MatchLabels[LabelHash] != ""
}
