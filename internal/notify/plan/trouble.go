package plan

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
)

// TroubleOf returns AtMaximum or Blind for an HPA that cannot follow the load, and otherwise "".
func TroubleOf(hpa *scaleplan.HPA) Kind {
	switch {
	case scaleplan.InFallback(hpa):
		return Blind
	case scaleplan.Asleep(hpa), scaleplan.WarmingUp(hpa), ptr.Deref(hpa.Spec.MinReplicas, 1) >= hpa.Spec.MaxReplicas:
		return "" // Its size is chosen, by a pause, a schedule or a warm-up.
	}
	var trouble Kind
	for _, c := range hpa.Status.Conditions {
		switch {
		case c.Type == autoscalingv2.ScalingActive && c.Reason == "ScalingDisabled":
			return "" // At zero, the other conditions are left over.
		case c.Type == autoscalingv2.ScalingActive && c.Status == corev1.ConditionFalse:
			return Blind
		case c.Type == autoscalingv2.ScalingLimited && c.Status == corev1.ConditionTrue && c.Reason == "TooManyReplicas":
			trouble = AtMaximum
		}
	}
	return trouble
}

// Spell is a time in which an HPA has had one kind of trouble, or none.
type Spell struct {
	Trouble Kind
	Since   time.Time
}

// Due returns the message that is due, given the trouble that was last told of. If none is yet, it returns how long that
// may take, or zero. Both trouble and its end must last, so an HPA that goes to and fro sends nothing.
func (s Spell) Due(told Kind, now time.Time, patience time.Duration) (Kind, time.Duration) {
	switch left := patience - now.Sub(s.Since); {
	case s.Trouble == told:
		return "", 0
	case left > 0:
		return "", left
	case s.Trouble == "":
		return Recovered, 0
	}
	return s.Trouble, 0
}
