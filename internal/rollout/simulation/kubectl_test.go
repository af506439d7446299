package simulation

import (
	"slices"
	"strconv"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

// kubectl is the lines of a scenario that go to a Deployment. Where there is one, they take the place of the Rollout's.
func (s *sim) kubectl(verb, arg string) bool {
	if s.deployment == nil {
		return verb == "upgrade" && s.upgrade()
	}
	switch verb {
	case "keys": // With a version, that comes in the same write.
		s.editDeployment(func(d *deployment) { d.hasKeys = true })
		if s.gateFromNow(); arg != "" {
			s.setImage(arg)
		}
	case "release":
		s.setImage(arg)
	case "scale":
		s.editDeployment(func(d *deployment) { d.replicas = int32(must(strconv.Atoi(arg))) })
	case "scale-rollout":
		s.command("scale", arg)
	case "pause", "unpause":
		s.editDeployment(func(d *deployment) { d.paused = verb == "pause" })
	case "undo":
		s.undo(arg)
	case "replace":
		s.commanded("release", arg)
		s.setImage(arg)
		s.editDeployment(asInManifest)
	default:
		return s.loseInPlace(verb, arg)
	}
	return true
}

func (s *sim) setImage(image string) {
	s.version(image)
	s.editDeployment(func(d *deployment) { d.image, d.applied = image, s.appliedNow(image) })
}

func asInManifest(d *deployment) {
	d.paused, d.marks, d.strays, d.rolloutsLabel = false, marks{}, nil, false
}

// undo gives the Deployment the pod template and the annotations of a version's ReplicaSet.
func (s *sim) undo(image string) {
	rs := s.setOf(image)
	if rs == nil || s.deployment.paused || s.runsTemplate(rs) || rs.stored.Owner != s.deployment.uid {
		s.note("kubectl changes nothing")
		return
	}
	s.commanded("release", image)
	s.editDeployment(func(d *deployment) {
		d.image, d.marks, d.strays, d.rolloutsLabel = image, rs.copied, nil, !rs.stored.Native
		d.applied = s.appliedNow(image)
		if rs.stored.ScaledBy != "" {
			d.strays = new(recordsOf(rs.stored))
		}
	})
}

// upgrade makes the Rollout one that format version 1 has moved a Deployment's pods to, and starts the present version.
func (s *sim) upgrade() bool {
	s.addDeployment(deployment{hasKeys: true, paused: true, marks: marks{
		move: &workload.Move{Phase: workload.Inside, Size: *s.rollout.Spec.Replicas},
	}})
	s.restartController()
	return true
}

// loseInPlace is the lines that lose a Deployment or its Rollout.
func (s *sim) loseInPlace(verb, arg string) bool {
	again := func(d *deployment) { d.uid, d.generation, d.status = s.newUID(), 1, model.DeploymentStatus{} }
	switch verb {
	case "lose-rollout": // Evenkeel makes it again.
		s.loseStatus()
		s.update(func(ro *model.Rollout) { ro.Status = v1alpha1.RolloutStatus{} })
		s.noRollout = true
	case "recreate": // The Deployment is deleted with --cascade=orphan, and made again from its manifest.
		for _, rs := range slices.DeleteFunc(slices.Clone(s.sets), func(rs *replicaSet) bool { return rs.stored.Owner != s.deployment.uid }) {
			rs.update(func(st *model.ReplicaSet) { st.Owner = "" })
		}
		s.updateDeployment(again)
		s.updateDeployment(asInManifest)
	case "restore": // With "late", the ReplicaSets come after the others.
		s.updateDeployment(again)
		s.seenDeployment = s.deployment
		s.restore(map[string]time.Duration{"late": 10 * time.Second}[arg])
	default:
		return false
	}
	s.disturbed, s.queued = true, true
	return true
}
