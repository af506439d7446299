package action

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// Undo puts the pod template of an earlier revision back. Zero stands for the previous one.
func (s *Sender) Undo(ctx context.Context, t Target, number int64) (Result, error) {
	return s.send(ctx, t, command{needs: sameTemplate, readsStatus: true, decide: func(r *release) (change, error) {
		sets, err := s.replicaSets(ctx, r, client.HasLabels{v1alpha1.LabelPodTemplateHash})
		if err = cmp.Or(r.source.err, err); err != nil {
			return change{}, err
		}
		return undo(r, sets, number)
	}})
}

func undo(r *release, sets []appsv1.ReplicaSet, number int64) (change, error) {
	if r.behind && number == 0 {
		return change{}, refuse("the controller has not taken up the latest change, so the previous revision is unknown; " +
			"name one with --to-revision")
	}
	// The template of an invalid Rollout may have no ReplicaSet. Then the previous revision is the highest, not the second highest.
	present := func(rs *model.ReplicaSet) bool {
		if r.newTemplate {
			return r.RunsOn(r.source.digest, rs)
		}
		return rs.Hash == r.Status.CurrentPodHash
	}
	chosen, err := choose(sets, number, present)
	if err != nil {
		return change{}, err
	}
	digest := model.NewReplicaSet(chosen)
	if present(digest) {
		return change{message: fmt.Sprintf("is at revision %d already", digest.Revision)}, nil
	}
	metadata := func(field string) map[string]string {
		// The server has checked the field's type.
		values, _, _ := unstructured.NestedStringMap(r.source.object.Object, slices.Concat(r.source.path, []string{"metadata", field})...)
		return values
	}
	template := original(chosen, v1alpha1.Metadata{Labels: metadata("labels"), Annotations: metadata("annotations")})
	var images []string
	for _, c := range template.Spec.Containers {
		images = append(images, c.Image)
	}
	message := fmt.Sprintf("going back to revision %d (%s)", digest.Revision, strings.Join(images, ", "))
	for i := range sets {
		if stable := model.NewReplicaSet(&sets[i]); number == 0 && stable.Hash == r.Status.StableRS && stable.Revision < digest.Revision {
			message += fmt.Sprintf(", which was never promoted; for the stable one, pass --to-revision %d", stable.Revision)
		}
	}
	return change{template: []operation{{"add", pointer(r.source.path...), template}}, message: r.noting(message)}, nil
}

// choose returns the revision with this number, or for zero the highest other than the present one.
// Age does not count, since a rollback gives an old ReplicaSet a new number.
func choose(sets []appsv1.ReplicaSet, number int64, present func(*model.ReplicaSet) bool) (*appsv1.ReplicaSet, error) {
	byNumber, previous := map[int64]*appsv1.ReplicaSet{}, int64(0)
	for i := range sets {
		rs := model.NewReplicaSet(&sets[i])
		if rs.Revision > 0 {
			byNumber[rs.Revision] = &sets[i]
		}
		if !present(rs) {
			previous = max(previous, rs.Revision)
		}
	}
	if chosen := byNumber[cmp.Or(number, previous)]; chosen != nil {
		return chosen, nil
	}
	if previous == 0 {
		return nil, refuse("it has no earlier revision to go back to")
	}
	var choices []string
	for _, n := range slices.Sorted(maps.Keys(byNumber)) {
		choices = append(choices, strconv.FormatInt(n, 10))
	}
	return nil, refuse("it has no revision %d; use one of: %s", number, strings.Join(choices, ", "))
}

// original returns a ReplicaSet's template without what the controller added to it, and with the values that its role overrode.
// Evenkeel's annotations are settings and not part of a revision, so they stay as they are at present.
func original(rs *appsv1.ReplicaSet, present v1alpha1.Metadata) *corev1.PodTemplateSpec {
	template := rs.Spec.Template.DeepCopy()
	delete(template.Labels, v1alpha1.LabelPodTemplateHash)
	delete(template.Labels, model.NewReplicaSet(rs).HashLabel())
	record := revision.ParseRole(rs.Annotations)
	role, own := cmp.Or(record.Injected(), &v1alpha1.Metadata{}), record.Overridden(rs.Labels)
	if record == nil || record.Own == nil {
		// Nothing says what the role overrode, beyond what the ReplicaSet's own labels tell. For the rest, take the present values.
		own = v1alpha1.Metadata{Labels: restore(present.Labels, own.Labels, own.Labels), Annotations: present.Annotations}
	}
	template.Labels = restore(template.Labels, own.Labels, role.Labels)
	template.Annotations = restore(template.Annotations, own.Annotations, role.Annotations)
	settings := []map[string]string{annotation.Ours(template.Annotations), annotation.Ours(present.Annotations)}
	template.Annotations = restore(template.Annotations, present.Annotations, settings...)
	if revision.Avoided(template.Spec.Affinity) != "" {
		template.Spec.Affinity = revision.WithAntiAffinity(template.Spec.Affinity, nil, "", "")
	}
	return template
}

// restore returns a copy of old in which the keys of the given maps have their values in from, or are left out if it has none.
func restore(old, from map[string]string, keys ...map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, old)
	for _, some := range keys {
		for key := range some {
			delete(merged, key)
			if value, found := from[key]; found {
				merged[key] = value
			}
		}
	}
	return merged
}
