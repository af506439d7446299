// Package plan decides what goes into a workload's history, and when that is written. It is pure: package history
// watches and stores.
//
// Nearly all is read from two versions of one object. Those follow each other on a watch, or else one is what the last
// leader stored and the other is what the next one finds.
package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/history/record"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Object is one version of a workload or a Rollout, reduced to what history is made from.
type Object struct {
	record.Workload
	Version  string
	Deleting bool
	// StandsFor is set on a Rollout that was made for a Deployment or a StatefulSet, whose history it shares.
	StandsFor *record.Workload
	Spec      Spec
	// Rollout is nil for every other kind.
	Rollout *Rollout
	// Writers changes with the names and times in managedFields.
	Writers string
}

// Subject returns the workload whose history the object's changes belong in.
func (o *Object) Subject() record.Workload { return ptr.Deref(o.StandsFor, o.Workload) }

// Mark tells apart the writes that different users might send to one version. It is the same for
// what admission is shown and for what the server then stores.
func (o *Object) Mark() string {
	rollout := ptr.Deref(o.Rollout, Rollout{})
	return digest(o.UID, o.Writers, o.Spec.Generation, o.Spec.AwakeUntil, o.Spec.Paused, o.Spec.Template.Images, rollout.Progress, rollout.Paused, rollout.RestartAt.Unix())
}

// Spec is what users change on a workload of any kind. It is stored, as a part of Seen.
type Spec struct {
	Generation int64 `json:"generation"`
	// Replicas is nil if the object has no count. Scaler is the field manager that last set it, if that is known.
	Replicas *int32 `json:"replicas,omitempty"`
	Scaler   string `json:"-"`
	// OnRollout is true while a Deployment's size is kept on its Rollout.
	OnRollout  bool   `json:"-"`
	AwakeUntil string `json:"awakeUntil,omitempty"`
	// Paused is a Deployment's own pause. While it is Moved, that is Evenkeel's.
	Paused   bool     `json:"paused,omitempty"`
	Moved    bool     `json:"moved,omitempty"`
	Template Template `json:"template,omitzero"`
	// ImageChanged is true if the last change of the pod template was seen, and brought a new image.
	ImageChanged bool `json:"-"`
}

// Template is a pod template. It is zero for a kind that has no releases.
type Template struct {
	Images []string `json:"images,omitempty"`
	// Sum leaves out Evenkeel's annotations, and RestartedAt, which kubectl rollout restart sets.
	Sum         string `json:"sum,omitempty"`
	RestartedAt string `json:"restartedAt,omitempty"`
	// Undone is true from an undo to a revision with copies of its configuration, until the controller has taken that up.
	Undone bool `json:"undone,omitempty"`
}

// Rollout is how a release stands. It is stored, as a part of Seen.
type Rollout struct {
	Progress  Progress  `json:"progress"`
	Paused    bool      `json:"paused,omitempty"`
	RestartAt time.Time `json:"restartAt,omitzero"`
	// Revision is the number of Progress.Hash.
	Revision int64  `json:"revision,omitempty"`
	Steps    int32  `json:"steps,omitempty"`
	Group    string `json:"-"`
	Instance string `json:"-"`
	// Began and Finished are the times that status gives the last release, if it does.
	Began    time.Time `json:"began,omitzero"`
	Finished time.Time `json:"-"`
	// KeepsSize is true while the release does not simply follow spec.replicas down.
	KeepsSize bool `json:"-"`
	// AbortedByUser and AbortedFor are what status says of an abort.
	AbortedByUser bool   `json:"-"`
	AbortedFor    string `json:"-"`
}

// Progress is the part of a Rollout's status that commands and releases show in.
type Progress struct {
	Hash   string `json:"hash,omitempty"`
	Stable string `json:"stable,omitempty"`
	// Step counts from 0.
	Step int32 `json:"step,omitempty"`
	// Abort is what a user asks for, and Aborted says that the controller has acted on that or on its own verdict.
	Abort       bool `json:"abort,omitempty"`
	Aborted     bool `json:"aborted,omitempty"`
	PromoteFull bool `json:"promoteFull,omitempty"`
	// AtPause is true while there are pause conditions. ControllerPause outlasts them until the controller has seen them go.
	AtPause         bool `json:"atPause,omitempty"`
	ControllerPause bool `json:"controllerPause,omitempty"`
	// Override and GiveUp are the requests that promote leaves in conditions.
	Override bool `json:"override,omitempty"`
	GiveUp   bool `json:"giveUp,omitempty"`
}

// ProgressOf reduces a status.
func ProgressOf(s *v1alpha1.RolloutStatus) Progress {
	conditions := model.Conditions(s.Conditions)
	return Progress{
		Hash: s.CurrentPodHash, Stable: s.StableRS, Step: ptr.Deref(s.CurrentStepIndex, 0),
		Abort: s.Abort, Aborted: s.AbortedAt != nil, PromoteFull: s.PromoteFull,
		AtPause: len(s.PauseConditions) > 0, ControllerPause: s.ControllerPause,
		Override: conditions.Get(model.ConditionFrozen).Reason == model.ReasonOverrideRequested,
		GiveUp:   conditions.Get(model.ConditionWithdrawal).Reason == model.ReasonGiveUpRequested,
	}
}

// updating reports whether there is a revision to release, aborted or not. The first one is no release.
func (p Progress) updating() bool { return p.Stable != "" && p.Hash != p.Stable }

// Inherit carries over from the version before what this one cannot tell by itself.
func (o *Object) Inherit(before *Object) {
	if o.Spec.ImageChanged = before.Spec.ImageChanged; o.Spec.Template.Sum != before.Spec.Template.Sum {
		o.Spec.ImageChanged = len(newImages(before.Spec.Template, o.Spec.Template)) > 0
	}
	// The Rollout's annotation takes the next number a moment before status takes the next hash.
	if is, was := o.Rollout, before.Rollout; is != nil && was != nil && is.Progress.Hash == was.Progress.Hash {
		is.Revision = cmp.Or(was.Revision, is.Revision)
	}
}

// digest returns a short name for some values.
func digest(values ...any) string {
	data, _ := json.Marshal(values) // They are plain values.
	return shortSum(data)
}

func shortSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}
