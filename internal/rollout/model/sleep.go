package model

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"evenkeel.dev/evenkeel/internal/annotation"
	autoscale "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// Sleep is how a workload stands with Evenkeel's own scaling to zero.
type Sleep struct {
	// Possible is true if Evenkeel may put it to sleep, or has. A lack of traffic is then no sign of a fault.
	Possible bool
	// Asleep is true when Evenkeel itself has scaled it to zero, and Since is when that was.
	Asleep bool
	Since  time.Time
}

// Sleep returns how the workload stands.
func (s *Spec) Sleep(w *World) Sleep {
	autoscaler := w.Autoscaler
	if w.Rollout.OfStatefulSet() {
		autoscaler = w.Ordinals.Autoscaler
	}
	if autoscaler == nil {
		autoscaler = &hpa.Autoscaler{}
	}
	onRequest := s.Rollout.Keys.WakeOnRequest() || s.Template.Keys.WakeOnRequest() ||
		w.Workload != nil && w.Workload.Keys != nil && w.Workload.Keys.WakeOnRequest()
	return Sleep{Possible: autoscaler.MaySleep || autoscaler.Asleep || onRequest, Asleep: autoscaler.Asleep, Since: autoscaler.AsleepSince}
}

// NewAutoscaler digests an HPA.
func NewAutoscaler(object *autoscalingv2.HorizontalPodAutoscaler) *hpa.Autoscaler {
	autoscaler := hpa.Digest(object)
	autoscaler.MaySleep = autoscale.Managed(object) && maySleep(autoscale.Recorded(object))
	if autoscaler.Asleep && autoscale.SizeBeforeSleep(object) > 0 {
		autoscaler.Min = 1 // Its bounds only record the size to wake to.
	}
	return autoscaler
}

func maySleep(settings *annotation.Autoscaling) bool { return settings != nil && settings.MaySleep() }
