package statefulset

import (
	"cmp"
	"time"

	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
)

// move is the one thing to do next to a StatefulSet's pods.
type move struct {
	// partition is where that must be first.
	partition int32
	// pod is the one to be replaced, or nil.
	pod *model.StatefulPod
	how means
	why string
	// wait says why no pod is replaced, although one is due.
	wait progress.Wait
}

// means is how a pod is removed.
type means int

const (
	// byKubernetes leaves it to the StatefulSet controller, which replaces a pod at the partition once all pods are available.
	byKubernetes means = iota
	byEviction
	// byAnyMeans deletes a pod that is not ready if its eviction fails. A budget that it has used up would keep it for ever.
	byAnyMeans
)

const (
	whyForward   = "it is to run the new revision"
	whyBack      = "it is to run the stable revision"
	whyCondemned = "it is not ready, and may hold up the scale-down that is to remove it"
	whyRestart   = "it is older than restartAt"
)

var stay = move{partition: inplace.ClosedPartition}

// row is a StatefulSet's pods by their indexes, beside what the release asks of them.
type row struct {
	*Set
	// goal is how many are to run the newest revision, unless that is the stable one.
	goal int32
	// at has the pods that will stay: those within the StatefulSet's size that are not leaving.
	at map[int32]*model.StatefulPod
}

func (s *Set) row(goal int32) row {
	r := row{Set: s, goal: goal, at: map[int32]*model.StatefulPod{}}
	for i, pod := range s.World.Ordinals.Pods {
		if !pod.Leaving && !r.condemned(&pod) {
			r.at[pod.Index] = &s.World.Ordinals.Pods[i]
		}
	}
	return r
}

// next chooses the move. Pods that are not ready go first: that costs no capacity, and Kubernetes may be waiting for them.
func (r row) next() move {
	if r.Release.StandingIn() {
		return stay // A pod that went could only come back as the aborted revision.
	}
	if m, found := r.mend(); found {
		return m
	}
	if opening := r.opening(); opening != inplace.ClosedPartition {
		return move{partition: opening}
	}
	if r.advancing() {
		return r.inTurn(move{partition: r.top(), pod: r.at[r.top()], how: byKubernetes, why: whyForward})
	}
	if pod := r.highest(func(pod *model.StatefulPod) bool { return !r.condemned(pod) && r.stray(pod) }); pod != nil {
		return r.inTurn(move{partition: inplace.ClosedPartition, pod: pod, how: byEviction, why: whyBack})
	}
	return r.restart()
}

// mend removes the highest pod that is not ready and has to change its revision. A stable one may only be in passing trouble and
// still count for its application, so it takes its turn and keeps to its budgets, unless the release has been promoted fully.
func (r row) mend() (_ move, found bool) {
	m := move{partition: r.opening(), how: byAnyMeans, why: whyBack}
	m.pod = r.highest(func(pod *model.StatefulPod) bool {
		return !pod.Ready() && (r.stray(pod) || r.Release.Status.PromoteFull && (r.wanted(pod.Index) || r.condemned(pod)))
	})
	if m.pod == nil {
		m.pod, m.how = r.highest(func(pod *model.StatefulPod) bool { return !pod.Ready() && r.wanted(pod.Index) }), byEviction
	}
	if m.pod == nil || m.how == byEviction && r.inTurn(m).pod == nil {
		return stay, false
	}
	if r.wanted(m.pod.Index) {
		m.partition, m.why = min(m.partition, m.pod.Index), whyForward
	} else if r.condemned(m.pod) {
		m.why = whyCondemned
	}
	return r.afterLeavers(m), true
}

// restart replaces the pods that are older than spec.restartAt.
func (r row) restart() move {
	unready := r.highest(func(pod *model.StatefulPod) bool { return r.due(pod) && !pod.Ready() })
	m := move{partition: inplace.ClosedPartition, pod: cmp.Or(unready, r.highest(r.due)), how: byEviction, why: whyRestart}
	if m.pod == nil {
		return stay
	}
	// A canary pod comes back as one, unless the partition would take stable pods with it.
	if r.goal > 0 && r.Match() == r.Next && m.pod.Index > r.top() {
		m.partition = m.pod.Index
	}
	if unready != nil {
		return r.afterLeavers(m)
	}
	return r.inTurn(m)
}

// advancing reports whether more pods are to get the newest revision. The partition can give them only that of the pod template.
func (r row) advancing() bool { return r.Next.Desired < r.goal && r.Match() == r.Next }

func (r row) isCanary(index int32) bool {
	return r.at[index] != nil && r.at[index].Revision == r.Next.Name
}

// top returns the highest index that has no pod of the newest revision, or -1. A partition there is open to that index alone.
func (r row) top() int32 {
	index := r.Spec.Replicas - 1
	for index >= 0 && r.isCanary(index) {
		index--
	}
	return index
}

// wanted reports whether an index may get the newest revision now. Once all are to have it, any may.
func (r row) wanted(index int32) bool {
	if !r.advancing() || index < 0 || index >= r.Spec.Replicas || r.isCanary(index) {
		return false
	}
	return r.goal == r.Spec.Replicas || index == r.top()
}

// opening returns the partition for the wanted pods that Kubernetes is about to start. It stays closed for one that
// must wait for others, since a scale-up or a new pod template would find it open for all that time.
func (r row) opening() int32 {
	if !r.advancing() {
		return inplace.ClosedPartition
	}
	index := r.top()
	switch {
	case r.statefulSet().Ordered:
		index = r.firstIndex(func(pod *model.StatefulPod) bool { return pod == nil || !pod.Available })
	case r.goal == r.Spec.Replicas:
		index = r.firstIndex(func(pod *model.StatefulPod) bool { return pod == nil })
	}
	if r.at[index] == nil && r.wanted(index) {
		return index
	}
	return inplace.ClosedPartition
}

// stray reports whether a pod is to go back to the stable revision.
func (r row) stray(pod *model.StatefulPod) bool {
	return pod.Revision != r.Stable.Name && (pod.Revision != r.Next.Name || r.Next.Desired > r.goal || r.condemned(pod))
}

// condemned reports whether a scale-down is to remove a pod.
func (s *Set) condemned(pod *model.StatefulPod) bool {
	return pod.Index < 0 || pod.Index >= s.Spec.Replicas
}

// due reports whether a pod has yet to be restarted.
func (s *Set) due(pod *model.StatefulPod) bool {
	ro := s.Spec.Rollout
	if at := ro.Spec.RestartAt; !ro.Restarting(s.World.Now) || at.Equal(s.Release.Status.RestartedAt) {
		return false
	}
	return !s.condemned(pod) && !pod.Leaving && pod.Created.Before(ro.Spec.RestartAt.Time)
}

// inTurn returns a move that takes a pod away, once every other pod is available and no scale-down is under way.
func (r row) inTurn(m move) move {
	down := r.firstIndex(func(pod *model.StatefulPod) bool { return pod == nil || !pod.Available && pod != m.pod })
	if down >= 0 {
		return move{partition: inplace.ClosedPartition, wait: progress.Wait{For: progress.ForPod, Name: r.podName(down)}}
	}
	for _, pod := range r.World.Ordinals.Pods {
		if r.condemned(&pod) {
			return move{partition: inplace.ClosedPartition, wait: progress.Wait{For: progress.ForPodToEnd, Name: pod.Name}}
		}
	}
	return m
}

// afterLeavers returns a move that takes an unready pod away, once no other is terminating. One that outstays its grace period is not waited for.
func (r row) afterLeavers(m move) move {
	for _, pod := range r.World.Ordinals.Pods {
		if r.World.Now.Before(overdue(&pod)) {
			return move{partition: r.opening(), wait: progress.Wait{For: progress.ForPodToEnd, Name: pod.Name}}
		}
	}
	return m
}

// overdue returns when a terminating pod counts as stuck, as on a node that is down. It is long past for any other pod.
func overdue(pod *model.StatefulPod) time.Time {
	const kubeletLag = 10 * time.Second
	return pod.GoneBy.Add(kubeletLag)
}

// highest returns the pod with the highest ordinal that is not leaving and passes a test, or nil.
func (r row) highest(test func(*model.StatefulPod) bool) *model.StatefulPod {
	for i := range r.World.Ordinals.Pods {
		if pod := &r.World.Ordinals.Pods[i]; !pod.Leaving && test(pod) {
			return pod
		}
	}
	return nil
}

// firstIndex returns the lowest index whose pod, which is nil where there is none, passes a test. It returns -1 if none does.
func (r row) firstIndex(test func(*model.StatefulPod) bool) int32 {
	for index := range r.Spec.Replicas {
		if test(r.at[index]) {
			return index
		}
	}
	return -1
}
