package status

import (
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// ReasonAwaitingTraffic is the reason of the Event that tells that a release has begun to wait for traffic.
const ReasonAwaitingTraffic event.Reason = "AwaitingTraffic"

// awaitsData is true while all that keeps the release from going on is a gate that has nothing to go by.
func (c *counted) awaitsData() bool { return c.wait().ForData() }

func (c *counted) dataCondition(w *conditionWriter) {
	wait := c.wait()
	if !wait.ForData() {
		w.all = w.all.Without(model.ConditionAwaitingData)
		return
	}
	reason, message := model.ReasonNoTraffic, wait.String()
	if wait.For == progress.ForMeasurement {
		reason = model.ReasonNotMeasured
	}
	if w.all.Get(model.ConditionAwaitingData).Message == message {
		return
	}
	w.all = w.all.Rewritten(w.now, model.ConditionAwaitingData, corev1.ConditionTrue, reason, message)
	if reason == model.ReasonNoTraffic {
		w.events = append(w.events, event.Normalf(ReasonAwaitingTraffic, "The release is waiting for %s. It goes on by itself, and has no deadline", message))
	}
}
