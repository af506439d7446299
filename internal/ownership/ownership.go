// Package ownership reads an object's managedFields, and works out which entries would make a user's next apply fail.
//
// Whoever last changed a field owns it, and a server-side apply, which Helm 4 makes by default, fails on
// a field that someone else owns. Once the field has no owner, the apply goes through and sets it.
package ownership

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
)

const (
	// Manager is the field manager that Evenkeel's writes are recorded under.
	Manager = "evenkeel"
	// HelmAnnotation is what Helm puts on each object that it installs, whichever program has Helm built in.
	HelmAnnotation = "meta.helm.sh/release-name"
)

// InHelmRelease reports whether Helm installed an object. One that has a controller has only a copy of the annotation.
func InHelmRelease(object metav1.Object) bool {
	return object.GetAnnotations()[HelmAnnotation] != "" && metav1.GetControllerOfNoCopy(object) == nil
}

// applied reports whether a user applies the object server-side, or with Helm, whose next upgrade may be server-side.
func applied(object metav1.Object) bool {
	return InHelmRelease(object) || slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.Manager != Manager
	})
}

// Applies reports whether a manager's last server-side apply set the field at path, and the manager still owns it.
func Applies(object metav1.Object, manager string, path ...string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && fieldsOf(entry).has(path...)
	})
}

// Disowned returns the object's managedFields without Evenkeel's ownership of what a manifest may also set.
// It is nil if there is nothing to give up, or if nobody applies the object server-side or with Helm.
func Disowned(object metav1.Object) []metav1.ManagedFieldsEntry {
	entries := object.GetManagedFields()
	if !slices.ContainsFunc(entries, isOurUpdate) || !applied(object) {
		return nil
	}
	var kept []metav1.ManagedFieldsEntry
	changed := false
	for _, entry := range entries {
		if isOurUpdate(entry) {
			if owned := fieldsOf(entry); giveUp(owned) {
				if changed = true; len(owned) == 0 {
					continue
				}
				entry.FieldsV1 = owned.encode()
			}
		}
		kept = append(kept, entry)
	}
	if !changed {
		return nil
	}
	// If no entry is left this is nil too, and rightly: the next apply would find every field owned by "before-first-apply".
	return kept
}

func isOurUpdate(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == Manager && entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource != "status"
}

// giveUp takes out of the set what a manifest may also set, and reports whether it had any. Beside spec, that is
// a PodTemplate's template, and annotations such as those that hold the weights of an ALB Ingress.
func giveUp(owned fieldSet) bool {
	changed := owned.remove("spec")
	changed = owned.remove("template") || changed
	for _, key := range owned.children("metadata", "annotations") {
		if !isRecord(key) {
			changed = owned.remove("metadata", "annotations", key) || changed
		}
	}
	return changed
}

// isRecord reports whether an annotation is one in which Evenkeel keeps its state, under its own name or Argo's.
// keep-awake writes a key that a manifest may set too.
func isRecord(key string) bool {
	return strings.Contains(key, "evenkeel.dev/") && key != annotation.KeyAwakeUntil || strings.Contains(key, "argoproj.io/")
}

// ScaleInTheWay reports whether a write to the scale subresource owns the replica count, and is to give it up:
// anyone's in a Helm release, and otherwise only Evenkeel's. Outside Helm the HPA controller stays the owner,
// since a GitOps tool may have been told to ignore the fields that it owns.
func ScaleInTheWay(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return IsScaling(entry) && (InHelmRelease(object) || entry.Manager == Manager && applied(object))
	})
}

// IsScaling reports whether an entry comes from the HPA controller, kubectl scale or the like.
func IsScaling(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "scale" && entry.Operation == metav1.ManagedFieldsOperationUpdate
}
