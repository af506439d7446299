package rollout

import (
	"cmp"
	"maps"
	"slices"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// groups finds the Rollouts that have something to release in a group. One that has nothing is in no index, and wakes nobody.
type groups struct {
	rollouts *kube.Cache[model.Rollout]
	active   *kube.Index[model.Rollout]
}

func newGroups(c *Controller) *groups {
	g := &groups{c.rollouts, c.rollouts.Index(groupKeys)}
	// Unlike elsewhere, this process's own writes count: one member's status is what the others wait for.
	c.rollouts.OnChange(func(change kube.Change[model.Rollout]) {
		if change.Initial || standingOf(change.Old) == standingOf(change.New) {
			return
		}
		for _, key := range slices.Concat(groupKeys(change.Old), groupKeys(change.New)) {
			c.loop.Add(slices.DeleteFunc(g.active.Keys(key), func(member kube.Key) bool { return member == change.Key })...)
		}
	})
	return g
}

func groupKeys(ro *model.Rollout) []kube.Key {
	if ro == nil || ro.Cohort == nil {
		return nil
	}
	return []kube.Key{{Namespace: ro.Namespace, Name: ro.Cohort.Group}}
}

// standing is all that a member's group goes by.
type standing struct {
	group, current, stable string
	stage                  model.Stage
	aborted                bool
}

func standingOf(ro *model.Rollout) standing {
	if ro == nil || ro.Cohort == nil {
		return standing{}
	}
	s := &ro.Status
	return standing{ro.Cohort.Group, s.CurrentPodHash, s.StableRS, model.Conditions(s.Conditions).Stage(), s.Abort}
}

// peers returns World.Peers for a member of a group.
func (g *groups) peers(ro *model.Rollout, group string) []*model.Rollout {
	peers := g.active.List(kube.Key{Namespace: ro.Namespace, Name: group})
	if cohort := ro.Cohort; cohort != nil {
		for _, name := range slices.Concat(slices.Collect(maps.Keys(cohort.With)), slices.Collect(maps.Keys(cohort.Behind))) {
			listed := slices.ContainsFunc(peers, func(peer *model.Rollout) bool { return peer.Name == name })
			if peer := g.rollouts.Get(kube.Key{Namespace: ro.Namespace, Name: name}); peer != nil && !listed {
				peers = append(peers, peer)
			}
		}
	}
	slices.SortFunc(peers, func(a, b *model.Rollout) int { return cmp.Compare(a.Name, b.Name) })
	return peers
}
