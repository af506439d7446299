package detour

import (
	"context"
	"fmt"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// Withdraw deletes the detours of an install that no longer runs a Keeper. One that is open would go on
// sending a share of its Service's traffic to wakers that are gone. Those of other installs stay.
func Withdraw(ctx context.Context, cluster *kube.Cluster, install kube.Key) error {
	const perPage = 500
	ours := client.MatchingLabels{discoveryv1.LabelManagedBy: wire.Manager}
	for slice, err := range cluster.ListMetadata(ctx, discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"), perPage, ours) {
		if err != nil {
			return fmt.Errorf("list the detours: %w", err)
		}
		if slice.Annotations[wire.AnnotationInstall] != install.String() {
			continue
		}
		object := &discoveryv1.EndpointSlice{ObjectMeta: slice.ObjectMeta}
		if err := cluster.Client.Delete(ctx, object, client.Preconditions{ResourceVersion: &slice.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete EndpointSlice %s/%s: %w", slice.Namespace, slice.Name, err)
		}
	}
	return nil
}
