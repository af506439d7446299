package rollout

import (
	"context"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
)

// followAutoscalers keeps the HPAs that target Rollouts, Deployments and StatefulSets, by their targets.
func (c *Controller) followAutoscalers() {
	cache := caches.HPAs(c.cluster, func(object *autoscalingv2.HorizontalPodAutoscaler) *child[hpa.Autoscaler] {
		target := object.Spec.ScaleTargetRef
		switch key := (kube.Key{Namespace: object.Namespace, Name: target.Name}); workload.KindOf(target.APIVersion, target.Kind) {
		case workload.Rollout, workload.Deployment:
			return &child[hpa.Autoscaler]{key, model.NewAutoscaler(object)}
		case statefulSetKind.GroupKind():
			return &child[hpa.Autoscaler]{autoscaledAs(key), model.NewAutoscaler(object)}
		}
		return nil
	})
	// An HPA's readings change all the time, and matter only while a Rollout has pods of several revisions.
	cache.OnChange(func(change kube.Change[child[hpa.Autoscaler]]) {
		for _, version := range []*child[hpa.Autoscaler]{change.Old, change.New} {
			if version == nil || change.Initial {
				continue
			}
			if ro := c.rollouts.Get(version.parent); ro != nil &&
				(ro.Status.CurrentPodHash != ro.Status.StableRS || ro.Status.Replicas > ro.Status.UpdatedReplicas) {
				c.loop.Add(version.parent)
			}
		}
	})
	c.autoscalers = byParent(cache)
}

// autoscalerOf returns nil for none. Of several, Kubernetes lets none act.
func (c *Controller) autoscalerOf(ro *model.Rollout) *hpa.Autoscaler {
	all := slices.DeleteFunc(c.autoscalers.of(kube.Key{Namespace: ro.Namespace, Name: ro.Name}),
		func(a *hpa.Autoscaler) bool { return a.OnDeployment && !ro.InPlace() || ro.OfStatefulSet() })
	if len(all) == 1 {
		return all[0]
	}
	return nil
}

// sampler reads the state and the CPU use of one Rollout's pods.
type sampler struct {
	*Controller
	key   kube.Key
	world *model.World
	sets  replicaSetClient
}

func (p *pass) sampler() sampler { return sampler{p.Controller, p.key, &p.world, p.sets()} }

// measure takes a sample of the pods.
func (s sampler) measure(ctx context.Context, want model.Probe) error {
	now, last := time.Now(), s.samples.get(s.key)
	sample := model.NewSample(want, last, now)
	for _, rs := range model.Members(s.world) {
		// Without a reading to take, the sample only looks for a crash of the newest revision.
		if crashOnly := !want.CPU && want.Ready == 0; rs.Desired == 0 || crashOnly && rs.Hash == s.world.Rollout.Status.StableRS {
			continue
		}
		pods, err := s.sets.podsOf(ctx, rs)
		if err != nil {
			return err
		}
		var usage map[string]*metricsv1beta1.PodMetrics
		if want.CPU && sample.Fault == "" {
			if usage, err = kube.PodMetrics(ctx, s.raw, s.key.Namespace, rs.PodSelector().String()); err != nil {
				sample.Fault = "metrics.k8s.io does not answer"
				if last == nil || last.Fault == "" {
					log.FromContext(ctx).Info("Cannot measure CPU; the release is sized by its weights", "reason", err.Error())
				}
			}
		}
		for i := range pods {
			pod := model.NewPodSample(&pods[i], usage[pods[i].Name], now)
			pod.Owner = rs.UID // That of a StatefulSet's pod would not tell its revision.
			sample.Pods = append(sample.Pods, pod)
		}
	}
	sample.Resume(last, &s.world.Rollout.Status)
	// Counting from the end keeps a slow answer from being due again at once.
	sample.At = time.Now()
	s.samples.set(s.key, sample)
	return nil
}
