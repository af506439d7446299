package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// build returns the wanted HPA. It spells out what the server would default, so
// that it can be compared with the live one as it is.
func build(w World, found ownership, settings *annotation.Autoscaling, r record, sized sizing) *HPA {
	owner := w.Workload
	wanted := &HPA{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: w.Workload.Namespace, Name: found.name,
			Labels:      map[string]string{LabelManagedBy: Manager},
			Annotations: map[string]string{keyRecord: r.String()},
			// BlockOwnerDeletion stays unset: it would need a right on every kind's finalizers.
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID, Controller: new(true)},
			},
		},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: owner.Target(), MinReplicas: new(sized.min), MaxReplicas: sized.max,
			Metrics: slices.Clone(settings.Metrics), Behavior: hpa.WithDefaults(settings.Behavior),
		},
	}
	for _, query := range settings.Queries {
		addQuery(wanted, query, w.way(query))
	}
	if sized.extraPods {
		raiseTargets(wanted.Spec.Metrics)
	}
	if !settings.HasMetric() {
		// The server adds this to an HPA with no metric. Equal bounds make it moot.
		wanted.Spec.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))},
		}}}
	}
	if sized.asleep != "" {
		wanted.Annotations[keyAsleep] = sized.asleep
	}
	if sized.usualMax > 0 {
		wanted.Annotations[keyWarmingUp] = fmt.Sprint(sized.usualMax)
	}
	if settings.WarmUp > 0 && settings.Behavior == nil {
		// With no behavior, an HPA scales up to the most that it has wanted in five minutes, once its maximum allows.
		wanted.Spec.Behavior = hpa.WithDefaults(&autoscalingv2.HorizontalPodAutoscalerBehavior{})
	}
	if sized.fallback {
		wanted.Annotations[keyFallback] = "true"
	}
	if live := found.own; live != nil {
		others := slices.DeleteFunc(slices.Clone(live.OwnerReferences), func(owner metav1.OwnerReference) bool {
			return w.Workload.is(owner.APIVersion, owner.Kind, owner.Name) || w.Workload.takesTemplateFrom(owner)
		})
		wanted.OwnerReferences = append(wanted.OwnerReferences, others...)
		if hasTolerance(wanted) && !hasTolerance(live) && (w.Memory.ToleranceDropped || live.Annotations[keyToleranceDropped] != "") {
			wanted.Annotations[keyToleranceDropped] = "true"
		}
	}
	return wanted
}

func hasTolerance(h *HPA) bool { return hpa.SetsTolerance(h.Spec.Behavior) }

// same reports whether live is as wanted in everything that Evenkeel manages.
func same(live, wanted *HPA) bool {
	return live.Name == wanted.Name && labelled(live) && maps.Equal(managedAnnotations(live), wanted.Annotations) &&
		equality.Semantic.DeepEqual(metav1.GetControllerOfNoCopy(live), metav1.GetControllerOfNoCopy(wanted)) && sameSpec(live, wanted)
}

func sameSpec(live, wanted *HPA) bool {
	return equality.Semantic.DeepEqual(live.Spec, storableSpec(wanted))
}

// storableSpec returns the wanted spec without a tolerance that the server is known to drop.
func storableSpec(wanted *HPA) autoscalingv2.HorizontalPodAutoscalerSpec {
	spec := wanted.Spec
	if wanted.Annotations[keyToleranceDropped] != "" {
		spec.Behavior = spec.Behavior.DeepCopy()
		spec.Behavior.ScaleUp.Tolerance, spec.Behavior.ScaleDown.Tolerance = nil, nil
	}
	return spec
}

func managedAnnotations(hpa *HPA) map[string]string {
	var kept map[string]string
	for key, value := range hpa.Annotations {
		if managedKey(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// Trim returns the parts of an HPA that planning reads. Patch the result; an
// update would erase the rest.
func Trim(hpa *HPA) *HPA {
	trimmed := &HPA{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: hpa.Namespace, Name: hpa.Name, UID: hpa.UID, ResourceVersion: hpa.ResourceVersion,
			DeletionTimestamp: hpa.DeletionTimestamp, OwnerReferences: hpa.OwnerReferences, Annotations: managedAnnotations(hpa),
		},
		Spec: hpa.Spec,
	}
	if manager, found := hpa.Labels[LabelManagedBy]; found {
		trimmed.Labels = map[string]string{LabelManagedBy: manager}
	}
	for _, condition := range hpa.Status.Conditions {
		if failing(condition) {
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, condition)
		}
	}
	return trimmed
}

// Portable returns a wanted HPA without what only a running controller can
// know: its owner's UID, and the state that it records.
func Portable(hpa *HPA) *HPA {
	portable := hpa.DeepCopy()
	portable.APIVersion, portable.Kind = autoscalingv2.SchemeGroupVersion.String(), "HorizontalPodAutoscaler"
	portable.OwnerReferences = nil
	maps.DeleteFunc(portable.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, statusPrefix) })
	return portable
}

// Differ reports whether a change between two trimmed HPAs could change a plan.
func Differ(a, b *HPA) bool {
	if a == nil || b == nil {
		return a != b
	}
	return !maps.Equal(a.Labels, b.Labels) || !maps.Equal(a.Annotations, b.Annotations) ||
		!equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences) || !equality.Semantic.DeepEqual(&a.Spec, &b.Spec) ||
		!slices.EqualFunc(a.Status.Conditions, b.Status.Conditions, func(x, y autoscalingv2.HorizontalPodAutoscalerCondition) bool {
			return x.Message == y.Message
		})
}
