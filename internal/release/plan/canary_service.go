package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// These annotations list, with commas, the keys that the canary Service took from the stable one, so that it can lose them again.
const (
	keyCopiedLabels      = "status." + annotation.Domain + "/copiedLabels"
	keyCopiedAnnotations = "status." + annotation.Domain + "/copiedAnnotations"
)

// notCopied are the beginnings of the keys that the canary Service does not take from the stable one.
// app.kubernetes.io/instance is copied: ServiceMonitors select by it, and Argo CD prunes no object that has an owner.
var notCopied = []string{
	// By these, a tool would take the canary Service for one of its own.
	"argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "meta.helm.sh/", "helm.sh/hook", "helm.sh/resource-policy",
	"applyset.kubernetes.io/", "config.k8s.io/", "kapp.k14s.io/", corev1.LastAppliedConfigAnnotation, inplace.LabelManagedBy,
	// These name something outside the Service, which only one Service can have.
	"external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/", "cloud.google.com/neg-status", "service.beta.openshift.io/", "service.alpha.openshift.io/",
	v1alpha1.AnnotationManagedBy, "status." + annotation.Domain + "/",
}

// canaryService returns a Service changed to have the stable one's metadata, ports and pods. Its pin is the Rollout's to keep.
func (b blueprint) canaryService(from *corev1.Service) *corev1.Service {
	s, stable := from.DeepCopy(), b.settings.stable
	if from.Name == "" {
		s.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}
		if stable.Spec.ClusterIP == corev1.ClusterIPNone {
			s.Spec.ClusterIP = corev1.ClusterIPNone
		}
	}
	for record, list := range map[string]string{
		keyCopiedLabels:      copyEntries(&s.Labels, stable.Labels, from.Annotations[keyCopiedLabels]),
		keyCopiedAnnotations: copyEntries(&s.Annotations, stable.Annotations, from.Annotations[keyCopiedAnnotations]),
	} {
		if delete(s.Annotations, record); list != "" {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, record, list)
		}
	}
	b.markAsOurs(&s.ObjectMeta, CanaryName(b.deployment.Name))
	s.Spec.Selector, s.Spec.Ports = unpinned(stable), slices.Clone(stable.Spec.Ports)
	if label, hash := inplace.Pin(from); hash != "" {
		s.Spec.Selector[label] = hash
	}
	for i := range s.Spec.Ports {
		s.Spec.Ports[i].NodePort = 0
	}
	return s
}

// copyEntries replaces the entries that were copied before by those of from, and returns the new list of their keys.
func copyEntries(to *map[string]string, from map[string]string, before string) string {
	for key := range strings.SplitSeq(before, ",") {
		delete(*to, key)
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(from)), func(key string) bool {
		return slices.ContainsFunc(notCopied, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	for _, key := range keys {
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = from[key]
	}
	return strings.Join(keys, ",")
}
