package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// This file is a model of Kubernetes' Deployment controller, for the strategy RollingUpdate. Like the real one, it
// gives up on a Deployment at the first write that is refused, which is mostly before it has come to the status.
// It deletes no old ReplicaSets: the policy refuses that for those that were taken up.

// The reasons of a Deployment's Progressing condition.
const (
	reasonUpdated     = v1alpha1.ReasonReplicaSetUpdated
	reasonTimedOut    = v1alpha1.ReasonProgressDeadlineExceeded
	reasonAvailable   = v1alpha1.ReasonNewReplicaSetAvailable
	reasonCreated     = "NewReplicaSetCreated"
	reasonFound       = "FoundNewReplicaSet"
	reasonCreateError = "ReplicaSetCreateError"
	reasonPaused      = "DeploymentPaused"
	reasonResumed     = "DeploymentResumed"
)

// syncDeployment reports whether the Deployment controller has changed anything, or has yet to take its turn.
func (s *sim) syncDeployment() (busy bool) {
	if s.deployment == nil {
		return false
	}
	if s.noteEveryPod(); s.chance(s.disorder) { // This follows each write of the planner's.
		return true
	}
	before, writes := s.deployment, s.writes
	for _, rs := range s.sets {
		if rs.stored.Owner == "" {
			rs.update(func(st *model.ReplicaSet) { st.Owner = s.deployment.uid })
			s.wroteAsKubernetes("adopts " + rs.stored.Name)
		}
	}
	s.reportPause()
	switch current := s.currentSet(); {
	case current != nil && !s.annotate(current):
	case s.deployment.paused || s.scalingEvent():
		if s.scaleOnly(current) {
			s.writeStatus(func(d *deployment) { d.status = s.counted(current) })
		}
	default:
		s.rollingUpdate(current)
	}
	if s.deployment != before {
		s.wroteAsKubernetes(statusWrite)
	}
	return s.writes != writes
}

func (s *sim) wroteAsKubernetes(what string) {
	if s.writes++; what != statusWrite {
		s.note("Kubernetes %s", what)
	}
	s.checkRepeats(what)
	s.checkDeploymentStatus(false)
}

// admitted notes a write that the policy refuses, but not the tries that follow it.
func (s *sim) admitted(allowed bool, what string) bool {
	if !allowed && !slices.Contains(s.refusals, what) {
		s.refusals = append(s.refusals, what)
		s.note("Kubernetes may not %s", what)
	}
	return allowed
}

func (s *sim) setProgressing(reason string) {
	s.writeStatus(func(d *deployment) { d.status.Progressing = reason })
}

// writeStatus is a write of the Deployment controller's, which the policy may refuse.
func (s *sim) writeStatus(change func(*deployment)) {
	before := s.deployment
	if s.updateDeployment(change); !policyAllowsStatus(before, s.deployment) {
		s.deployment = before
	}
	s.require(!before.onCopies || before.failed() || !s.deployment.failed(), "Kubernetes carries a failure over to a new generation")
}

func (s *sim) reportPause() {
	switch d := s.deployment; {
	case d.paused && d.status.Progressing != reasonTimedOut:
		s.setProgressing(reasonPaused)
	case !d.paused && d.status.Progressing == reasonPaused:
		s.setProgressing(reasonResumed)
	}
}

// owned returns the Deployment's ReplicaSets, oldest first.
func (s *sim) owned() []*replicaSet {
	return slices.DeleteFunc(slices.Clone(s.sets), func(rs *replicaSet) bool { return rs.stored.Owner != s.deployment.uid })
}

func (s *sim) active() []*replicaSet {
	return slices.DeleteFunc(s.owned(), func(rs *replicaSet) bool { return rs.replicas() == 0 })
}

func (rs *replicaSet) replicas() int32 { return rs.stored.Desired + rs.stored.Surge }

// runsTemplate compares pod templates as Kubernetes does, to which rollouts-pod-template-hash is a label like any other.
func (s *sim) runsTemplate(rs *replicaSet) bool {
	return podOf(rs.image) == podOf(s.deployment.image) && !rs.stored.OnCopies() && rs.stored.Native != s.deployment.rolloutsLabel
}

// currentSet returns the oldest ReplicaSet that runs the pod template, or nil.
func (s *sim) currentSet() *replicaSet {
	for _, rs := range s.sets {
		if rs.stored.Owner == s.deployment.uid && s.runsTemplate(rs) {
			return rs
		}
	}
	return nil
}

func (s *sim) numberAfterOthers(current *replicaSet) (number int64) {
	for _, rs := range s.owned() {
		if rs != current {
			number = max(number, rs.number)
		}
	}
	return number + 1
}

// annotate gives the pod template's ReplicaSet the highest revision number, and copies of the Deployment's annotations.
func (s *sim) annotate(rs *replicaSet) bool {
	d := s.deployment
	if !s.admitted(s.policyAllowsCopy(rs), "copy records to "+rs.stored.Name) {
		return false
	}
	rs.copied = marks{cmp.Or(d.state, rs.copied.state), cmp.Or(d.move, rs.copied.move), d.onCopies || rs.copied.onCopies}
	if number := s.numberAfterOthers(rs); rs.number < number {
		if rs.number = number; !cached(rs.stored) {
			rs.update(func(st *model.ReplicaSet) { st.Revision = number })
		}
		s.wroteAsKubernetes(fmt.Sprintf("gives %s the revision number %d", rs.stored.Name, number))
	}
	s.setProgressing(cmp.Or(d.status.Progressing, reasonFound))
	return true
}

// scalingEvent reports whether a ReplicaSet with pods was last sized for other replicas.
func (s *sim) scalingEvent() bool {
	return slices.ContainsFunc(s.active(), func(rs *replicaSet) bool {
		return rs.stored.DeploymentSizedFor > 0 && rs.stored.DeploymentSizedFor != s.deployment.replicas
	})
}

// resize reports whether a ReplicaSet has the size afterwards.
func (s *sim) resize(rs *replicaSet, size int32) bool {
	return rs.replicas() == size || s.writeSize(rs, size)
}

// writeSize also writes down the replicas that the size is for.
func (s *sim) writeSize(rs *replicaSet, size int32) bool {
	was, replicas := rs.replicas(), s.deployment.replicas
	if was == size && rs.stored.DeploymentSizedFor == replicas {
		return true
	}
	if !s.admitted(s.policyAllowsSize(rs, size), "scale "+rs.stored.Name) {
		return false
	}
	rs.update(func(st *model.ReplicaSet) {
		if st.Surge >= size {
			st.Surge = 0
		}
		st.Desired, st.DeploymentSizedFor, st.Observed = size-st.Surge, replicas, st.Observed && was == size
	})
	s.sizedAt[rs.stored.Hash] = replicas
	s.wroteAsKubernetes(fmt.Sprintf("scales %s from %d to %d", rs.stored.Name, was, size))
	if rs.stored.ScaledBy == "" && s.deployment.hasKeys && rs == s.currentSet() && !s.mayBeStable(rs.image) {
		s.gateFromNow() // The policy cannot stop a return to a ReplicaSet that Evenkeel has yet to take up.
	}
	s.checkKubernetesSize(rs, was)
	return true
}

// scaleOnly follows replicas, and rolls nothing out. It reports whether every write was accepted.
func (s *sim) scaleOnly(current *replicaSet) bool {
	owned, active, replicas := s.owned(), s.active(), s.deployment.replicas
	switch {
	case len(owned) == 0:
		return true
	case len(active) == 0:
		return s.resize(cmp.Or(current, owned[len(owned)-1]), replicas)
	case len(active) == 1:
		return s.resize(active[0], replicas)
	case current != nil && current.replicas() == replicas && current.stored.DeploymentSizedFor == replicas && current.stored.Available == replicas:
		return !slices.ContainsFunc(active, func(rs *replicaSet) bool { return rs != current && !s.resize(rs, 0) })
	}
	// Each keeps its part of replicas plus maxSurge, and the largest takes what rounding leaves.
	surge, _ := s.deployment.pace()
	room, sum := replicas+surge*min(replicas, 1), sumOf(active, (*replicaSet).replicas)
	slices.SortStableFunc(active, func(a, b *replicaSet) int { return cmp.Compare(b.replicas(), a.replicas()) })
	part := func(rs *replicaSet) int32 { return rs.replicas() * room / sum }
	return s.writeSize(active[0], room-sumOf(active[1:], part)) &&
		!slices.ContainsFunc(active[1:], func(rs *replicaSet) bool { return !s.writeSize(rs, part(rs)) })
}

func sumOf(sets []*replicaSet, count func(*replicaSet) int32) (sum int32) {
	for _, rs := range sets {
		sum += count(rs)
	}
	return sum
}

func (s *sim) rollingUpdate(current *replicaSet) {
	replicas := s.deployment.replicas
	surge, _ := s.deployment.pace()
	room := max(replicas+surge-sumOf(s.owned(), (*replicaSet).replicas), 0)
	if current == nil {
		if current = s.createAsKubernetes(min(room, replicas)); current == nil {
			return
		}
	} else if size := min(current.replicas()+room, replicas); size == current.replicas() {
		s.shrinkOld(current)
	} else if !s.resize(current, size) {
		return
	}
	s.reportProgress(current)
}

// createAsKubernetes returns nil if the policy refuses.
func (s *sim) createAsKubernetes(size int32) *replicaSet {
	d, number := s.deployment, s.numberAfterOthers(nil)
	hash := "k8s" + d.image + "hash"      // Kubernetes hashes in another way than Evenkeel.
	for n := 1; s.set(hash) != nil; n++ { // That one's pod template differs by a label.
		hash = fmt.Sprint("k8s", d.image, "twin", n)
	}
	s.images[hash] = d.image
	if !s.admitted(s.policyAllowsCreation(number, size), "create web-"+hash) {
		s.setProgressing(reasonCreateError)
		return nil
	}
	template := templateOf(d.image)
	object := &model.ReplicaSet{
		Name: "web-" + hash, UID: s.newUID(), Owner: d.uid, Created: s.now, Hash: hash, Shape: template.Shape, Native: true, Sum: template.Sum,
		Uses:     template.Uses,
		Labels:   model.NewLabels(labels.Merge(template.Labels, labels.Set{inplace.LabelHash: hash})),
		Revision: number, Desired: size, DeploymentSizedFor: d.replicas,
	}
	rs := &replicaSet{stored: object, seen: object, image: d.image, number: number, copied: d.marks}
	s.sets, s.sizedAt[hash] = append(s.sets, rs), d.replicas
	s.setProgressing(reasonCreated)
	if first := len(s.sets) == 1 && (s.stable == "" || s.restoring() && !d.state.Gated()); d.hasKeys && (first || s.looksRecreated(size)) {
		s.gateFromNow()
	}
	s.wroteAsKubernetes(fmt.Sprintf("creates %s with %d pods", object.Name, size))
	s.checkKubernetesSize(rs, 0)
	return rs
}

// shrinkOld takes first the pods that are not available, and then as many as maxUnavailable allows. A refusal here does not end the sync.
func (s *sim) shrinkOld(current *replicaSet) {
	_, unavailable := s.deployment.pace()
	least, active := s.deployment.replicas-unavailable, s.active()
	old := slices.DeleteFunc(slices.Clone(active), func(rs *replicaSet) bool { return rs == current })
	budget := sumOf(old, (*replicaSet).replicas) + current.stored.Available - least
	if budget <= 0 {
		return
	}
	spare := sumOf(active, func(rs *replicaSet) int32 { return rs.stored.Available }) - least
	for _, rs := range old {
		cut := min(budget, max(rs.replicas()-rs.stored.Available, 0))
		if budget -= cut; !s.resize(rs, rs.replicas()-cut) {
			return
		}
	}
	for _, rs := range old {
		cut := min(max(spare, 0), rs.replicas())
		if spare -= cut; !s.resize(rs, rs.replicas()-cut) {
			return
		}
	}
}

// counted returns the Deployment's status with its pods counted afresh.
func (s *sim) counted(current *replicaSet) model.DeploymentStatus {
	d := s.deployment
	status := model.DeploymentStatus{ObservedGeneration: d.generation, Progressing: d.status.Progressing}
	for _, rs := range s.owned() {
		status.Replicas += rs.stored.Pods
		status.Ready += rs.stored.Ready
		status.Available += rs.stored.Available
	}
	if current != nil {
		status.Updated = current.stored.Pods
	}
	_, unavailable := d.pace()
	status.Unavailable = max(sumOf(s.owned(), (*replicaSet).replicas)-status.Available, 0)
	status.HasMinimum = status.Available >= d.replicas-unavailable
	return status
}

func (s *sim) reportProgress(current *replicaSet) {
	is := s.counted(current)
	s.writeStatus(func(d *deployment) {
		switch was := d.status; {
		case is.Replicas == is.Updated && was.Progressing == reasonAvailable:
		case is.Updated == d.replicas && is.Replicas == d.replicas && is.Available == d.replicas:
			is.Progressing = reasonAvailable
		case is.Updated > was.Updated || is.Replicas-is.Updated < was.Replicas-was.Updated || is.Available > was.Available:
			is.Progressing, d.progressedAt = reasonUpdated, s.now
		case was.Progressing != reasonAvailable && was.Progressing != reasonTimedOut && s.now.Sub(d.progressedAt) > s.rollout.ProgressDeadline():
			is.Progressing = reasonTimedOut
			s.checkTimeout()
		}
		d.status = is
	})
}
