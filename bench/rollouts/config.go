package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/podconfig"
)

// measureConfig compares Rollouts that release their configuration before and after the cluster fills with objects that none tracks.
func (s *stage) measureConfig(ctx context.Context) error {
	s.report.Title(fmt.Sprintf("%d Rollouts that each track a ConfigMap and a Secret, with %d others of each added", *atOnce, *unrelated))
	evenkeel, err := measure.Evenkeel(ctx, s.Cluster, "rollouts: {copySecrets: true}")
	if err != nil {
		return err
	}
	err = measure.Each(*atOnce, func(i int) error {
		ro := canary(measure.Place(i), 0)
		source := corev1.LocalObjectReference{Name: ro.Name}
		ro.Annotations = map[string]string{annotation.KeyConfig: "all"}
		ro.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: source}}, {SecretRef: &corev1.SecretEnvSource{LocalObjectReference: source}},
		}
		return errors.Join(s.seedConfig(ctx, i), s.Client.Create(ctx, ro))
	})
	if err != nil {
		return err
	}
	before, err := s.takeUpAndRestart(ctx, evenkeel, *atOnce, "config")
	if err != nil {
		return err
	}
	if err := measure.Each(*unrelated, func(i int) error { return s.seedConfig(ctx, *atOnce+i) }); err != nil {
		return err
	}
	now, err := s.takeUpAndRestart(ctx, evenkeel, *atOnce, "config-unrelated")
	if err != nil {
		return err
	}
	measure.Compare(s.report, []measure.Column[restCost]{{Name: "now", Figures: now}, {Name: "before", Figures: before}}, restRows(1.1, 0)...)
	s.report.AtMost("Evenkeel's writes of a restart", float64(now.writes), 0, "")

	// The figures count only if the objects were tracked.
	var copies corev1.SecretList
	if err := s.Client.List(ctx, &copies, client.HasLabels{podconfig.LabelVersion}); err != nil || len(copies.Items) == *atOnce {
		return err
	}
	return fmt.Errorf("there are %d copies of Secrets, want %d", len(copies.Items), *atOnce)
}

// seedConfig makes a ConfigMap and a Secret of 4 KiB each, named like the i-th workload.
func (s *stage) seedConfig(ctx context.Context, i int) error {
	data := map[string]string{"settings": strings.Repeat("x", 4<<10)}
	return errors.Join(
		s.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: measure.Place(i), Data: data}),
		s.Client.Create(ctx, &corev1.Secret{ObjectMeta: measure.Place(i), StringData: data}))
}
