package replicaset

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// restartRecheck is for what no watch shows: a disruption budget that has gained room.
const restartRecheck = 10 * time.Second

// Restart is how far spec.restartAt has been carried out.
type Restart struct {
	Tasks []task.Task
	// Done is true when it has fallen due, and no older pod is left.
	Done bool
	// Blocked is the server's word on the disruption budget that stops it, while no pod is starting that could change that.
	Blocked string
	progress.Pending
}

// Restart evicts the pods that are older than spec.restartAt, within maxUnavailable.
// Scale has added the surge. restartedAt is that of the release's status.
func (s *Set) Restart(replicas int32, restartedAt *metav1.Time) Restart {
	at, now := s.Spec.Rollout.Spec.RestartAt, s.World.Now
	switch {
	case at == nil || at.Equal(restartedAt):
		return Restart{}
	case now.Before(at.Time):
		return Restart{Pending: progress.Pending{Wake: at.Time}}
	case s.Spec.Canary == nil && s.Spec.BlueGreen == nil:
		return Restart{}
	}
	var restart Restart
	var due int32
	for _, pool := range s.pools(replicas) {
		old, room := s.oldPods(pool, at.Time)
		due += int32(len(old))
		for _, pod := range old {
			action := task.Evict{Pod: pod.Name, UID: pod.UID}
			switch failure := s.Failed.Of(action); {
			case failure != nil && failure.Cause == task.Disallowed:
				restart.Pending = restart.AndWait(progress.Wait{For: progress.ForDisruptionBudget, Name: pod.Name, Detail: failure.Message})
				if !slices.ContainsFunc(s.All, func(rs *model.ReplicaSet) bool { return rs.Available < rs.Desired+rs.Surge }) {
					restart.Blocked = failure.Message
				}
			case failure == nil && (!pod.Available || room > 0):
				restart.Tasks = append(restart.Tasks, task.New(action, "it is older than restartAt"))
				if pod.Available {
					room--
				}
			}
		}
	}
	if due == 0 {
		return Restart{Done: true}
	}
	restart.Pending = restart.And(progress.Pending{Wait: progress.Wait{For: progress.ForRestartedPods, Want: due}, Wake: now.Add(restartRecheck)})
	return restart
}

// pool is revisions whose pods can stand in for each other, and the replicas that they stand for.
type pool struct {
	revisions []*model.ReplicaSet
	replicas  int32
}

func (s *Set) pools(replicas int32) (pools []pool) {
	revisions := slices.Compact(slices.Concat([]*model.ReplicaSet{s.Stable, s.Next}, s.Old))
	if s.Spec.Unrouted() {
		return []pool{{revisions, replicas}}
	}
	for _, rs := range revisions {
		pools = append(pools, pool{[]*model.ReplicaSet{rs}, rs.Desired})
	}
	return pools
}

// oldPods returns a pool's pods from before a time, and how many available pods it can lose now.
func (s *Set) oldPods(p pool, before time.Time) (old []model.Pod, room int32) {
	var available int32
	for _, rs := range p.revisions {
		for _, pod := range s.World.Pods {
			if pod.Owner == rs.UID && pod.Available {
				available++
			}
			if pod.Owner == rs.UID && pod.Created.Before(before) {
				old = append(old, pod)
			}
		}
	}
	// Where there can be no surge, one pod at a time has to go without a replacement.
	_, unavailable := s.restartPace(p.replicas)
	if !slices.ContainsFunc(p.revisions, s.maySurge) {
		unavailable = max(unavailable, 1)
	}
	return old, available - (p.replicas - unavailable)
}

// maySurge is true for the revisions that serve. Without a router, more pods of a canary would be more traffic for it.
func (s *Set) maySurge(rs *model.ReplicaSet) bool {
	serves := rs == s.Stable || rs == s.Next && !s.Spec.Unrouted()
	return serves && rs.Desired > 0 && rs.Deadline.IsZero() && s.writable(rs)
}

// surge returns how many pods a revision gets on top of its size while it is restarted, so that they start before any goes.
func (s *Set) surge(rs *model.ReplicaSet, size pods.Size, sizes pods.Sizes) int32 {
	ro := s.Spec.Rollout
	if !ro.Restarting(s.World.Now) || !s.maySurge(rs) || s.Spec.Canary == nil && s.Spec.BlueGreen == nil {
		return 0
	}
	due := slices.ContainsFunc(s.World.Pods, func(pod model.Pod) bool {
		return pod.Created.Before(ro.Spec.RestartAt.Time) && (pod.Owner == rs.UID || sizes.Bounded)
	})
	if !due {
		return 0
	}
	surge, _ := s.restartPace(size.Replicas)
	if sizes.Bounded {
		surge, _ = s.restartPace(sizes.Replicas)
		surge += sizes.Replicas
		for _, other := range sizes.Each {
			surge -= max(other.Replicas, s.ByName(other.Name).Desired)
		}
	}
	return min(max(surge, 0), size.Replicas)
}

func (s *Set) restartPace(replicas int32) (surge, unavailable int32) {
	if canary := s.Spec.Canary; canary != nil {
		return model.Pace(canary.MaxSurge, canary.MaxUnavailable, replicas)
	}
	return model.Pace(nil, s.Spec.BlueGreen.MaxUnavailable, replicas)
}
