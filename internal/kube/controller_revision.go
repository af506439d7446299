package kube

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadControllerRevision asks the server for one, and returns nil if it is gone.
// It lists by name, because the chart's roles allow listing these, and not getting one.
func ReadControllerRevision(ctx context.Context, c client.Reader, key Key) (*appsv1.ControllerRevision, error) {
	var named appsv1.ControllerRevisionList
	if err := c.List(ctx, &named, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name}); err != nil {
		return nil, fmt.Errorf("read ControllerRevision %s: %w", key.Name, err)
	}
	if len(named.Items) == 0 {
		return nil, nil
	}
	return &named.Items[0], nil
}
