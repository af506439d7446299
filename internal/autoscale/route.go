package autoscale

import (
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// route says which workloads each change concerns. What cannot change a plan is dropped here.
func (c *Controller) route() {
	c.Workloads.OnChange(c.workloadChanged)
	c.Workloads.OnKinds(c.Reconsider)
	c.hpas.OnChange(c.bind)
	c.hpas.OnChange(c.hpaChanged)
	c.namespaces.OnChange(func(change kube.Change[annotation.Keys]) {
		if !maps.Equal(orZero(change.Old), orZero(change.New)) {
			c.wake(c.Workloads.Select(func(o *workload.Object) bool { return o.Namespace == change.Key.Name })...)
			c.keyless.check()
			c.wake(c.keyless.in(change.Key.Name)...)
		}
	})
	c.Detours.OnChange(func(ref watch.Ref) { c.loop.Add(ref) })
	c.profiles.OnChange(c.profilesChanged)
	c.Poller.OnSources(c.Reconsider)
	c.Poller.OnChange(func(hpa kube.Key) { c.wake(workloadsOf(c.hpas.Get(hpa))...) })
}

func (c *Controller) wake(refs ...watch.Ref) {
	if c.leading.Load() {
		c.loop.Add(refs...)
	}
}

func (c *Controller) workloadChanged(ref watch.Ref, before, after *workload.Object) {
	changed := before == nil || after == nil || !sameInput(before, after)
	// A Deployment may have the keys for the pods that a Rollout runs.
	for _, concerned := range slices.Concat([]watch.Ref{ref}, deploymentBehind(before), deploymentBehind(after)) {
		// Its status follows its pods, so any change may mean that some have started.
		sampled := c.samples.outdate(concerned)
		if changed || sampled || before.Generation != after.Generation && c.memory.get(concerned).followsSize {
			c.wake(concerned)
		}
	}
}

func (c *Controller) keylessChanged(ref watch.Ref) {
	if c.includes(ref.Namespace) || c.memory.get(ref).uid != "" {
		c.wake(ref)
	}
}

// deploymentBehind returns the Deployment whose pod template an object, which may be nil, runs as a Rollout, if any.
func deploymentBehind(o *workload.Object) []watch.Ref {
	var name string
	switch {
	case o != nil && o.StandsIn() && o.Controller == workload.Deployment:
		name = o.Name
	case o != nil && o.WorkloadRef != nil:
		name = o.WorkloadRef.Deployment
	default:
		return nil
	}
	return []watch.Ref{{Kind: workload.Deployment, Key: kube.Key{Namespace: o.Namespace, Name: name}}}
}

func sameInput(a, b *workload.Object) bool {
	return a.UID == b.UID && a.Deleting == b.Deleting && a.Stopped == b.Stopped && a.Controller == b.Controller &&
		maps.Equal(a.Own, b.Own) && maps.Equal(a.Template, b.Template) &&
		reflect.DeepEqual(a.Pod, b.Pod) && reflect.DeepEqual(a.WorkloadRef, b.WorkloadRef) &&
		a.RolloutScales() == b.RolloutScales()
}

func (c *Controller) hpaChanged(change kube.Change[plan.HPA]) {
	if !slices.Equal(apiKeys(change.Old), apiKeys(change.New)) {
		c.DemandChanged()
	}
	// Our own write needs no further pass, but one that adds, removes or redirects an HPA may concern a second workload.
	if change.Own && slices.Equal(workloadsOf(change.Old), workloadsOf(change.New)) || !plan.Differ(change.Old, change.New) {
		return
	}
	managed := slices.ContainsFunc([]*plan.HPA{change.Old, change.New}, func(hpa *plan.HPA) bool { return hpa != nil && plan.Managed(hpa) })
	for _, ref := range append(workloadsOf(change.Old), workloadsOf(change.New)...) {
		kind := c.Workloads.Kind(ref.Kind)
		if kind == nil {
			continue
		}
		if o := kind.Get(ref.Key); managed || o != nil || c.includes(ref.Namespace) {
			c.wake(append(deploymentBehind(o), ref)...)
		}
	}
}

func (c *Controller) profilesChanged(change kube.Change[annotation.Profiles]) {
	before, after := orZero(change.Old), orZero(change.New)
	if maps.Equal(before, after) {
		return
	}
	changed := func(name string) bool {
		old, existed := before[name]
		text, exists := after[name]
		return name != "" && (old != text || existed != exists)
	}
	c.wake(c.Workloads.Select(func(o *workload.Object) bool { return changed(o.Own.Profile()) || changed(o.Template.Profile()) })...)
}

// workloadsOf returns what an HPA, which may be nil, scales and what owns it. They are nearly always the same.
func workloadsOf(hpa *plan.HPA) []watch.Ref {
	if hpa == nil {
		return nil
	}
	refs := []watch.Ref{targetOf(hpa)}
	if owner := metav1.GetControllerOfNoCopy(hpa); owner != nil {
		refs = append(refs, watch.Ref{Kind: workload.KindOf(owner.APIVersion, owner.Kind), Key: kube.Key{Namespace: hpa.Namespace, Name: owner.Name}})
	}
	return slices.Compact(refs)
}

func targetOf(hpa *plan.HPA) watch.Ref {
	target := hpa.Spec.ScaleTargetRef
	return watch.Ref{Kind: workload.KindOf(target.APIVersion, target.Kind), Key: kube.Key{Namespace: hpa.Namespace, Name: target.Name}}
}

func indexKey(ref watch.Ref) kube.Key {
	return kube.Key{Namespace: ref.Namespace, Name: ref.Kind.String() + "/" + ref.Name}
}

func workloadKeys(hpa *plan.HPA) (keys []kube.Key) {
	for _, ref := range workloadsOf(hpa) {
		keys = append(keys, indexKey(ref))
	}
	return keys
}

func apiKeys(hpa *plan.HPA) (keys []kube.Key) {
	for _, api := range []plan.MetricsAPI{plan.ViaExternal, plan.ViaCustom} {
		if plan.Asks(hpa, api) && plan.Managed(hpa) {
			keys = append(keys, kube.Key{Name: string(api)})
		}
	}
	return keys
}
