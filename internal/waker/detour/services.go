package detour

import (
	"reflect"

	discoveryv1 "k8s.io/api/discovery/v1"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
)

// serviceCache follows the Services, and whether each has a ready pod.
type serviceCache struct {
	specs *kube.Cache[plan.ServiceSpec]
	// endpoints keeps the name of the Service of each EndpointSlice that has a ready endpoint, and ready finds those by that name.
	endpoints *kube.Cache[kube.Key]
	ready     *kube.Index[kube.Key]
}

func newServiceCache(cluster *kube.Cluster, changed func(service kube.Key)) *serviceCache {
	c := &serviceCache{
		specs:     caches.Services(cluster, plan.NewServiceSpec),
		endpoints: caches.Endpoints(cluster, serviceIfReady),
	}
	c.ready = c.endpoints.Index(func(service *kube.Key) []kube.Key { return []kube.Key{*service} })
	c.specs.OnChange(func(change kube.Change[plan.ServiceSpec]) {
		if !reflect.DeepEqual(change.Old, change.New) {
			changed(change.Key)
		}
	})
	c.endpoints.OnChange(func(change kube.Change[kube.Key]) {
		switch {
		case change.Old == nil:
			changed(*change.New)
		case change.New == nil:
			changed(*change.Old)
		}
	})
	return c
}

func serviceIfReady(slice *discoveryv1.EndpointSlice) *kube.Key {
	for _, endpoint := range slice.Endpoints {
		if isReady(endpoint) {
			return &kube.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
		}
	}
	return nil
}
