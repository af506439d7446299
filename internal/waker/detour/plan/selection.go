package plan

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// Selection says whether a Service selects the workload's pods.
type Selection int

const (
	// Unchecked means that only the pods can tell, and they have not been looked at.
	Unchecked Selection = iota
	// Selected also stands for a workload with no pod or no selector to judge by.
	Selected
	// NotSelected means that the Service leads to none of the workload's pods.
	NotSelected
)

// Selectors are those of a workload and of a Service, without the revision to which a release may have pinned them.
type Selectors struct {
	Workload labels.Selector
	Service  labels.Set
}

// NewSelectors reads the selector of a scale subresource. One that cannot be read counts as none.
func NewSelectors(workload string, service map[string]string) Selectors {
	s := Selectors{Workload: labels.NewSelector(), Service: maps.Clone(service)}
	maps.DeleteFunc(s.Service, func(label, _ string) bool { return isPin(label) })
	requirements, _ := labels.ParseToRequirements(workload)
	for _, requirement := range requirements {
		if !isPin(requirement.Key()) {
			s.Workload = s.Workload.Add(requirement)
		}
	}
	return s
}

func isPin(label string) bool {
	return label == v1alpha1.LabelPodTemplateHash || label == inplace.LabelHash
}

// Compare says what the selectors alone show, which for most workloads is enough.
func (s Selectors) Compare() Selection {
	requirements, _ := s.Workload.Requirements()
	if len(requirements) == 0 {
		return Selected
	}
	for _, requirement := range requirements {
		if s.Service.Has(requirement.Key()) && !requirement.Matches(s.Service) {
			return NotSelected
		}
	}
	for label := range s.Service {
		if _, required := s.Workload.RequiresExactMatch(label); !required {
			return Unchecked
		}
	}
	return Selected
}

// Both selects the workload's pods that the Service selects too.
func (s Selectors) Both() labels.Selector {
	requirements, _ := labels.SelectorFromValidatedSet(s.Service).Requirements()
	return s.Workload.Add(requirements...)
}
