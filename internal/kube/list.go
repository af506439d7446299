package kube

import (
	"context"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ListMetadata reads the metadata of a kind's objects in the watched namespace, a page at a time. An error ends it.
func (c *Cluster) ListMetadata(ctx context.Context, kind schema.GroupVersionKind, perPage int64, options ...client.ListOption,
) iter.Seq2[*metav1.PartialObjectMetadata, error] {
	return func(yield func(*metav1.PartialObjectMetadata, error) bool) {
		for next := ""; ; {
			page := &metav1.PartialObjectMetadataList{}
			page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			paging := []client.ListOption{client.InNamespace(c.Namespace), client.Limit(perPage), client.Continue(next)}
			if err := c.Client.List(ctx, page, append(paging, options...)...); err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
			if next = page.Continue; next == "" {
				return
			}
		}
	}
}
