package rollout

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/scrape"
)

// The names and labels here are Argo Rollouts', so that its dashboards and alerts keep working.

func gauge(name, help string, labels ...string) *scrape.Metric {
	return scrape.NewGauge(name, help, append([]string{"namespace", "name"}, labels...))
}

var (
	infoGauge        = gauge("rollout_info", "Always 1, with the Rollout's state in its labels.", "strategy", "traffic_router", "phase")
	phaseGauge       = gauge("rollout_phase", "1 for the Rollout's phase and 0 for the others.", "strategy", "phase")
	availableGauge   = gauge("rollout_info_replicas_available", "Pods that are available.")
	unavailableGauge = gauge("rollout_info_replicas_unavailable", "Pods that exist and are not available.")
	desiredGauge     = gauge("rollout_info_replicas_desired", "The Rollout's spec.replicas.")
	updatedGauge     = gauge("rollout_info_replicas_updated", "Pods of the newest revision.")

	// phases gives the phase label by the reason of the Progressing condition.
	phases = map[string]string{
		v1alpha1.ReasonNewReplicaSetAvailable: "Completed", v1alpha1.ReasonRolloutPaused: "Paused", v1alpha1.ReasonReplicaSetCreateError: "Error",
		v1alpha1.ReasonProgressDeadlineExceeded: "Timeout", v1alpha1.ReasonRolloutAborted: "Abort", v1alpha1.ReasonReplicaSetUpdated: "Progressing",
	}
)

type metrics struct {
	passes                  *kube.PassMetrics
	version                 prometheus.Gauge
	events                  *prometheus.CounterVec
	total, moving, awaiting *prometheus.HistogramVec
}

func newMetrics(version string) *metrics {
	duration := func(name, help string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: name, Help: help, Buckets: []float64{30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 28800, 86400},
		}, []string{"status"})
	}
	m := &metrics{
		passes: kube.NewPassMetrics("rollout"),
		version: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "argo_rollouts_controller_info", Help: "1 on the replica that runs Rollouts.", ConstLabels: prometheus.Labels{"version": version},
		}),
		events: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "rollout_events_total", Help: "Events recorded on the Rollout."},
			[]string{"namespace", "name", "type", "reason"}),
		total:    duration("rollout_duration_seconds", "Seconds from the start of a release to its end."),
		moving:   duration("rollout_progression_duration_seconds", "Seconds that a release took, apart from waiting for users."),
		awaiting: duration("rollout_manual_pause_duration_seconds", "Seconds that a release waited for users."),
	}
	m.version.Set(1)
	return m
}

// Collectors returns the metrics that count and time what the controller does.
func (c *Controller) Collectors() []prometheus.Collector {
	m := c.metrics
	return []prometheus.Collector{m.version, m.events, m.total, m.moving, m.awaiting}
}

// Scrape is the scrape.Source of the series that each Rollout has.
func (c *Controller) Scrape(w *scrape.Writer) {
	c.metrics.passes.Scrape(w)
	rollouts := c.rollouts.List()
	for _, ro := range rollouts {
		w.Value(infoGauge, 1, ro.Namespace, ro.Name, strategyLabel(ro), routerLabel(ro.TrafficRouting()), phaseLabel(ro))
	}
	for _, ro := range rollouts {
		current := phaseLabel(ro)
		for _, phase := range phases {
			w.Flag(phaseGauge, phase == current, ro.Namespace, ro.Name, strategyLabel(ro), phase)
		}
	}
	count := func(m *scrape.Metric, pods func(*model.Rollout) int32) {
		for _, ro := range rollouts {
			w.Value(m, float64(pods(ro)), ro.Namespace, ro.Name)
		}
	}
	count(availableGauge, func(ro *model.Rollout) int32 { return ro.Status.AvailableReplicas })
	count(unavailableGauge, func(ro *model.Rollout) int32 { return ro.Status.Replicas - ro.Status.AvailableReplicas })
	count(desiredGauge, func(ro *model.Rollout) int32 { return ptr.Deref(ro.Spec.Replicas, 1) })
	count(updatedGauge, func(ro *model.Rollout) int32 { return ro.Status.UpdatedReplicas })
}

func strategyLabel(ro *model.Rollout) string {
	switch {
	case ro.Spec.Strategy.BlueGreen != nil:
		return "blueGreen"
	case ro.Spec.Strategy.Canary != nil:
		return "canary"
	}
	return "none"
}

func routerLabel(routing *v1alpha1.TrafficRouting) string {
	switch {
	case routing == nil:
	case routing.ALB != nil:
		return "ALB"
	case routing.Ambassador != nil:
		return "Ambassador"
	case routing.AppMesh != nil:
		return "AppMesh"
	case routing.Istio != nil:
		return "Istio"
	case routing.Nginx != nil:
		return "Nginx"
	case routing.SMI != nil:
		return "SMI"
	}
	return ""
}

func phaseLabel(ro *model.Rollout) string {
	if slices.ContainsFunc(ro.Status.Conditions, func(c v1alpha1.Condition) bool { return c.Type == v1alpha1.ConditionInvalidSpec }) {
		return "InvalidSpec"
	}
	for _, c := range ro.Status.Conditions {
		if phase, found := phases[c.Reason]; found && c.Type == v1alpha1.ConditionProgressing {
			return phase
		}
	}
	return "Progressing"
}

func (m *metrics) countEvent(rollout kube.Key, e event.Event) {
	kind := corev1.EventTypeNormal
	if e.Warning {
		kind = corev1.EventTypeWarning
	}
	m.events.WithLabelValues(rollout.Namespace, rollout.Name, kind, string(e.Reason)).Inc()
}

func (m *metrics) forget(rollout kube.Key) {
	m.events.DeletePartialMatch(prometheus.Labels{"namespace": rollout.Namespace, "name": rollout.Name})
}

// timeRelease observes the releases that a status write has ended.
func (m *metrics) timeRelease(before, after *v1alpha1.RolloutDuration, now time.Time) {
	open := before != nil && before.RolloutStartedAt != nil && before.FinishedAt == nil
	same := before != nil && after != nil && before.RolloutStartedAt.Equal(after.RolloutStartedAt)
	if open && !same {
		m.observe(before, ptr.Deref(before.CompletionStatus, v1alpha1.CompletionSuperseded), now)
	}
	if after != nil && after.RolloutStartedAt != nil && after.FinishedAt != nil && (open || !same) {
		m.observe(after, ptr.Deref(after.CompletionStatus, v1alpha1.CompletionPromoted), after.FinishedAt.Time)
	}
}

func (m *metrics) observe(d *v1alpha1.RolloutDuration, outcome v1alpha1.CompletionStatus, end time.Time) {
	total, awaiting := end.Sub(d.RolloutStartedAt.Time).Seconds(), float64(ptr.Deref(d.TotalManualPauseDurationSeconds, 0))
	if d.ManualPauseStartedAt != nil {
		awaiting += end.Sub(d.ManualPauseStartedAt.Time).Seconds()
	}
	m.total.WithLabelValues(string(outcome)).Observe(total)
	m.moving.WithLabelValues(string(outcome)).Observe(total - awaiting)
	m.awaiting.WithLabelValues(string(outcome)).Observe(awaiting)
}
