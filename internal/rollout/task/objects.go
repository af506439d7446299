package task

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// The functions here take a whole Rollout, with its workload's template and selector filled in.

func childOf(ro *v1alpha1.Rollout, name string, labels, annotations map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: ro.Namespace, Name: name, Labels: labels, Annotations: annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(ro, v1alpha1.RolloutKind)},
	}
}

// Object returns the ReplicaSet to create.
func (a CreateReplicaSet) Object(ro *v1alpha1.Rollout) *appsv1.ReplicaSet {
	hash := labels.Set{v1alpha1.LabelPodTemplateHash: a.Hash}
	template, selector := podconfig.Original(&ro.Spec.Template).DeepCopy(), ro.Spec.Selector.DeepCopy()
	a.Copies.PointAt(template)
	template.Labels, selector.MatchLabels = labels.Merge(template.Labels, hash), labels.Merge(selector.MatchLabels, hash)
	meta := childOf(ro, a.Name, template.Labels, labels.Merge(a.Annotations, labels.Set{revision.AnnotationProgress: a.Record.String()}))
	if role := (&revision.Role{Metadata: ptr.Deref(a.Role, v1alpha1.Metadata{})}); !role.Is(nil) {
		role.Own = revision.OwnValues(v1alpha1.Metadata{Labels: template.Labels, Annotations: template.Annotations}, role.Metadata)
		template.Labels, template.Annotations = labels.Merge(template.Labels, role.Labels), labels.Merge(template.Annotations, role.Annotations)
		meta.Annotations = labels.Merge(meta.Annotations, labels.Set{v1alpha1.AnnotationEphemeralMetadata: role.String()})
	}
	// An undo can have copied an earlier term into the Rollout.
	if a.Avoid != "" || revision.Avoided(template.Spec.Affinity) != "" {
		template.Spec.Affinity = revision.WithAntiAffinity(template.Spec.Affinity, (&model.Rollout{Rollout: *ro}).AntiAffinity(), ro.Namespace, a.Avoid)
	}
	return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32), MinReadySeconds: ro.Spec.MinReadySeconds, Selector: selector, Template: *template,
	}}
}

// meta lays the run's identity over the given labels and annotations.
func (a StartRun) meta(ro *v1alpha1.Rollout, given v1alpha1.Metadata) metav1.ObjectMeta {
	identity := labels.Set{v1alpha1.LabelPodTemplateHash: a.Hash}
	if id, found := ro.Labels[v1alpha1.LabelInstanceID]; found {
		identity[v1alpha1.LabelInstanceID] = id
	}
	if a.Kind != model.ExperimentRun {
		identity[v1alpha1.LabelRolloutType] = string(a.Kind)
	}
	if a.Kind == model.StepRun {
		identity[v1alpha1.LabelStepIndex] = strconv.Itoa(int(a.Step))
	}
	// Under any other id than the Rollout's, this controller would never see the run.
	given.Labels = maps.Clone(given.Labels)
	delete(given.Labels, v1alpha1.LabelInstanceID)
	return childOf(ro, a.Name, labels.Merge(given.Labels, identity),
		labels.Merge(a.marked(given.Annotations), labels.Set{v1alpha1.AnnotationRevision: strconv.FormatInt(a.Revision, 10)}))
}

// marked returns a run's annotations with the mark that WaitsForData asks for.
func (a StartRun) marked(annotations map[string]string) map[string]string {
	if !a.WaitsForData {
		return annotations
	}
	return labels.Merge(annotations, labels.Set{provider.KeyWaitsForData: "true"})
}

// AnalysisRun returns the run to create, around a spec composed from a.Analysis.
func (a StartRun) AnalysisRun(ro *v1alpha1.Rollout, spec v1alpha1.AnalysisRunSpec) *v1alpha1.AnalysisRun {
	given := ptr.Deref(a.Analysis.AnalysisRunMetadata, v1alpha1.Metadata{})
	given.Labels = labels.Merge(given.Labels, ro.Spec.Selector.MatchLabels)
	return &v1alpha1.AnalysisRun{ObjectMeta: a.meta(ro, given), Spec: spec}
}

// ExperimentObject returns the Experiment to create from the two revisions.
// args has the resolved arguments of each of a.Experiment's analyses.
func (a StartRun) ExperimentObject(ro *v1alpha1.Rollout, stable, next *appsv1.ReplicaSet, args [][]v1alpha1.Arg) *v1alpha1.Experiment {
	step := a.Experiment.DeepCopy()
	spec := v1alpha1.ExperimentSpec{
		Duration: step.Duration, ProgressDeadlineSeconds: ro.Spec.ProgressDeadlineSeconds, ScaleDownDelaySeconds: step.ScaleDownDelaySeconds,
		DryRun: step.DryRun, AnalysisRunMetadata: step.AnalysisRunMetadata,
	}
	spec.AnalysisRunMetadata.Annotations = a.marked(spec.AnalysisRunMetadata.Annotations)
	for _, t := range step.Templates {
		from := next.Spec.DeepCopy()
		if t.SpecRef == v1alpha1.SpecRefStable {
			from = stable.Spec.DeepCopy()
		}
		selector := cmp.Or(t.Selector, from.Selector)
		selector.MatchLabels = labels.Merge(selector.MatchLabels, t.Metadata.Labels)
		from.Template.Labels = labels.Merge(from.Template.Labels, t.Metadata.Labels)
		from.Template.Annotations = labels.Merge(from.Template.Annotations, t.Metadata.Annotations)
		if t.Weight != nil && t.Service == nil {
			t.Service = &v1alpha1.TemplateService{}
		}
		spec.Templates = append(spec.Templates, v1alpha1.ExperimentTemplate{
			Name: t.Name, Replicas: t.Replicas, MinReadySeconds: from.MinReadySeconds, Selector: selector, Template: from.Template, Service: t.Service,
		})
	}
	for i, analysis := range step.Analyses {
		spec.Analyses = append(spec.Analyses, v1alpha1.ExperimentAnalysis{
			Name: analysis.Name, TemplateName: analysis.TemplateName, ClusterScope: analysis.ClusterScope,
			Args: args[i], RequiredForCompletion: analysis.RequiredForCompletion,
		})
	}
	return &v1alpha1.Experiment{ObjectMeta: a.meta(ro, v1alpha1.Metadata{Labels: ro.Labels}), Spec: spec}
}

// CheckWeights refuses a weight for pods that get no Service: the Experiment would be judged without their traffic.
func (a StartRun) CheckWeights(experiment *v1alpha1.Experiment) error {
	for i, t := range a.Experiment.Templates {
		containers := experiment.Spec.Templates[i].Template.Spec.Containers
		if ptr.Deref(t.Weight, 0) > 0 && !slices.ContainsFunc(containers, func(c corev1.Container) bool { return len(c.Ports) > 0 }) {
			return fmt.Errorf("%ssteps[%d].experiment.templates[%d].weight: no container of the %s revision declares a port to send traffic to",
				model.CanaryPath, a.Step, i, t.SpecRef)
		}
	}
	return nil
}
