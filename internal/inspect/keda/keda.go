// Package keda translates KEDA's ScaledObjects into Evenkeel's annotations and sources.
// It takes values and returns values. It is given no Secret, and returns none that it finds in a URL or a variable.
package keda

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/annotation"
)

// GroupVersion is that of all KEDA's kinds that matter here.
var GroupVersion = schema.GroupVersion{Group: "keda.sh", Version: "v1alpha1"}

// KEDA's kinds.
const (
	ScaledObject                 = "ScaledObject"
	ScaledJob                    = "ScaledJob"
	TriggerAuthentication        = "TriggerAuthentication"
	ClusterTriggerAuthentication = "ClusterTriggerAuthentication"
)

// Ref names an object. Namespace is empty for a ClusterTriggerAuthentication.
type Ref struct{ Kind, Namespace, Name string }

// Input is one ScaledObject, and what it refers to.
type Input struct {
	Object *unstructured.Unstructured
	// Pod is the spec of its target's pods, whose variables hold the parameters that end in FromEnv. It may be nil.
	Pod *corev1.PodSpec
	// Authentications need not have the one that a trigger names.
	Authentications map[Ref]Authentication
}

// Translation is what stands for one ScaledObject.
type Translation struct {
	// Annotations pass annotation.Parse. They are nil if nothing could be carried over.
	Annotations annotation.Keys
	// Gaps name all that the annotations do not carry over as it was.
	Gaps []Gap
	// Sources are those that the annotations name.
	Sources []Source
}

// Gap is a part of a ScaledObject that is left out, or that works otherwise in Evenkeel.
type Gap struct {
	// Field is a path such as spec.triggers[0].metadata.useRegex.
	Field string
	// Why completes a sentence that starts with the field.
	Why string
	// Serious is set if the workload would be sized by other rules than now.
	Serious bool
}

// Complete reports whether the annotations can take the place of the ScaledObject.
func (t Translation) Complete() bool {
	return t.Annotations != nil && !slices.ContainsFunc(t.Gaps, func(g Gap) bool { return g.Serious })
}

// Translate never fails: what it cannot read is a Gap.
func Translate(in Input) Translation {
	t := &translator{in: in, keys: annotation.Keys{}, origins: map[string]string{}, names: map[string]bool{}}
	if !t.decode() {
		return Translation{Gaps: t.gaps}
	}
	for i := range t.spec.Triggers {
		t.trigger(i)
	}
	if len(t.spec.Triggers) == 0 {
		t.lose("spec.triggers", "is empty, so there is nothing to scale on")
	}
	t.bounds()
	t.fallback()
	t.advanced()
	t.annotations()
	if !t.measured() && !t.scheduled || !t.parses() {
		return Translation{Gaps: t.gaps}
	}
	return Translation{Annotations: t.keys, Gaps: t.gaps, Sources: t.sources}
}

// translator collects the translation of one ScaledObject.
type translator struct {
	in   Input
	spec spec

	keys annotation.Keys
	// origins has the field that each key came from.
	origins map[string]string
	// names are those that metrics and schedules have taken.
	names   map[string]bool
	gaps    []Gap
	sources []Source
	// These say which sorts of trigger were carried over.
	onResources, queried, scheduled bool
}

func (t *translator) measured() bool { return t.onResources || t.queried }

// key spells an annotation's key. The subject may be empty.
func key(subject, field string) string {
	if subject != "" {
		subject += "."
	}
	return subject + annotation.Domain + "/" + field
}

func (t *translator) set(origin, key string, value any) {
	t.keys[key], t.origins[key] = fmt.Sprint(value), origin
}

// lose records a serious gap.
func (t *translator) lose(field, why string, args ...any) {
	t.gaps = append(t.gaps, Gap{Field: field, Why: fmt.Sprintf(why, args...), Serious: true})
}

// note records a gap that the workload can live with.
func (t *translator) note(field, why string, args ...any) {
	t.gaps = append(t.gaps, Gap{Field: field, Why: fmt.Sprintf(why, args...)})
}

// parses has the controller's own parser judge the keys, and tells its faults of the fields that they came from.
func (t *translator) parses() bool {
	in := annotation.Input{Keys: t.keys, Sources: annotation.Sources{Unknown: true}}
	if t.in.Pod != nil {
		in.Pod = annotation.PodOf(t.in.Pod)
	}
	_, faults := annotation.Parse(in)
	for _, fault := range faults {
		field, found := t.origins[fault.Key]
		if !found {
			field = "spec"
		}
		if fault.Warning {
			t.note(field, "is carried over with a warning: %s", fault)
		} else {
			t.lose(field, "would be refused: %s", fault)
		}
	}
	return !faults.Fatal()
}
