package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Disown gives up the fields under spec that Evenkeel's writes have made its own.
//
// Whoever last changed a field owns it, and a server-side apply, which Helm 4 makes by default, fails
// on a field that someone else owns. Once the field has no owner, the apply goes through and sets it.
//
// object must be as the server returned it, with its managedFields, and is replaced by what the server stores.
// If it has changed since, the error is a conflict. No request is sent when DisownPatch has none.
func Disown(ctx context.Context, c client.Client, object client.Object) error {
	patch := DisownPatch(object)
	if patch == nil {
		return nil
	}
	if err := c.Patch(ctx, object, patch); err != nil {
		return fmt.Errorf("give up ownership of the fields that Evenkeel changed in %s: %w", object.GetName(), err)
	}
	return nil
}

// DisownPatch returns the patch that Disown sends, so that a cache can keep it in place of the managedFields.
// It also gives up the annotations whose keys begin with one of the prefixes.
//
// It is nil if there is nothing to give up, or if nobody applies the object server-side or with Helm.
func DisownPatch(object metav1.Object, annotationPrefixes ...string) client.Patch {
	entries := object.GetManagedFields()
	if !InHelmRelease(object) && !slices.ContainsFunc(entries, isUsersApply) {
		return nil
	}
	var kept []metav1.ManagedFieldsEntry
	changed := false
	for _, entry := range entries {
		var owned fieldSet
		if entry.Manager == FieldOwner {
			owned = fieldsOf(entry)
		}
		if !owned.giveUp(annotationPrefixes) {
			kept = append(kept, entry)
			continue
		}
		if changed = true; len(owned) > 0 {
			encoded, _ := json.Marshal(owned) // It has nothing that can fail to encode.
			entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
			kept = append(kept, entry)
		}
	}
	// With no entry at all, the next apply would find every field owned by "before-first-apply".
	if !changed || len(kept) == 0 {
		return nil
	}
	metadata := metav1.ObjectMeta{ResourceVersion: object.GetResourceVersion(), ManagedFields: kept}
	data, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metadata}) // The entries were decoded from JSON.
	return client.RawPatch(types.MergePatchType, data)
}

// HelmReleaseAnnotation is what Helm puts on each object that it installs, whichever program has Helm built in.
const HelmReleaseAnnotation = "meta.helm.sh/release-name"

// InHelmRelease reports whether Helm installed an object. Even if it did so client-side, its next upgrade may be server-side.
func InHelmRelease(object metav1.Object) bool {
	return object.GetAnnotations()[HelmReleaseAnnotation] != ""
}

// isUsersApply leaves out the controllers that apply only a status.
func isUsersApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.Manager != FieldOwner
}

// fieldSet is a set of fields as managedFields spells it, such as {"f:spec":{"f:replicas":{}}}.
type fieldSet map[string]fieldSet

// fieldsOf returns nil for an entry that cannot be read.
func fieldsOf(entry metav1.ManagedFieldsEntry) fieldSet {
	var set fieldSet
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) != nil {
		return nil
	}
	return set
}

// giveUp takes spec and the annotations with one of the prefixes out of the set, and reports whether it had any.
func (s fieldSet) giveUp(annotationPrefixes []string) bool {
	changed := s.remove("f:spec")
	for key := range s["f:metadata"]["f:annotations"] {
		if slices.ContainsFunc(annotationPrefixes, func(prefix string) bool { return strings.HasPrefix(key, "f:"+prefix) }) {
			changed = s.remove("f:metadata", "f:annotations", key) || changed
		}
	}
	return changed
}

// remove also drops the parents that it leaves empty, since an empty set stands for the parent field itself.
func (s fieldSet) remove(path ...string) bool {
	child, found := s[path[0]]
	if !found || len(path) > 1 && !child.remove(path[1:]...) {
		return false
	}
	if len(path) == 1 || len(child) == 0 {
		delete(s, path[0])
	}
	return true
}
