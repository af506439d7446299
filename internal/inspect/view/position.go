package view

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// Position is where a release stands. A command carries the one that its user saw, and is refused if that
// no longer holds. Pod counts are no part of it, so scaling outdates no command. Times are Unix seconds, or 0.
type Position struct {
	Rollout types.UID `json:"u"`
	// Template is a hash of the pod template that is asked for, or empty if that could not be read.
	// It changes at once, where Revision and Hash wait for the controller.
	Template string `json:"t,omitempty"`
	Revision int64  `json:"r,omitempty"`
	Hash     string `json:"h,omitempty"`
	// Settled is true if configuration is released too, and none is about to be. Another Hash is then another release, even of the same Template.
	Settled bool `json:"c,omitempty"`
	// Started tells one attempt at a revision from the next.
	Started   int64 `json:"s,omitempty"`
	Aborted   bool  `json:"a,omitempty"`
	AbortedAt int64 `json:"at,omitempty"`
	// Steps is a hash of the canary's steps. Step counts from 1, and is 0 if none is under way.
	Steps string `json:"ss,omitempty"`
	Step  int32  `json:"i,omitempty"`
	// PausedAt is when the controller's latest pause began.
	PausedAt     int64 `json:"p,omitempty"`
	Inconclusive bool  `json:"q,omitempty"`
	ManualPause  bool  `json:"m,omitempty"`
}

// PositionOf returns a Rollout's position. template is its own or its workloadRef's, and nil if that is unknown.
func PositionOf(ro *model.Rollout, template *revision.Template) Position {
	s := &ro.Status
	p := Position{Rollout: ro.UID, Hash: s.CurrentPodHash, Aborted: s.Abort, Steps: ro.Steps.Current, ManualPause: ro.Spec.Paused}
	p.Revision, _ = strconv.ParseInt(ro.Annotations[v1alpha1.AnnotationRevision], 10, 64) // Unreadable is none.
	p.Settled = GuardsOf(ro, template).Config.Given() && !Settling(ro)
	if template != nil {
		p.Template = template.Sum.Hash(nil)
	}
	if s.Duration != nil && s.Duration.RolloutStartedAt != nil {
		p.Started = s.Duration.RolloutStartedAt.Unix()
	}
	if s.AbortedAt != nil {
		p.AbortedAt = s.AbortedAt.Unix()
	}
	if canary := ro.Spec.Strategy.Canary; canary != nil && s.CurrentPodHash != s.StableRS && !s.Abort {
		if index := ptr.Deref(s.CurrentStepIndex, 0); index >= 0 && int(index) < len(canary.Steps) {
			p.Step = index + 1
		}
	}
	for _, pause := range s.PauseConditions {
		p.PausedAt, p.Inconclusive = max(p.PausedAt, pause.StartTime.Unix()), p.Inconclusive || model.Inconclusive(pause)
	}
	return p
}

// String returns the position as one word, which clients hand back unchanged.
func (p Position) String() string {
	data, _ := json.Marshal(p) // Strings and numbers always encode.
	return base64.RawURLEncoding.EncodeToString(data)
}

// ParsePosition reads what String wrote.
func ParsePosition(text string) (*Position, error) {
	var p Position
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &p) != nil || p.Rollout == "" {
		return nil, errors.New("it is not a release's position; copy the field position from the workload's JSON, unchanged")
	}
	return &p, nil
}

// template returns the pod template that the workload's Rollout asks for, or nil if that is unknown.
func (f *facts) template() *revision.Template {
	if f.release.rollout.Spec.WorkloadRef == nil {
		return &f.release.rollout.Template
	}
	if f.lender == nil || f.lender.lends == nil {
		return nil
	}
	return &f.lender.lends.Template
}

// hasNewTemplate reports whether the pod template, or its configuration, is another than that of the revision in the Rollout's status.
func (f *facts) hasNewTemplate() bool {
	ro, template := f.release.rollout, f.template()
	for _, rs := range f.replicaSets {
		if rs.Stateful && rs.Hash == ro.Status.CurrentPodHash {
			return rs.Name != f.ordinals.Update
		}
		if template != nil && f.owns(rs) && rs.Hash == ro.Status.CurrentPodHash {
			return Settling(ro) || Replaces(ro, template, rs.ReplicaSet)
		}
	}
	return false
}

// Replaces reports whether a pod template asks for another revision than this one: it differs, or an undo has named other values in it.
func Replaces(ro *model.Rollout, template *revision.Template, rs *model.ReplicaSet) bool {
	return !ro.RunsOn(template, rs) || template.Asks != nil && !slices.Equal(template.Asks, rs.Copies)
}
