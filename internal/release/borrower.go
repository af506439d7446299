package release

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file finds a borrower: a Rollout of another name that has a Deployment as its workloadRef.

// seemsUnborrowed reports whether the watch of Rollouts shows none. It may lag.
func (c *Controller) seemsUnborrowed(deployment kube.Key) bool {
	rollouts := c.Workloads.Kind(workload.Rollout)
	return rollouts != nil && rollouts.Synced() &&
		!slices.ContainsFunc(rollouts.ReferringTo(deployment), func(ro *workload.Object) bool { return ro.Name != deployment.Name })
}

// borrower asks the server. It leaves Rollouts undecoded, so that a malformed one hurts only itself.
func (r reader) borrower(ctx context.Context, s *observation) (string, error) {
	if _, served := r.cluster.Catalog.Lookup(v1alpha1.RolloutResource.GroupResource()); !served {
		return "", nil
	}
	options := &client.ListOptions{Namespace: s.Deployment.Namespace}
	if s.unborrowed {
		// Only one that a user has just made is left to find. With Evenkeel's own, a namespace's Deployments would each list all the others'.
		options.Raw = &metav1.ListOptions{LabelSelector: inplace.LabelManagedBy + "!=" + inplace.Manager}
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RolloutList"))
	if err := r.cluster.Client.List(ctx, list, options); err != nil {
		return "", fmt.Errorf("list Rollouts: %w", err)
	}
	for _, ro := range list.Items {
		if plan.Borrows(ro.Object, s.Deployment.Name) {
			return ro.GetName(), nil
		}
	}
	return "", nil
}
