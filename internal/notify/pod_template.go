package notify

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
)

// WithPodTemplate fills in a stored Rollout's pod template from the Deployment or StatefulSet that its workloadRef
// names. The Rollout of an annotated workload is such a one. Any other comes back as it is, and so does one whose workload is gone.
func WithPodTemplate(ctx context.Context, reader client.Reader, rollout json.RawMessage) (json.RawMessage, error) {
	var ro, lender unstructured.Unstructured
	if err := kubejson.Unmarshal(rollout, &ro.Object); err != nil {
		return nil, err
	}
	ref, _, _ := unstructured.NestedStringMap(ro.Object, "spec", "workloadRef") // One that is faulty names nothing.
	containers, _, _ := unstructured.NestedSlice(ro.Object, "spec", "template", "spec", "containers")
	if ref["kind"] != "Deployment" && ref["kind"] != "StatefulSet" || len(containers) > 0 {
		return rollout, nil
	}
	lender.SetAPIVersion("apps/v1")
	lender.SetKind(ref["kind"])
	if err := reader.Get(ctx, kube.Key{Namespace: ro.GetNamespace(), Name: ref["name"]}, &lender); err != nil {
		if client.IgnoreNotFound(err) == nil {
			return rollout, nil
		}
		return nil, fmt.Errorf("read the Rollout's %s: %w", ref["kind"], err)
	}
	template, _, _ := unstructured.NestedFieldNoCopy(lender.Object, "spec", "template") // Both kinds have one.
	if err := unstructured.SetNestedField(ro.Object, template, "spec", "template"); err != nil {
		return nil, err
	}
	return json.Marshal(ro.Object)
}
