package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Refused reports whether the server turned a request down for what it was. Nothing was
// written, and the same request would be turned down again.
func Refused(err error) bool {
	if apierrors.IsForbidden(err) {
		return !ownerKindUnknown(err)
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// ownerKindUnknown recognizes a refusal that passes by itself. The admission plugin OwnerReferencesPermissionEnforcement
// learns of a new CRD up to 30 s late, and until then refuses objects that one of its kind owns. Only the text says so.
func ownerKindUnknown(err error) bool {
	return strings.Contains(err.Error(), "cannot set blockOwnerDeletion in this case because cannot find RESTMapping")
}

// Terminating reports whether a write was refused because its namespace is being deleted.
func Terminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
