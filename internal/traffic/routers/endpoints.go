package routers

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// Endpoints are read only when traffic is about to move, which is cheaper than watching them all. They follow
// within moments, so the first looks come soon and later ones ever less often.
const (
	firstEndpointsRecheck = 250 * time.Millisecond
	lastEndpointsRecheck  = 10 * time.Second
)

// headStartShare is the part of the settle time for which a switched Service's endpoints are ahead of its weight.
// Proxies learn of the two by separate watches, so without it they could see them in either order.
const headStartShare = 5

// noteSwitches compares a routing with the one before.
func (m *memory) noteSwitches(want traffic.Routing) {
	for _, now := range []traffic.Destination{want.Canary, want.Stable} {
		for _, before := range []traffic.Destination{m.want.Canary, m.want.Stable} {
			// A canary that starts again may have the same hash, but its pods are new.
			starts := now == want.Canary && before.Weight == 0 && now.Weight > 0
			if now.ServiceName == before.ServiceName && (now.PodTemplateHash != before.PodTemplateHash || starts) {
				m.switches[now.ServiceName] = time.Time{}
			}
		}
	}
}

// headStart says whether the proxies have had time to see a Service's endpoints, which match its selector.
func (p *pass) headStart(name string) traffic.Verdict {
	followed, switched := p.memory.switches[name]
	if !switched {
		return traffic.Verdict{}
	}
	if followed.IsZero() {
		followed = time.Now()
		p.memory.switches[name] = followed
	}
	if left := time.Until(followed.Add(p.engine.options.SettleTime / headStartShare)); left > 0 {
		p.result.RecheckWithin(left)
		return traffic.Waitingf("the proxies may not have seen the new endpoints of Service %s yet", name)
	}
	delete(p.memory.switches, name)
	return traffic.Verdict{}
}

// destinationsReady says whether the Services that are about to gain traffic lead to the pods that they select.
// One ready endpoint is enough for stable, because the traffic may be leaving a bad canary and must not wait for all.
func (p *pass) destinationsReady(t traffic.Target, canary []string, stable string) (traffic.Verdict, error) {
	for _, name := range append(slices.Clone(canary), stable) {
		if name == "" { // Subsets have no Service.
			continue
		}
		strict := name != stable
		service, verdict, err := p.readService(name, strict)
		if err == nil && verdict.Waiting == "" {
			verdict = p.headStart(name)
		}
		if err == nil && verdict.Waiting == "" && t.Spec.ALB != nil {
			verdict, err = p.verifyTargets(service, strict)
		}
		if err != nil || verdict.Waiting != "" {
			return verdict, err
		}
	}
	return traffic.Verdict{}, nil
}

// readService returns a Service of the Rollout's, and whether its endpoints have followed its selector.
func (p *pass) readService(name string, strict bool) (plan.Service, traffic.Verdict, error) {
	service, err := p.fetchService(name)
	verdict := service.Followed(strict)
	if apierrors.IsNotFound(err) {
		verdict, err = traffic.Waitingf("Service %s does not exist", name), nil
	}
	if err != nil {
		return service, traffic.Verdict{}, fmt.Errorf("read the endpoints of Service %s: %w", name, err)
	}
	if verdict.Waiting != "" {
		p.result.RecheckWithin(min(max(time.Since(p.memory.changed)/4, firstEndpointsRecheck), lastEndpointsRecheck))
	}
	return service, verdict, nil
}

func (p *pass) fetchService(name string) (plan.Service, error) {
	api, here := p.engine.cluster.Client, client.InNamespace(p.rollout.Namespace)
	var service plan.Service
	key := kube.Key{Namespace: p.rollout.Namespace, Name: name}
	if err := api.Get(p.ctx, key, &service.Service); err != nil || len(service.Spec.Selector) == 0 {
		return service, err
	}
	var endpoints discoveryv1.EndpointSliceList
	if err := api.List(p.ctx, &endpoints, here, client.MatchingLabels{discoveryv1.LabelServiceName: name}); err != nil {
		return service, err
	}
	var pods corev1.PodList
	err := api.List(p.ctx, &pods, here, client.MatchingLabels(service.Spec.Selector))
	// A detour leads to the wakers, which are not the Service's pods and never join its target group.
	service.Slices = slices.DeleteFunc(endpoints.Items, func(s discoveryv1.EndpointSlice) bool { return s.Labels[discoveryv1.LabelManagedBy] == wire.Manager })
	service.Pods = pods.Items
	return service, err
}
