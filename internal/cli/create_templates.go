package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
)

// templateSource gathers the templates that one run is made of.
type templateSource struct {
	set     template.Set
	objects map[template.Ref]*manifest.Object
}

func newTemplateSource() templateSource {
	return templateSource{set: template.Set{}, objects: map[template.Ref]*manifest.Object{}}
}

func (s templateSource) add(ref template.Ref, object *manifest.Object) {
	s.objects[ref] = object
	if decoded, fault := manifest.Decode[v1alpha1.AnalysisTemplate](object); fault != nil { // Both kinds have the same fields.
		s.set[ref] = template.Template{Err: errors.New(fault.Message)}
	} else {
		s.set[ref] = template.Template{Spec: decoded.Spec}
	}
}

// readFile adds the one template in a file, and passes over objects of other kinds.
func (s templateSource) readFile(cmd *cobra.Command, path string) (ref template.Ref, err error) {
	objects, err := loadObjects(cmd, path)
	if err != nil {
		return ref, err
	}
	count := 0
	for _, object := range objects {
		if kind := object.GroupVersionKind(); kind == v1alpha1.AnalysisTemplateKind || kind == v1alpha1.ClusterAnalysisTemplateKind {
			ref, count = template.Ref{Name: object.GetName(), Cluster: kind == v1alpha1.ClusterAnalysisTemplateKind}, count+1
			s.add(ref, object)
			if s.set[ref].Err == nil {
				err = unknownFields(path, object)
			}
		}
	}
	if count != 1 {
		return ref, fmt.Errorf("%s must have one AnalysisTemplate or ClusterAnalysisTemplate, and has %d", path, count)
	}
	return ref, err
}

// unknownFields refuses what kubectl apply would. A misspelt condition would otherwise be dropped, and the run would pass.
func unknownFields(path string, object *manifest.Object) error {
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &v1alpha1.AnalysisTemplate{}, true)
	unknown, found := runtime.AsStrictDecodingError(err)
	if !found {
		return nil
	}
	return fmt.Errorf("%s: %w; check the spelling and the indentation", path, utilerrors.NewAggregate(unknown.Errors()))
}

// compare returns, sorted, the given arguments that no template declares, and the declared ones that get no value.
func (s templateSource) compare(given []v1alpha1.Arg) (undeclared, missing []string) {
	declared, valued, named := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, t := range s.set {
		for _, arg := range t.Spec.Args {
			if declared.Insert(arg.Name); arg.Value != nil || arg.ValueFrom != nil {
				valued.Insert(arg.Name)
			}
		}
	}
	for _, arg := range given {
		named.Insert(arg.Name)
	}
	return sets.List(named.Difference(declared)), sets.List(declared.Difference(valued).Difference(named))
}

// fetch adds root, unless it came from a file, and all that it includes. template.Set.Build reports those that are missing.
func (s templateSource) fetch(ctx context.Context, cluster client.Reader, namespace string, root template.Ref) error {
	for queue, seen := []template.Ref{root}, map[template.Ref]bool{}; len(queue) > 0; queue = queue[1:] {
		ref := queue[0]
		if seen[ref] {
			continue
		}
		seen[ref] = true
		if _, known := s.set[ref]; !known {
			if err := s.get(ctx, cluster, namespace, ref); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		queue = append(queue, template.Refs(s.set[ref].Spec.Templates)...)
	}
	return nil
}

func (s templateSource) get(ctx context.Context, cluster client.Reader, namespace string, ref template.Ref) error {
	kind, key := v1alpha1.AnalysisTemplateKind, client.ObjectKey{Namespace: namespace, Name: ref.Name}
	if ref.Cluster {
		kind, key.Namespace = v1alpha1.ClusterAnalysisTemplateKind, ""
	}
	var object manifest.Object
	object.SetGroupVersionKind(kind)
	if err := cluster.Get(ctx, key, &object.Unstructured); err != nil {
		return err
	}
	s.add(ref, &object)
	return nil
}
