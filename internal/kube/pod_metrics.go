package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/client-go/rest"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// metricsTimeout keeps a metrics API that hangs from holding a worker.
const metricsTimeout = 3 * time.Second

// PodMetrics asks metrics.k8s.io for the usage of the pods that a selector matches, and returns it by their names.
func PodMetrics(ctx context.Context, api rest.Interface, namespace, selector string) (map[string]*metricsv1beta1.PodMetrics, error) {
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	body, err := api.Get().AbsPath("/apis", metricsv1beta1.SchemeGroupVersion.String(), "namespaces", namespace, "pods").
		Param("labelSelector", selector).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list metricsv1beta1.PodMetricsList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("decode pod metrics: %w", err)
	}
	byName := make(map[string]*metricsv1beta1.PodMetrics, len(list.Items))
	for i := range list.Items {
		byName[list.Items[i].Name] = &list.Items[i]
	}
	return byName, nil
}
