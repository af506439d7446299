package preview

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/inspect/verify"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// verify reports what the controller would find wrong with a Rollout or an analysis template.
func (p *previewer) verify(source *manifest.Object) {
	kind := source.GroupVersionKind()
	if kind.Group != v1alpha1.GroupVersion.Group {
		return
	}
	if fault := misspeltKind(source); fault != nil {
		p.reportField(source, Error, fault)
		return
	}
	var findings []verify.Finding
	switch in := p.index(source.GetNamespace()); kind.Kind {
	case v1alpha1.RolloutKind.Kind:
		if decodes[v1alpha1.Rollout](p, source) {
			in.digestWorkload(source)
			findings = p.known(in).Rollout(jsonOf(source))
			if key, pod := p.known(in).Config(jsonOf(source)); pod != nil {
				p.report(source, key.Check(pod)...)
				p.noteCopies(source, key, pod)
				guards, _ := annotation.ParseGuards(source.GetAnnotations(), pod.Annotations) // Its faults have been reported.
				p.join(source, guards.Group)
			}
		}
	case "AnalysisTemplate":
		if decodes[v1alpha1.AnalysisTemplate](p, source) {
			findings = p.known(in).Template(template.Ref{Name: source.GetName()}, template.Decode(jsonOf(source)))
		}
	case "ClusterAnalysisTemplate":
		if decodes[v1alpha1.ClusterAnalysisTemplate](p, source) {
			// The AnalysisTemplates that it includes depend on where it is used.
			known := verify.Known{ClusterTemplates: p.clusterTemplates}
			findings = known.Template(template.Ref{Name: source.GetName(), Cluster: true}, template.Decode(jsonOf(source)))
		}
	default:
		return
	}
	p.Verified++
	for _, finding := range findings {
		p.reportField(source, severity(finding.Warning), &manifest.FieldError{Path: []string{"spec"}, Message: finding.Message})
	}
}

func (p *previewer) known(in *index) verify.Known {
	return verify.Known{Services: in.services, Workloads: in.workloads, PodTemplates: in.podTemplates, Templates: in.templates, ClusterTemplates: p.clusterTemplates}
}

// decodes reports the fields that do not fit an object's type, and returns whether the object can be read.
func decodes[T any](p *previewer, source *manifest.Object) bool {
	if _, fault := manifest.Decode[T](source); fault != nil {
		p.reportField(source, Error, fault)
		return false
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(source.Object, new(T), true)
	if unknown, found := runtime.AsStrictDecodingError(err); found {
		for _, field := range unknown.Errors() {
			p.reportField(source, Warning, &manifest.FieldError{Message: field.Error() + " has no effect; check its spelling and its indentation"})
		}
	}
	return true
}

// digestWorkload adds the Deployment that a Rollout's workloadRef names to the workloads, if it is among the manifests.
func (in *index) digestWorkload(rollout *manifest.Object) {
	ref, _, _ := unstructured.NestedStringMap(rollout.Object, "spec", "workloadRef") // Another type names nothing.
	name, source := verify.WorkloadName{Kind: "Deployment", Name: ref["name"]}, in.deployments[ref["name"]]
	if _, done := in.workloads[name]; done || source == nil {
		return
	}
	in.workloads[name] = nil
	if d, fault := manifest.Decode[appsv1.Deployment](source); fault == nil {
		in.workloads[name] = model.NewWorkload(d.Generation, d.Spec.Replicas, d.Spec.Selector, &d.Spec.Template)
		in.podTemplates[name] = &d.Spec.Template
	}
}

func jsonOf(o *manifest.Object) []byte {
	data, _ := o.MarshalJSON() // It was decoded from JSON.
	return data
}
