// Package plan decides what one workload's HorizontalPodAutoscaler should be,
// and when the workload sleeps and wakes. It takes values and returns values.
package plan

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
	"evenkeel.dev/evenkeel/internal/event"
)

// HPA is a HorizontalPodAutoscaler, whole or as Trim leaves it.
type HPA = autoscalingv2.HorizontalPodAutoscaler

// MetricsAPI is the way that the values of Prometheus queries reach the HPA.
type MetricsAPI string

// The ways, from the least to the most preferred.
const (
	// ViaAdapter leaves the queries to kube-metrics-adapter.
	ViaAdapter  MetricsAPI = "adapter"
	ViaCustom   MetricsAPI = "custom"
	ViaExternal MetricsAPI = "external"
)

// World is everything that a decision may depend on, the time included.
type World struct {
	Now      time.Time
	Workload Workload
	// HPAs holds at least those that target the workload, that it owns, and
	// that have one of its Names.
	HPAs []*HPA
	// Replicas is nil until a plan has asked for it with NeedsReplicas.
	Replicas *int32

	// Namespace holds the Inherited keys on the workload's namespace, unless
	// NamespaceUnknown says that they could not be read.
	Namespace        annotation.Keys
	NamespaceUnknown bool
	Profiles         annotation.Profiles
	Sources          annotation.Sources
	API              MetricsAPI
	// APIProblem says why API is ViaAdapter although there are Sources.
	APIProblem string
	// Readings are the latest results of the workload's queries, by name.
	Readings map[string]Reading
	// Pods is the latest sample, or nil.
	Pods *Sample
	// podsAreLive says that the caller plans again whenever the pods change, so that no sample need be asked for.
	podsAreLive bool
	// Detour is how its Services stand with the waker. SettleTime is how long proxies may take to follow a change to them.
	Detour     Detour
	SettleTime time.Duration

	Memory Memory
}

// Memory is what one pass hands to the next. Losing it is safe: it only
// restarts the wait for sleep, and repeats a write that did not last.
type Memory struct {
	// Wanted is the HPA that the last pass asked for. It stands in for one that
	// has been deleted, and tells a repair from an update.
	Wanted *HPA
	// IdleFrom is the earliest moment that counts towards idleAfter.
	IdleFrom time.Time
	// Restless lengthens the wait for sleep. UncoveredSince is since when a sleeper's Services have not led to a waker.
	Restless       Restlessness
	UncoveredSince time.Time
	DetourTrouble  DetourTrouble
	Warming        Warming
	// lastGood stands in for the HPA's record while a workload with no bounds is awake.
	lastGood *record
	// ToleranceDropped is set when the server left tolerance out of a write.
	ToleranceDropped bool
	// ExtraPodsUntil is how long a move's second set of pods may still be there.
	ExtraPodsUntil time.Time
	// ForeignPod is the pod of another workload that was last named as the cause of the HPA's failure.
	ForeignPod string
	// HPAWrites and ScaleWrites say whether the last writes of each sort lasted.
	HPAWrites, ScaleWrites Attempts
}

// Verb is the kind of an action.
type Verb string

// Scale acts on the workload, and the others on an HPA.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
	Scale  Verb = "scale"
)

// Action is one write.
type Action struct {
	Verb Verb
	// From is the HPA as observed, and To as it should be.
	From, To *HPA
	Replicas int32
	// Why completes "because", for Delete and Scale.
	Why string
	// Summary says how To scales, like "2 to 20 replicas on cpu at 70%".
	Summary string
	// Event is told once the write succeeds, if it has a Reason.
	Event event.Event
}

// Plan is what to do about a workload, and why.
type Plan struct {
	// NeedsReplicas asks the caller to read the workload's scale and plan again.
	// Nothing else is set with it.
	NeedsReplicas bool
	// NeedsSample asks the caller to sample the workload's pods in the background, and to plan again when it has.
	NeedsSample bool
	// Detour is nil if the workload's Services are to stay as they are.
	Detour *WantedDetour
	// Actions run in order, and stop at the first that fails. Only a wake may follow one that was refused.
	Actions []Action
	// Standing holds what is true until it changes. Each is told once.
	Standing []event.Event
	// Wake is when the plan may change with no other cause, or zero.
	Wake time.Time
	// Memory is for the next pass, if all the actions succeed.
	Memory Memory

	// Settings are those in force: the last good ones after bad input, and nil if there are none.
	Settings *annotation.Autoscaling
	// Bounds are those that the settings and their schedules give now.
	Bounds schedule.Bounds

	// waits are to be recorded on the HPA.
	waits waits
}

func (p *Plan) wakeAt(t time.Time) {
	if !t.IsZero() && (p.Wake.IsZero() || t.Before(p.Wake)) {
		p.Wake = t
	}
}

func (p *Plan) warn(reason event.Reason, message string) {
	p.Standing = append(p.Standing, event.Event{Reason: reason, Message: message, Warning: true})
}
