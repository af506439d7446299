package statefulset

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/pods/replicaset"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// ReasonReplacing is the reason of the Event that tells of a pod that is to change its revision, or is restarted.
const ReasonReplacing event.Reason = "ReplacingPod"

// No watch shows that a disruption budget has gained room. It does so a moment after a pod has become ready.
const budgetRecheck, budgetLag = 10 * time.Second, time.Second

// Scale implements pods.Scaler. It also carries out a restart, which must take its turn with the release.
func (s *Set) Scale(sizes pods.Sizes) ([]task.Task, progress.Wait) {
	set := s.statefulSet()
	if set.Deleting || !set.Held || !set.Rolling {
		return nil, progress.Wait{}
	}
	if !s.Stable.Exists() {
		tasks, _ := s.carryOut(stay)
		return tasks, progress.Wait{}
	}
	var goal int32
	if at := slices.IndexFunc(sizes.Each, func(size pods.Size) bool { return size.Name == s.Next.Name }); at >= 0 && s.Next != s.Stable {
		goal = sizes.Each[at].Replicas
	}
	m := s.row(goal).next()
	if m.pod != nil && set.Status.CurrentRevision != s.Stable.Name {
		m = stay // The pod might come back as another revision.
	}
	tasks, failure := s.carryOut(m)
	if failure != nil {
		tasks, _ = s.carryOut(stay)
	}
	if failure != nil && failure.Cause == task.Disallowed {
		m.wait = progress.Wait{For: progress.ForDisruptionBudget, Name: m.pod.Name, Detail: failure.Message}
	}
	if len(tasks) == 0 {
		tasks = slices.Concat(s.report(), s.label())
	}
	return tasks, m.wait
}

// carryOut returns the next write of a move, or else the failure that has stopped it in this pass.
func (s *Set) carryOut(m move) ([]task.Task, *task.Failure) {
	var writes []task.Task
	if s.statefulSet().Partition != m.partition {
		writes = append(writes, setPartition(m))
	}
	if m.pod != nil && m.how != byKubernetes {
		writes = append(writes, s.removal(m))
	}
	for _, write := range writes {
		if failure := s.Failed.Of(write.Action); failure != nil {
			return nil, failure
		}
	}
	switch {
	case len(writes) == 0:
		return nil, nil
	case m.partition == inplace.ClosedPartition && s.statefulSet().Partition != m.partition:
		return writes[:1], nil // Closing is safe whatever a cache says.
	}
	return s.confirmed(writes[0]), nil
}

func setPartition(m move) task.Task {
	action := task.SetPartition{To: m.partition}
	switch {
	case m.partition == inplace.ClosedPartition:
		return task.New(action, "no pod is due for the new revision just now")
	case m.pod == nil || m.how == byAnyMeans:
		return task.New(action, "Kubernetes is to start that pod on the new revision")
	}
	if action.Replaces = (task.Evict{Pod: m.pod.Name, UID: m.pod.UID}); m.how == byKubernetes {
		return task.New(action, m.why, replacing(m))
	}
	return task.New(action, m.why)
}

// removal evicts a move's pod, or deletes one that is not ready and could not be evicted. It respects a policy that forbids the eviction.
func (s *Set) removal(m move) task.Task {
	eviction := task.Evict{Pod: m.pod.Name, UID: m.pod.UID}
	if failure := s.Failed.Of(eviction); failure != nil && m.how == byAnyMeans && failure.Cause != task.Refused {
		told := event.Normalf(ReasonReplacing, "Deleted pod %s, which was not ready and could not be evicted: %s", m.pod.Name, m.why)
		return task.New(task.DeletePod{Pod: *m.pod}, m.why, told)
	}
	return task.New(eviction, m.why, replacing(m))
}

func replacing(m move) event.Event {
	return event.Normalf(ReasonReplacing, "Replacing pod %s: %s", m.pod.Name, m.why)
}

func (s *Set) podName(index int32) string {
	return fmt.Sprintf("%s-%d", s.Spec.Rollout.Name, int64(s.statefulSet().FirstOrdinal)+int64(index))
}

// disallowed returns what a disruption budget has refused in this pass, or nil.
func (s *Set) disallowed() *task.Failure {
	if at := slices.IndexFunc(s.Failed, func(failure task.Failure) bool { return failure.Cause == task.Disallowed }); at >= 0 {
		return &s.Failed[at]
	}
	return nil
}

// Blocked says which pod cannot change its revision and why, if what Scale waits for is a disruption budget that will not make room by itself.
func (s *Set) Blocked(wait progress.Wait) string {
	if wait.For != progress.ForDisruptionBudget || s.justReady() {
		return ""
	}
	return fmt.Sprintf("Pod %s cannot be replaced: %s", wait.Name, wait.Detail)
}

// Restart says how far spec.restartAt has been carried out. Scale does the work.
func (s *Set) Restart(_ int32, restartedAt *metav1.Time) replicaset.Restart {
	at := s.Spec.Rollout.Spec.RestartAt
	switch {
	case at == nil || at.Equal(restartedAt):
		return replicaset.Restart{}
	case s.World.Now.Before(at.Time):
		return replicaset.Restart{Pending: progress.Pending{Wake: at.Time}}
	}
	wait := progress.Wait{For: progress.ForRestartedPods}
	for _, pod := range s.World.Ordinals.Pods {
		if s.due(&pod) {
			wait.Want++
		}
	}
	if wait.Want == 0 {
		return replicaset.Restart{Done: true}
	}
	restart := replicaset.Restart{Pending: progress.Pending{Wait: wait}}
	if failure := s.disallowed(); failure != nil && !s.justReady() {
		restart.Blocked = failure.Message
	}
	return restart
}

// justReady reports whether a pod has become ready so lately that a disruption budget may not count it yet.
func (s *Set) justReady() bool {
	for _, pod := range s.World.Ordinals.Pods {
		if pod.Ready() && s.World.Now.Sub(pod.ReadySince) < budgetRecheck {
			return true
		}
	}
	return false
}

// Wake returns when the pods are to be looked at again although none has changed, or zero for never.
func (s *Set) Wake() time.Time {
	var pending progress.Pending
	now := s.World.Now
	if s.disallowed() != nil {
		if pending.Wake = now.Add(budgetRecheck); s.justReady() {
			pending.Wake = now.Add(budgetLag)
		}
	}
	for _, pod := range s.World.Ordinals.Pods {
		if pod.Ready() && !pod.Available && !pod.Leaving {
			pending = pending.AndWake(pod.ReadySince.Add(s.statefulSet().MinReady))
		}
		if now.Before(overdue(&pod)) {
			pending = pending.AndWake(overdue(&pod))
		}
	}
	return pending.Wake
}
