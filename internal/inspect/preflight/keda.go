package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/keda"
	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// kedaCheck is the part of a check that reads KEDA's objects.
type kedaCheck struct{ *check }

// scaledObjects says what would stand for each of KEDA's objects. KEDA may go on
// running beside Evenkeel, so one that cannot be translated is a note, and no problem.
func (c kedaCheck) scaledObjects(ctx context.Context) {
	var objects []*unstructured.Unstructured
	c.eachOf(ctx, keda.ScaledObject, func(object *unstructured.Unstructured) {
		object.SetManagedFields(nil)
		objects = append(objects, object.DeepCopy())
	})
	if len(objects) > 0 {
		c.translate(ctx, objects)
	}
	c.eachOf(ctx, keda.ScaledJob, func(object *unstructured.Unstructured) {
		c.on(KEDA).of(keda.ScaledJob, object.GetNamespace(), object.GetName()).report(Note, "Not translated: Evenkeel starts no Jobs, so keep KEDA for this")
	})
}

// eachOf visits nothing in a cluster that lacks the kind.
func (c kedaCheck) eachOf(ctx context.Context, kind string, visit func(*unstructured.Unstructured)) {
	if !c.serves(keda.GroupVersion.WithResource(strings.ToLower(kind) + "s")) {
		return
	}
	c.unreadable(kind+"s", c.each(ctx, keda.GroupVersion.WithKind(kind), func(object *unstructured.Unstructured) error {
		if object.GetDeletionTimestamp() == nil {
			visit(object)
		}
		return nil
	}, c.scope()))
}

// unreadable takes a lack of rights as lightly as autoscaling does for other projects' kinds.
func (c kedaCheck) unreadable(what string, err error) {
	if apierrors.IsForbidden(err) {
		c.on(KEDA).report(Note, "Not checked: you may not read %s", what)
	} else {
		c.on(KEDA).unread(what, err)
	}
}

func (c kedaCheck) translate(ctx context.Context, objects []*unstructured.Unstructured) {
	authentications := map[keda.Ref]keda.Authentication{}
	for _, kind := range []string{keda.TriggerAuthentication, keda.ClusterTriggerAuthentication} {
		c.eachOf(ctx, kind, func(object *unstructured.Unstructured) {
			authentications[keda.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}] = keda.ReadAuthentication(object)
		})
	}
	targets := c.scaleTargets(ctx, objects)
	var sources []keda.Source
	for _, object := range objects {
		target := targets[targetOf(object)]
		t := keda.Translate(keda.Input{Object: object, Pod: target.pod, Authentications: authentications})
		reportTranslation(c.on(KEDA).of(keda.ScaledObject, object.GetNamespace(), object.GetName()), t, target)
		sources = append(sources, t.Sources...)
	}
	if len(sources) > 0 {
		reportSources(c.on(KEDA), keda.Merge(sources))
	}
}

// targetRef names the workload of a ScaledObject.
type targetRef struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func targetOf(object *unstructured.Unstructured) targetRef {
	kind, name := keda.TargetOf(object)
	return targetRef{kind, object.GetNamespace(), name}
}

// scaleTarget is what was seen of that workload.
type scaleTarget struct {
	targetRef
	found, atZero bool
	pod           *corev1.PodSpec
	keys          annotation.Keys
}

// scaleTargets has an entry for each ScaledObject's target. It lists only kinds that scale, so none can make it read a Secret.
func (c kedaCheck) scaleTargets(ctx context.Context, objects []*unstructured.Unstructured) map[targetRef]scaleTarget {
	targets := map[targetRef]scaleTarget{}
	var kinds []schema.GroupVersionKind
	for _, object := range objects {
		ref := targetOf(object)
		targets[ref] = scaleTarget{targetRef: ref}
		if !slices.Contains(kinds, ref.kind) && c.cluster.Catalog.Scales(ref.kind.GroupKind()) {
			kinds = append(kinds, ref.kind)
		}
	}
	for _, kind := range kinds {
		err := c.each(ctx, kind, func(object *unstructured.Unstructured) error {
			ref := targetRef{kind, object.GetNamespace(), object.GetName()}
			if _, wanted := targets[ref]; wanted {
				targets[ref] = readTarget(ref, object)
			}
			return nil
		}, c.scope())
		if !meta.IsNoMatchError(err) { // With a version that is not served, the target is reported as missing.
			c.unreadable("the "+kind.Kind+"s that KEDA scales", err)
		}
	}
	return targets
}

func readTarget(ref targetRef, object *unstructured.Unstructured) scaleTarget {
	replicas, sized, _ := unstructured.NestedInt64(object.Object, "spec", "replicas") // A value of another type counts as none.
	target := scaleTarget{targetRef: ref, found: true, atZero: sized && replicas == 0, keys: annotation.Keys(object.GetAnnotations()).Autoscaling()}
	var pod corev1.PodSpec
	if fields, found, _ := unstructured.NestedMap(object.Object, "spec", "template", "spec"); found &&
		runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod) == nil {
		target.pod = &pod
	}
	return target
}

func reportTranslation(s subject, t keda.Translation, target scaleTarget) {
	workload := strings.ToLower(target.kind.Kind) + "/" + target.name
	s.about.Target = workload
	unfinished := slices.IndexFunc(t.Sources, func(source keda.Source) bool { return len(source.Blanks) > 0 })
	switch head := s; {
	case t.Complete() && unfinished >= 0:
		head.about.Annotations = t.Annotations
		head.report(Note, "These annotations on %s take its place once you have finished source %s", workload, t.Sources[unfinished].Name)
	case t.Complete():
		head.about.Annotations = t.Annotations
		head.report(OK, "These annotations on %s take its place", workload)
	case t.Annotations != nil:
		head.about.IncompleteAnnotations = t.Annotations
		head.report(Note, "Only partly translated, so keep KEDA for this. With these annotations %s would scale otherwise than now", workload)
	default:
		s.report(Note, "Not translated, so keep KEDA for this")
	}
	for _, gap := range t.Gaps {
		about, lead := s, "Differs"
		if about.about.Field = gap.Field; gap.Serious {
			lead = "Not carried over"
		}
		about.report(Note, "%s: %s %s", lead, gap.Field, gap.Why)
	}
	if t.Annotations != nil {
		reportTarget(s, target, t.Annotations)
	}
}

func reportTarget(s subject, target scaleTarget, wanted annotation.Keys) {
	workload := s.about.Target
	if !target.found {
		s.report(Note, "Its target %s is missing, or could not be read", workload)
	}
	if target.atZero {
		s.report(Note, "Its target %s is at zero, and Evenkeel wakes only what it put to sleep. To have it run again, scale it to 1 after you delete the ScaledObject", workload)
	}
	if len(target.keys) > 0 && !maps.Equal(target.keys, wanted) {
		s.report(Note, "Its target %s already has autoscaling annotations, which differ from these", workload)
	}
	if !slices.Contains([]string{"Deployment", "StatefulSet", "Rollout"}, target.kind.Kind) {
		s.report(Note, "Evenkeel scales a %s only if the chart's autoscaling.extraKinds or autoscaling.replicaSets covers it", target.kind.Kind)
	}
}

func reportSources(s subject, sources []keda.Source) {
	head := s
	head.about.Values = keda.Values(sources)
	head.report(Note, "The annotations name %s. Review each, since a ScaledObject's author chose its address, and merge these into the chart's values",
		view.Count(len(sources), "source"))
	for _, source := range sources {
		about := s.of("source", "", source.Name)
		if len(source.Blanks) > 0 {
			about.report(Note, "It is in comments until you replace each %s. %s", keda.Blank, strings.Join(source.Blanks, ". "))
		}
		var keys []string
		for _, file := range source.Files {
			keys = append(keys, fmt.Sprintf("%s, from %s", file.Key, file.Origin))
		}
		if keys != nil {
			about.report(Note, "Give Secret %s/%s these keys: %s", s.check.install.Namespace, keda.SecretName, strings.Join(keys, "; "))
		}
		for _, check := range source.Checks {
			about.report(Note, "%s", check)
		}
	}
}
