package preview

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/inspect/verify"
	release "evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// index holds the manifests of one namespace that workloads refer to. A workload is shown only
// those that concern it, so the time that it takes does not grow with the number of others.
type index struct {
	hpas     hpaIndex
	services map[string]*corev1.Service
	claims   map[string]*corev1.PersistentVolumeClaim
	// selectors covers all the Services. It is nil until it is first needed.
	selectors selectorIndex
	routes    map[annotation.Route]*route
	rollouts  map[string]*manifest.Object
	// borrowers names, for a Deployment, the Rollout that has it as its workloadRef.
	borrowers   map[string]string
	deployments map[string]*manifest.Object
	// workloads has the Deployments that a workloadRef has named so far, and podTemplates their pod templates.
	workloads    map[verify.WorkloadName]*model.Workload
	podTemplates map[verify.WorkloadName]*corev1.PodTemplateSpec
	templates    map[string]template.Template
	// made has the Rollouts that the workloads so far would get, and groups the members of each release group.
	made   map[string]*v1alpha1.Rollout
	groups map[string][]string
}

func newIndex() *index {
	return &index{
		hpas: hpaIndex{}, services: map[string]*corev1.Service{}, routes: map[annotation.Route]*route{},
		rollouts: map[string]*manifest.Object{}, borrowers: map[string]string{}, deployments: map[string]*manifest.Object{},
		workloads: map[verify.WorkloadName]*model.Workload{}, templates: map[string]template.Template{},
		claims: map[string]*corev1.PersistentVolumeClaim{}, podTemplates: map[verify.WorkloadName]*corev1.PodTemplateSpec{},
		made: map[string]*v1alpha1.Rollout{}, groups: map[string][]string{},
	}
}

func (in *index) addService(o *manifest.Object) {
	if service, fault := manifest.Decode[corev1.Service](o); fault == nil && in.services[service.Name] == nil {
		in.services[service.Name] = service
	}
}

func (in *index) addRollout(o *manifest.Object) {
	in.rollouts[o.GetName()] = o
	deployment, _, _ := unstructured.NestedString(o.Object, "spec", "workloadRef", "name") // Another type names nothing.
	if deployment != o.GetName() && release.Borrows(o.Object, deployment) {
		in.borrowers[deployment] = o.GetName()
	}
}

func (in *index) addClaim(o *manifest.Object) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: o.GetName()}}
	modes, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "accessModes") // Another type has none.
	for _, mode := range modes {
		claim.Spec.AccessModes = append(claim.Spec.AccessModes, corev1.PersistentVolumeAccessMode(mode))
	}
	in.claims[claim.Name] = claim
}

// servicesFor returns the names of the first Services that select the Deployment's pods.
func (in *index) servicesFor(d *appsv1.Deployment, limit int) []string {
	if in.selectors == nil {
		in.selectors = in.indexSelectors(slices.Sorted(maps.Keys(in.services)))
	}
	return in.selectors.selecting(d, limit)
}

// route is an HTTPRoute or an Ingress, which many Deployments may share.
type route struct {
	source *manifest.Object
	// selectors covers the backends that are among the manifests, and absent names the others in order.
	// Both are nil until route is called.
	selectors selectorIndex
	absent    []string
}

// route returns nil for one that is not among the manifests.
func (in *index) route(name annotation.Route, namespace string) *route {
	r := in.routes[name]
	if r != nil && r.selectors == nil {
		backends := release.Backends(r.source.Object, namespace)
		r.selectors = in.indexSelectors(backends)
		r.absent = slices.DeleteFunc(backends, func(name string) bool { return in.services[name] != nil })
	}
	return r
}

type label struct{ key, value string }

// selectorIndex files each Service under one label of its selector: the one that the fewest others share.
type selectorIndex map[label][]*corev1.Service

func (in *index) indexSelectors(names []string) selectorIndex {
	shared, labels := map[label]int{}, map[string][]label{}
	for _, name := range names {
		service := in.services[name]
		if service == nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(service.Spec.Selector)) {
			if l := (label{key, service.Spec.Selector[key]}); key != v1alpha1.LabelPodTemplateHash {
				shared[l]++
				labels[name] = append(labels[name], l)
			}
		}
	}
	selectors := selectorIndex{}
	for _, name := range names {
		if len(labels[name]) > 0 {
			rarest := slices.MinFunc(labels[name], func(a, b label) int { return shared[a] - shared[b] })
			selectors[rarest] = append(selectors[rarest], in.services[name])
		}
	}
	return selectors
}

// selecting returns the names of the first Services, in order of name, that select the Deployment's pods.
func (s selectorIndex) selecting(d *appsv1.Deployment, limit int) (names []string) {
	for key, value := range d.Spec.Template.Labels {
		enough := len(names) + limit
		for _, service := range s[label{key, value}] {
			if len(names) == enough {
				break
			}
			if release.Selects(service, d) {
				names = append(names, service.Name)
			}
		}
	}
	slices.Sort(names)
	return names[:min(len(names), limit)]
}

// hpaIndex files each HPA, by its name, under the names that a workload may know it by: its own, its target's and its owner's.
type hpaIndex map[string]map[string]*plan.HPA

func (h hpaIndex) add(hpa *plan.HPA) {
	names := []string{hpa.Name, hpa.Spec.ScaleTargetRef.Name}
	if owner := metav1.GetControllerOfNoCopy(hpa); owner != nil {
		names = append(names, owner.Name)
	}
	for _, name := range names {
		if h[name] == nil {
			h[name] = map[string]*plan.HPA{}
		}
		if h[name][hpa.Name] == nil {
			h[name][hpa.Name] = hpa
		}
	}
}

// around returns the HPAs that are filed under any of the names, in order of their own.
func (h hpaIndex) around(names ...string) (hpas []*plan.HPA) {
	found := map[string]*plan.HPA{}
	for _, name := range names {
		maps.Copy(found, h[name])
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		hpas = append(hpas, found[name])
	}
	return hpas
}
