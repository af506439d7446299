package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// NewRollout digests a Rollout. The result shares memory with its argument.
func NewRollout(object *v1alpha1.Rollout) *Rollout {
	ro := &Rollout{Rollout: *object, Template: revision.Digest(&object.Spec.Template), Selector: newSelector(object.Spec.Selector)}
	ro.ManagedFields, ro.Keys = nil, annotation.Ours(ro.Annotations)
	if _, found := ro.Annotations[corev1.LastAppliedConfigAnnotation]; found {
		ro.Annotations = maps.Clone(ro.Annotations)
		delete(ro.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	ro.Cohort = parseCohort(ro.Annotations)
	ro.digestStrategy()
	if !ro.ReadsTemplate() {
		ro.Spec.Template = corev1.PodTemplateSpec{}
	}
	if ro.Fault = validateSpec(&ro.Spec); ro.OfStatefulSet() {
		ro.Fault = validateForStatefulSet(ro.Spec)
	}
	return ro
}

func (ro *Rollout) digestStrategy() {
	ro.Steps, ro.Strategy = revision.StepHashes{}, EncodeStrategy(&ro.Spec.Strategy)
	if canary := ro.Spec.Strategy.Canary; canary != nil {
		ro.Steps = revision.HashSteps(canary.Steps)
	}
}

// Revision returns the number of the newest revision, as the Rollout's annotation has it.
func (ro *Rollout) Revision() int64 { return number(ro.Annotations[v1alpha1.AnnotationRevision]) }

// PreviousRevision returns the number that a ReplicaSet had before it was last returned to, or zero.
func (rs *ReplicaSet) PreviousRevision() int64 {
	return number(rs.History[strings.LastIndex(rs.History, ",")+1:])
}

// NewWorkload digests the object that a workloadRef names. A PodTemplate has no replicas or selector.
func NewWorkload(generation int64, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) *Workload {
	return &Workload{Generation: generation, Replicas: ptr.Deref(replicas, 0), Template: revision.Digest(template), Selector: newSelector(selector)}
}

func newSelector(selector *metav1.LabelSelector) Selector {
	if selector == nil {
		return Selector{}
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	switch {
	case err != nil:
		return Selector{Fault: "Invalid value: " + err.Error()}
	case parsed.Empty():
		return Selector{Fault: "Invalid value: an empty selector would select every pod"}
	}
	return Selector{Selector: parsed, Text: parsed.String()}
}

// NewReplicaSet digests a ReplicaSet.
func NewReplicaSet(object *appsv1.ReplicaSet) *ReplicaSet {
	notes := object.Annotations
	rs := &ReplicaSet{
		Name: object.Name, UID: object.UID, Created: object.CreationTimestamp.Time, Owner: ControllerOf(object),
		Deleting: object.DeletionTimestamp != nil,
		Hash:     object.Labels[v1alpha1.LabelPodTemplateHash], Revision: number(notes[v1alpha1.AnnotationRevision]),
		History: notes[v1alpha1.AnnotationRevisionHistory], Labels: NewLabels(object.Labels),
		Annotations: revision.DigestAnnotations(notes),
		Role:        revision.ParseRole(notes), Avoids: revision.Avoided(object.Spec.Template.Spec.Affinity),
		MinReadySeconds: object.Spec.MinReadySeconds,
		Desired:         ptr.Deref(object.Spec.Replicas, 1), SizedFor: int32(number(notes[v1alpha1.AnnotationDesiredReplicas])),
		Pods: object.Status.Replicas, Ready: object.Status.ReadyReplicas, Available: object.Status.AvailableReplicas,
		Observed: object.Status.ObservedGeneration >= object.Generation,
	}
	if rs.PodLabels = NewLabels(object.Spec.Template.Labels); rs.PodLabels == rs.Labels {
		rs.PodLabels = rs.Labels // One copy serves for both.
	}
	if surge := int32(number(notes[revision.AnnotationSurge])); surge < rs.Desired {
		rs.Desired, rs.Surge = rs.Desired-surge, surge
	}
	rs.Record = ParseRecord(notes)
	rs.Copies, rs.StandsFor = podconfig.CopiesOf(&object.Spec.Template), notes[podconfig.KeyStandsFor]
	rs.Uses = podconfig.Uses(&object.Spec.Template.Spec)
	rs.Shape = revision.ShapeOf(rs.digestInPlace(object), rs.Role.Injected())
	// An unreadable deadline counts as none, and is written afresh.
	rs.Deadline, _ = time.Parse(time.RFC3339, notes[v1alpha1.AnnotationScaleDownDeadline])
	if load, err := strconv.ParseFloat(notes[revision.AnnotationFullLoad], 64); err == nil && load > 0 {
		rs.FullLoad = min(load, MaxReplicas)
	}
	for _, c := range object.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure {
			rs.Failure = &v1alpha1.Condition{Status: c.Status, Reason: c.Reason, Message: c.Message}
		}
	}
	return rs
}

// NewService digests a Service.
func NewService(object *corev1.Service) *Service {
	selector := maps.Clone(object.Spec.Selector)
	label, hash := inplace.Pin(object)
	delete(selector, v1alpha1.LabelPodTemplateHash)
	delete(selector, label)
	return &Service{
		Name: object.Name, Selector: NewLabels(selector),
		HashLabel: label, Hash: hash, ManagedBy: object.Annotations[v1alpha1.AnnotationManagedBy],
	}
}

// NewAnalysisRun digests an AnalysisRun.
func NewAnalysisRun(object *v1alpha1.AnalysisRun) *Run {
	run := newRun(object, RunKind(object.Labels[v1alpha1.LabelRolloutType]))
	run.Step = int32(number(object.Labels[v1alpha1.LabelStepIndex]))
	run.Phase, run.Message, run.Terminating = object.Status.Phase, object.Status.Message, object.Spec.Terminate
	var measured int32
	for _, r := range object.Status.MetricResults {
		if !r.DryRun && r.Count > 0 {
			measured++
		}
		if r.DryRun || r.Phase.Final() || len(r.Measurements) == 0 {
			continue
		}
		if last := &r.Measurements[len(r.Measurements)-1]; provider.AwaitsData(last) {
			run.NoData = true
		} else if last.Phase == v1alpha1.AnalysisPhasePending {
			run.RateLimited = true
		}
	}
	run.Unmeasured = run.WaitsForData && (run.Phase == "" || measured < object.Status.RunSummary.Count)
	return run
}

// NewExperiment digests an Experiment.
func NewExperiment(object *v1alpha1.Experiment) *Run {
	run := newRun(object, ExperimentRun)
	run.Phase, run.Message, run.Terminating = object.Status.Phase, object.Status.Message, object.Spec.Terminate
	for _, c := range object.Status.Conditions {
		run.Invalid = run.Invalid || c.Type == v1alpha1.ConditionInvalidSpec && c.Status == corev1.ConditionTrue
	}
	// Only the name, ROLLOUT-HASH-REVISION-STEP[-ATTEMPT], records the step.
	if at := strings.LastIndex(object.Name, "-"+run.Hash+"-"); at >= 0 {
		if parts := strings.Split(object.Name[at+len(run.Hash)+2:], "-"); len(parts) >= 2 {
			run.Step = int32(number(parts[1]))
		}
	}
	for _, t := range object.Status.TemplateStatuses {
		if t.ServiceName != "" {
			run.Destinations = append(run.Destinations, ExperimentDestination{Template: t.Name, Service: t.ServiceName, Hash: t.PodTemplateHash})
		}
	}
	return run
}

func newRun(object metav1.Object, kind RunKind) *Run {
	return &Run{
		Name: object.GetName(), UID: object.GetUID(), Created: object.GetCreationTimestamp().Time, Owner: ControllerOf(object),
		WaitsForData: object.GetAnnotations()[provider.KeyWaitsForData] == "true",
		Gate: Gate{
			Kind: kind, Hash: object.GetLabels()[v1alpha1.LabelPodTemplateHash],
			Revision: number(object.GetAnnotations()[v1alpha1.AnnotationRevision]),
		},
	}
}

// NewPod digests a pod, which is available once it has been ready for minReady.
func NewPod(object *corev1.Pod, minReady time.Duration, now time.Time) Pod {
	return Pod{
		Name: object.Name, UID: object.UID, Owner: ControllerOf(object), Created: object.CreationTimestamp.Time,
		Available: slices.ContainsFunc(object.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && (minReady == 0 || !now.Before(c.LastTransitionTime.Add(minReady)))
		}),
	}
}

// ControllerOf returns the UID of an object's controller, or nothing.
func ControllerOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}

// number reads a counter from a label or annotation. Anything else counts as zero.
func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0
	}
	return max(n, 0)
}
