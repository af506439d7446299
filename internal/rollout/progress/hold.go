package progress

import (
	"slices"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Hold is a reason why a release may not go on. A held release keeps the share that it has, and its sizes
// still follow spec.replicas. The progress deadline, the phase and explain all read it.
type Hold int

// The reasons, from the one that is reported first.
const (
	NotHeld Hold = iota
	HeldByInvalidSpec
	HeldByMissingRevision
	HeldByTakenStable
	HeldByRefusedWrite
	HeldByEdit
	HeldBySpecPaused
	HeldByFreeze
	HeldByInconclusiveRun
	HeldByZeroReplicas
	HeldByGroup
)

// holds says of each Hold what ends it, which phase it gives, and whether the time that it lasts counts as a stall.
var holds = [...]struct {
	waitsFor string
	phase    v1alpha1.RolloutPhase
	stalls   bool
}{
	NotHeld:               {"", v1alpha1.RolloutPhaseProgressing, true},
	HeldByInvalidSpec:     {"the spec to be mended", v1alpha1.RolloutPhaseDegraded, false},
	HeldByMissingRevision: {"the new ReplicaSet to be created", v1alpha1.RolloutPhaseProgressing, true},
	HeldByTakenStable:     {"another controller to give back the stable ReplicaSet", v1alpha1.RolloutPhaseProgressing, true},
	HeldByRefusedWrite:    {"a refused write to a Service, a ReplicaSet or a router plugin to succeed", v1alpha1.RolloutPhaseProgressing, true},
	HeldByEdit:            {"a user to confirm the edit of spec.strategy by promoting", v1alpha1.RolloutPhasePaused, false},
	HeldBySpecPaused:      {"a user to unset spec.paused", v1alpha1.RolloutPhasePaused, false},
	HeldByFreeze:          {"a freeze to end, or a release window to open", v1alpha1.RolloutPhasePaused, false},
	HeldByGroup:           {"the other members of its group", v1alpha1.RolloutPhaseProgressing, false},
	HeldByInconclusiveRun: {"a user to promote or abort after an inconclusive result", v1alpha1.RolloutPhasePaused, false},
	HeldByZeroReplicas:    {"pods to judge the release by: spec.replicas is 0", v1alpha1.RolloutPhaseProgressing, false},
}

// Phase is the phase of a release that is held for this reason and has nothing worse to report.
func (h Hold) Phase() v1alpha1.RolloutPhase { return holds[h].phase }

// Stalls reports whether the progress deadline keeps running.
func (h Hold) Stalls() bool { return holds[h].stalls }

// Hold returns the first reason why the release may not go on.
func (r *Release) Hold() Hold {
	switch f := r.facts; {
	case !r.Releasing():
		return NotHeld
	case f.Spec.Invalid():
		return HeldByInvalidSpec
	case !f.Next.exists() || f.NotCreated:
		return HeldByMissingRevision
	case f.StableTaken:
		return HeldByTakenStable
	case f.WriteRefused:
		return HeldByRefusedWrite
	case r.Unconfirmed():
		return HeldByEdit
	case f.Spec.Rollout.Spec.Paused:
		return HeldBySpecPaused
	case r.Frozen():
		return HeldByFreeze
	case slices.ContainsFunc(r.Status.PauseConditions, model.Inconclusive):
		return HeldByInconclusiveRun
	case f.Spec.Replicas == 0 && !r.VerifiesAsleep() && !r.Status.PromoteFull:
		return HeldByZeroReplicas
	case r.heldByGroup():
		return HeldByGroup
	}
	return NotHeld
}
