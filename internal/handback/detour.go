package handback

import (
	"context"
	"fmt"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// detour is an EndpointSlice that can lead a Service to the wakers. Left behind, it would send traffic to pods that no longer exist.
type detour struct{ *discoveryv1.EndpointSlice }

func findDetours(ctx context.Context, cluster *kube.Cluster, install *Install) (detours []detour, _ error) {
	if !install.Autoscaling.Enabled { // The controller has deleted its own, so any that exist are another install's.
		return nil, nil
	}
	var list discoveryv1.EndpointSliceList
	err := cluster.Client.List(ctx, &list, client.InNamespace(cluster.Namespace), client.MatchingLabels{discoveryv1.LabelManagedBy: wire.Manager})
	if err != nil && !apierrors.IsForbidden(err) { // An install from before the wakers has no such right, and no detours.
		return nil, fmt.Errorf("look for EndpointSlices that lead to the wakers: %w", err)
	}
	for i := range list.Items {
		detours = append(detours, detour{&list.Items[i]})
	}
	return detours, nil
}

func (d detour) announcement() string {
	return fmt.Sprintf("Service %s in %s no longer leads to the wakers: EndpointSlice %s is deleted.", d.Labels[discoveryv1.LabelServiceName], d.Namespace, d.Name)
}

func (d detour) remove(ctx context.Context, api client.Client) error {
	if err := api.Delete(ctx, d.EndpointSlice); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete EndpointSlice %s in %s: %w", d.Name, d.Namespace, err)
	}
	return nil
}
