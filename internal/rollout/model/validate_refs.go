package model

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
)

// Validate returns what is wrong with a Rollout, as far as that can be told without its Services, its analysis
// templates and its routers' objects. Without the workload of a workloadRef, the pod template goes unchecked too.
func Validate(ro *Rollout, workload *Workload) Fault {
	s := newSpec(ro, workload)
	c := &checker{fault: ro.Fault}
	if ro.Spec.WorkloadRef == nil || workload != nil || !ro.Template.Empty {
		s.validatePods(c, workload)
	}
	s.validateGuards(c)
	return c.fault
}

// validate checks the Rollout against all the objects that it names. It also reports whether the pod template is valid.
func (s *Spec) validate(w *World, rejections []Fault) (fault Fault, templateValid bool) {
	c := &checker{fault: s.Rollout.Fault}
	templateValid = s.validatePods(c, w.Workload)
	if w.Deployment() != nil || w.StatefulSet() != nil {
		c.report(w.Ungated)
	}
	if set := w.StatefulSet(); set != nil && !set.Rolling {
		c.report("the StatefulSet's spec.updateStrategy.type: Unsupported value: only RollingUpdate has a partition to release by")
	}
	c.report(w.AnalysisFault)
	s.validateGuards(c)
	for _, rejection := range rejections {
		if !rejection.Wiring {
			c.add(rejection)
		}
	}
	c.wiring = true
	for _, name := range s.Rollout.ServiceNames() {
		s.validateService(c, name, w.Service(name), templateValid)
	}
	if problem := w.RouterFault; problem != nil {
		c.add(Fault{Message: problem.Message, Reason: event.Reason(problem.Reason), Wiring: true})
	}
	for _, rejection := range rejections {
		c.add(rejection)
	}
	return c.fault, templateValid
}

func (s *Spec) validateGuards(c *checker) {
	for _, fault := range s.guardFaults {
		if !fault.Warning {
			c.report(fault.String())
		}
	}
	c.refuse(s.Config.fault != "", annotation.KeyConfig, "Invalid value: %s", s.Config.fault)
	splits := s.Canary != nil && slices.ContainsFunc(s.Canary.Steps, func(step v1alpha1.Step) bool {
		return ptr.Deref(step.SetWeight, 0) > 0 && *step.SetWeight < WholeWeight(s.Canary)
	})
	c.refuse(s.Guards.MaxCostRatio > 0 && !splits, annotation.KeyMaxCostRatio,
		"Invalid value: needs a canary step that splits traffic between both revisions; add one, or remove the annotation")
}

// validatePods checks the template and selector, and reports whether the template's labels can be trusted.
func (s *Spec) validatePods(c *checker, workload *Workload) bool {
	switch ref := s.Rollout.Spec.WorkloadRef; {
	case s.Rollout.Undecodable:
		return false
	case ref != nil && !s.Rollout.Template.Empty:
		c.refuse(true, "spec.template", "Invalid value: template must be empty for workload reference rollout")
	case ref != nil && workload == nil:
		c.refuse(true, "spec.workloadRef", "Not found: %s %q does not exist", ref.Kind, ref.Name)
	case s.Selector.Fault != "":
		c.refuse(true, "spec.selector", "%s", s.Selector.Fault)
	case s.Selector.Selector == nil:
		c.refuse(true, "spec.selector", "Required value")
	case !s.Selector.Matches(labels.Set(s.Template.Labels)):
		c.refuse(true, "spec.template.metadata.labels", "Invalid value: %q: must match the selector %q", labels.Set(s.Template.Labels), s.Selector.Text)
	case s.Template.Fault != "":
		c.refuse(true, "spec.template", "%s", s.Template.Fault)
	default:
		s.validateRoles(c)
		return true
	}
	return false
}

// validateRoles refuses role labels that would take pods out of their own ReplicaSet.
func (s *Spec) validateRoles(c *checker) {
	stable, next := s.Rollout.Roles()
	for _, role := range [...]*v1alpha1.Metadata{stable, next} {
		if role == nil {
			continue
		}
		_, hashed := role.Labels[v1alpha1.LabelPodTemplateHash]
		c.refuse(hashed, "spec.strategy", "Invalid value: role metadata must not set the label %q", v1alpha1.LabelPodTemplateHash)
		requirements, _ := s.Selector.Requirements()
		for _, r := range requirements {
			if value, found := role.Labels[r.Key()]; found && value != s.Template.Labels[r.Key()] {
				c.refuse(true, "spec.strategy", "Invalid value: role metadata must not set the label %q, which spec.selector uses", r.Key())
			}
		}
	}
}

func (s *Spec) validateService(c *checker, name string, service *Service, labelsKnown bool) {
	switch {
	case service == nil:
		c.refuse(true, s.Rollout.ServicePath(name), "Invalid value: %q: service %q not found", name, name)
	case service.ManagedBy != "" && service.ManagedBy != s.Rollout.Name:
		c.refuse(true, s.Rollout.ServicePath(name), "Invalid value: %q: Service %q is managed by another Rollout, %q", name, name, service.ManagedBy)
	case labelsKnown:
		for key, value := range service.Selector.All() {
			if s.Template.Labels[key] != value {
				c.refuse(true, s.Rollout.ServicePath(name),
					"Invalid value: %q: Service %q selects %s=%s, which the pod template's labels lack", name, name, key, value)
			}
		}
	}
}

// ServicePath returns the field that names one of ServiceNames.
func (ro *Rollout) ServicePath(name string) string {
	switch s := ro.Spec.Strategy; {
	case s.BlueGreen != nil && name == s.BlueGreen.ActiveService:
		return "spec.strategy.blueGreen.activeService"
	case s.BlueGreen != nil && name == s.BlueGreen.PreviewService:
		return "spec.strategy.blueGreen.previewService"
	case name == s.Canary.StableService:
		return "spec.strategy.canary.stableService"
	case name == s.Canary.CanaryService:
		return "spec.strategy.canary.canaryService"
	case name == s.Canary.PingPong.PingService:
		return "spec.strategy.canary.pingPong.pingService"
	}
	return "spec.strategy.canary.pingPong.pongService"
}
