// Package verify runs the controller's own validation on a Rollout or an analysis
// template that has not been stored yet. lint and the warning webhook both call it.
package verify

import (
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Finding is one thing wrong with an object. Its message names the field.
type Finding struct {
	Message string
	// Warning is set when the controller may use the object all the same.
	Warning bool
}

// Known holds the objects that can be seen from one namespace, by name. One that is
// missing may exist elsewhere, so whatever depends on it goes unchecked. The zero value knows none.
type Known struct {
	Services  map[string]*corev1.Service
	Workloads map[WorkloadName]*model.Workload
	// PodTemplates has the whole pod templates of those workloads.
	PodTemplates                map[WorkloadName]*corev1.PodTemplateSpec
	Templates, ClusterTemplates map[string]template.Template
}

// WorkloadName is what a workloadRef names.
type WorkloadName struct{ Kind, Name string }
