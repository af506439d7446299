package strategy

import (
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// basic is a canary without a router: traffic follows pod counts, which move within maxSurge and maxUnavailable.
type basic struct {
	*builder
	goal split
	// paced has each revision's size for now, which is as near to the goal as the pace allows.
	paced map[*model.ReplicaSet]int32
}

func newBasic(builder *builder) *basic {
	b := &basic{builder: builder}
	surge, unavailable := model.Pace(b.Spec.Canary.MaxSurge, b.Spec.Canary.MaxUnavailable, b.Replicas)
	b.goal = b.split(surge)
	b.paced = b.pacedSizes(b.Replicas+surge, b.Replicas-unavailable)
	removes := slices.ContainsFunc(b.All, func(rs *model.ReplicaSet) bool { return b.paced[rs] < rs.Serving() })
	if removes && b.holdForRise() {
		b.paced = b.pacedSizes(b.Replicas+surge, b.serving())
	}
	return b
}

func (b *basic) wire() {
	b.Release = b.Release.WithTraffic(nil, nil)
	if !b.mayWire() || b.Release.Vacated() {
		return
	}
	b.noteUnavailable(b.sideOf(b.Spec.Canary.CanaryService), b.sideOf(b.Spec.Canary.StableService))
	to, why := b.canaryDestination(b.sideOf(b.Spec.Canary.CanaryService))
	b.point(b.Spec.Canary.CanaryService, to, why)
	// Without surge, the stable revision's last pod goes before the promotion.
	leaving := b.sideOf(b.Spec.Canary.StableService).touches(b.Next.Hash) || b.paced[b.Stable] == 0 && b.Release.Going()
	if b.Release.Releasing() && b.Release.Step() == nil && b.Next.Serving() > 0 && leaving {
		b.point(b.Spec.Canary.StableService, b.Next, "the stable revision is giving up its last pods")
	} else {
		b.point(b.Spec.Canary.StableService, b.Stable, "it follows the stable revision")
	}
}

func (b *basic) point(service string, rs *model.ReplicaSet, why string) {
	if s := b.sideOf(service); rs.Exists() && s.selects(rs.Hash) || b.canTake(s, rs, b.countsAs(rs), 1) {
		b.pin(s, rs, why)
	}
}

func (b *basic) size() {
	stableWhy, nextWhy := b.whyServing(), b.whyRetreating()
	if b.Release.Releasing() {
		share := fmt.Sprintf("weight %d calls for %d canary and %d stable pods", b.Release.StepWeight(), b.goal.canary, b.goal.stable)
		if b.scaleInForce(b.Release.Steps().Begun()) != nil && b.Release.Step() != nil {
			share = fmt.Sprintf("setCanaryScale calls for %d canary and %d stable pods", b.goal.canary, b.goal.stable)
		}
		if b.Release.Hold() != progress.NotHeld {
			share = "the release is held at its present share"
		}
		stableWhy, nextWhy = share, share
	}
	add := func(rs *model.ReplicaSet, goal int32, why string) {
		if b.paced[rs] != goal {
			why += ", and pods move within maxSurge and maxUnavailable"
		}
		b.resize(rs, b.paced[rs], why)
	}
	add(b.Stable, b.goal.stable, stableWhy)
	if b.Next != b.Stable {
		add(b.Next, b.goal.canary, nextWhy)
	}
	for _, rs := range b.Old {
		add(rs, 0, whyReplaced)
	}
}

// serving counts the available pods of all revisions.
func (b *basic) serving() (pods int32) {
	for _, rs := range b.All {
		pods += rs.Serving()
	}
	return pods
}

// pacedSizes goes as far towards the goal as the pace allows: no more
// pods than most, and no available pod removed below least.
//
// Whatever the others cannot serve of that minimum falls to the stable revision.
// With 10 replicas, 2 unavailable and a canary of 5 that crashes, stable stays
// at 8, and grows to 15 if replicas doubles.
func (b *basic) pacedSizes(most, least int32) map[*model.ReplicaSet]int32 {
	spare := b.serving() - least
	// keep is how many of its available pods a revision retains. Those that are not available are free to remove.
	keep := func(rs *model.ReplicaSet, goal int32) int32 {
		n := min(rs.Serving(), max(goal, rs.Serving()-max(spare, 0)))
		spare -= rs.Serving() - n
		return n
	}
	sizes := map[*model.ReplicaSet]int32{}
	var old, canary int32
	for _, rs := range b.Old {
		sizes[rs] = keep(rs, 0)
		old += sizes[rs]
	}
	if b.Next != b.Stable {
		canary = keep(b.Next, b.goal.canary)
	}
	// While old revisions fill the room, a stable one that cannot start must not take the rest of it from its repair.
	reserved := canary
	if old > 0 {
		reserved = max(canary, b.goal.canary)
	}
	owed := least - old - canary
	stable := min(max(b.goal.stable, owed), max(b.Stable.Serving(), owed, most-old-reserved))
	if b.Spec.Rewiring { // A Service of the new wiring may lead to it already.
		stable = max(stable, b.kept(b.Stable))
	}
	sizes[b.Next] = max(canary, min(b.goal.canary, most-old-stable))
	sizes[b.Stable] = stable
	return sizes
}

// split returns the sizes that the release is heading for.
func (b *basic) split(surge int32) split {
	if !b.Release.Releasing() {
		return split{0, b.Replicas}
	}
	steps, reached := b.Release.Steps(), splitFor(b.Replicas, b.Release.ReachedWeight(), surge > 0)
	goal := splitFor(b.Replicas, b.Release.StepWeight(), surge > 0)
	if scale := b.scaleInForce(steps.Begun()); scale != nil && b.Release.Step() != nil {
		goal = scaledSplit(b.Replicas, scale, surge > 0)
	}
	if scale := b.scaleInForce(steps.Done()); scale != nil {
		reached = scaledSplit(b.Replicas, scale, surge > 0)
	}
	if b.Release.Hold() == progress.NotHeld || reached == goal {
		return goal
	}
	// Held between two weights, each side keeps the share that it has.
	canary := min(goal.canary, max(b.scaled(b.Next), reached.canary))
	return split{canary, min(b.Replicas, b.Replicas+surge-canary, max(b.Replicas-canary, goal.stable, b.scaled(b.Stable)))}
}

// scaleInForce returns the setCanaryScale that these steps leave in force, or nil. Without
// a router a weight is a number of pods too, so a later setWeight takes its place.
func (b *basic) scaleInForce(steps []v1alpha1.Step) *v1alpha1.SetCanaryScale {
	if b.Release.Status.PromoteFull {
		return nil
	}
	for i, step := range slices.Backward(steps) {
		if step.SetWeight != nil {
			return model.ScaleAfter(steps[i:])
		}
	}
	return model.ScaleAfter(steps)
}

// scaledSplit returns the pod counts for a setCanaryScale. The canary's pods take the place of stable ones, but for the last.
func scaledSplit(replicas int32, scale *v1alpha1.SetCanaryScale, surge bool) split {
	if scale.Replicas == nil {
		return splitFor(replicas, min(max(*scale.Weight, 0), 100), surge)
	}
	canary := min(max(*scale.Replicas, 0), replicas)
	if canary == replicas && replicas > 0 && surge {
		return split{canary, 1}
	}
	return split{canary, replicas - canary}
}

// splitFor returns the pod counts whose canary share is nearest to a percentage.
// It leaves both sides a pod where it can, and uses one extra pod if that comes nearer.
func splitFor(replicas, weight int32, surge bool) split {
	if replicas == 0 {
		return split{}
	}
	up, down := model.CeilShare(replicas, weight, 100), model.FloorShare(replicas, weight, 100)
	edge := weight == 0 || weight == 100 || replicas == 1 && !surge
	half := func(total int32) bool { return int64(total)*int64(weight)%100 == 50 }
	best, bestOff, bestTotal := split{max(down, 1), replicas - max(down, 1)}, int64(-1), int64(1)
	for _, option := range []struct {
		canary, total int32
		allowed       bool
	}{
		{up, replicas, up < replicas || edge},
		{down, replicas, !half(replicas) && (down > 0 || edge)},
		{up, replicas + 1, surge},
		{down, replicas + 1, surge && !half(replicas+1) && (down > 0 || edge)},
	} {
		// The distance is off/total, compared without division.
		total := int64(option.total)
		off := 100*int64(option.canary) - int64(weight)*total
		if off = max(off, -off); option.allowed && (bestOff < 0 || off*bestTotal < bestOff*total) {
			best, bestOff, bestTotal = split{option.canary, option.total - option.canary}, off, total
		}
	}
	return best
}

func (b *basic) runs() []model.RunKind {
	return b.canaryRuns(b.sideOf(b.Spec.Canary.CanaryService), b.goal.canary)
}

func (b *basic) placement() progress.Placement {
	if b.Next.Desired < b.goal.canary || b.countsAs(b.Next) < b.goal.canary {
		return progress.Placement{Wait: waitForPods(b.Next, b.goal.canary)}
	}
	// Surplus pods stay for as long as stable cannot replace them. That must not block its repair.
	surplus := b.Next.Pods > b.goal.canary || slices.ContainsFunc(b.Old, func(rs *model.ReplicaSet) bool { return rs.Available > 0 })
	if !b.Stable.Steady() || b.Stable.Desired != b.paced[b.Stable] || surplus && !b.Release.Stalled() && b.Stable.Serving() > 0 {
		return waiting(progress.ForOtherSizes)
	}
	return progress.Placement{Done: task.Last[task.Pin](b.Failed) == nil}
}
