package model

import (
	"encoding/json"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// maxStrategyBytes bounds the strategy in a Record. An object may have 256 KiB of annotations in all.
const maxStrategyBytes = 64 << 10

// Record is what the newest ReplicaSet remembers of its release. Unlike status, it is an annotation,
// so it outlives an orphaning, a re-creation of the Rollout, and a restore from a backup.
type Record struct {
	// Replaces is the hash of the stable revision. It is empty once this revision is the stable one.
	Replaces string `json:"replaces,omitempty"`
	// ReplacesTemplate is the hash that Evenkeel gives that revision's pod template, if Kubernetes made it under another.
	ReplacesTemplate string `json:"replacesTemplate,omitempty"`
	// Unproven is true until the revision is first promoted.
	Unproven bool `json:"unproven,omitempty"`
	Aborted  bool `json:"aborted,omitempty"`
	// StableAs is the number that the revision had when it was last stable, if it has been given another since.
	StableAs int64 `json:"stableAs,omitempty"`
	// AbortsNext is true while an abort waits for a pod template that has not been taken up.
	AbortsNext bool `json:"abortsNext,omitempty"`
	// Unconfirmed is true while an edit of the strategy waits for a user.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Pinned is true if a Service or a router had been pinned to the stable revision.
	Pinned bool `json:"pinned,omitempty"`
	// FrozenAt is set while a freeze holds the release.
	FrozenAt FrozenAt `json:"frozenAt,omitzero"`
	// Strategy is the last valid spec.strategy that was put in force.
	Strategy StrategyJSON `json:"strategy,omitempty"`
}

// StrategyJSON is a spec.strategy in a form that is small and can be compared. It is empty for none.
type StrategyJSON string

// MarshalJSON implements json.Marshaler.
func (s StrategyJSON) MarshalJSON() ([]byte, error) { return []byte(s), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (s *StrategyJSON) UnmarshalJSON(data []byte) error {
	*s = StrategyJSON(data)
	return nil
}

// EncodeStrategy returns a strategy as JSON, or nothing if it is too large to record.
func EncodeStrategy(strategy *v1alpha1.Strategy) StrategyJSON {
	data, err := json.Marshal(strategy)
	if err != nil || len(data) > maxStrategyBytes {
		return ""
	}
	return StrategyJSON(data)
}

// ParseRecord reads the annotation. It returns nil for none, or one that is unreadable.
func ParseRecord(annotations map[string]string) *Record {
	record := &Record{}
	if text := annotations[revision.AnnotationProgress]; text == "" || json.Unmarshal([]byte(text), record) != nil {
		return nil
	}
	return record
}

// String returns the record as an annotation value.
func (r Record) String() string {
	data, _ := json.Marshal(r) // It fails only for a Strategy that is no JSON, and each was decoded from or encoded as JSON.
	return string(data)
}
