package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/internal/traffic"
)

// Borrows reports whether a Rollout, as decoded JSON, has the Deployment as its workloadRef.
func Borrows(rollout map[string]any, deployment string) bool {
	ref, _, _ := unstructured.NestedStringMap(rollout, "spec", "workloadRef") // One of another shape borrows nothing.
	return ref["kind"] == "Deployment" && ref["name"] == deployment
}

// Backends returns, sorted, the Services in its namespace that an HTTPRoute or an Ingress leads to.
func Backends(route traffic.Object, namespace string) []string {
	var names []string
	for _, rule := range route.List("spec", "rules") {
		for _, ref := range rule.List("backendRefs") {
			if traffic.IsService(ref) && cmp.Or(ref.Text("namespace"), namespace) == namespace {
				names = append(names, ref.Text("name"))
			}
		}
		for _, path := range rule.List("http", "paths") {
			names = append(names, path.Text("backend", "service", "name"))
		}
	}
	slices.Sort(names)
	return named(slices.Compact(names)...)
}
