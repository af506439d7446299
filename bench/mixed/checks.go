package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/test/harness"
)

// This file has the checks that each feature is in force. Without them the figures would say nothing.

// isHealthy checks that the Rollout has nothing to release, and that the Deployment has its pods and no others.
func (s *stage) isHealthy(ctx context.Context, app measure.App) error {
	var ro v1alpha1.Rollout
	var d appsv1.Deployment
	if err := errors.Join(s.Client.Get(ctx, app.Key(), &ro), s.Client.Get(ctx, app.Key(), &d)); err != nil {
		return err
	}
	if state := inplace.State(d.Annotations[inplace.KeyState]); ro.Status.Phase != v1alpha1.RolloutPhaseHealthy || state != inplace.Stable {
		return fmt.Errorf("the Deployment is %q and its Rollout %q: %s", state, ro.Status.Phase, ro.Status.Message)
	}
	return harness.CheckCounts(&d, fmt.Sprintf("%d/%[1]d %[1]d", measure.MinReplicas))
}

// isReleasing checks that the Rollout has a revision under way.
func (s *stage) isReleasing(ctx context.Context, app measure.App) error {
	var ro v1alpha1.Rollout
	err := s.Client.Get(ctx, app.Key(), &ro)
	if err == nil && (ro.Status.CurrentPodHash == ro.Status.StableRS || ro.Status.Abort) {
		return fmt.Errorf("%s is not releasing, but %s: %s", app, ro.Status.Phase, ro.Status.Message)
	}
	return err
}

// isAutoscaled checks that the HPA controller computes a size from the pods' CPU.
func (s *stage) isAutoscaled(ctx context.Context, app measure.App) error {
	var hpa autoscalingv2.HorizontalPodAutoscaler
	if err := s.Client.Get(ctx, app.Key(), &hpa); err != nil {
		return err
	}
	for _, condition := range hpa.Status.Conditions {
		if condition.Type == autoscalingv2.ScalingActive && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("the HPA is not active: %v", hpa.Status.Conditions)
}

// runsOnCopies checks that every pod is labelled with its revision, and reads a copy of the ConfigMap.
func (s *stage) runsOnCopies(ctx context.Context, app measure.App) error {
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(app.Namespace), client.MatchingLabels{"app": app.Name}); err != nil {
		return err
	}
	if len(pods.Items) < measure.MinReplicas {
		return fmt.Errorf("it has %d pods", len(pods.Items))
	}
	for _, pod := range pods.Items {
		var read corev1.ConfigMap
		key := client.ObjectKey{Namespace: app.Namespace, Name: pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name}
		if err := s.Client.Get(ctx, key, &read); err != nil {
			return err
		}
		if read.Labels[podconfig.LabelVersion] == "" || pod.Labels[v1alpha1.LabelPodTemplateHash] == "" {
			return fmt.Errorf("pod %s reads ConfigMap %s and has the labels %v", pod.Name, read.Name, pod.Labels)
		}
	}
	return nil
}

// hasHistory checks that the HPA's first change of size is stored.
func (s *stage) hasHistory(ctx context.Context, app measure.App) error {
	return s.findEntry(ctx, app, "a change of size", func(e record.Entry) bool { return e.Size != nil })
}

// recorded checks that the history has a release since the install which began and ended in this way.
func (s *stage) recorded(trigger record.Trigger, outcome record.Outcome) check {
	return func(ctx context.Context, app measure.App) error {
		return s.findEntry(ctx, app, fmt.Sprintf("a release of %s that was %s", trigger, outcome), func(e record.Entry) bool {
			return e.Release != nil && e.At.After(s.installed) && e.Release.Trigger == trigger && e.Release.Outcome == outcome
		})
	}
}

func (s *stage) findEntry(ctx context.Context, app measure.App, what string, matches func(record.Entry) bool) error {
	history, err := record.Read(ctx, s.Client, record.Workload{Kind: workload.Deployment, Namespace: app.Namespace, Name: app.Name})
	if err == nil && !slices.ContainsFunc(history.Entries, matches) {
		return fmt.Errorf("the history lacks %s", what)
	}
	return err
}

// notified checks that the receiver has had a notice of this kind since the install, whose move to copies sends some too.
func (s *stage) notified(kind string) check {
	return func(_ context.Context, app measure.App) error {
		for _, request := range s.receiver.Requests() {
			var notice struct {
				Kind, Workload string
				Time           time.Time
			}
			if json.Unmarshal([]byte(request.Body), &notice) == nil && notice.Kind == kind && notice.Workload == "deployment/"+app.Name && notice.Time.After(s.installed) {
				return nil
			}
		}
		return fmt.Errorf("no notice %q has come", kind)
	}
}

// routesToCanary checks the weight that the HTTPRoute gives to the canary Service.
func (s *stage) routesToCanary(want int64) check {
	return func(ctx context.Context, app measure.App) error {
		route := app.Route()
		if err := s.Client.Get(ctx, app.Key(), route); err != nil {
			return err
		}
		var weight int64
		for _, backend := range traffic.Object(route.Object).List("spec", "rules")[0].List("backendRefs") {
			if backend.Text("name") == plan.CanaryName(app.Name) {
				weight, _ = backend["weight"].(int64) // The server gives every backend one.
			}
		}
		if weight != want {
			return fmt.Errorf("the canary's weight is %d, want %d", weight, want)
		}
		return nil
	}
}
