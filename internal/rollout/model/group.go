package model

import (
	"encoding/json"
	"slices"
	"time"

	"evenkeel.dev/evenkeel/internal/inplace"
)

// Stage is how far a member's release has come, as its group sees it. It is the reason of ConditionGroup.
type Stage string

// The stages, in their order. A member goes on from Verified, and from Ready, only when all others have come as far.
const (
	// StagePreparing is for a change that has yet to be taken up.
	StagePreparing Stage = "Preparing"
	// StageReleasing lasts until the member has passed its steps, or its preview is approved.
	StageReleasing Stage = "Releasing"
	StageVerified  Stage = "Verified"
	// StageSwitching is while it takes all traffic, and runs any analysis that comes after that.
	StageSwitching Stage = "Switching"
	// StageReady is when nothing but the group keeps it from being the stable revision.
	StageReady Stage = "Ready"
)

var stages = []Stage{StagePreparing, StageReleasing, StageVerified, StageSwitching, StageReady}

// Before reports whether a stage comes earlier than another. No stage comes before all.
func (s Stage) Before(other Stage) bool { return slices.Index(stages, s) < slices.Index(stages, other) }

// Stage returns the one that conditions record, or none.
func (c Conditions) Stage() Stage { return Stage(c.Get(ConditionGroup).Reason) }

// Cohort is what a member of a group remembers for as long as its release lasts: who is released with it.
type Cohort struct {
	Group string `json:"group"`
	// Revision is the hash of the member's own new revision, and Since is when it was first seen.
	Revision string    `json:"revision"`
	Since    time.Time `json:"since"`
	// With has the other members' new revisions, by the members' names. An abort of one of those aborts this member.
	With map[string]string `json:"with,omitempty"`
	// Behind has those that were aborted together with this member. After its retry it waits for theirs.
	Behind map[string]string `json:"behind,omitempty"`
	// MissedAt is when one of these was found to be gone, or to have left the group.
	MissedAt time.Time `json:"missedAt,omitzero"`
}

// parseCohort returns nil for none, or one that is unreadable.
func parseCohort(annotations map[string]string) *Cohort {
	cohort := &Cohort{}
	if text := annotations[inplace.KeyGroup]; text == "" || json.Unmarshal([]byte(text), cohort) != nil {
		return nil
	}
	return cohort
}

// String returns the cohort as an annotation value, which is empty for nil.
func (c *Cohort) String() string {
	if c == nil {
		return ""
	}
	data, _ := json.Marshal(c) // It has only strings and times.
	return string(data)
}

// Knows reports whether a member is in the cohort.
func (c *Cohort) Knows(name string) bool { return c.With[name] != "" || c.Behind[name] != "" }
