package model

import (
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
)

// The reasons of ConditionFrozen, beside the causes of package freeze.
const (
	// ReasonOverrideRequested is what a command writes to lift the freeze for the release under way. Its message says who did.
	ReasonOverrideRequested = "OverrideRequested"
	// ReasonOverridden lasts until that release ends.
	ReasonOverridden = "Overridden"
)

// FrozenAt is where a release stood when a freeze took hold. Promotions are written straight to status, and this is how they are taken back.
type FrozenAt struct {
	Frozen bool  `json:"frozen"`
	Step   int32 `json:"step,omitempty"`
	Full   bool  `json:"full,omitempty"`
}

// Freeze returns what the freezes and windows of the Namespace and of the workload say now.
func (s *Spec) Freeze(w *World) freeze.Verdict {
	layers := []annotation.Keys{s.Template.Keys, s.Rollout.Keys}
	// The Rollout of an annotated workload has copies of the keys. They may lag behind a pod template that came with them.
	if w.Workload != nil && w.Workload.Keys != nil {
		layers = []annotation.Keys{s.Rollout.Keys, s.Template.Keys, *w.Workload.Keys}
	}
	own, _ := annotation.ParseFreeze("the workload", layers...) // The rules have the first fault.
	return freeze.At(w.Now, w.Namespace, own)
}
