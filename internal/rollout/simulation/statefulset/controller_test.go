package statefulset

import (
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/status"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// view is what Evenkeel's caches hold.
type view struct {
	set       *model.Workload
	revisions []model.ReplicaSet
	pods      []model.StatefulPod
}

func (c *cluster) view() view {
	v := view{set: c.digest, revisions: slices.Clone(c.revisions)}
	for _, index := range c.indexes() {
		v.pods = append(v.pods, c.pods[index].StatefulPod)
	}
	return v
}

// controller is Evenkeel's reconciler.
type controller struct {
	*run
	cached view
	memory model.Memory
	// wakeAt is when the last pass asked for another, and seen is the cluster's version when it began.
	wakeAt time.Time
	seen   int
}

const maxRounds = 100

// outcome is what became of a task.
type outcome int

const (
	done outcome = iota
	conflict
	disallowed
)

// due reports whether a watch or a timer calls for a pass. So a plan that forgets its timer never finishes.
func (c *controller) due() bool {
	return c.seen != c.version || !c.wakeAt.IsZero() && !c.now.Before(c.wakeAt)
}

// catchUp lets each cache follow the cluster, or lag. It reports whether all have followed.
func (c *controller) catchUp() bool {
	live, all := c.view(), true
	follows := func() bool {
		lags := c.disturbs(0.2)
		all = all && !lags
		return !lags
	}
	if follows() {
		c.cached.set = live.set
	}
	if follows() {
		c.cached.revisions = live.revisions
	}
	if follows() {
		c.cached.pods = live.pods
	}
	return all
}

// pass reconciles, and reports whether it saw the cluster as it is and left nothing to do.
func (c *controller) pass() (clean bool) {
	var outcomes task.Outcomes
	began, fresh := c.version, c.catchUp()
	c.seen = 0 // Unless it comes to a good end, it is tried again.
	for range maxRounds {
		w := model.World{Now: c.now, Rollout: c.rollout, Memory: c.memory}
		w.SetStatefulSet(c.cached.set, c.cached.revisions, c.cached.pods)
		w.Former = model.FormerOf(&w)
		next := plan.Next(w, outcomes)
		if len(next.Tasks) == 0 && next.Change == status.Unchanged {
			if c.memory, c.wakeAt = next.Memory, (time.Time{}); next.Wake > 0 {
				c.wakeAt = c.now.Add(next.Wake)
			}
			if clean = fresh && !slices.ContainsFunc(outcomes.Failed, func(f task.Failure) bool { return f.Cause != task.Disallowed }); clean {
				c.seen = began
			}
			return clean && began == c.version
		}
		if c.disturbs(0.03) {
			c.say("Evenkeel is killed")
			c.cached, c.memory = c.view(), model.Memory{}
			return false
		}
		if len(next.Tasks) == 0 {
			c.promises.beforeStatus(&w, &next.Status)
			c.editRollout(func(ro *model.Rollout) { ro.Status = next.Status })
			c.memory, c.recorded = next.Memory, false
			c.say("status: %s (%s), waiting for %s", next.Status.Phase, next.Status.Message, next.Wait)
		} else if !c.perform(&w, next.Tasks, &outcomes) {
			return false
		}
	}
	c.promises.fail("a pass does not end")
	return false
}

// perform does tasks up to the first that fails, and reports whether the pass may go on.
func (c *controller) perform(w *model.World, tasks []task.Task, outcomes *task.Outcomes) bool {
	for _, t := range tasks {
		c.meanwhile()
		failure := task.Failure{Action: t.Action, Cause: pick(c.random, task.Transient, task.Refused)}
		if !c.disturbs(0.05) {
			switch c.apply(w, c.sabotage.rewrite(t.Action), outcomes) {
			case done:
				continue
			case conflict:
				return false
			case disallowed:
				failure.Cause = task.Disallowed
			}
		}
		c.say("cannot %s", t.Action)
		outcomes.Failed = append(outcomes.Failed, failure)
		break
	}
	return true
}

func (c *controller) apply(w *model.World, action task.Action, outcomes *task.Outcomes) outcome {
	switch a := action.(type) {
	case task.ReadStatefulSet, task.ListReplicaSets:
		if outcomes.Listed = true; !c.sabotage.trustsCaches {
			c.cached = c.view()
		}
		return done
	case task.SetReplicas:
		c.editRollout(func(ro *model.Rollout) { ro.Spec.Replicas, ro.Generation = &a.To, ro.Generation+1 })
		return done
	case task.Annotate:
		c.editRollout(func(ro *model.Rollout) {
			ro.Annotations = maps.Clone(ro.Annotations)
			maps.Copy(ro.Annotations, a.Annotations)
		})
		return done
	case task.Record:
		c.revisions[slices.IndexFunc(c.revisions, func(r model.ReplicaSet) bool { return r.Name == a.ReplicaSet.Name })].Record = &a.Record
		c.cached.revisions = slices.Clone(c.revisions)
		c.version++
		return done
	}
	c.say("%s: %s", action, c.picture())
	result := c.write(w, action)
	c.cached.pods = c.view().pods
	return result
}

// write carries out an action on the StatefulSet or its pods.
func (c *controller) write(w *model.World, action task.Action) outcome {
	switch a := action.(type) {
	case task.SetPartition:
		if p := c.byUID(a.Replaces.UID); p != nil && !c.budgetAllows(p) {
			return disallowed
		}
		return c.editSet(w, true, func(set *appsv1.StatefulSet) {
			c.promises.beforePartition(a.To)
			*set = *inplace.WithPartition(set, a.To, w.StatefulSet().OwnPartition)
		})
	case task.ReportStatefulSet:
		return c.editSet(w, false, func(set *appsv1.StatefulSet) {
			c.promises.beforeCurrentRevision(a.Stable)
			if a.Counts != nil {
				set.Status = apiStatus(*a.Counts)
			}
			set.Status.CurrentRevision = a.Stable
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, inplace.KeyStableRevision, a.Stable)
		})
	case task.Evict:
		return c.remove(w, c.byUID(a.UID), func(p *pod) outcome {
			if !c.budgetAllows(p) && !c.sabotage.deletes {
				return disallowed
			}
			return done
		})
	case task.DeletePod:
		return c.remove(w, c.byUID(a.Pod.UID), func(p *pod) outcome {
			if p.ResourceVersion != a.Pod.ResourceVersion || c.sabotage.onlyEvicts {
				return conflict
			}
			return done
		})
	case task.LabelPods:
		for _, planned := range a.Pods {
			if p := c.byUID(planned.UID); p != nil {
				p.Label, p.ResourceVersion = model.RevisionHash(planned.Revision), c.nextVersion()
			}
		}
	default:
		c.promises.fail("a StatefulSet has no use for %T", action)
	}
	return done
}

func (c *controller) editSet(w *model.World, spec bool, change func(*appsv1.StatefulSet)) outcome {
	if w.StatefulSet().ResourceVersion != c.set.ResourceVersion {
		return conflict
	}
	c.edit(spec, change)
	c.cached.set = c.digest
	return done
}

func (c *controller) remove(w *model.World, p *pod, admit func(*pod) outcome) outcome {
	if p == nil || p.Leaving {
		return done
	}
	result := admit(p)
	if result == done {
		c.promises.beforeRemoval(w, p)
		c.terminate(p)
	}
	return result
}

func (r *run) editRollout(change func(*model.Rollout)) {
	edited := *r.rollout
	change(&edited)
	r.version++
	edited.ResourceVersion, r.rollout = strconv.Itoa(r.version), &edited
}
