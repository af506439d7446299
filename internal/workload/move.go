package workload

import (
	"encoding/json"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
)

// In format version 1, an annotated Deployment was paused at zero replicas, and its pods were moved to a Rollout.
// Such a Deployment gets that Rollout's ReplicaSets, and stays paused until it has a new pod template.

// KeyMove is the annotation in which a Move is stored as JSON. Every later version must read it.
const KeyMove = "status." + annotation.Domain + "/release"

// MovePhase is how far a Deployment had handed its pods to its Rollout.
type MovePhase string

// The phases of format version 1, in order. The Deployment is paused in the first four.
const (
	Joining   MovePhase = "Joining"
	Handing   MovePhase = "Handing"
	Shrinking MovePhase = "Shrinking"
	Inside    MovePhase = "Inside"
	Leaving   MovePhase = "Leaving"
	Returning MovePhase = "Returning"
)

// Carried follows each of them. The Deployment has its size back, and is paused
// because Kubernetes would otherwise replace the pods that the Rollout started.
const Carried MovePhase = "Carried"

// Move is the record of a Deployment whose pods were moved to its Rollout.
// It is written together with spec.replicas and spec.paused, so it always accounts for them.
type Move struct {
	Phase MovePhase `json:"phase"`
	// Replicas is spec.replicas as Evenkeel left it. Any other value was set by someone else.
	Replicas int32 `json:"replicas"`
	// Size is the workload's size when the record was last written, in case the Rollout is lost.
	Size int32 `json:"size"`
	// Since is when the last move began.
	Since    time.Time `json:"since,omitzero"`
	Instance string    `json:"instance,omitempty"`
}

// MoveOf returns the record among a Deployment's annotations. It is nil for none, or a damaged one.
func MoveOf(annotations map[string]string) *Move {
	text, found := annotations[KeyMove]
	if !found {
		return nil
	}
	var m Move
	phases := []MovePhase{Joining, Handing, Shrinking, Inside, Leaving, Returning, Carried}
	if json.Unmarshal([]byte(text), &m) != nil || m.Size < 0 || !slices.Contains(phases, m.Phase) {
		return nil
	}
	return &m
}

func (m Move) String() string {
	text, _ := json.Marshal(m) // It has nothing that can fail to encode.
	return string(text)
}

// RolloutScales reports whether the Rollout's replicas are the workload's size, and the Deployment's are not. A nil Move is none.
func (m *Move) RolloutScales() bool {
	return m != nil && m.Phase != Joining && m.Phase != Returning && m.Phase != Carried
}
