package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// view is a workload at one moment.
type view struct {
	load  string
	pods  map[string]podCount // By image tag.
	usage string              // The CPU that the HPA last measured.

	phase         v1alpha1.RolloutPhase
	step, message string
	aborted       bool
	// inPlace is true once Evenkeel has taken up the Deployment's releases.
	inPlace bool
	// detoured is true while the Service leads to the waker.
	detoured bool

	events []corev1.Event
}

type podCount struct{ ready, starting int }

func observe(ctx context.Context, c client.Client, name string) (view, error) {
	var (
		deployment appsv1.Deployment
		service    corev1.Service
		hpa        autoscalingv2.HorizontalPodAutoscaler
		rollout    v1alpha1.Rollout
		pods       corev1.PodList
		events     corev1.EventList
		detours    discoveryv1.EndpointSliceList
	)
	key, here := client.ObjectKey{Namespace: namespace, Name: name}, client.InNamespace(namespace)
	err := errors.Join(
		c.Get(ctx, key, &deployment),
		c.Get(ctx, key, &service),
		client.IgnoreNotFound(c.Get(ctx, key, &hpa)),
		client.IgnoreNotFound(c.Get(ctx, key, &rollout)),
		c.List(ctx, &pods, here, client.MatchingLabels{"app": name}),
		c.List(ctx, &detours, here, client.MatchingLabels{discoveryv1.LabelManagedBy: wire.Manager}),
		c.List(ctx, &events, here, client.MatchingFields{"involvedObject.name": name}),
	)
	v := view{
		load: service.Annotations["sandbox.evenkeel.test/requestsPerSecond"], pods: countPods(pods.Items),
		phase: rollout.Status.Phase, message: rollout.Status.Message, aborted: rollout.Status.Abort,
		events: slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return speaker(e) == "" }),
	}
	v.inPlace = deployment.Annotations[inplace.KeyState] != ""
	v.detoured = slices.ContainsFunc(detours.Items, func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) > 0 })
	for _, metric := range hpa.Status.CurrentMetrics {
		if r := metric.Resource; r != nil && r.Current.AverageUtilization != nil {
			v.usage = fmt.Sprintf("%s %3d%%", r.Name, *r.Current.AverageUtilization)
		}
	}
	if canary, index := rollout.Spec.Strategy.Canary, rollout.Status.CurrentStepIndex; canary != nil && index != nil && !v.aborted && int(*index) < len(canary.Steps) {
		v.step = fmt.Sprintf("step %d of %d", *index+1, len(canary.Steps))
	}
	return v, err
}

func countPods(pods []corev1.Pod) map[string]podCount {
	counts := map[string]podCount{}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		_, version, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
		count := counts[version]
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].Ready {
			count.ready++
		} else {
			count.starting++
		}
		counts[version] = count
	}
	return counts
}

// routine are the reasons of Events that only repeat what the pods or another Event show.
var routine = []string{
	"RolloutAddedToInformer", "RolloutUpdated", "RolloutNotCompleted", "NewReplicaSetCreated", "ScalingReplicaSet",
	"RolloutPaused", "RolloutResumed", "AnalysisRunFailed", string(plan.ReasonDegraded),
}

// speaker names who recorded an Event, or is empty if the Event is not worth showing.
func speaker(e corev1.Event) string {
	switch {
	case e.Reason == "SuccessfulRescale":
		return "HPA controller"
	case e.Source.Component != "evenkeel", e.InvolvedObject.Kind != "Deployment" && e.InvolvedObject.Kind != "Rollout", slices.Contains(routine, e.Reason):
		return ""
	}
	return "Evenkeel"
}

// settledAt reports whether there are exactly n pods, all ready.
func (v view) settledAt(n int) bool {
	for _, count := range v.pods {
		if n -= count.ready; count.starting > 0 {
			return false
		}
	}
	return n == 0
}

// only reports whether there are pods, and all are ready and of that version.
func (v view) only(version string) bool {
	return len(v.pods) == 1 && v.pods[version].ready > 0 && v.pods[version].starting == 0
}

// String draws a ready pod as a filled dot, and a starting one as a ring.
func (v view) String() string {
	var pods []string
	for _, version := range slices.Sorted(maps.Keys(v.pods)) {
		pods = append(pods, version+" "+strings.Repeat("●", v.pods[version].ready)+strings.Repeat("○", v.pods[version].starting))
	}
	if len(pods) == 0 {
		pods = []string{"no pods"}
	}
	notes := slices.DeleteFunc([]string{v.usage, string(v.phase), v.step}, func(note string) bool { return note == "" })
	if v.detoured {
		notes = append(notes, "the Service leads to the waker")
	}
	return strings.TrimRight(fmt.Sprintf("%3s req/s  %-20s %s", v.load, strings.Join(pods, "  "), strings.Join(notes, ", ")), " ")
}
