package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/workload"
)

// resolvedSettings is a workload's settings, with what they lead to in the cluster.
type resolvedSettings struct {
	*annotation.Release
	// stable is the Service that the route leads to, if there is a route.
	stable *corev1.Service
}

func (w World) settings() (*annotation.Release, annotation.Faults) {
	return w.Subject().Trimmed().ReleaseSettings(w.Profiles)
}

// Needs is what to read for a World, once its workload and Rollout are known.
type Needs struct {
	// Route is nil if there is none. Its backends are needed too.
	Route    *annotation.Route
	Services []string
	// AllServices asks for every Service that Selects the Deployment's pods.
	AllServices bool
	Borrower    bool
	Claims      []string
	// ReplicaSets is false while the Deployment has both good keys and its Rollout, as it then neither enters nor leaves.
	ReplicaSets bool
}

// Needs says what else a decision depends on.
func (w World) Needs() Needs {
	if w.Deployment == nil {
		return Needs{}
	}
	needs := Needs{Services: []string{CanaryName(w.Deployment.Name)}, ReplicaSets: true}
	settings, _ := w.settings()
	if settings == nil {
		needs.AllServices = w.Rollout == nil
		return needs
	}
	needs.Borrower, needs.Route, needs.Services = w.Rollout == nil, settings.Route, append(needs.Services, switched(settings)...)
	needs.AllServices, needs.Claims = settings.BlueGreen != nil, workload.ClaimsOf(&w.Deployment.Spec.Template.Spec)
	needs.ReplicaSets = newPass(w).rollout == nil
	return needs
}

// switched returns the Services of a blue-green release.
func switched(settings *annotation.Release) []string {
	if settings.BlueGreen == nil {
		return nil
	}
	return named(settings.BlueGreen.Active, settings.BlueGreen.Preview)
}

func named(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// readKeys works out the settings. Without them, a Rollout keeps the last good settings.
func (p *pass) readKeys() annotation.Faults {
	settings, faults := p.World.settings()
	// A profile that has gone missing may have had the steps.
	profile := annotation.ProfileOf(p.subject.Annotations, p.subject.Template.Annotations)
	lost := profile != "" && !p.Profiles.Readable(profile) && p.takenUp()
	if p.asked = settings != nil || faults.Fatal() || lost; settings != nil {
		p.settings = &resolvedSettings{Release: settings}
		if key, problem := p.resolve(p.settings); problem != "" {
			faults, p.settings, p.plan.Wake = append(faults, settings.Fault(key, problem)), nil, recheck
		}
	}
	p.plan.Standing = Notices(faults)
	return faults
}

// resolve checks the settings against the Services and the route. A problem reads on from the key and its value.
func (w World) resolve(settings *resolvedSettings) (key, problem string) {
	if settings.Route != nil {
		return annotation.KeyRoute, w.resolveRoute(settings)
	}
	for _, name := range switched(settings.Release) {
		if problem := w.whyUnpinnable(name); problem != "" {
			return annotation.KeyBlueGreen, "names " + problem
		}
	}
	return "", ""
}

// whyUnpinnable says why the Rollout could not pin a Service, or returns "".
func (w World) whyUnpinnable(name string) string {
	switch s := w.service(name); {
	case s == nil:
		return fmt.Sprintf("Service %s, which does not exist; create it, or correct the name", name)
	case !Selects(s, w.Deployment):
		return fmt.Sprintf("Service %s, which does not select this Deployment's pods; correct its selector, or the name", name)
	case s.Annotations[v1alpha1.AnnotationManagedBy] != "" && !w.pins(s):
		return fmt.Sprintf("Service %s, which belongs to Rollout %s; give this Deployment a Service of its own", name, s.Annotations[v1alpha1.AnnotationManagedBy])
	}
	return ""
}

// resolveRoute finds the one Service by which the route reaches the Deployment's pods, and puts it in settings.
func (w World) resolveRoute(settings *resolvedSettings) (problem string) {
	if w.Route.Problem != "" {
		return fmt.Sprintf("names %s, which %s", settings.Route, w.Route.Problem)
	}
	canary := CanaryName(w.Deployment.Name)
	if s := w.service(canary); s != nil && !Made(s, w.Subject()) {
		return fmt.Sprintf("needs a Service named %s, but one exists that Evenkeel did not make; rename or delete it", canary)
	}
	leads := slices.DeleteFunc(slices.Clone(w.Route.Backends), func(name string) bool {
		return name == canary || w.service(name) == nil || !Selects(w.service(name), w.Deployment)
	})
	switch {
	case len(leads) == 0:
		return "leads to no Service that selects this Deployment's pods; add one to its backends, or name another route"
	case len(leads) > 1:
		return fmt.Sprintf("leads to this Deployment's pods by several Services (%s), and only one can be split; give the others a route of their own", strings.Join(leads, ", "))
	case w.whyUnpinnable(leads[0]) != "":
		return "leads to " + w.whyUnpinnable(leads[0])
	}
	settings.stable = w.service(leads[0])
	return ""
}

// Preview returns the Rollout and the canary Service that a workload's keys
// lead to, without what only a cluster can give them, or else why there are none.
func Preview(w World) (objects []Object, faults annotation.Faults, obstacles []event.Event) {
	p := newPass(w)
	faults, p.plan.Standing = p.readKeys(), nil
	if p.settings == nil || p.rollout == nil && p.blocked() {
		return nil, faults, p.plan.Standing
	}
	objects = append(objects, p.blueprint().newRollout(p.size()))
	if p.settings.stable != nil {
		objects = append(objects, p.blueprint().canaryService(&corev1.Service{}))
	}
	for _, object := range objects {
		object.SetOwnerReferences(nil)
	}
	return objects, faults, nil
}
