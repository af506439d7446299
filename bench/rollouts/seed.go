package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

const revisions = 5

// canary returns a Rollout with four weight steps.
func canary(meta metav1.ObjectMeta, replicas int32) *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{ObjectMeta: meta}
	ro.Spec.Replicas, ro.Spec.Template = &replicas, measure.Template(meta.Name)
	ro.Spec.Selector = &metav1.LabelSelector{MatchLabels: ro.Spec.Template.Labels}
	ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{}
	for _, weight := range []int32{20, 40, 60, 80} {
		ro.Spec.Strategy.Canary.Steps = append(ro.Spec.Strategy.Canary.Steps, v1alpha1.Step{SetWeight: &weight})
	}
	return ro
}

// seedFleet makes Rollouts without pods, each with a Service and the ReplicaSets that earlier releases would have left.
func (s *stage) seedFleet(ctx context.Context, from, to int) error {
	return measure.Each(to-from, func(i int) error {
		ro := canary(measure.Place(from+i), 0)
		ro.Annotations = map[string]string{v1alpha1.AnnotationRevision: strconv.Itoa(revisions)}
		ro.Spec.Strategy.Canary.StableService = ro.Name
		ro.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("app:", revisions)
		err := errors.Join(s.Client.Create(ctx, measure.Service(ro.Namespace, ro.Name, ro.Name)), s.Client.Create(ctx, ro))
		for n := 1; n <= revisions && err == nil; n++ {
			ro.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("app:", n)
			hash := revision.Digest(&ro.Spec.Template).Sum.Hash(nil)
			err = s.Client.Create(ctx, task.CreateReplicaSet{Name: ro.Name + "-" + hash, Hash: hash, Annotations: map[string]string{
				v1alpha1.AnnotationRevision: strconv.Itoa(n), v1alpha1.AnnotationDesiredReplicas: "0",
			}}.Object(ro))
		}
		return err
	})
}

// seedUnrelated makes objects that have nothing to do with any Rollout.
func (s *stage) seedUnrelated(ctx context.Context) error {
	return measure.Each(*unrelated, func(i int) error {
		meta := measure.Place(i)
		meta.Name = "other-" + meta.Name
		template := measure.Template(meta.Name)
		return errors.Join(
			s.Client.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: *template.Spec.DeepCopy()}),
			s.Client.Create(ctx, measure.Service(meta.Namespace, meta.Name, meta.Name)),
			s.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"key": strings.Repeat("x", 3000)}}),
			s.Client.Create(ctx, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
				Replicas: new(int32), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
			}}),
		)
	})
}

func (s *stage) setImage(ctx context.Context, meta metav1.ObjectMeta, image string) error {
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image)
	return s.Client.Patch(ctx, &v1alpha1.Rollout{ObjectMeta: meta}, client.RawPatch(types.JSONPatchType, patch))
}

// awaitPhase watches until so many of the namespace's Rollouts, or of all, are in a phase with an image.
func (s *stage) awaitPhase(ctx context.Context, namespace string, count int, phase v1alpha1.RolloutPhase, image string) error {
	ctx, cancel := context.WithTimeout(ctx, measure.Patience)
	defer cancel()
	events, err := s.Client.Watch(ctx, &v1alpha1.RolloutList{}, client.InNamespace(namespace))
	if err != nil {
		return err
	}
	defer events.Stop()
	there := map[types.UID]bool{}
	for event := range events.ResultChan() {
		ro, ok := event.Object.(*v1alpha1.Rollout)
		if ok && ro.Status.Phase == phase && ro.Status.ObservedGeneration == strconv.FormatInt(ro.Generation, 10) &&
			ro.Spec.Template.Spec.Containers[0].Image == image &&
			ro.Status.CurrentPodHash == revision.Digest(&ro.Spec.Template).Sum.Hash(nil) &&
			(ro.Status.StableRS == ro.Status.CurrentPodHash) == (phase == v1alpha1.RolloutPhaseHealthy) {
			there[ro.UID] = true
		}
		if len(there) == count {
			return nil
		}
	}
	return fmt.Errorf("the watch ended with %d of %d Rollouts %s", len(there), count, phase)
}
