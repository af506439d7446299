package view

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	detourplan "evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/internal/workload"
)

// This file finds out whether a request could wake a workload. Events expire, so it goes by the Services and their detours.

// service is what the planners of releases and of detours keep of a Service.
type service struct {
	forRelease *model.Service
	forDetour  *detourplan.ServiceSpec
}

func trimService(whole *corev1.Service) *service {
	spec := detourplan.NewServiceSpec(whole)
	// With no address families, the planner judges the Service and plans no EndpointSlice.
	return &service{model.NewService(whole), &detourplan.ServiceSpec{Selector: spec.Selector, Obstacle: spec.Obstacle}}
}

// detour is an EndpointSlice that leads a Service to the wakers on behalf of a workload.
type detour struct {
	service kube.Key
	owner   ID
}

func trimDetour(slice *metav1.PartialObjectMetadata) *detour {
	d := &detour{service: kube.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}}
	if owners := slice.OwnerReferences; len(owners) > 0 {
		d.owner = NewID(workload.KindOf(owners[0].APIVersion, owners[0].Kind), slice.Namespace, owners[0].Name)
	}
	return d
}

// followDetours shows what a Service does not, such as that no waker is installed. Users need not have the right to it.
func (w *watches) followDetours() {
	scope := w.scope(discoveryv1.SchemeGroupVersion.WithResource("endpointslices"))
	scope.Labels = wire.Selector
	detours := kube.NewMetadataCache(w.cluster, scope, trimDetour)
	w.detoured = detours.Index(func(d *detour) []kube.Key { return []kube.Key{d.service} })
	addParts(w, scope, detours, func(d *detour) ID { return d.owner })
	w.all[len(w.all)-1].optional = true
}

// entrance is what is known of a Service that wakeOnRequest names. The zero value is one of which nothing could be read.
type entrance struct {
	// read is true if the Services could be listed. A nil spec then means that there is no such Service.
	read        bool
	spec        *detourplan.ServiceSpec
	lacksDetour bool
}

func (w *watches) entranceOf(key kube.Key) entrance {
	e := entrance{read: w.hasListed(key.Namespace, "services"), lacksDetour: w.hasListed(key.Namespace, "endpointslices") && !w.detoured.Has(key)}
	if found := w.services.Get(key); found != nil {
		e.spec = found.forDetour
	}
	return e
}

// whyUnwakeable returns the first problem with these Services and its fix, or "".
func (f *facts) whyUnwakeable(services []string) string {
	if f.entrance == nil {
		return ""
	}
	for _, name := range services {
		e := f.entrance(kube.Key{Namespace: f.id.Namespace, Name: name})
		if problem := e.problem(name, f.self.selector); problem != "" {
			return problem
		}
	}
	return ""
}

func (e entrance) problem(name, podSelector string) string {
	if e.read {
		named := detourplan.Service{Name: name, Spec: e.spec}
		if e.spec != nil {
			named.Selects = detourplan.NewSelectors(podSelector, e.spec.Selector).Compare()
		}
		// A client cannot tell whether wakers are installed, so the planner is to take that they are.
		if problem := detourplan.Next(detourplan.World{WakerService: "assumed", Services: []detourplan.Service{named}}).Problem; problem != "" {
			return problem
		}
	}
	if e.lacksDetour {
		return fmt.Sprintf("Evenkeel has not led Service %s to a waker. Check that Evenkeel runs with waker.enabled, and see the workload's Events.", name)
	}
	return ""
}

// tellUnwakeable says what keeps a request from waking the workload. Some causes only the controller can see.
func (z *sleeping) tellUnwakeable(s *story) {
	if z.WakeFault != "" {
		s.warn("A request could not wake it, so it does not sleep when idle. %s", z.WakeFault)
	}
	// The controller says when the problem has passed. A later sleep shows it too, unless a schedule demands that sleep.
	reasons, scheduled := []event.Reason{scaleplan.ReasonCannotWake, scaleplan.ReasonCanWake}, z.bounds.Max == 0
	if !scheduled {
		reasons = append(reasons, scaleplan.ReasonSlept)
	}
	last := slices.IndexFunc(z.events, func(e Event) bool { return slices.Contains(reasons, event.Reason(e.Reason)) })
	if last < 0 || !z.events[last].Warning || !z.settings.WakesOnRequest() || z.Asleep && !scheduled {
		return
	}
	if told := z.events[last]; z.WakeFault == "" || !strings.Contains(told.Message, z.WakeFault) {
		z.repeat(s, told)
	}
}
