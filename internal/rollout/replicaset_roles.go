package rollout

import (
	"context"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// setRole reads the ReplicaSet first: only its pod template has the values that the new role will override.
func (c replicaSetClient) setRole(ctx context.Context, a task.SetRole) error {
	return c.edit(ctx, a.ReplicaSet, func(live *appsv1.ReplicaSet) (metadata, spec fields, err error) {
		had := revision.ParseRole(live.Annotations)
		injected := ptr.Deref(had.Injected(), v1alpha1.Metadata{})
		template := v1alpha1.Metadata{Labels: live.Spec.Template.Labels, Annotations: live.Spec.Template.Annotations}
		own := overlay(without(template, injected), had.Overridden(live.Labels))

		record := a.Record
		record.Own = revision.OwnValues(own, record.Metadata)
		patch := replaceEntries(injected, overlay(had.Overridden(live.Labels), a.Want))
		return roleRecord(record), fields{"template": fields{"metadata": patch}}, nil
	})
}

func (c replicaSetClient) relabel(ctx context.Context, a task.Relabel) error {
	running, err := c.podsOf(ctx, a.ReplicaSet)
	if err != nil {
		return err
	}
	had, own := a.ReplicaSet.Role.Metadata, a.ReplicaSet.Role.Overridden(nil)
	want := overlay(own, a.Want)
	for i := range running {
		pod := &running[i]
		if maps.Equal(revision.Only(pod.Labels, had.Labels), want.Labels) &&
			maps.Equal(revision.Only(pod.Annotations, had.Annotations), want.Annotations) {
			continue
		}
		if err := c.client.Patch(ctx, pod, fields{"metadata": replaceEntries(had, want)}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return c.patch(ctx, a.ReplicaSet, roleRecord(revision.Role{Metadata: a.Want, Own: revision.OwnValues(own, a.Want)}), nil)
}

func roleRecord(role revision.Role) fields {
	if role.Is(nil) {
		return fields{"annotations": fields{v1alpha1.AnnotationEphemeralMetadata: nil}}
	}
	return fields{"annotations": fields{v1alpha1.AnnotationEphemeralMetadata: role.String()}}
}

func overlay(under, over v1alpha1.Metadata) v1alpha1.Metadata {
	return v1alpha1.Metadata{Labels: labels.Merge(under.Labels, over.Labels), Annotations: labels.Merge(under.Annotations, over.Annotations)}
}

// without returns metadata less the keys of other.
func without(metadata, other v1alpha1.Metadata) v1alpha1.Metadata {
	rest := overlay(metadata, v1alpha1.Metadata{})
	for key := range other.Labels {
		delete(rest.Labels, key)
	}
	for key := range other.Annotations {
		delete(rest.Annotations, key)
	}
	return rest
}

// replaceEntries returns the patch of object metadata that removes the keys of from, and sets the entries of to.
func replaceEntries(from, to v1alpha1.Metadata) fields {
	replace := func(from, to map[string]string) fields {
		patch := fields{}
		for key := range from {
			patch[key] = nil
		}
		for key, value := range to {
			patch[key] = value
		}
		return patch
	}
	return fields{"labels": replace(from.Labels, to.Labels), "annotations": replace(from.Annotations, to.Annotations)}
}
