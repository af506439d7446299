// Package preview works out, with no cluster, what the controller would make of
// a set of manifests. It calls the controller's own planner.
package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	release "evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload"
)

// Options stand in for the cluster.
type Options struct {
	Now time.Time
	// Namespace is for objects that name none. It may be empty.
	Namespace string
	// Profiles add to those of any profiles ConfigMap among the manifests.
	Profiles annotation.Profiles
	// API is how queries reach the HPA. If it is empty, a workload's are left to
	// kube-metrics-adapter unless its keys need Evenkeel to run them.
	API plan.MetricsAPI
}

// Severity says whether a finding stops Evenkeel from acting on the object.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

func severity(warning bool) Severity {
	if warning {
		return Warning
	}
	return Error
}

// Finding is one fault, with its place.
type Finding struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	// Object is KIND/NAME, and Key an annotation's. Either may be empty.
	Object  string `json:"object,omitempty"`
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
}

func (f Finding) String() string {
	text := fmt.Sprintf("%s:%d: %s: ", f.File, f.Line, f.Severity)
	if f.Object != "" {
		text += f.Object + ": "
	}
	return text + f.Message
}

// Result is what the annotations produce, and what is wrong with them.
type Result struct {
	Objects  []runtime.Object
	Findings []Finding
	// Notes say what the release keys bring about beside those objects.
	Notes []string
	// Annotated counts the objects that carry our keys.
	Annotated int
	// Verified counts the Rollouts and analysis templates.
	Verified int
}

// Count returns the number of findings of one severity.
func (r *Result) Count(severity Severity) (n int) {
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}

// previewer holds what the manifests say of the cluster that they are for.
type previewer struct {
	Options
	Result
	namespaces       map[string]annotation.Keys
	freezes          map[string]freeze.Rules
	indexes          map[string]*index
	clusterTemplates map[string]template.Template
}

// Run previews the objects in the order in which they were read.
func Run(set manifest.Set, options Options) Result {
	p := &previewer{
		Options: options, namespaces: map[string]annotation.Keys{}, freezes: map[string]freeze.Rules{},
		indexes: map[string]*index{}, clusterTemplates: map[string]template.Template{},
	}
	for _, problem := range set.Problems {
		p.Findings = append(p.Findings, Finding{
			File: problem.File, Line: problem.Line, Severity: severity(problem.Warning), Message: "the document " + problem.Message,
		})
	}
	p.survey(set.Objects)
	for _, source := range set.Objects {
		p.report(source, misplacedKeys(source)...)
		p.preview(source)
		p.verify(source)
	}
	p.noteGroups()
	slices.SortStableFunc(p.Findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	p.Findings = slices.Compact(p.Findings) // Faulty metadata is found both with the keys and with the spec.
	return p.Result
}

func (p *previewer) preview(source *manifest.Object) {
	data, err := source.MarshalJSON()
	var object *workload.Object
	if err == nil {
		object, err = workload.Decode(data)
	}
	if err != nil {
		p.reportMetadata(source, data, err)
		return
	}
	if !object.Annotated() || inherits(object) {
		return
	}
	p.Annotated++
	object.Namespace = cmp.Or(object.Namespace, p.Namespace)
	p.report(source, source.Unquoted...)
	if fault := misspeltKind(source); fault != nil {
		p.reportField(source, Error, fault)
		return
	}
	refused := identify(source, object)
	p.report(source, refused...)
	if kind := workload.KindOf(object.APIVersion, object.Kind); len(refused) == 0 && !object.IsNamespace() && !mayScale(kind.Group, kind.Kind) {
		p.report(source, annotation.Fault{Key: firstKey(object), Warning: true,
			Problem: fmt.Sprintf("has no effect, as a %s has no scale subresource; move Evenkeel's annotations to the workload", object.Kind)})
		return
	}
	around, api := p.surroundings(object)
	faults := object.Check(around)
	p.report(source, faults...)
	if !object.IsNamespace() && !faults.Fatal() && len(source.Unquoted)+len(refused) == 0 {
		world, fault := decodeBuiltIn(source, object)
		if fault != nil {
			// An HPA can be worked out without the spec, but a Rollout cannot.
			p.reportField(source, severity(!p.released(object)), fault)
		}
		if object.State, object.Move = "", nil; fault == nil && p.released(object) {
			p.release(source, object, world)
		}
		p.autoscale(source, object.ForAutoscaling(p.Profiles), around, api)
	}
}

// decodeBuiltIn returns a world that has only the object, if that is a Deployment or a StatefulSet, or else the field for which kubectl would refuse it.
func decodeBuiltIn(source *manifest.Object, object *workload.Object) (w release.World, fault *manifest.FieldError) {
	switch {
	case object.Is(workload.Deployment):
		w.Deployment, fault = manifest.Decode[appsv1.Deployment](source)
	case object.Is(workload.StatefulSet):
		w.StatefulSet, fault = manifest.Decode[appsv1.StatefulSet](source)
	}
	return w, fault
}

// reportMetadata reports an object whose metadata cannot be decoded, if our keys may be among what is unreadable.
func (p *previewer) reportMetadata(source *manifest.Object, data []byte, err error) {
	text := strings.ToLower(string(data))
	if !strings.Contains(text, annotation.Domain+"/") && !strings.Contains(text, annotation.LegacyDomain+"/") {
		return
	}
	_, fault := manifest.Decode[metav1.PartialObjectMetadata](source)
	p.reportField(source, Error, cmp.Or(fault, &manifest.FieldError{Message: err.Error()}))
}

// misplacedKeys warns of keys that Evenkeel would never see: those in a misspelt domain, and those among the labels.
func misplacedKeys(source *manifest.Object) annotation.Faults {
	onTemplate := func(field string) map[string]string {
		found, _, _ := unstructured.NestedStringMap(source.Object, "spec", "template", "metadata", field) // Another type holds no key.
		return found
	}
	return slices.Concat(
		annotation.CheckMisspelt(source.GetAnnotations(), ""), annotation.CheckMisspelt(onTemplate("annotations"), annotation.OnTemplate),
		annotation.CheckLabels(source.GetLabels(), ""), annotation.CheckLabels(onTemplate("labels"), annotation.OnTemplate))
}

func (p *previewer) surroundings(object *workload.Object) (workload.Surroundings, plan.MetricsAPI) {
	around := workload.Surroundings{Namespace: p.namespaces[object.Namespace], Profiles: p.Profiles, Now: p.Now}
	if !object.IsNamespace() {
		around.NamespaceFreeze = p.freezes[object.Namespace]
	}
	if p.API == plan.ViaAdapter || (p.API == "" && !object.Check(around).Fatal()) {
		return around, plan.ViaAdapter
	}
	around.Sources.Unknown = true
	return around, cmp.Or(p.API, plan.ViaExternal)
}

// autoscale adds the HPA that the workload would get.
func (p *previewer) autoscale(source *manifest.Object, object *workload.Object, around workload.Surroundings, api plan.MetricsAPI) {
	replicas, found, _ := unstructured.NestedInt64(source.Object, "spec", "replicas") // A value of another type counts as none.
	if !found {
		replicas = 1
	}
	scaled, hpas := plan.WorkloadOf(object), p.index(object.Namespace).hpas
	planned := plan.Next(plan.World{
		Now: p.Now, Workload: scaled, HPAs: hpas.around(plan.Names(scaled)...), Replicas: new(int32(replicas)),
		Namespace: around.Namespace, Profiles: around.Profiles, Sources: around.Sources, API: api,
	})
	for _, notice := range planned.Standing {
		if notice.Reason == plan.ReasonForeignHPA || notice.Reason == plan.ReasonNameTaken {
			p.reportNotice(source, Error, notice.Message)
		}
	}
	if planned.Memory.Wanted != nil {
		hpas.add(planned.Memory.Wanted)
		p.Objects = append(p.Objects, plan.Portable(planned.Memory.Wanted))
	}
}
