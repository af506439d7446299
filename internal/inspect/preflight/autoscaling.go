package preflight

import (
	"context"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
)

// metricsUsed says which kinds of metric the workloads scale on.
type metricsUsed struct{ resources, queries bool }

// scaler plans workloads' HPAs as the controller would.
type scaler struct {
	*check
	delivery
	releases *releaseCheck
	used     metricsUsed
	hpas     map[string][]*plan.HPA
	// referring holds, by namespace, the Rollouts whose workloadRef names a Deployment.
	referring map[string][]*workload.Object
	// namespaces is nil if they could not be read.
	namespaces map[string]annotation.Keys
	unchanged  int
}

func (c *check) autoscaling(ctx context.Context, d delivery, releases *releaseCheck) metricsUsed {
	s, sc := c.on(Autoscaling), &scaler{check: c, delivery: d, releases: releases, hpas: map[string][]*plan.HPA{}, namespaces: map[string]annotation.Keys{}}
	if !c.install.Autoscaling.Enabled {
		s.report(Note, "Autoscaling is off, so no HPA would change")
		releases.releasesAlone(ctx)
		return metricsUsed{}
	}
	if s.unread("HorizontalPodAutoscalers", c.each(ctx, autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"),
		typed(func(hpa *plan.HPA) { sc.hpas[hpa.Namespace] = append(sc.hpas[hpa.Namespace], plan.Trim(hpa)) }), c.scope())) {
		return metricsUsed{}
	}
	if s.unread("Namespaces, which may carry schedules", c.each(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"),
		typed(func(n *corev1.Namespace) { sc.namespaces[n.Name] = annotation.Ours(n.Annotations).Inherited() }))) {
		sc.namespaces = nil
	}
	sc.findReferring(ctx)
	kinds := c.cluster.Catalog.Scalable()
	slices.SortFunc(kinds, func(a, b kube.Resource) int { return strings.Compare(a.String(), b.String()) })
	for _, kind := range kinds {
		if err := sc.kind(ctx, kind, kinds); apierrors.IsForbidden(err) && strings.Contains(kind.Group, ".") && kind.Kind != "Rollout" {
			s.report(Note, "Not checked: you may not read %s", kind.GroupResource())
		} else {
			s.unread(kind.GroupResource().String(), err)
		}
	}
	switch {
	case sc.unchanged > 0:
		s.report(OK, "%s would scale just as now", view.Count(sc.unchanged, "annotated workload"))
	case !slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Topic == Autoscaling }):
		s.report(OK, "No workload has autoscaling annotations, so no HPA would change")
	}
	return sc.used
}

func (sc *scaler) findReferring(ctx context.Context) {
	sc.referring = map[string][]*workload.Object{}
	if !sc.serves(v1alpha1.RolloutResource) {
		return
	}
	// A failure is reported when the Rollouts are read again, as one of the scalable kinds.
	_ = sc.each(ctx, v1alpha1.RolloutKind, func(whole *unstructured.Unstructured) error {
		o, err := decodeWorkload(whole)
		if err == nil && o.WorkloadRef != nil {
			sc.referring[o.Namespace] = append(sc.referring[o.Namespace], o)
		}
		return err
	}, sc.scope())
}

func (sc *scaler) kind(ctx context.Context, kind kube.Resource, scalable []kube.Resource) error {
	bare := kind.Kind == "ReplicaSet" || kind.Kind == "ReplicationController"
	var allowed *bool
	return sc.each(ctx, kind.GroupVersion().WithKind(kind.Kind), func(whole *unstructured.Unstructured) error {
		o, err := decodeWorkload(whole)
		if err != nil || o.Deleting || slices.ContainsFunc(scalable, func(r kube.Resource) bool { return r.GroupKind() == o.Controller }) {
			return err
		}
		if err := sc.releases.releaseKeys(o, whole); err != nil {
			return err
		}
		o = o.ForAutoscaling(sc.install.profiles)
		s, annotated := sc.on(Autoscaling).of(o.Kind, o.Namespace, o.Name), len(o.AutoscalingKeys()) > 0
		if annotated && allowed == nil {
			allowed = new(sc.granted(ctx, right{Verb: "watch", Group: kind.Group, Resource: kind.Resource}))
		}
		switch {
		case annotated && bare && !sc.install.Autoscaling.ReplicaSets:
			s.report(Problem, "Its annotations would have no effect. Set the chart's autoscaling.replicaSets")
		case annotated && !*allowed:
			s.report(Problem, "Its annotations would have no effect, as Evenkeel may not watch %s. Add that to the chart's autoscaling.extraKinds", kind.GroupResource())
		case annotated || slices.ContainsFunc(sc.hpas[o.Namespace], plan.Managed):
			scaled := plan.WorkloadAmong(o, sc.referring[o.Namespace], sc.hpas[o.Namespace])
			replicas, err := sc.replicas(ctx, scaled, whole)
			if !s.unread("its Rollout", err) {
				sc.judge(s, scaled, replicas)
			}
		}
		return nil
	}, sc.scope())
}

func decodeWorkload(whole *unstructured.Unstructured) (*workload.Object, error) {
	data, err := whole.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return workload.Decode(data)
}

// replicas returns the size of a workload, or of the Rollout that runs its pods.
func (sc *scaler) replicas(ctx context.Context, w plan.Workload, whole *unstructured.Unstructured) (int32, error) {
	if w.Rollout != "" {
		whole = &unstructured.Unstructured{}
		whole.SetGroupVersionKind(v1alpha1.RolloutKind)
		if err := sc.cluster.Client.Get(ctx, kube.Key{Namespace: w.Namespace, Name: w.Rollout}, whole); err != nil {
			return 0, err
		}
	}
	if replicas, found, _ := unstructured.NestedInt64(whole.Object, "spec", "replicas"); found { // A value of another type counts as none.
		return int32(replicas), nil
	}
	return 1, nil
}

func (sc *scaler) judge(s subject, w plan.Workload, replicas int32) {
	planned := plan.Next(plan.World{
		Now: sc.now, Workload: w, HPAs: sc.hpas[w.Namespace], Replicas: &replicas,
		Namespace: sc.namespaces[w.Namespace], NamespaceUnknown: sc.namespaces == nil,
		Profiles: sc.install.profiles, Sources: sc.install.sources().For(w.Namespace), API: sc.api,
	})
	before := len(sc.findings)
	for _, notice := range planned.Standing {
		if notice.Reason == plan.ReasonSuspect || !notice.Warning {
			s.report(Note, "%s", notice.Message)
			before++
		} else {
			s.report(Problem, "%s", notice.Message)
		}
	}
	for _, action := range planned.Actions {
		if text := describeAction(action); text != "" {
			s.report(Change, "%s", text)
		}
	}
	if settings := planned.Settings; settings != nil {
		sc.used.queries = sc.used.queries || len(settings.Queries) > 0
		sc.used.resources = sc.used.resources || slices.ContainsFunc(settings.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Resource != nil || m.ContainerResource != nil })
		if len(sc.findings) == before {
			sc.unchanged++
		}
	}
}
