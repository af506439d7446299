package gitops

import (
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// fluxRule is an entry of Flux's ignore list. Kind and Name are regular expressions.
type fluxRule struct {
	Group, Kind, Name, AnnotationSelector string
	Paths                                 []string
}

// Kustomization returns the settings for a Flux Kustomization.
//
// A Kustomization does not apply what it ignores, even when Git changes it. So each rule covers
// only objects with the annotation that Evenkeel keeps on them while it has changed them.
func Kustomization(o Options) (string, error) {
	// The rule cannot name the pin alone: if an ignored field is in the cluster and not in Git, every apply of that object fails.
	pins := fluxRule{Kind: "Service", AnnotationSelector: v1alpha1.AnnotationManagedBy, Paths: []string{"/spec/selector"}}
	if o.PingPong { // A route at rest has no annotation, whichever side is stable.
		return render("kustomization.yaml", o.fluxRules(pins, ""))
	}
	return render("kustomization.yaml", o.fluxRules(pins, traffic.AnnotationUndo))
}

// HelmRelease returns the settings for a Flux HelmRelease, whose upgrades fail unless a release ends within the timeout.
//
// Its rules are matched against the chart's manifests, which have none of Evenkeel's annotations.
// They need none, because they only limit the repair of drift: an upgrade applies the ignored fields too.
func HelmRelease(o Options, timeout time.Duration) (string, error) {
	pins := fluxRule{Kind: "Service"}
	for _, key := range pinKeys {
		pins.Paths = append(pins.Paths, "/spec/selector/"+key)
	}
	return render("helmrelease.yaml", struct {
		Rules   []fluxRule
		Timeout time.Duration
	}{o.fluxRules(pins, ""), timeout})
}

// fluxRules covers only the routes that have routeAnnotation, or all if that is empty.
func (o Options) fluxRules(pins fluxRule, routeAnnotation string) []fluxRule {
	rules := []fluxRule{pins}
	for _, fields := range o.routeFields() {
		rules = append(rules, fluxRule{Group: fields.group, Kind: anyOf(fields.kinds), AnnotationSelector: routeAnnotation, Paths: fields.pointers})
	}
	if len(o.Autoscaled) > 0 {
		rules = append(rules, fluxRule{Name: anyOf(o.Autoscaled), Paths: []string{"/spec/replicas"}})
	}
	if len(o.Partitioned) > 0 {
		rules = append(rules, fluxRule{Group: "apps", Kind: "StatefulSet", Name: anyOf(o.Partitioned), Paths: []string{"/spec/updateStrategy/rollingUpdate/partition"}})
	}
	return rules
}
