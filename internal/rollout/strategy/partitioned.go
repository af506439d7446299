package strategy

import (
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// partitioned is a canary of a StatefulSet. It has the goals of a basic canary with no surge, and leaves the pace to pods/statefulset.
type partitioned struct {
	*builder
	goal split
}

func newPartitioned(b *builder) *partitioned {
	canary := (&basic{builder: b}).split(0).canary
	return &partitioned{b, split{canary, b.Replicas - canary}}
}

func (p *partitioned) wire() { p.Release = p.Release.WithTraffic(nil, nil) }

func (p *partitioned) size() {
	stableWhy, nextWhy := p.whyServing(), p.whyRetreating()
	if p.Release.Releasing() {
		stableWhy = fmt.Sprintf("the release calls for %d canary and %d stable pods", p.goal.canary, p.goal.stable)
		if p.Release.Hold() != progress.NotHeld {
			stableWhy = "the release is held at its present share"
		}
		nextWhy = stableWhy
	}
	p.resize(p.Stable, p.goal.stable, stableWhy)
	if p.Next != p.Stable {
		p.resize(p.Next, p.goal.canary, nextWhy)
	}
	for _, rs := range p.Old {
		p.resize(rs, 0, whyReplaced)
	}
}

func (p *partitioned) runs() []model.RunKind {
	return []model.RunKind{model.BackgroundRun, model.StepRun}
}

func (p *partitioned) placement() progress.Placement {
	switch {
	case p.Next.Available < p.goal.canary:
		return progress.Placement{Wait: waitForPods(p.Next, p.goal.canary)}
	case p.Next.Desired > p.goal.canary, slices.ContainsFunc(p.Old, func(rs *model.ReplicaSet) bool { return rs.Desired > 0 }):
		return waiting(progress.ForOtherSizes)
	}
	return progress.Placement{Done: true}
}
