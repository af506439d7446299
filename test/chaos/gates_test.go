package chaos

import (
	"slices"
	"strings"
)

// allowance is the most that a version may have, in percent of the traffic and of spec.replicas.
type allowance struct{ traffic, pods int }

var (
	approved = allowance{100, 100}
	aborted  = allowance{}
)

// grant is an entry in the test's own record of what users have decided. No status has a part in it.
type grant struct {
	version int
	allowance
}

// allow sets what a version may have from now on. Call it before a command that raises that, and after the outcome of one that lowers it.
func (a *app) allow(version int, most allowance) {
	o := a.stage.observer
	o.mu.Lock()
	defer o.mu.Unlock()
	now := &object{}
	now.Namespace, now.ResourceVersion = a.namespace, o.newest.ResourceVersion
	o.pending = append(o.pending, change{object: now, grant: &grant{version, most}})
}

// imageVersion is the version in the image of a pod, or of a pod template.
func (o *object) imageVersion() int { return number(strings.TrimPrefix(o.container().Image, "web:")) }

// podsAllowed returns how many pods a version may have, unless it may have all.
func (j *judge) podsAllowed(version int) (pods int, limited bool) {
	most, limited := j.allowed[version]
	return (most.pods*j.largestSize() + 99) / 100, limited && most.pods < 100
}

// checkGates holds whatever a revision gains against its allowance. A version without one, such as the first, may have all.
func (j *judge) checkGates(before scene, c change) {
	const promise = "Gates fail closed"
	if most, limited := j.allowed[c.imageVersion()]; limited && c.rolledOut() {
		j.require(most == approved, promise, "%s says that version %d is rolled out", c.key(), c.imageVersion())
	}
	was, is := j.sharesIn(before), j.sharesIn(j.now)
	for _, revision := range j.now.revisions() {
		hash, version := revision.hash(), j.now.versionOf(revision)
		most, limited := j.allowed[version]
		if !limited || most == approved {
			continue
		}
		j.require(is[hash] <= max(was[hash], most.traffic), promise,
			"version %d gets %d%% of the traffic, and may have %d%%", version, is[hash], most.traffic)

		restored := before[revision.key()] == nil && len(revision.OwnerReferences) == 0
		pods, limited := j.podsAllowed(version)
		j.require(restored || !limited || revision.Spec.Replicas <= max(before.revision(hash).Spec.Replicas, pods), promise,
			"version %d gets %d pods, and may have %d", version, revision.Spec.Replicas, pods)

		unpinned := c.Kind == "Service" && before.get(c.key()).Spec.Selector.Hash != "" && is[""] > was[""]
		j.require(!unpinned || revision.serving() == 0, promise, "%s is unpinned, and so leads to version %d", c.key(), version)
	}
}

// sharesIn goes by the strategy of the last Rollout, because Services and routes outlive it.
func (j *judge) sharesIn(s scene) map[string]int { return s.sharesUnder(j.strategy) }

func (j *judge) largestSize() int { return slices.Max(append(j.recentSizes(), 0)) }
