package status

import (
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// marksNow returns the present counts as marks.
func (c *counted) marksNow() model.Marks {
	return model.Marks{
		Known: true, NextPods: c.Next.Pods, NextAvailable: c.Next.Available, StableAvailable: c.Stable.Available,
		OtherPods: c.status.Replicas - c.Next.Pods,
	}
}

// podsProgressed reports whether any count has passed its mark, and returns the marks from now on.
// Pods that turn ready and crash, or are replaced, only come back to where they were, which is no progress.
func (c *counted) podsProgressed() (bool, model.Marks) {
	before, now := model.Conditions(c.Spec.Recorded().Conditions).Marks(), c.marksNow()
	if !before.Known { // Another controller began this deadline. Marks are kept from the next progress on.
		was, is := c.Spec.Recorded(), &c.status
		now.Known = c.Replicas > 0 && (is.AvailableReplicas > was.AvailableReplicas || is.UpdatedReplicas > was.UpdatedReplicas ||
			now.OtherPods < was.Replicas-was.UpdatedReplicas)
		return now.Known, now
	}
	if c.Replicas == 0 {
		return false, now
	}
	best := model.Marks{
		Known: true, NextPods: max(before.NextPods, now.NextPods), NextAvailable: max(before.NextAvailable, now.NextAvailable),
		StableAvailable: max(before.StableAvailable, now.StableAvailable), OtherPods: min(before.OtherPods, now.OtherPods),
	}
	return best != before, best
}
