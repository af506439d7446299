package rollout

import (
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// hurryAbort gives a new abort the next free worker. When many release at once, the queue can hold seconds of their passes.
func (c *Controller) hurryAbort(change kube.Change[model.Rollout]) {
	aborts := func(ro *model.Rollout) bool { return ro != nil && model.NewAbort(&ro.Status) }
	if aborts(change.New) && !aborts(change.Old) {
		c.loop.AddUrgent(change.Key)
	}
}
