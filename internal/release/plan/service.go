package plan

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/workload"
)

// CanaryName returns the name of a Deployment's canary Service. A Deployment may have a name that a Service may not.
func CanaryName(deployment string) string {
	if name := deployment + "-canary"; len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	return fmt.Sprintf("canary-%.47s-%08x", strings.ReplaceAll(deployment, ".", "-"), crc32.ChecksumIEEE([]byte(deployment)))
}

// Selects reports whether a Service, its pin aside, selects the Deployment's pods.
func Selects(s *corev1.Service, d *appsv1.Deployment) bool {
	selector := unpinned(s)
	return len(selector) > 0 && labels.ValidatedSetSelector(selector).Matches(labels.Set(d.Spec.Template.Labels))
}

// ServiceInputs returns a number that changes with all that a plan reads of a Service.
func ServiceInputs(s *corev1.Service) uint64 {
	return workload.Fingerprint(s.UID, s.Labels, s.Annotations, s.OwnerReferences, s.Spec.Ports, unpinned(s))
}

func unpinned(s *corev1.Service) map[string]string {
	selector := maps.Clone(s.Spec.Selector)
	label, _ := inplace.Pin(s)
	delete(selector, label)
	return selector
}

func (w World) service(name string) *corev1.Service {
	if at := slices.IndexFunc(w.Services, func(s corev1.Service) bool { return s.Name == name }); at >= 0 {
		return &w.Services[at]
	}
	return nil
}

// pins reports whether a Service is marked as the Rollout's.
func (w World) pins(s *corev1.Service) bool {
	return s.Annotations[v1alpha1.AnnotationManagedBy] == w.Deployment.Name
}

func (p *pass) keepCanaryService() {
	if p.settings == nil || p.settings.stable == nil {
		return
	}
	if live := p.service(CanaryName(p.subject.Name)); live == nil {
		p.do(Write{Verb: Create, To: p.blueprint().canaryService(&corev1.Service{})})
	} else if to := p.blueprint().canaryService(live); !equality.Semantic.DeepEqual(live, to) {
		p.do(Write{Verb: Update, From: live, To: to, Optional: true})
	}
}

// tidyServices deletes a canary Service once the Rollout has let go of it, by when no route leads there.
func (p *pass) tidyServices() {
	s := p.service(CanaryName(p.subject.Name))
	switch {
	case s == nil || !Made(s, p.subject) || s.DeletionTimestamp != nil:
	case p.rollout != nil && (slices.Contains(servicesOf(p.rollout), s.Name) || p.settings != nil && p.settings.stable != nil):
	case p.pins(s):
	default:
		p.do(Write{Verb: Delete, From: s})
	}
}
