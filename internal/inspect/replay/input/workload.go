// Package input turns what a user gives to "evenkeel replay" into what package replay takes:
// manifests into one workload, and keys as people type them into annotations.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/inspect/preview"
	"evenkeel.dev/evenkeel/internal/inspect/replay"
)

// Choice narrows down the workloads of the manifests. Any field may be empty.
type Choice struct{ Kind, Name, Namespace string }

// Workload is the one that is replayed.
type Workload struct {
	replay.Workload
	// Namespace is empty if neither the manifest nor the user names one.
	Kind, Name, Namespace string
	// Notes are what kubectl would object to in its annotations.
	Notes []string

	source *manifest.Object
}

// Ref is KIND/NAME, as kubectl takes it.
func (w Workload) Ref() string { return refOf(w.source) }

func refOf(o *manifest.Object) string {
	return strings.ToLower(o.GetKind()) + "/" + cmp.Or(o.GetName(), o.GetGenerateName())
}

// Find returns the one workload that fits the choice. Those with autoscaling keys come before those without, which --set may give some.
func Find(set manifest.Set, profiles annotation.Profiles, choice Choice) (Workload, error) {
	if err := set.Err(); err != nil {
		return Workload{}, err
	}
	all := filter(set.Objects, func(o *manifest.Object) bool { return preview.Scalable(o) && (hasKeys(o) || runsPods(o)) })
	chosen := filter(all, func(o *manifest.Object) bool {
		return strings.EqualFold(cmp.Or(choice.Kind, o.GetKind()), o.GetKind()) && cmp.Or(choice.Name, o.GetName()) == o.GetName() &&
			(choice.Namespace == "" || o.GetNamespace() == "" || o.GetNamespace() == choice.Namespace)
	})
	if keyed := filter(chosen, hasKeys); len(keyed) > 0 {
		chosen = keyed
	}
	switch {
	case len(all) == 0:
		return Workload{}, errors.New("the manifests have no workload; give -f a Deployment, a StatefulSet or a Rollout")
	case len(chosen) == 0 && choice.Namespace != "":
		return Workload{}, fmt.Errorf("the manifests have no such workload in the namespace %.80q; they have %s", choice.Namespace, list(all))
	case len(chosen) == 0:
		return Workload{}, fmt.Errorf("the manifests have no such workload; they have %s", list(all))
	case len(chosen) > 1:
		return Workload{}, fmt.Errorf("the manifests have several workloads: %s; choose one with --workload KIND/NAME, and --namespace if they share a name", list(chosen))
	}
	return read(chosen[0], set.Objects, preview.WithOwnProfiles(set.Objects, profiles), choice.Namespace)
}

func filter(objects []*manifest.Object, keep func(*manifest.Object) bool) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return !keep(o) })
}

func hasKeys(o *manifest.Object) bool {
	template, _, _ := unstructured.NestedStringMap(o.Object, "spec", "template", "metadata", "annotations") // Another type holds no key.
	keys, _ := annotation.Select(o.GetAnnotations(), template)
	return len(keys) > 0
}

func runsPods(o *manifest.Object) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec", "containers")
	return found || slices.Contains([]string{"Deployment", "StatefulSet", "Rollout"}, o.GetKind())
}

func list(objects []*manifest.Object) string {
	const most = 10
	var names []string
	for _, o := range objects[:min(len(objects), most)] {
		at := o.LocateField()
		names = append(names, fmt.Sprintf("%.320q (%s:%d)", refOf(o), at.File, at.Line))
	}
	if len(objects) > most {
		names = append(names, fmt.Sprintf("and %d more", len(objects)-most))
	}
	return strings.Join(names, ", ")
}

// podRunner is what a replay reads of a workload of any kind.
type podRunner struct {
	Spec struct {
		Replicas    *int32                  `json:"replicas"`
		Template    *corev1.PodTemplateSpec `json:"template"`
		WorkloadRef struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"workloadRef"`
	} `json:"spec"`
}

func decode(o *manifest.Object) (*podRunner, error) {
	runner, fault := manifest.Decode[podRunner](o)
	if fault != nil {
		at := o.LocateField(fault.Path...)
		return nil, fmt.Errorf("%s:%d: %s", at.File, at.Line, fault.Message)
	}
	return runner, nil
}

func read(source *manifest.Object, objects []*manifest.Object, profiles annotation.Profiles, namespace string) (Workload, error) {
	runner, err := decode(source)
	if err != nil {
		return Workload{}, err
	}
	w := Workload{
		Workload: replay.Workload{Annotations: source.GetAnnotations(), Profiles: profiles, Replicas: runner.Spec.Replicas},
		Kind:     source.GetKind(), Name: source.GetName(), Namespace: cmp.Or(source.GetNamespace(), namespace), source: source,
	}
	if template := runner.Spec.Template; template != nil {
		w.TemplateAnnotations, w.Pod = template.Annotations, &template.Spec
	}
	for _, fault := range source.Unquoted {
		w.Notes = append(w.Notes, fault.String())
	}
	for _, o := range objects {
		switch ref := runner.Spec.WorkloadRef; {
		case o.GetKind() != "Namespace":
			if w.Pod == nil && o.GetKind() == ref.Kind && o.GetName() == ref.Name && cmp.Or(o.GetNamespace(), namespace) == w.Namespace {
				if w.Pod, err = podOf(o); err != nil {
					return Workload{}, err
				}
			}
		case o.GetName() == w.Namespace:
			w.NamespaceAnnotations = o.GetAnnotations()
		case w.Namespace == "" && len(annotation.Ours(o.GetAnnotations()).Inherited()) > 0:
			w.Notes = append(w.Notes, fmt.Sprintf("The keys of the Namespace %s are left out, as the workload names no namespace. --namespace %[1]s applies them", o.GetName()))
		}
	}
	return w, nil
}

func podOf(o *manifest.Object) (*corev1.PodSpec, error) {
	runner, err := decode(o)
	if err != nil || runner.Spec.Template == nil {
		return nil, err
	}
	return &runner.Spec.Template.Spec, nil
}

// Locate puts the file and the line before an error of replay.New, or before each of its faults.
func (w Workload) Locate(err error) error {
	refused, is := errors.AsType[*replay.FaultError](err)
	if !is {
		at := w.source.Locate("", false)
		return fmt.Errorf("%s:%d: %w", at.File, at.Line, err)
	}
	var located []error
	for _, fault := range refused.Faults {
		at := w.source.Locate(fault.Key, fault.Origin == annotation.OnTemplate)
		located = append(located, fmt.Errorf("%s:%d: %s", at.File, at.Line, fault))
	}
	return errors.Join(located...)
}
