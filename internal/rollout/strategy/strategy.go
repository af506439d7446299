// Package strategy turns where a release stands into pins, routing and sizes: for a canary with a router,
// for one without, and for blue-green. It decides no gate; it reports whether pods and traffic are in place.
package strategy

import (
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/internal/rollout/capacity"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Input is all that a strategy may depend on.
type Input struct {
	World *model.World
	Spec  *model.Spec
	model.Revisions
	Release *progress.Release
	// Replicas is how many pods it takes to carry all traffic.
	Replicas int32
	task.Outcomes
}

// Output is what a strategy asks for. If it has Tasks, the rest is empty: traffic moves before pods do.
type Output struct {
	// Tasks point Services and routers at revisions.
	Tasks []task.Task
	// Unavailable are the revisions that traffic leads to and that seem to have no available pod. Tasks may
	// move that traffic to too few pods, so they are void if one of these has some after all.
	Unavailable []*model.ReplicaSet

	// Release has the weights that the routers carry, or how far a blue-green preview is approved.
	Release *progress.Release
	Sizes   pods.Sizes
	// Runs are the kinds of run that would measure the right pods if they started now.
	Runs      []model.RunKind
	Placement progress.Placement
	// NextIsActive is true when the newest revision's pods need the active role before they are promoted.
	NextIsActive bool
	progress.Pending
}

// strategy is a way to release. plan calls its methods once each, in this order.
type strategy interface {
	// wire points Services and routers at revisions.
	wire()
	// size gives every revision its size.
	size()
	runs() []model.RunKind
	placement() progress.Placement
}

// plan runs the Rollout's strategy on an empty builder.
func plan(b *builder) Output {
	in, s := b.Input, choose(b)
	if !in.Release.Vacated() {
		b.restorePins()
		b.pinNewServices()
	} else if in.mayWire() {
		b.unpin()
	}
	for _, stage := range []func(){s.wire, s.size} {
		if len(b.tasks) == 0 {
			stage()
		}
	}
	if len(b.tasks) > 0 {
		return Output{Tasks: b.tasks, Unavailable: b.unavailable}
	}
	placement := s.placement()
	if b.heldForRise {
		placement = waiting(progress.ForRiseReading)
	}
	placement.Shared = b.load().Shared()
	return Output{
		Release: b.Release, Sizes: pods.Sizes{Each: b.sizes, Replicas: in.Replicas, Bounded: in.Spec.Unrouted()},
		Runs: s.runs(), Placement: placement, NextIsActive: b.nextIsActive, Pending: b.pending,
	}
}

func choose(b *builder) strategy {
	switch {
	case b.World.StatefulSet() != nil && b.Spec.Canary != nil:
		return newPartitioned(b)
	case b.World.StatefulSet() != nil:
	case b.Spec.BlueGreen != nil:
		return newBlueGreen(b)
	case b.Spec.Routed():
		return newRouted(b)
	case b.Spec.Canary != nil:
		return newBasic(b)
	}
	return unreadable{b}
}

func (in *Input) load() *capacity.Load {
	return &capacity.Load{World: in.World, Spec: in.Spec, Revisions: in.Revisions, Release: in.Release}
}

// scaled is a ReplicaSet's size in proportion to how spec.replicas has changed since it was set.
func (in *Input) scaled(rs *model.ReplicaSet) int32 {
	switch {
	case in.Replicas == 0:
		return 0
	case rs.SizedFor == 0:
		return rs.Desired
	}
	return min(model.CeilShare(rs.Desired, in.Replicas, rs.SizedFor), max(rs.Desired, in.Replicas))
}

// kept is the size of a ReplicaSet that must not lose pods yet and has no use for more.
func (in *Input) kept(rs *model.ReplicaSet) int32 { return min(rs.Desired, in.scaled(rs)) }

// targetsRegistered reports whether a load balancer is known to have caught up with a Service that changed pods.
func (in *Input) targetsRegistered() bool {
	return in.Targets != nil && ptr.Deref(in.Targets.Verified, true)
}

func waitForPods(rs *model.ReplicaSet, size int32) progress.Wait {
	return progress.WaitForPods(rs.Revision, size, rs.Available)
}

func waiting(kind progress.WaitKind) progress.Placement {
	return progress.Placement{Wait: progress.Wait{For: kind}}
}
