package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// observe brings the world up to date. For a valid Rollout at rest it reads nothing but caches.
func (p *pass) observe(ctx context.Context, uid types.UID, generation int64) error {
	w, first := &p.world, !p.observed
	p.observed = true
	w.Rollout = p.rollouts.Get(p.key)
	if w.Rollout == nil || w.Rollout.Generation != generation || w.Rollout.UID != uid || w.Rollout.DeletionTimestamp != nil {
		return errOutdated
	}
	w.Now = time.Now()
	source, err := p.readWorkload(ctx)
	if err != nil {
		return err
	}
	w.Workload, w.Ungated = source.digest, p.ungated()
	w.ReplicaSets = slices.DeleteFunc(slices.Concat(p.replicaSetsOf(p.key), p.taken, p.uncached()),
		func(rs *model.ReplicaSet) bool { return p.deleted[rs.UID] })
	if w.Rollout.OfStatefulSet() {
		if err := p.statefulSets.observe(ctx, p.key, w); err != nil {
			return err
		}
		w.Ordinals.Autoscaler = p.autoscalerOfSet(p.key)
	}
	w.Runs = slices.DeleteFunc(append(p.runs.of(p.key), p.experiments.of(p.key)...),
		func(run *model.Run) bool { return p.deleted[run.UID] || run.Owner != uid })
	w.Former = model.FormerOf(w)
	if err := p.readServices(ctx); err != nil {
		return err
	}
	w.Autoscaler, w.Sample, w.WarmUp = p.autoscalerOf(w.Rollout), p.samples.get(p.key), p.warmUp
	w.Memory, w.PluginCall = p.memories.get(p.key), p.stepPlugins.last(p.key, &w.Rollout.Status)
	guards := w.Guards()
	w.Namespace, w.Peers = p.namespaces.rules(p.key.Namespace), p.groups.peers(w.Rollout, guards.Group)
	if err := p.configs.observe(ctx, p.key, w, guards); err != nil {
		p.retry = append(p.retry, err)
	}
	if first {
		w.AnalysisFault = p.checkAnalyses(source.template)
	}
	w.Carried, w.RouterFault = p.readRouters(ctx, w.Rollout)
	if former := w.Former; former != nil {
		former.Carried, former.RouterFault = p.readRouters(ctx, former.Rollout)
	}
	return p.readPods(ctx)
}

func (p *pass) readWorkload(ctx context.Context) (borrowed, error) {
	if !p.world.Rollout.InPlace() {
		return p.workloads.get(ctx, p.world.Rollout)
	}
	digest, err := p.deployments.get(ctx, p.key)
	return borrowed{digest: digest}, err
}

// uncached returns the Deployment's ReplicaSets that were listed in this pass, and have yet to be taken up.
func (p *pass) uncached() []*model.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(p.untaken), func(rs *model.ReplicaSet) bool {
		return p.replicaSets.Get(kube.Key{Namespace: p.key.Namespace, Name: rs.Name}) != nil
	})
}

// checkAnalyses returns the first reason why one of the Rollout's runs could not be built.
func (p *pass) checkAnalyses(podTemplate *corev1.PodTemplateSpec) string {
	for analysis := range p.world.Rollout.Analyses() {
		object := p.world.Rollout.Rollout
		if podTemplate != nil {
			object.Spec.Template = *podTemplate
		}
		set := p.templates.Collect(p.key.Namespace, template.Refs(analysis.Templates))
		_, err := template.ForRollout(set, analysis.RolloutAnalysis, &object, template.Hashes{Stable: "stable", Latest: "latest"}, analysis.Endless)
		if _, absent := errors.AsType[*template.AbsentFieldError](err); err != nil && (!absent || !readsStatus(analysis.Args)) {
			return analysis.Path + ": " + err.Error()
		}
	}
	return ""
}

// readsStatus reports whether an argument may have a value only once the release is under way.
func readsStatus(args []v1alpha1.RolloutArg) bool {
	return slices.ContainsFunc(args, func(arg v1alpha1.RolloutArg) bool {
		return arg.ValueFrom != nil && arg.ValueFrom.FieldRef != nil && strings.HasPrefix(arg.ValueFrom.FieldRef.FieldPath, "status.")
	})
}

// readRouters returns what a Rollout's routers carry and what is wrong with their objects, as far as either is known.
func (p *pass) readRouters(ctx context.Context, ro *model.Rollout) (*traffic.Carried, *traffic.Problem) {
	target, routed := traffic.TargetOf(&ro.Rollout)
	if !routed {
		return nil, nil
	}
	carried, err := p.routers.Read(ctx, target)
	if problem, is := errors.AsType[*traffic.Problem](err); is || err == nil {
		return &carried, problem
	}
	if task.Last[task.Route](p.done.Failed) == nil {
		p.fail(task.Route{Routing: target.Split(0)}, fmt.Errorf("read the routers: %w", err))
	}
	return nil, nil
}

// readPods asks the server, during a restart. Pods are not watched.
func (p *pass) readPods(ctx context.Context) error {
	w := &p.world
	if w.Pods = nil; !w.Rollout.Restarting(w.Now) || w.Rollout.OfStatefulSet() {
		return nil
	}
	for _, rs := range model.Members(w) {
		if rs.Desired == 0 && rs.Pods == 0 {
			continue
		}
		pods, err := p.sets().podsOf(ctx, rs)
		if err != nil {
			return err
		}
		for i := range pods {
			w.Pods = append(w.Pods, model.NewPod(&pods[i], time.Duration(rs.MinReadySeconds)*time.Second, w.Now))
		}
	}
	return nil
}
