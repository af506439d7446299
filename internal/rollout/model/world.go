// Package model is what is known of a Rollout: digests of the objects that were observed, the spec with its
// defaults, and what is wrong with it. It decides nothing, and every other stage of the planner builds on it.
package model

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// World is everything that a decision may depend on. No stage changes any of it.
type World struct {
	Now     time.Time
	Rollout *Rollout
	// Workload is what spec.workloadRef names, or nil if that does not exist.
	Workload *Workload
	// ReplicaSets are those that a Rollout of this name owns, those without an owner, and the stable one whoever owns it.
	ReplicaSets []*ReplicaSet
	// Services are those of ServiceNames that exist.
	Services []*Service
	// Runs are the AnalysisRuns and Experiments that the Rollout owns.
	Runs []*Run
	// PluginCall is the last call of a step plugin, or nil.
	PluginCall *PluginCall
	// Pods are needed only while Rollout.Restarting is true.
	Pods []Pod
	// Ordinals is for a StatefulSet that is released in place.
	Ordinals Ordinals

	// Autoscaler is the HPA that targets the Rollout, or nil.
	Autoscaler *hpa.Autoscaler
	// Sample is the answer to the last Measure, in this pass or an earlier one.
	Sample *Sample
	// WarmUp is how long a pod must have been ready for its CPU to be typical of it.
	WarmUp time.Duration

	// AnalysisFault says what is wrong with the analysis templates that the Rollout names.
	AnalysisFault string
	// RouterFault is what is wrong with the routers' objects that it names, or nil.
	RouterFault *traffic.Problem
	// Carried is what the routers' objects say. Without it, status is believed.
	Carried *traffic.Carried
	// Ungated says why the admission policy that holds Deployments back is not in force, if it is not.
	Ungated string
	Config  Config
	// Namespace has the freeze and the windows of the Rollout's Namespace.
	Namespace freeze.Rules
	// Peers are the Rollouts that are being released in its group, and those that its Cohort names, sorted by name.
	Peers []*Rollout
	// Former is what FormerOf returns.
	Former *Former

	// Memory is that of the last plan whose status was recorded.
	Memory Memory
}

// Memory is what one plan leaves for the next and status has no field for. It may be lost at any time.
type Memory struct {
	Cost ReportedCost
}

// ReportedCost is the figure that the CostAcceptable condition gives, and how the readings have compared with it since.
type ReportedCost struct {
	// Ratio is zero if it is not known.
	Ratio float64
	// Every reading from DriftedAt on has been far from Ratio, on the side that Above says. It is zero if the last was near.
	DriftedAt time.Time
	Above     bool
}

// Service returns the Service of that name, or nil.
func (w *World) Service(name string) *Service {
	for _, service := range w.Services {
		if service.Name == name {
			return service
		}
	}
	return nil
}

// OwnService is Service, but returns nil for one that another Rollout manages.
func (w *World) OwnService(name string) *Service {
	if service := w.Service(name); service != nil && (service.ManagedBy == "" || service.ManagedBy == w.Rollout.Name) {
		return service
	}
	return nil
}

// Rollout is a Rollout with its pod template reduced to a digest.
type Rollout struct {
	v1alpha1.Rollout
	Template revision.Template
	Steps    revision.StepHashes
	Strategy StrategyJSON
	Selector Selector
	// Keys are the annotations that configure Evenkeel.
	Keys annotation.Keys
	// Cohort is nil unless it has something to release in a group.
	Cohort *Cohort
	// Fault says what is wrong with the spec in itself.
	Fault Fault
	// Undecodable is true when the spec lacks fields that could not be read.
	Undecodable bool
}

// Selector is a parsed label selector. Its zero value stands for none.
type Selector struct {
	labels.Selector
	Text  string
	Fault string
}

// Workload is the object that lends a Rollout its pod template.
type Workload struct {
	Generation int64
	Replicas   int32
	Template   revision.Template
	Selector   Selector
	// Keys points to its own annotations that configure Evenkeel, if it may be released in place.
	Keys *annotation.Keys
	// Deployment and StatefulSet are set for one that may be released in place.
	Deployment  *Deployment
	StatefulSet *StatefulSet
}

// ReplicaSet is one revision.
type ReplicaSet struct {
	Name    string
	UID     types.UID
	Created time.Time
	// Owner is the UID of its controller, or empty for an orphan.
	Owner    types.UID
	Deleting bool

	Hash     string
	Revision int64
	// History is the revision-history annotation.
	History string
	// Labels are its own, and PodLabels those of its pod template.
	Labels, PodLabels Labels
	Record            *Record
	Annotations       revision.Annotations
	Shape             revision.Shape
	Role              *revision.Role
	// Copies are what its pods read in place of some of Uses. StandsFor is the annotation that an undo leaves.
	Copies    podconfig.Copies
	Uses      []podconfig.Use
	StandsFor string
	// Avoids is the hash in its injected anti-affinity term.
	Avoids          string
	MinReadySeconds int32

	// Desired is spec.replicas, less the Surge of a restart. SizedFor is the Rollout's replicas when that was written.
	Desired, Surge, SizedFor int32
	// Deadline is when it goes to zero, if that is set.
	Deadline time.Time
	// FullLoad is how many of its pods all traffic would take, if that has been measured.
	FullLoad float64

	Pods, Ready, Available int32
	// Observed is true once its own controller has seen the latest spec.
	Observed bool
	// Failure is its ReplicaFailure condition.
	Failure *v1alpha1.Condition

	// ScaledBy is empty unless it has been taken up as a revision of a Deployment that is released in place.
	ScaledBy inplace.Scaler
	// Native is true if it is of the kind that a Deployment makes. Sum is then that of its pod template, without the hash.
	Native bool
	Sum    revision.Sum
	// DeploymentSizedFor is what the Deployment controller takes it to be sized for.
	DeploymentSizedFor int32
	// Stateful is true if it stands for a StatefulSet's ControllerRevision, whose pod template Sum is then of.
	Stateful bool
}

// HashLabel returns the label that all of its pods have, with its Hash as the value.
func (rs *ReplicaSet) HashLabel() string {
	if rs.Native {
		return inplace.LabelHash
	}
	return v1alpha1.LabelPodTemplateHash
}

// Serving counts the available pods that will stay.
func (rs *ReplicaSet) Serving() int32 { return min(rs.Available, rs.Desired) }

// Exists is false for Absent.
func (rs *ReplicaSet) Exists() bool { return rs.Name != "" }

// Steady reports whether a ReplicaSet has as many pods as it asks for, or cannot get them.
func (rs *ReplicaSet) Steady() bool {
	return rs.Pods == rs.Desired+rs.Surge || rs.Pods < rs.Desired+rs.Surge && rs.Failure != nil
}

// Empty reports whether a ReplicaSet is known to have no pods, and asks for none.
func (rs *ReplicaSet) Empty() bool { return rs.Desired == 0 && rs.Pods == 0 && rs.Observed }

// Service is a Service that a Rollout may pin to a revision.
type Service struct {
	Name string
	// Selector leaves out the pin, which is the label HashLabel with the value Hash.
	Selector        Labels
	HashLabel, Hash string
	ManagedBy       string
}

// Lacks returns an entry of the Service's selector, other than the hash, that a revision's pods lack. It is empty if there is none.
func (s *Service) Lacks(rs *ReplicaSet) string {
	for key, want := range s.Selector.All() {
		has := rs.PodLabels.Get(key) == want
		// Running pods keep the labels of their last role for a moment after the template has lost them.
		if role := rs.Role; role != nil && role.Next != nil {
			if value, set := role.Labels[key]; set && value != want {
				has = false
			}
		}
		if !has {
			return key + "=" + want
		}
	}
	return ""
}

// NewAbort reports whether a status has an abort that the controller has yet to take up for a revision.
func NewAbort(status *v1alpha1.RolloutStatus) bool { return status.Abort && status.AbortedAt == nil }

// WasPinned reports whether a status shows that traffic has been pinned to a revision.
func WasPinned(status *v1alpha1.RolloutStatus) bool {
	weights := status.Canary.Weights
	return status.BlueGreen.ActiveSelector != "" || weights != nil && weights.Stable.PodTemplateHash != ""
}

// RunKind says which gate a run serves. The values for AnalysisRuns are those of their rollout-type label.
type RunKind string

// The kinds of run.
const (
	StepRun       RunKind = v1alpha1.RolloutTypeStep
	BackgroundRun RunKind = v1alpha1.RolloutTypeBackground
	PreRun        RunKind = v1alpha1.RolloutTypePrePromotion
	PostRun       RunKind = v1alpha1.RolloutTypePostPromotion
	ExperimentRun RunKind = "Experiment"
)

// RunKinds lists every kind of run.
var RunKinds = [...]RunKind{StepRun, ExperimentRun, BackgroundRun, PreRun, PostRun}

// Noun names the kind in a sentence.
func (k RunKind) Noun() string {
	switch k {
	case StepRun:
		return "step analysis"
	case BackgroundRun:
		return "background analysis"
	case PreRun:
		return "pre-promotion analysis"
	case PostRun:
		return "post-promotion analysis"
	}
	return "experiment"
}

// Run is an AnalysisRun or an Experiment.
type Run struct {
	Name    string
	UID     types.UID
	Created time.Time
	Owner   types.UID
	Gate
	Phase       v1alpha1.AnalysisPhase
	Message     string
	Terminating bool
	// Invalid is true for an Experiment that cannot start, because its spec is invalid.
	Invalid bool
	// RateLimited is true for an AnalysisRun with a metric that waits for its provider's rate limit, and so is not being measured.
	RateLimited bool
	// WaitsForData is true if it was started for a workload that may sleep, so that a lack of data does not end it.
	WaitsForData bool
	// NoData is true while such an AnalysisRun waits for data, and Unmeasured until each of its metrics has a result.
	NoData, Unmeasured bool
	// Destinations are an Experiment's templates that have a Service.
	Destinations []ExperimentDestination
}

// Gate identifies what a run was started for.
type Gate struct {
	Kind     RunKind
	Hash     string
	Revision int64
	// Step is zero unless Kind is StepRun or ExperimentRun.
	Step int32
}

// ExperimentDestination is where traffic for one of an Experiment's templates goes.
type ExperimentDestination struct{ Template, Service, Hash string }

// Pod is a pod of one of the Rollout's ReplicaSets that is not terminating.
type Pod struct {
	Name      string
	UID       types.UID
	Owner     types.UID
	Created   time.Time
	Available bool
}
