package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/ownership"
)

// Disown gives up the fields that Evenkeel's writes have made its own, so that the user's next server-side apply
// does not fail on them. It sends nothing if there are none, or if nobody applies the object server-side or with Helm.
//
// object must be as the server returned it, with its managedFields, and is replaced by what the server stores.
// If it has changed since, the error is a conflict. For a kind that a Disowner follows, the caller may ignore any error.
func Disown(ctx context.Context, c client.Client, object client.Object) error {
	patch := disownPatch(object)
	if patch == nil {
		return nil
	}
	if err := c.Patch(ctx, object, patch); err != nil {
		return fmt.Errorf("give up ownership of the fields that Evenkeel changed in %s: %w", object.GetName(), err)
	}
	return nil
}

// disownPatch returns nil if there is nothing to send.
func disownPatch(object metav1.Object) client.Patch {
	entries := ownership.Disowned(object)
	if entries == nil {
		return nil
	}
	metadata := metav1.ObjectMeta{ResourceVersion: object.GetResourceVersion(), ManagedFields: entries}
	data, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metadata}) // The server has checked the entries.
	return client.RawPatch(types.MergePatchType, data)
}
