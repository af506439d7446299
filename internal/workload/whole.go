package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// Whole is a Deployment or a StatefulSet that is not trimmed, as far as the two are alike. It points into that object.
type Whole struct {
	*metav1.ObjectMeta
	Kind     schema.GroupKind
	Template *corev1.PodTemplateSpec
	Selector *metav1.LabelSelector
	Replicas int32

	MinReadySeconds      int32
	RevisionHistoryLimit *int32
	// Strategy is as Object has it.
	Strategy string
	// Partition is the one that a StatefulSet's user asked for.
	Partition int32
}

// WholeDeployment returns what a Deployment has in common with a StatefulSet.
func WholeDeployment(d *appsv1.Deployment) Whole {
	s := &d.Spec
	return Whole{
		ObjectMeta: &d.ObjectMeta, Kind: Deployment, Template: &s.Template, Selector: s.Selector, Replicas: ptr.Deref(s.Replicas, 1),
		MinReadySeconds: s.MinReadySeconds, RevisionHistoryLimit: s.RevisionHistoryLimit, Strategy: unlessRolling(string(s.Strategy.Type)),
	}
}

// WholeStatefulSet returns what a StatefulSet has in common with a Deployment.
func WholeStatefulSet(set *appsv1.StatefulSet) Whole {
	s := &set.Spec
	return Whole{
		ObjectMeta: &set.ObjectMeta, Kind: StatefulSet, Template: &s.Template, Selector: s.Selector, Replicas: ptr.Deref(s.Replicas, 1),
		MinReadySeconds: s.MinReadySeconds, RevisionHistoryLimit: s.RevisionHistoryLimit, Strategy: unlessRolling(string(s.UpdateStrategy.Type)),
		Partition: inplace.OwnPartition(set),
	}
}

// unlessRolling returns "" for the default strategy, which both kinds spell alike.
func unlessRolling(strategy string) string {
	if strategy == string(appsv1.RollingUpdateDeploymentStrategyType) {
		return ""
	}
	return strategy
}

// Trimmed returns the workload as an Object, without its fingerprints.
func (w Whole) Trimmed() *Object {
	o := Of(metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: w.Kind.Kind}, w.ObjectMeta, w.Template)
	o.Strategy = w.Strategy
	return o
}

// Instance returns the id of the install that the workload asks to be released by.
func (w Whole) Instance() string { return w.Labels[v1alpha1.LabelInstanceID] }
