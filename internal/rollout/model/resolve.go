package model

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// Spec is what a Rollout asks for, with its workload's parts filled in and checked against the objects that it names.
type Spec struct {
	// Rollout has the strategy that is in force.
	Rollout *Rollout
	// At most one strategy is set.
	Canary    *v1alpha1.CanaryStrategy
	BlueGreen *v1alpha1.BlueGreenStrategy
	Template  revision.Template
	Selector  Selector
	Guards    annotation.Guards
	Config    ConfigSpec
	// Replicas is spec.replicas. Package capacity says when another size is in force.
	Replicas int32
	// WorkloadGeneration is that of the workloadRef's object, or empty without a workloadRef.
	WorkloadGeneration string

	// UnderFormer is true while the strategy in force is the one from before an edit. Rewiring is true if that is because
	// the edit changes the wiring, which must wait for the stable revision to serve alone. Otherwise the edit is invalid.
	UnderFormer, Rewiring bool
	// Withdrawing is true while Rewiring waits for a router plugin that the edit drops, and that may still send traffic to the canary side.
	Withdrawing bool
	// Edit is the valid change of strategy that has yet to be recorded as in force, or nil.
	Edit *Edit

	Fault Fault
	// TemplateValid is true if a ReplicaSet could be made of Template and Selector, whatever else is wrong.
	TemplateValid bool
	guardFaults   annotation.Faults
}

// Resolve returns the Spec of a world, and that world under the strategy that is in force.
// rejections are what the server and the routers have found invalid in this pass.
func Resolve(observed *World, rejections []Fault) (*Spec, *World) {
	w, edit, rewiring := inForce(observed)
	underFormer := w != observed
	w = underDeployment(w)
	s := newSpec(w.Rollout, w.Workload)
	s.resolveConfig(w)
	s.UnderFormer, s.Rewiring, s.Edit = underFormer, rewiring, edit
	s.Withdrawing = rewiring && withdrawing(observed, edit)
	s.Fault, s.TemplateValid = s.validate(w, rejections)
	if rewiring {
		// A missing Service or route of the old wiring may be why it was edited, and is no fault of the spec.
		c := &checker{}
		for _, rejection := range rejections {
			if !rejection.Wiring {
				c.add(rejection)
			}
		}
		s.Fault = c.fault
	}
	switch replicas := w.Rollout.Spec.Replicas; {
	case w.StatefulSet() != nil:
		s.takeFromStatefulSet(w)
	case replicas == nil:
		s.Replicas = liveReplicas(w)
	case *replicas < 0 || *replicas > MaxReplicas:
		s.Replicas = lastReplicas(w)
	}
	return s, w
}

// liveReplicas is the size of a Rollout that does not say. That is 1, as for a Deployment,
// unless there is a sign that the size was left for something else to decide.
func liveReplicas(w *World) int32 {
	ro, all := w.Rollout, Members(w)
	sizedFor := cmp.Or(all.ByHash(ro.Status.StableRS).SizedFor, all.Newest().SizedFor)
	switch {
	case ro.Undecodable:
		return lastReplicas(w)
	case ro.Spec.WorkloadRef != nil && w.Workload != nil:
		return min(cmp.Or(sizedFor, w.Workload.Replicas, 1), MaxReplicas)
	case ro.Spec.WorkloadRef != nil || w.Autoscaler != nil || ro.Status.StableRS == "":
		return min(cmp.Or(sizedFor, 1), MaxReplicas)
	}
	return 1
}

// lastReplicas is the size that was in force before spec.replicas became unusable. Only a revision with pods keeps track of it.
func lastReplicas(w *World) (size int32) {
	for _, rs := range Members(w) {
		if rs.Desired > 0 && rs.Hash == w.Rollout.Status.StableRS {
			return min(rs.SizedFor, MaxReplicas)
		} else if rs.Desired > 0 {
			size = max(size, min(rs.SizedFor, MaxReplicas))
		}
	}
	return size
}

func selectorOf(ro *Rollout, workload *Workload) Selector {
	if ro.Spec.WorkloadRef != nil && workload != nil && ro.Spec.Selector == nil {
		return workload.Selector
	}
	return ro.Selector
}

func newSpec(ro *Rollout, workload *Workload) *Spec {
	s := &Spec{Rollout: ro, Template: ro.Template, Selector: selectorOf(ro, workload),
		Replicas: min(max(ptr.Deref(ro.Spec.Replicas, 1), 0), MaxReplicas)}
	if given := ro.Spec.Strategy; (given.Canary == nil) != (given.BlueGreen == nil) {
		s.Canary, s.BlueGreen = given.Canary, given.BlueGreen
	}
	if ro.Spec.WorkloadRef != nil {
		s.WorkloadGeneration = ro.Annotations[v1alpha1.AnnotationWorkloadGeneration]
	}
	if ro.Spec.WorkloadRef != nil && workload != nil {
		s.Template, s.WorkloadGeneration = workload.Template, strconv.FormatInt(workload.Generation, 10)
	}
	s.Guards, s.guardFaults = annotation.ParseGuards(ro.Keys, s.Template.Keys)
	return s
}

// Guards returns those that Resolve would, for deciding what else to observe.
func (w *World) Guards() annotation.Guards { return newSpec(w.Rollout, w.Workload).Guards }

// Invalid reports whether the spec has a fault.
func (s *Spec) Invalid() bool { return s.Fault.Message != "" }

// Recorded returns the Rollout's status as it was read.
func (s *Spec) Recorded() *v1alpha1.RolloutStatus { return &s.Rollout.Status }

// Unrouted is true for a canary without a router, where maxSurge and maxUnavailable bound the sum of all sizes.
func (s *Spec) Unrouted() bool { return s.Canary != nil && s.Canary.TrafficRouting == nil }

// Routed is true for a canary with a router.
func (s *Spec) Routed() bool { return s.Canary != nil && s.Canary.TrafficRouting != nil }

// MainServices returns the Services that carry all traffic when there is no release: the active one, or the stable ones.
func MainServices(strategy *v1alpha1.Strategy, stableSide v1alpha1.PingPongSide) []string {
	switch canary := strategy.Canary; {
	case (canary == nil) == (strategy.BlueGreen == nil):
		return nil
	case canary == nil:
		return []string{strategy.BlueGreen.ActiveService}
	default:
		_, ofPair := traffic.Target{PingPong: canary.PingPong, StableSide: stableSide}.PingPongServices()
		return []string{canary.StableService, ofPair}
	}
}

// MainServices returns those of the strategy in force.
func (s *Spec) MainServices() []string {
	return MainServices(&s.Rollout.Spec.Strategy, s.Recorded().Canary.StablePingPong)
}

// SelectorOf returns the selector for the pods of these revisions, or of all if none is given.
func (s *Spec) SelectorOf(hashes ...string) string {
	operator := selection.In
	if len(hashes) == 1 {
		operator = selection.Equals
	}
	if len(hashes) > 0 && s.Selector.Selector != nil {
		// This fails only for a hash that no label could have.
		if only, err := labels.NewRequirement(v1alpha1.LabelPodTemplateHash, operator, hashes); err == nil {
			return s.Selector.Add(*only).String()
		}
	}
	return s.Selector.Text
}
