package preview

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	release "evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload"
)

// maxBackends is how many of the Services that select one Deployment's pods are looked at.
const maxBackends = 10

// released reports whether the object is a Deployment or a StatefulSet whose keys ask for a Rollout.
func (p *previewer) released(object *workload.Object) bool {
	settings, _ := object.ReleaseSettings(p.Profiles)
	return settings != nil && object.MayGetRollout()
}

// release adds the Rollout and the canary Service that the workload in w would get.
func (p *previewer) release(source *manifest.Object, object *workload.Object, w release.World) {
	settings, reported := object.ReleaseSettings(p.Profiles)
	in, subject, assumed := p.index(object.Namespace), w.Subject(), false
	subject.Namespace, subject.Name = object.Namespace, object.Name
	if w.Deployment != nil {
		w, assumed = in.world(w.Deployment, settings)
	}
	// The files are taken to be for the install that they name.
	w.Rollout, w.Profiles, w.Instance = in.namesake(object.Name), p.Profiles, subject.Instance()

	objects, faults, obstacles := release.Preview(w)
	p.report(source, faults[len(reported):]...)
	for _, notice := range obstacles {
		p.reportNotice(source, Error, notice.Message)
	}
	for _, risk := range w.Risks() {
		p.reportNotice(source, Warning, risk.Message)
	}
	p.report(source, w.Advice()...)
	p.noteCopies(source, settings.ConfigKey(), subject.Template)
	p.join(source, settings.Guards.Group)
	for _, made := range objects {
		if ro, is := made.(*v1alpha1.Rollout); is {
			in.made[ro.Name] = ro
		}
		// A canary Service has the ports of the stable one, which are not known if that is only assumed.
		if _, isService := made.(*corev1.Service); !isService || !assumed {
			p.Objects = append(p.Objects, made)
		}
	}
}

// namesake returns the Rollout that already has a workload's name, or nil. It may be that of a workload of the other kind.
func (in *index) namesake(name string) *v1alpha1.Rollout {
	o := in.rollouts[name]
	if o == nil {
		return in.made[name]
	}
	kind, _, _ := unstructured.NestedString(o.Object, "spec", "workloadRef", "kind") // Another type names nothing.
	return &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: o.GetLabels(), OwnerReferences: o.GetOwnerReferences()},
		Spec:       v1alpha1.RolloutSpec{WorkloadRef: &v1alpha1.WorkloadRef{Kind: kind}},
	}
}

// world returns what the release planner would read from a cluster. A Service or a route that the manifests lack
// may be kept elsewhere, so it is assumed to exist and to fit. assumed says that a Service was made up.
func (in *index) world(d *appsv1.Deployment, settings *annotation.Release) (w release.World, assumed bool) {
	w = release.World{Deployment: d, Borrower: in.borrowers[d.Name]}
	var needed []string
	if settings.BlueGreen != nil {
		needed = append(in.servicesFor(d, maxBackends), settings.BlueGreen.Active, settings.BlueGreen.Preview)
		slices.Sort(needed)
		needed = slices.Compact(needed)
	} else if settings.Route != nil {
		needed = in.backends(*settings.Route, d)
		w.Route.Backends = needed
	}
	for _, name := range needed {
		if service := in.services[name]; service != nil {
			w.Services = append(w.Services, *service)
		} else if name != "" {
			madeUp := corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Selector: d.Spec.Template.Labels}}
			w.Services, assumed = append(w.Services, madeUp), true
		}
	}
	if canary := in.services[release.CanaryName(d.Name)]; canary != nil {
		w.Services = append(w.Services, *canary)
	}
	for _, name := range workload.ClaimsOf(&d.Spec.Template.Spec) {
		if claim := in.claims[name]; claim != nil {
			w.Claims = append(w.Claims, *claim)
		}
	}
	return w, assumed
}

// backends returns the Services by which a route reaches a Deployment's pods, or else the one most likely to.
func (in *index) backends(name annotation.Route, d *appsv1.Deployment) []string {
	r := in.route(name, d.Namespace)
	if r == nil {
		return append(in.servicesFor(d, 1), d.Name)[:1]
	}
	if names := r.selectors.selecting(d, maxBackends); len(names) > 0 {
		return names
	}
	if _, found := slices.BinarySearch(r.absent, d.Name); found {
		return []string{d.Name}
	}
	return r.absent[:min(len(r.absent), 1)]
}
