package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/rollout"
	"evenkeel.dev/evenkeel/test/harness"
)

const ingress = `
{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: nginx
  rules:
    - http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: stable, port: {number: 80}}}}]}
`

// abortCost is how long traffic took to leave the canary.
type abortCost struct {
	sinceStart time.Duration
	moved      time.Time
	log        string
}

func (s *stage) compareAborts(ctx context.Context) error {
	s.report.Title("One abort, made while the controller of that fleet restarts")
	columns, err := inTurn(s, func(c *measure.Contender) (abortCost, error) { return s.abortInRestart(ctx, c) })
	if err != nil {
		return err
	}
	measure.Compare(s.report, columns, measure.Row[abortCost]{
		Name: "From process start until traffic moves", Unit: "s", Of: func(c abortCost) float64 { return c.sinceStart.Seconds() },
	})
	synced, err := loggedAt(columns[0].Figures.log, rollout.MessageSynced)
	if err == nil {
		s.report.AtMost("From Evenkeel's caches syncing", columns[0].Figures.moved.Sub(synced).Seconds(), 1, "s")
	}
	return err
}

func (s *stage) abortInRestart(ctx context.Context, c *measure.Contender) (cost abortCost, err error) {
	// It is listed after the fleet.
	meta := metav1.ObjectMeta{Namespace: "zone-" + strings.ToLower(c.Name), Name: "web"}
	if err := s.pauseAtHalf(ctx, c, meta); err != nil {
		return cost, err
	}
	if err := s.Client.Status().Patch(ctx, &v1alpha1.Rollout{ObjectMeta: meta}, client.RawPatch(types.MergePatchType, []byte(`{"status":{"abort":true}}`))); err != nil {
		return cost, err
	}
	mark := s.Mark()
	process, err := c.Start(ctx)
	if err != nil {
		return cost, err
	}
	defer process.Stop()
	moves, err := c.Await(ctx, mark, 1, func(w harness.Write) bool { return w.Resource == "ingresses" && w.Namespace == meta.Namespace })
	if err != nil {
		return cost, err
	}
	if _, err := process.Quiet(ctx); err != nil {
		return cost, err
	}
	route, err := s.Clientset.NetworkingV1().Ingresses(meta.Namespace).Get(ctx, moves[0].Name, metav1.GetOptions{})
	if err != nil {
		return cost, err
	}
	if weight := route.Annotations["nginx.ingress.kubernetes.io/canary-weight"]; weight != "0" {
		return cost, fmt.Errorf("the aborted canary's weight is %q", weight)
	}
	return abortCost{sinceStart: moves[0].At.Sub(process.Started), moved: moves[0].At, log: process.Log()}, nil
}

// pauseAtHalf leaves a canary behind ingress-nginx with half the traffic, and no controller running.
func (s *stage) pauseAtHalf(ctx context.Context, c *measure.Contender, meta metav1.ObjectMeta) error {
	ro := canary(meta, 2)
	ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{
		StableService: "stable", CanaryService: "canary",
		// The canary stays for ever, so that its going is not counted among the writes of a later restart.
		AbortScaleDownDelaySeconds: new(int32),
		TrafficRouting:             &v1alpha1.TrafficRouting{Nginx: &v1alpha1.NginxRouting{StableIngress: "web"}},
		Steps:                      []v1alpha1.Step{{SetWeight: new(int32(50))}, {Pause: &v1alpha1.Pause{}}},
	}
	if err := errors.Join(s.TryApply(ctx, meta.Namespace, fmt.Sprintf(ingress, meta.Namespace)),
		s.Client.Create(ctx, measure.Service(meta.Namespace, "stable", meta.Name)), s.Client.Create(ctx, measure.Service(meta.Namespace, "canary", meta.Name)),
		s.Client.Create(ctx, ro),
	); err != nil {
		return err
	}
	process, err := c.Start(ctx)
	if err != nil {
		return err
	}
	defer process.Stop()
	if err := s.awaitPhase(ctx, meta.Namespace, 1, v1alpha1.RolloutPhaseHealthy, "app:1"); err != nil {
		return err
	}
	if err := s.setImage(ctx, meta, "app:2"); err != nil {
		return err
	}
	if err := s.awaitPhase(ctx, meta.Namespace, 1, v1alpha1.RolloutPhasePaused, "app:2"); err != nil {
		return err
	}
	_, err = process.Quiet(ctx)
	return err
}

// loggedAt returns the time of a line in Evenkeel's log.
func loggedAt(log, message string) (time.Time, error) {
	for line := range strings.Lines(log) {
		var entry struct {
			Time time.Time
			Msg  string
		}
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == message {
			return entry.Time, nil
		}
	}
	return time.Time{}, fmt.Errorf("the log lacks %q", message)
}
