package caches

import (
	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Filter chooses objects by their labels, after the server has sent them.
type Filter = func(labels map[string]string) bool

// OfInstance chooses the objects of the controller instance with this id, which may be empty.
func OfInstance(id string) Filter {
	return func(labels map[string]string) bool {
		theirs, found := labels[v1alpha1.LabelInstanceID]
		return theirs == id && found == (id != "")
	}
}

// WithLabel chooses the objects that have a label, whatever its value.
func WithLabel(key string) Filter {
	return func(labels map[string]string) bool { _, found := labels[key]; return found }
}

func filtered[T any](c *kube.Cluster, scope kube.Scope, keep Filter, decode func([]byte) *T) *kube.Cache[T] {
	return kube.NewRawCache(c, scope, func(object *kube.RawObject) *T {
		if !keep(object.Labels) {
			return nil
		}
		return decode(object.JSON)
	})
}

// Rollouts shares its watch with Workloads, since autoscaling covers the Rollouts of every instance.
func Rollouts[T any](c *kube.Cluster, keep Filter, decode func([]byte) *T) *kube.Cache[T] {
	return filtered(c, all(c, v1alpha1.RolloutResource), keep, decode)
}

// AnalysisRuns is sent those of every instance, because a Rollout that has moved to another still owns its runs.
func AnalysisRuns[T any](c *kube.Cluster, keep Filter, decode func([]byte) *T) *kube.Cache[T] {
	return filtered(c, all(c, v1alpha1.AnalysisRunResource), keep, decode)
}

// Experiments is sent those of every instance, for the same reason.
func Experiments[T any](c *kube.Cluster, keep Filter, decode func([]byte) *T) *kube.Cache[T] {
	return filtered(c, all(c, v1alpha1.ExperimentResource), keep, decode)
}

// AnalysisTemplates follows those of one instance.
func AnalysisTemplates[T any](c *kube.Cluster, instanceID string, decode func([]byte) *T) *kube.Cache[T] {
	return kube.NewJSONCache(c, labelled(c, v1alpha1.AnalysisTemplateResource, instanceSelector(instanceID)), decode)
}

// ClusterAnalysisTemplates follows those of one instance.
func ClusterAnalysisTemplates[T any](c *kube.Cluster, instanceID string, decode func([]byte) *T) *kube.Cache[T] {
	return kube.NewJSONCache(c, kube.Scope{Resource: v1alpha1.ClusterAnalysisTemplateResource, Labels: instanceSelector(instanceID)}, decode)
}

// instanceSelector is OfInstance for the server.
func instanceSelector(id string) string {
	if id == "" {
		return "!" + v1alpha1.LabelInstanceID
	}
	return v1alpha1.LabelInstanceID + "=" + id
}
