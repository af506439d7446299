package simulation

import (
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// This file has the checks that only a release in place needs.

// gateFromNow takes note that the keys have come into force. The version that Kubernetes is running
// needs no approval. In the middle of a rolling update, any that has pods may become the stable one.
func (s *sim) gateFromNow() {
	current := s.currentSet()
	if current == nil {
		return
	}
	s.unsaved, s.statusLost = append(s.unsaved, s.stable), true
	if s.stable == "" {
		s.unsaved = nil
	} else if !s.has(s.stable) && !slices.ContainsFunc(s.backup, func(rs *replicaSet) bool { return rs.image == s.stable }) {
		s.unsaved = append(s.unsaved, s.current) // It stood in for a deleted stable revision, and a new template makes it stable.
	}
	s.stable, s.stableHash, s.current = current.image, current.stored.Hash, current.image
	s.promoted, s.lineage = append(s.promoted, s.stable), append(s.lineage, s.stable)
	for _, rs := range s.active() {
		s.unsaved = append(s.unsaved, rs.image)
	}
}

// rollingFromBefore reports whether a rolling update that began before the keys came has yet to end.
// The sizes are then Kubernetes' own, and no strategy has a say in them.
func (s *sim) rollingFromBefore() bool {
	taken := func(rs *replicaSet) bool { return cached(rs.stored) }
	return s.deployment != nil && !slices.ContainsFunc(s.sets, taken) && s.currentSet() != nil && len(s.active()) > 1
}

// podsOutOfSight counts those that Kubernetes has started through the policy's gap, and that the controller cannot know of:
// they came after its listing, or that was refused. It has no such excuse once it has given the Deployment a state again.
func (s *sim) podsOutOfSight() (pods int32) {
	if s.deployment == nil || s.deployment.state != "" {
		return 0
	}
	for _, rs := range s.sets {
		if !cached(rs.stored) && rs.listed == nil {
			pods += rs.stored.Desired
		}
	}
	return pods
}

// failureOverwritten reports whether an action puts back a failure that Kubernetes has taken off the Deployment. Without surge
// no write of Kubernetes' is refused before the status, where it takes each pod that becomes available for progress.
func (s *sim) failureOverwritten(action task.Action) bool {
	report, is := action.(task.ReportDeployment)
	if !is || report.Status == nil || report.Status.Progressing != reasonTimedOut {
		return false
	}
	surge, _ := s.deployment.pace()
	return surge == 0 && s.seenDeployment.status.Progressing == reasonUpdated
}

// checkKubernetesSize judges a size that the Deployment controller has written, whether or not the planner runs.
func (s *sim) checkKubernetesSize(rs *replicaSet, was int32) {
	size, replicas := rs.replicas(), s.deployment.replicas
	if !s.deployment.hasKeys {
		return
	}
	if size > was {
		s.checkValues(rs)
	}
	standsIn := s.stableGone() && !s.restoring()
	s.require(size <= was || s.mayBeStable(rs.image) || standsIn, "Kubernetes gives the unapproved v%s %d pods", rs.image, size)
	s.require(size >= min(was, replicas) || rs.stored.ScaledBy == "", "Kubernetes shrinks v%s to %d, for %d replicas", rs.image, size, replicas)
}

// complete and failed are what kubectl rollout status makes of a Deployment.
func (d *deployment) complete() bool {
	status := d.status
	return status.ObservedGeneration >= d.generation && status.Progressing != reasonTimedOut &&
		status.Updated >= max(d.replicas, status.Replicas) && status.Available >= status.Updated
}

func (d *deployment) failed() bool {
	return d.status.ObservedGeneration >= d.generation && d.status.Progressing == reasonTimedOut
}

// noteFailure takes note if the Rollout's status says that the release of the pod template has failed.
func (s *sim) noteFailure(status *v1alpha1.RolloutStatus) {
	stalled := model.Conditions(status.Conditions).Get(v1alpha1.ConditionProgressing).Reason == v1alpha1.ReasonProgressDeadlineExceeded
	s.templateFailed = s.templateFailed || s.images[status.CurrentPodHash] == s.image && (status.Abort || stalled)
}

// noteHandBack takes note of a write after which Kubernetes may run its own progress deadline again.
func (s *sim) noteHandBack(action task.Action) {
	switch a := action.(type) {
	case task.HandTo:
		if a.Scaler == inplace.ByDeployment {
			s.handedBackAt = s.now
		}
	case task.Scale:
		if s.deployment != nil && a.SizedFor == 0 && len(s.active()) == 0 {
			s.handedBackAt = s.now
		}
	}
}

// checkTimeout makes sure that the deadline that Kubernetes finds exceeded was not used up by a release's pauses and analyses.
func (s *sim) checkTimeout() {
	had := s.now.Sub(s.handedBackAt)
	s.require(had >= s.rollout.ProgressDeadline()/2 || s.templateFailed || s.seenDeployment.image != s.image,
		"Kubernetes calls v%s failed %s after it has taken over", s.image, had)
	s.templateFailed = true
}

func (s *sim) mayHaveEveryPod(image string) bool {
	return s.unrouted() && s.podsFor(s.attempt(image).allowed.podShare) >= s.replicas()
}

// noteEveryPod takes note of a version that a step has left as the only one that is to have pods.
// That is forgotten once the Deployment's status counts another's pods, which are there to stay.
func (s *sim) noteEveryPod() {
	active, status := s.active(), s.deployment.status
	if len(active) == 1 && s.mayHaveEveryPod(active[0].image) {
		s.hadEveryPod[active[0].image] = true
	}
	for image := range s.hadEveryPod {
		counted := func(rs *replicaSet) bool { return rs.image != image && rs.stored.Pods > 0 }
		if slices.ContainsFunc(active, counted) && status.Updated < status.Replicas {
			delete(s.hadEveryPod, image)
		}
	}
}

// checkDeploymentStatus judges what other tools are told. Kubernetes itself carries a failure over to a new template
// when it only scales, so that is judged only where the planner has written the status, or has had the time to.
func (s *sim) checkDeploymentStatus(plannersWord bool) {
	d := s.deployment
	if s.noteEveryPod(); d.complete() && d.replicas > 0 && d.hasKeys && !s.mayBeStable(d.image) && !s.stableGone() {
		// Without a route, a step that gives the canary every pod leaves Kubernetes only updated pods to count.
		// It goes on counting them after that attempt has ended, until another revision's are counted too.
		stillCounted := s.hadEveryPod[d.image]
		s.require(s.attempt(d.image).allowed.stable || s.mayHaveEveryPod(d.image) || stillCounted, "the Deployment says complete before v%s is promoted", d.image)
	}
	s.noteFailure(&s.rollout.Status)
	s.noteFailure(&s.seen.Status)
	s.require(!plannersWord || !d.failed() || s.templateFailed, "the Deployment says failed, but v%s has not", d.image)
}

// checkDeploymentSettled holds whenever the controller has had time to act.
func (s *sim) checkDeploymentSettled() {
	d, status := s.deployment, &s.rollout.Status
	if d == nil {
		return
	}
	s.checkDeploymentStatus(true)
	s.require(d.replicas == *s.rollout.Spec.Replicas, "the Deployment has %d replicas, and its Rollout %d", d.replicas, *s.rollout.Spec.Replicas)
	s.require(d.strays == nil && !d.rolloutsLabel, "the Deployment keeps a ReplicaSet's marks")
	current := s.currentSet()
	if s.tracksConfig {
		current = s.setOf(d.image)
	}
	s.require(d.status == s.counted(current), "the Deployment's status stays at %+v, and should be %+v", d.status, s.counted(current))
	if d.replicas > 0 && current != nil && s.images[status.CurrentPodHash] == d.image && status.Abort {
		s.require(d.failed(), "the Deployment says %s after an abort", d.status.Progressing)
	}
}

// checkDeploymentEnd holds once a release has ended.
func (s *sim) checkDeploymentEnd() {
	s.checkDeploymentSettled()
	if d := s.deployment; d != nil && s.rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy && d.move == nil {
		s.require(d.complete() && (d.paused || d.status.Progressing == reasonAvailable), "the Deployment ends as %+v", d.status)
	}
}

// checkScalesAlone stops a controller that has had time to act, and plays some lines. If no release was
// going and the stable revision served alone, it must then follow replicas, whatever those lines did.
func (s *sim) checkScalesAlone(replicas int32, lines ...string) {
	status, stable := s.rollout.Status, s.set(s.stableHash)
	going := status.CurrentPodHash != status.StableRS && !status.Abort
	alone := !going && slices.Equal(s.active(), []*replicaSet{stable}) && stable.stored.Surge == 0
	for _, line := range slices.Concat([]string{"down"}, lines, []string{fmt.Sprint("scale ", replicas), "wait 1m"}) {
		s.do(line)
	}
	if alone {
		s.require(stable.replicas() == replicas, "without Evenkeel the stable revision stays at %d, for %d replicas", stable.replicas(), replicas)
	}
	s.do("up")
}
