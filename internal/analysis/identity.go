package analysis

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/kube"
)

// Identity is what is kept of an object's metadata.
type Identity struct {
	kube.Key
	UID      types.UID
	Version  string
	Deleting bool
	// Owner is its controller, and is zero if it has none.
	Owner metav1.OwnerReference
}

// IdentityOf trims metadata.
func IdentityOf(object metav1.Object) Identity {
	id := Identity{
		Key: kube.Key{Namespace: object.GetNamespace(), Name: object.GetName()},
		UID: object.GetUID(), Version: object.GetResourceVersion(), Deleting: object.GetDeletionTimestamp() != nil,
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		id.Owner = *owner
	}
	return id
}

// Reference points an Event at the object.
func (id Identity) Reference(kind schema.GroupVersionKind) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: id.Namespace, Name: id.Name, UID: id.UID}
}
