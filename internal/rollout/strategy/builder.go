package strategy

import (
	"cmp"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

const (
	whyReplaced = "it has been replaced"
	whyAborted  = "it was aborted"
)

// rewiringDelay is the longest that a revision lingers while an edit of the wiring waits for it to go.
const rewiringDelay = 10 * time.Second

func (in *Input) whyServing() string {
	if in.Release.StandingIn() {
		return "it serves in place of the stable revision, which was deleted"
	}
	return "it is the stable revision"
}

func (in *Input) whyRetreating() string {
	if in.Release.Status.Abort {
		return whyAborted
	}
	return "it is withdrawn for an edit of the Services or routers"
}

// builder collects what a strategy asks for. Its own methods add to that and return nothing.
// Those of Input answer questions and change nothing.
type builder struct {
	Input
	// routingPutOff keeps the routers from being asked anything new.
	routingPutOff bool

	tasks        []task.Task
	unavailable  []*model.ReplicaSet
	sizes        []pods.Size
	pending      progress.Pending
	nextIsActive bool
	// heldForRise is true once a move has been put off by holdForRise.
	heldForRise bool
}

// holdForRise is asked before traffic moves or pods that serve go. It reports whether that has to wait
// for a rise in replicas to be judged, and then has the release wait too.
func (b *builder) holdForRise() bool {
	b.heldForRise = b.heldForRise || b.load().RiseInDoubt(b.Replicas)
	return b.heldForRise
}

// do plans an action, unless it has failed in this pass already.
func (b *builder) do(action task.Action, why string, events ...event.Event) {
	b.tasks = append(b.tasks, b.Failed.Untried(task.New(action, why, events...))...)
}

func (b *builder) waitFor(wait progress.Wait) { b.pending = b.pending.AndWait(wait) }

func (b *builder) wakeIn(delay time.Duration) {
	if delay > 0 {
		b.pending = b.pending.AndWake(b.World.Now.Add(delay))
	}
}

// resize decides a ReplicaSet's size, with no deadline.
func (b *builder) resize(rs *model.ReplicaSet, replicas int32, why string) {
	b.add(rs, pods.Size{Replicas: replicas, Why: why})
}

func (b *builder) resizeUntil(rs *model.ReplicaSet, replicas int32, deadline time.Time, why string) {
	b.add(rs, pods.Size{Replicas: replicas, Deadline: deadline, Why: why})
}

func (b *builder) add(rs *model.ReplicaSet, size pods.Size) {
	if !rs.Exists() || size.Replicas == 0 && rs.Desired == 0 && rs.Deadline.IsZero() {
		return
	}
	size.Name = rs.Name
	if size.Replicas == 0 {
		size.Deadline, size.Expiring = time.Time{}, false
	} else if rs != b.Stable || b.Replicas != b.Spec.Replicas { // Otherwise spec.replicas says the same.
		size.FullLoad = b.load().FullLoad(rs)
	}
	b.sizes = append(b.sizes, size)
}

// linger keeps a revision that nothing needs any more at a size until its
// deadline, which is delay from now unless it has one.
func (b *builder) linger(rs *model.ReplicaSet, replicas int32, delay time.Duration, why string) {
	now, deadline := b.World.Now, rs.Deadline
	if deadline.IsZero() {
		deadline = model.Stamp(now).Add(delay)
	}
	if soon := model.Stamp(now).Add(rewiringDelay); b.Spec.Rewiring && deadline.After(soon) {
		deadline = soon
	}
	if rs.Desired == 0 || !now.Before(deadline) {
		b.resize(rs, 0, why)
		return
	}
	b.wakeIn(deadline.Sub(now))
	b.add(rs, pods.Size{Replicas: replicas, Deadline: deadline, Expiring: true, Why: why})
}

// lingerAborted is linger for an aborted revision, where a delay of zero is for ever.
func (b *builder) lingerAborted(delaySeconds *int32) {
	if delay := model.Delay(delaySeconds); delay > 0 || b.Spec.Rewiring {
		b.linger(b.Next, b.kept(b.Next), cmp.Or(delay, rewiringDelay), b.whyRetreating())
	} else {
		b.resize(b.Next, b.kept(b.Next), "it was aborted, and abortScaleDownDelaySeconds is 0")
	}
}

// pin points a side's Services at a revision.
func (b *builder) pin(s side, rs *model.ReplicaSet, why string) {
	for _, service := range s.services {
		switch action := (task.Pin{Service: service.Name, Label: rs.HashLabel(), Hash: rs.Hash}); {
		case service.Hash != rs.Hash || service.HashLabel != action.Label:
			b.do(action, why, event.Normalf("SwitchService", "Switched selector for service '%s' from '%s' to '%s'", service.Name, service.Hash, rs.Hash))
		case service.ManagedBy == "":
			b.do(action, "it is not yet marked as the Rollout's")
		}
	}
}

// noteUnavailable records the revisions behind these sides that seem to have no available pod. See Output.Unavailable.
func (b *builder) noteUnavailable(sides ...side) {
	for _, s := range sides {
		for _, hash := range s.hashes {
			if rs := b.All.ByHash(hash); rs.Desired > 0 && b.leadsNowhere(s) && !slices.Contains(b.unavailable, rs) {
				b.unavailable = append(b.unavailable, rs)
			}
		}
	}
}

// awaitTargets asks whether a load balancer has caught up with a Service that changed pods, or waits until it has.
func (b *builder) awaitTargets(service string) {
	if b.Targets == nil {
		b.do(task.CheckTargets{Service: service}, "it has changed pods")
	} else if !b.targetsRegistered() {
		b.wakeIn(b.Targets.Recheck)
		b.waitFor(progress.Wait{For: progress.ForLoadBalancer, Detail: b.Targets.Waiting})
	}
}
