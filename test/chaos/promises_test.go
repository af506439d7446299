package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// rescueWindow is how long after a revision's pods have come back its traffic may still be rescued.
// The promise is 10 seconds. The server's times are whole seconds, which can add one.
const rescueWindow = 11 * time.Second

// change is one write, as a watch reported it, or a grant that was recorded after the write of that version.
type change struct {
	*object
	deleted bool
	grant   *grant
}

// judge replays the changes of one namespace in order, and holds each against the promises.
//
// It asks of the operator only what that could know. So it allows for any size that the workload
// has had since the generation in the Rollout's status, for pods that someone has just deleted, and for a
// rescue within rescueWindow of a revision's first pods: no write to a route can depend on a ReplicaSet.
type judge struct {
	now scene
	// sizes holds spec.replicas by generation, and inPlaceSizes the same for a workload that is released in place.
	sizes, inPlaceSizes map[int]int
	// ghosts holds, by hash, the available pods of ReplicaSets that were deleted.
	ghosts map[string]int
	// starved holds the revisions that have had traffic and no pods, until the Rollout's status counts their new ones.
	// The time is when those came, or zero while there are none.
	starved map[string]time.Time
	// allowed holds the latest grant for each version.
	allowed map[int]allowance
	// strategy is the last one that was not ambiguous.
	strategy strategy
	// served is set once the Rollout has had a stable revision.
	served bool
	broken []string
}

func newJudge() *judge {
	return &judge{
		now: scene{}, sizes: map[int]int{}, inPlaceSizes: map[int]int{},
		ghosts: map[string]int{}, starved: map[string]time.Time{}, allowed: map[int]allowance{},
	}
}

func (j *judge) require(holds bool, promise, format string, args ...any) {
	if !holds {
		j.broken = append(j.broken, promise+": "+fmt.Sprintf(format, args...))
	}
}

// take applies a change, and returns the promises that it breaks.
func (j *judge) take(c change) []string {
	if c.grant != nil {
		j.allowed[c.grant.version] = c.grant.allowance
		return nil
	}
	before, was := maps.Clone(j.now), j.now[c.key()]
	edited := was != nil && c.Annotations[editKey] != "" && was.Annotations[editKey] != c.Annotations[editKey]
	c.object = j.inForce(c.object, edited)
	j.broken = nil
	j.noteStarved(c)
	j.remember(c)
	j.checkConfiguration(before, c)
	j.checkOrdinals(before, c)
	j.checkFreeze(before)
	j.checkGroup(before, c)
	switch {
	case c.deleted:
	case was == nil:
		j.checkCreation(c.object)
		j.checkGates(before, c)
	default:
		j.checkGates(before, c)
		j.require(was.theirs == c.theirs || edited, "Only ours", "%s changes from %s to %s", c.key(), was.theirs, c.theirs)
		// A ReplicaSet gets its workload's annotations, and keeps them.
		j.require(c.Annotations[floorKey] == "" || c.Kind == "ReplicaSet" || c.Spec.Replicas >= was.Spec.Replicas,
			"Unknown is not zero", "%s shrinks from %d to %d", c.key(), was.Spec.Replicas, c.Spec.Replicas)
		if j.served && j.now.rollout().Name != "" {
			j.checkGains(before, c.written)
			j.checkShrinking(was, c.object)
			j.checkAbort(before)
		}
	}
	return j.broken
}

// inForce reads past two mistakes of users, which release the operator from nothing. After an ambiguous strategy the last
// one still holds. A revision whose pin a user has removed must keep its pods, and gains nothing when the pin is put back.
func (j *judge) inForce(stored *object, edited bool) *object {
	o := *stored
	if o.key() == "Rollout/web" && o.Spec.Strategy.ambiguous() {
		o.Spec.Strategy = j.strategy
	}
	if o.Kind == "Service" && edited && o.Spec.Selector.Hash == "" {
		o.Spec.Selector = j.now.get(o.key()).Spec.Selector
	}
	return &o
}

// noteStarved looks at the scene before a change.
func (j *judge) noteStarved(c change) {
	shares := j.now.shares()
	counted := c.key() == "Rollout/web" && c.Status.AvailableReplicas >= j.now.serving()
	maps.DeleteFunc(j.starved, func(hash string, _ time.Time) bool { return counted || shares[hash] == 0 })
	for hash, share := range shares {
		if share > 0 && j.now.revision(hash).serving() == 0 {
			j.starved[hash] = time.Time{}
		}
	}
	if back, starved := j.starved[c.hash()]; starved && back.IsZero() && !c.deleted && c.serving() > 0 {
		j.starved[c.hash()] = c.written
	}
}

func (j *judge) remember(c change) {
	j.now[c.key()] = c.object
	if c.deleted {
		delete(j.now, c.key())
	}
	inPlace := c.key() == "Deployment/web" || c.key() == "StatefulSet/web"
	switch hash := c.hash(); {
	case c.key() == "Rollout/web" && c.deleted:
		clear(j.sizes) // The next one starts at the first generation.
	case c.key() == "Rollout/web":
		j.strategy, j.served = c.Spec.Strategy, j.served || c.Status.StableRS != ""
		j.sizes[int(c.Generation)] = c.Spec.Replicas
		maps.DeleteFunc(j.sizes, func(generation, _ int) bool { return generation < number(c.Status.ObservedGeneration.String()) })
		maps.DeleteFunc(j.inPlaceSizes, func(generation, _ int) bool { return generation < number(c.Status.WorkloadObservedGeneration) })
	case inPlace && c.deleted:
		clear(j.inPlaceSizes)
	case inPlace:
		j.inPlaceSizes[int(c.Generation)] = c.Spec.Replicas
	case hash != "" && c.deleted && c.serving() > 0:
		j.ghosts[hash] = c.serving()
	case c.Kind == "ReplicaSet":
		delete(j.ghosts, hash)
	}
}

// need is how many pods carry all traffic.
func (j *judge) need() int { return slices.Min(append(j.recentSizes(), j.now.rollout().Spec.Replicas)) }

// recentSizes are those that the operator or Kubernetes may be acting on.
func (j *judge) recentSizes() []int {
	sizes := slices.AppendSeq(slices.Collect(maps.Values(j.sizes)), maps.Values(j.inPlaceSizes))
	if workload := j.now.inPlace(); workload.Name != "" {
		sizes = append(sizes, workload.Spec.Replicas)
	}
	return sizes
}

func (j *judge) checkCreation(created *object) {
	for _, other := range j.now {
		target := other.Spec.ScaleTargetRef.Name
		j.require(other == created || target == "" || target != created.Spec.ScaleTargetRef.Name, "Always scaling", "%s and %s fight over %s", other.key(), created.key(), target)
	}
}

func (j *judge) checkGains(before scene, at time.Time) {
	was, is := before.shares(), j.now.shares()
	rescue := true // Traffic may leave a revision that has no pods for one that has too few.
	for hash, share := range was {
		back, starved := j.starved[hash]
		rescue = rescue && (is[hash] >= share || starved && (back.IsZero() || at.Sub(back) <= rescueWindow))
	}
	for hash, share := range is {
		pods := j.now.revision(hash).serving() + j.ghosts[hash]
		j.require(hash == "" || share <= was[hash] || 100*pods >= share*j.need() || rescue && pods > 0,
			"Capacity first", "%s gets %d%% of the traffic with %d available pods, for %d replicas", hash, share, pods, j.need())
	}
}

func (j *judge) checkShrinking(was, is *object) {
	hash := is.hash()
	if hash == "" || is.Spec.Replicas >= was.Spec.Replicas {
		return
	}
	share := j.now.shares()[hash]
	j.require(100*is.Spec.Replicas >= share*j.need(), "Capacity first", "%s shrinks to %d with %d%% of the traffic, for %d replicas", hash, is.Spec.Replicas, share, j.need())
	if !j.now.paced() || is.serving() == was.serving() {
		return
	}
	pods := j.now.serving()
	for _, ghost := range j.ghosts {
		pods += ghost
	}
	// Every canary without a router has maxUnavailable: 0.
	j.require(pods >= j.need(), "Capacity first", "%s shrinks and leaves %d available pods, for %d replicas", hash, pods, j.need())
}

func (j *judge) checkAbort(before scene) {
	status := j.now.rollout().Status
	hash := status.CurrentPodHash
	if !status.Abort || status.AbortedAt == "" || j.now.revision(status.StableRS).Name == "" {
		return
	}
	j.require(j.now.shares()[hash] <= before.shares()[hash], "Abort wins", "the aborted %s gains traffic", hash)
	j.require(before.revision(hash).Spec.Replicas > 0 || j.now.revision(hash).Spec.Replicas == 0, "Abort wins", "the aborted %s gets pods again", hash)
}
