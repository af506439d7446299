package traffic

import (
	"cmp"
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
)

// Result is what came of applying a Routing.
type Result struct {
	// Held is true when the writes were put off, because a Service that would gain traffic does not yet lead to
	// the pods that it selects. It is also true until a plugin has answered.
	Held bool
	// PluginFailed is true when a plugin has failed to take the routing. It may carry that routing all the same.
	PluginFailed bool
	// PluginAwaited is true while a plugin has neither taken the routing nor failed to.
	PluginAwaited bool
	// PluginDoubts is true when a plugin is slow to answer, or has taken the routing and keeps saying that the weights are not in force.
	PluginDoubts bool
	// Verified says whether the proxies confirm the routing. It is nil when none of them can tell. It is false when Held,
	// and when an object does not keep the weights that are written to it.
	Verified *bool
	// Waiting says, when Verified is false, for what. The same cause gives the same words.
	Waiting string
	// ALBs is status.albs, whose first entry is status.alb. When it is nil, status keeps what it has.
	ALBs []v1alpha1.ALBStatus
	// Events tell of each write and of what AWS said, to record on the Rollout.
	Events []event.Event
	// Settling is true while proxies may still route as they did before the last change. Pods that lost
	// their traffic in that change must stay until it is false.
	Settling bool
	// SettleTime is how long that lasts after a change. A process that has just started takes its own start for one.
	SettleTime time.Duration
	// Version is set while Settling. If two Results for one Routing have the same, even in
	// two processes, then nobody has changed the routers' objects in between.
	Version string
	// Recheck, if positive, is how long until the Result may differ although no watched object has changed.
	Recheck time.Duration
}

// RecheckWithin lowers Recheck to delay.
func (r *Result) RecheckWithin(delay time.Duration) {
	if delay > 0 && (r.Recheck == 0 || delay < r.Recheck) {
		r.Recheck = delay
	}
}

// Verdict is what proxies say of a routing. The zero Verdict means that they cannot tell.
type Verdict struct {
	Known bool
	// Waiting says what has yet to happen. It is empty once the routing is confirmed.
	Waiting string
}

// Confirmed is the Verdict on a routing that is in force.
var Confirmed = Verdict{Known: true}

// Waitingf returns the Verdict on a routing that is not in force yet.
func Waitingf(format string, args ...any) Verdict {
	return Verdict{Known: true, Waiting: fmt.Sprintf(format, args...)}
}

// And returns the Verdict that waits as long as either does.
func (v Verdict) And(other Verdict) Verdict {
	return Verdict{Known: v.Known || other.Known, Waiting: cmp.Or(v.Waiting, other.Waiting)}
}

// Verified returns the Verdict as status.canary.weights.verified records it.
func (v Verdict) Verified() *bool {
	if !v.Known {
		return nil
	}
	return new(v.Waiting == "")
}
