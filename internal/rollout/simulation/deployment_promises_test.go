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

// checkDeploymentStatus judges what other tools are told. Kubernetes itself carries a failure over to a new template
// when it only scales, so that is judged only where the planner has written the status, or has had the time to.
func (s *sim) checkDeploymentStatus(plannersWord bool) {
	d := s.deployment
	if d.complete() && d.replicas > 0 && d.hasKeys && !s.mayBeStable(d.image) && !s.stableGone() {
		// Without a route, a step that gives the canary every pod leaves Kubernetes only updated pods to count.
		allowed := s.attempt(d.image).allowed
		everyPod := s.unrouted() && s.podsFor(allowed.podShare) >= s.replicas()
		s.require(allowed.stable || everyPod, "the Deployment says complete before v%s is promoted", d.image)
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
