package handback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// statefulSet is one that Evenkeel holds by its partition, or has a Rollout for, as it was found.
type statefulSet struct {
	*appsv1.StatefulSet
	// record is its Rollout, or nil.
	record *model.Rollout
	choice Unapproved
}

func (s *statefulSet) String() string {
	return fmt.Sprintf("StatefulSet %s in %s", s.Name, s.Namespace)
}

// stable names the ControllerRevision that has passed its steps.
func (s *statefulSet) stable() string {
	return cmp.Or(s.Annotations[inplace.KeyStableRevision], s.Status.CurrentRevision)
}

// unapproved also holds for a pod template that Kubernetes has yet to make a revision of.
func (s *statefulSet) unapproved() string {
	known := s.Status.ObservedGeneration >= s.Generation
	if !inplace.Held(s.StatefulSet) || s.stable() == "" || known && s.Status.UpdateRevision == s.stable() {
		return ""
	}
	return "a pod template that " + whyUnapproved(s.record)
}

func (s *statefulSet) announcement() string {
	partition := inplace.OwnPartition(s.StatefulSet)
	switch what := s.unapproved(); {
	case what != "" && s.choice == Undo:
		return fmt.Sprintf("%s has %s. It gets that of ControllerRevision %s back, and its partition of %d.", s, what, s.stable(), partition)
	case what != "":
		return fmt.Sprintf("%s has %s. Kubernetes rolls that out down to its partition of %d, with no steps.", s, what, partition)
	case s.Status.UpdatedReplicas < s.Status.Replicas:
		return fmt.Sprintf("%s gets its partition of %d back, and Kubernetes replaces the pods that are not on its stable revision.", s, partition)
	}
	return fmt.Sprintf("%s keeps its pods, and gets its partition of %d back.", s, partition)
}

// undoTemplate puts the stable pod template back, if that is the choice. The partition is closed until Kubernetes has seen that.
func (h hands) undoTemplate(ctx context.Context, s *statefulSet) error {
	if s.unapproved() == "" || s.choice != Undo {
		return nil
	}
	template, err := h.templateOf(ctx, s.Namespace, s.stable())
	if err != nil {
		return err
	}
	err = edit(ctx, h.api, s.StatefulSet, func(to *appsv1.StatefulSet) {
		*to = *inplace.WithPartition(to, inplace.ClosedPartition, inplace.OwnPartition(to))
		to.Spec.Template = *template
	})
	if err != nil {
		return err
	}
	_, err = h.observed(ctx, s)
	return err
}

// templateOf returns the pod template of a ControllerRevision.
func (h hands) templateOf(ctx context.Context, namespace, revision string) (*corev1.PodTemplateSpec, error) {
	stored, err := kube.ReadControllerRevision(ctx, h.api, kube.Key{Namespace: namespace, Name: revision})
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, fmt.Errorf("its stable ControllerRevision %s is gone. Give it a pod template that works, and choose --unapproved promote", revision)
	}
	return model.TemplateOf(stored)
}

// observed returns the StatefulSet once its status is that of its latest spec, or nil if it is gone.
func (h hands) observed(ctx context.Context, s *statefulSet) (live *appsv1.StatefulSet, _ error) {
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		live = &appsv1.StatefulSet{}
		err := h.api.Get(ctx, client.ObjectKeyFromObject(s), live)
		return live.Status.ObservedGeneration >= live.Generation, err
	})
	if err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("wait for Kubernetes to see the change: %w", err))
	}
	return live, nil
}

// openPartition gives the StatefulSet its own partition back. Its Rollout goes last, so that a second run finds it until then.
func (h hands) openPartition(ctx context.Context, s *statefulSet) error {
	if err := edit(ctx, h.api, s.StatefulSet, func(to *appsv1.StatefulSet) { *to = *inplace.GivenBack(to) }); err != nil {
		return err
	}
	live, err := h.observed(ctx, s)
	if err != nil {
		return err
	}
	if live == nil {
		return h.deleteRecord(ctx, s.record)
	}
	selector, err := metav1.LabelSelectorAsSelector(live.Spec.Selector)
	if err != nil {
		return fmt.Errorf("read its selector: %w", err)
	}
	selected := &client.ListOptions{Namespace: live.Namespace, LabelSelector: selector}
	if err := h.deleteBrokenStrays(ctx, live, selected); err != nil {
		return err
	}
	if err := h.unmarkRevisions(ctx, live, selected); err != nil {
		return err
	}
	return h.deleteRecord(ctx, s.record)
}

func (h hands) unmarkRevisions(ctx context.Context, set *appsv1.StatefulSet, selected client.ListOption) error {
	var revisions appsv1.ControllerRevisionList
	if err := h.api.List(ctx, &revisions, selected); err != nil {
		return fmt.Errorf("list its ControllerRevisions: %w", err)
	}
	for _, marked := range plan.MarkedRevisions(set, revisions.Items) {
		if err := h.api.Patch(ctx, plan.UnmarkedRevision(marked), client.MergeFrom(marked)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("change ControllerRevision %s: %w", marked.Name, err)
		}
	}
	return nil
}

// deleteBrokenStrays deletes the pods of an abandoned revision that are not ready. Kubernetes would wait for them for ever, and replace none.
func (h hands) deleteBrokenStrays(ctx context.Context, set *appsv1.StatefulSet, selected client.ListOption) error {
	var pods corev1.PodList
	if err := h.api.List(ctx, &pods, selected); err != nil {
		return fmt.Errorf("list its pods: %w", err)
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		revision := pod.Labels[appsv1.StatefulSetRevisionLabel]
		if !metav1.IsControlledBy(pod, set) || revision == set.Status.CurrentRevision || revision == set.Status.UpdateRevision || isReady(pod) {
			continue
		}
		// A conflict means that Kubernetes has replaced it meanwhile.
		if err := h.api.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return fmt.Errorf("delete pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
