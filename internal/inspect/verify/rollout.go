package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Rollout returns the fault for which the controller would call a Rollout invalid, and the fields that it would ignore.
// Faulty annotations are left to workload.Object.Check, which knows their keys.
func (k Known) Rollout(data []byte) (findings []Finding) {
	ro, err := model.DecodeRollout(data)
	if err != nil {
		return []Finding{{Message: err.Error()}}
	}
	var workload *model.Workload
	if ref := ro.Spec.WorkloadRef; ref != nil {
		workload = k.Workloads[WorkloadName{ref.Kind, ref.Name}]
	}
	if annotation.CheckRollout(ro.Keys, ro.Template.Keys, nil).Fatal() {
		ro.Keys, ro.Template.Keys = nil, nil
	}
	fault := model.Validate(ro, workload)
	if fault.Message == "" && (ro.Spec.WorkloadRef == nil || workload != nil) {
		spec, _ := model.Resolve(&model.World{Rollout: ro, Workload: workload, Services: k.services(ro)}, nil)
		fault = spec.Fault
	}
	if fault.Message != "" {
		findings = append(findings, Finding{Message: fault.Message})
	}
	if ignored := ro.Ignored(); ignored != "" {
		findings = append(findings, Finding{Message: ignored, Warning: true})
	}
	return append(findings, k.analyses(ro)...)
}

// Config returns a Rollout's key config, and the pod template that it applies to. That is nil if it is not known,
// or if the Rollout is one that Evenkeel made, whose workload is what to warn of.
func (k Known) Config(data []byte) (annotation.ConfigKey, *corev1.PodTemplateSpec) {
	ro, err := model.DecodeWhole(data)
	if err != nil {
		return annotation.ConfigKey{}, nil
	}
	pod := &ro.Spec.Template
	if ref := ro.Spec.WorkloadRef; ref != nil {
		if pod = k.PodTemplates[WorkloadName{ref.Kind, ref.Name}]; pod == nil || ro.Labels[inplace.LabelManagedBy] == inplace.Manager {
			return annotation.ConfigKey{}, nil
		}
	}
	return annotation.RolloutConfigKey(ro.Annotations, pod.Annotations), pod
}

// services returns the Services that a Rollout names. One that is not known stands as one that fits any pods.
func (k Known) services(ro *model.Rollout) (services []*model.Service) {
	for _, name := range ro.ServiceNames() {
		if service := k.Services[name]; service != nil {
			services = append(services, model.NewService(service))
		} else {
			services = append(services, &model.Service{Name: name})
		}
	}
	return services
}

// analyses returns the first finding among a Rollout's analyses that is an error, and the warnings before it.
func (k Known) analyses(ro *model.Rollout) (findings []Finding) {
	entries := 0
	for analysis := range ro.Analyses() {
		if entries += 1 + len(analysis.Args) + len(analysis.DryRun) + len(analysis.MeasurementRetention); entries > maxEntries {
			return append(findings, tooLarge(analysis.Path))
		}
		if finding := k.analysis(ro, analysis); finding != nil {
			if findings = append(findings, *finding); !finding.Warning {
				break
			}
		}
	}
	return findings
}

func (k Known) analysis(ro *model.Rollout, analysis model.Analysis) *Finding {
	hashes := template.Hashes{Stable: "stable", Latest: "latest"}
	_, err := template.RolloutArgs(analysis.Args, &ro.Rollout, hashes)
	if _, absent := errors.AsType[*template.AbsentFieldError](err); absent {
		// The server, a policy or the referenced workload may yet fill in the field.
		if ro.Spec.WorkloadRef != nil || slices.ContainsFunc(analysis.Args, readsOutsideSpec) {
			return nil
		}
		return &Finding{Message: fmt.Sprintf("%s: %v", analysis.Path, err), Warning: true}
	}
	if err == nil {
		set, state := k.collect(template.Refs(analysis.Templates))
		switch state {
		case incomplete:
			return nil
		case oversized:
			return new(tooLarge(analysis.Path))
		case complete:
			_, err = template.ForRollout(set, analysis.RolloutAnalysis, &ro.Rollout, hashes, analysis.Endless)
		}
	}
	if err != nil {
		return &Finding{Message: fmt.Sprintf("%s: %v", analysis.Path, err)}
	}
	return nil
}

func readsOutsideSpec(arg v1alpha1.RolloutArg) bool {
	return arg.ValueFrom != nil && arg.ValueFrom.FieldRef != nil &&
		(strings.HasPrefix(arg.ValueFrom.FieldRef.FieldPath, "status.") || strings.HasPrefix(arg.ValueFrom.FieldRef.FieldPath, "metadata."))
}
