package simulation

import (
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file has the Deployment of a release in place, and the Rollout that Evenkeel makes for it.

// inPlace is the part of a cluster that only a release in place has.
type inPlace struct {
	// deployment is nil for a Rollout that a user wrote. seenDeployment is what the controller's cache has of it.
	deployment, seenDeployment *deployment
	// noRollout is true until Evenkeel has made the Deployment's Rollout, or made it again.
	noRollout bool
	// handedBackAt is when the planner last unlocked a ReplicaSet, or took the last pods from the locked ones.
	handedBackAt time.Time
	// hadEveryPod has the versions that a step has given every pod, for as long as those may be all that are counted.
	hadEveryPod map[string]bool
	// refusals are the Deployment controller's writes that the policy has refused since the last event.
	refusals []string
}

// deployment is replaced and never changed, like the other objects.
type deployment struct {
	uid        types.UID
	generation int64

	replicas                 int32
	image                    string
	paused                   bool
	maxSurge, maxUnavailable *intstr.IntOrString
	// rolloutsLabel is true if the pod template has rollouts-pod-template-hash, after an undo to a ReplicaSet that a Rollout made.
	rolloutsLabel bool

	applied applied
	// hasKeys is true if it has release annotations.
	hasKeys bool
	marks
	// strays are the records that kubectl rollout undo has copied from a ReplicaSet, or nil.
	strays *records

	status model.DeploymentStatus
	// progressedAt is the lastUpdateTime of its Progressing condition.
	progressedAt time.Time
}

// marks are Evenkeel's annotations on a Deployment. Kubernetes copies them to the ReplicaSet of the pod template.
type marks struct {
	state    inplace.State
	move     *workload.Move
	onCopies bool
}

// records are Evenkeel's annotations on a ReplicaSet.
type records struct {
	revision int64
	history  string
	sizedFor int32
	deadline time.Time
	progress model.Record
}

func recordsOf(rs *model.ReplicaSet) records {
	return records{rs.Revision, rs.History, rs.SizedFor, rs.Deadline, ptr.Deref(rs.Record, model.Record{})}
}

// newDeploymentSim returns a cluster in which a Deployment has just been created, at version 1. spec is what its keys stand for.
func newDeploymentSim(spec v1alpha1.RolloutSpec, random *rand.Rand, hasKeys bool) *sim {
	s := newSim(spec, random)
	s.addDeployment(deployment{replicas: ptr.Deref(spec.Replicas, 1), hasKeys: hasKeys})
	s.noRollout = true
	return s
}

// addDeployment makes the Rollout that of a Deployment.
func (s *sim) addDeployment(d deployment) {
	d.uid, d.generation, d.image = s.newUID(), 1, s.image
	if canary := s.manifest.spec.Strategy.Canary; canary != nil {
		d.maxSurge, d.maxUnavailable = canary.MaxSurge, canary.MaxUnavailable
	}
	s.deployment, s.seenDeployment, s.hadEveryPod = &d, &d, map[string]bool{}
	s.update(func(ro *model.Rollout) { ro.Labels = map[string]string{inplace.LabelManagedBy: inplace.Manager} })
	s.edit(func(spec *v1alpha1.RolloutSpec) {
		spec.WorkloadRef = &v1alpha1.WorkloadRef{APIVersion: "apps/v1", Kind: "Deployment", Name: s.rollout.Name}
	})
	s.seen = s.rollout
}

// makeRollout is what the controller of package release does for a Deployment that has keys and no Rollout.
func (s *sim) makeRollout() {
	if !s.noRollout || s.down || !s.deployment.hasKeys || s.chance(s.disorder) {
		return
	}
	s.note("the Deployment gets a Rollout")
	s.edit(func(spec *v1alpha1.RolloutSpec) {
		spec.Replicas, spec.Paused, spec.RestartAt = new(s.deployment.replicas), false, nil
		if move := s.deployment.move; move.RolloutScales() && move.Replicas == s.deployment.replicas {
			spec.Replicas = new(max(move.Size, 1))
		}
	})
	s.replaceRollout()
	s.update(func(ro *model.Rollout) { ro.Annotations = nil })
	s.noRollout, s.seen, s.seenDeployment, s.queued = false, s.rollout, s.deployment, true
}

// updateDeployment is a write to the status subresource, which may change annotations too.
func (s *sim) updateDeployment(change func(*deployment)) {
	next := *s.deployment
	change(&next)
	if next.status.Progressing != s.deployment.status.Progressing {
		next.progressedAt = s.now
	}
	if next.image != s.deployment.image {
		s.templateFailed = false
	}
	if next != *s.deployment {
		s.deployment, s.image = &next, next.image
	}
}

// editDeployment is a write to the object itself.
func (s *sim) editDeployment(change func(*deployment)) {
	s.updateDeployment(func(d *deployment) {
		was := *d
		if change(d); *d != was {
			d.generation++
		}
	})
}

func (d *deployment) pace() (surge, unavailable int32) {
	surge, unavailable = paceOf(d.maxSurge, d.maxUnavailable, d.replicas)
	return surge, min(unavailable, d.replicas)
}

// digest returns what the controller's cache keeps of a Deployment.
func (d *deployment) digest(selector model.Selector) *model.Workload {
	if d == nil {
		return nil
	}
	surge, unavailable := d.pace()
	return &model.Workload{
		Generation: d.generation, Replicas: d.replicas, Template: templateOf(d.image), Selector: selector,
		Deployment: &model.Deployment{
			UID: d.uid, OnCopies: d.onCopies, Paused: d.paused, State: d.state, Move: d.move, Strays: d.strays != nil || d.rolloutsLabel,
			MinAvailable: d.replicas - unavailable, NoSurge: surge == 0, Status: d.status, ProgressedAt: d.progressedAt,
		},
	}
}

// cached reports whether the controller watches a ReplicaSet. It learns of a Deployment's others only by listing them.
func cached(rs *model.ReplicaSet) bool { return !rs.Native || rs.ScaledBy != "" }
