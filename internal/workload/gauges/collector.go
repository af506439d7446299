package gauges

import (
	"cmp"
	"maps"
	"sync/atomic"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// Collector joins what three caches know of each workload. Scrape it on the leader alone, so that no series is there twice.
type Collector struct {
	// Annotated returns the workloads that have Evenkeel's keys, and the Rollouts that stand in for them.
	Annotated func() []*workload.Object
	// Autoscaled returns what the HPAs say, by their targets. It is nil if autoscaling is off.
	Autoscaled func() map[watch.Ref]Scaling

	rollouts atomic.Pointer[func() map[kube.Key]workload.Size]
}

// Scaling is what an HPA says of its target.
type Scaling struct {
	// Replicas is the target's count as the HPA last read it, or nil. It serves for a workload that no cache has.
	Replicas *int32
	// Bounds is nil for a workload that keeps its own size.
	Bounds *Bounds
	// Loads has each known metric's value over its target, by the metric's name.
	Loads map[string]float64
}

// Bounds are the least and the most replicas that a workload may have now.
type Bounds struct{ Min, Max int32 }

// AddRollouts includes the Rollouts that have none of Evenkeel's keys, until remove is called. Their controller comes and goes.
func (c *Collector) AddRollouts(sizes func() map[kube.Key]workload.Size) (remove func()) {
	c.rollouts.Store(&sizes)
	return func() { c.rollouts.Store(nil) }
}

// known is all that is exported of one workload.
type known struct {
	workload.Size
	Scaling
}

// gather returns the workloads whose replica count is known. A Rollout that stands in for a workload counts as that workload.
func (c *Collector) gather() map[watch.Ref]known {
	objects := map[watch.Ref]*workload.Object{}
	for _, o := range c.Annotated() {
		objects[watch.Ref{Kind: workload.KindOf(o.APIVersion, o.Kind), Key: kube.Key{Namespace: o.Namespace, Name: o.Name}}] = o
	}
	all := c.sizes(objects)
	if c.Autoscaled != nil {
		for ref, scaling := range c.Autoscaled() {
			if o := objects[ref]; o != nil && o.StandsIn() {
				ref.Kind = o.Controller
			}
			size := all[ref].Size
			size.Desired = cmp.Or(size.Desired, scaling.Replicas)
			all[ref] = known{size, scaling}
		}
	}
	maps.DeleteFunc(all, func(_ watch.Ref, w known) bool { return w.Desired == nil })
	return all
}

func (c *Collector) sizes(objects map[watch.Ref]*workload.Object) map[watch.Ref]known {
	all := map[watch.Ref]known{}
	if rollouts := c.rollouts.Load(); rollouts != nil {
		for key, size := range (*rollouts)() {
			all[watch.Ref{Kind: workload.Rollout, Key: key}] = known{Size: size}
		}
	}
	for ref, o := range objects {
		standIn := objects[watch.Ref{Kind: workload.Rollout, Key: ref.Key}]
		switch {
		case o.StandsIn():
			delete(all, ref)
		case o.Move.RolloutScales() && standIn != nil: // Its pods were moved to its Rollout.
			all[ref] = known{Size: standIn.Size}
		default:
			all[ref] = known{Size: o.Size}
		}
	}
	return all
}
