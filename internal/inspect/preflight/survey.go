package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// survey is what the Rollout planner needs of the cluster.
type survey struct {
	rollouts    []*model.Rollout
	replicaSets map[types.UID][]*model.ReplicaSet
	runs        map[types.UID][]*model.Run
	services    map[kube.Key]*model.Service
	// autoscalers are those on Rollouts, and onDeployments those on Deployments.
	autoscalers, onDeployments map[kube.Key]*hpa.Autoscaler
	// templates are by namespace, which is empty for the cluster's.
	templates map[string]template.Set
}

// survey returns false after reporting something that could not be read.
func (c *rolloutCheck) survey(ctx context.Context) (*survey, bool) {
	s := &survey{
		replicaSets: map[types.UID][]*model.ReplicaSet{}, runs: map[types.UID][]*model.Run{},
		services: map[kube.Key]*model.Service{}, autoscalers: map[kube.Key]*hpa.Autoscaler{}, templates: map[string]template.Set{},
		onDeployments: map[kube.Key]*hpa.Autoscaler{},
	}
	read := func(kind schema.GroupVersionKind, visit func(*unstructured.Unstructured) error, options ...client.ListOption) bool {
		return !c.on(Rollouts).unread(kind.Kind+"s", c.each(ctx, kind, visit, append(options, c.scope())...))
	}
	addTemplate := func(object *unstructured.Unstructured) error {
		if object.GetLabels()[v1alpha1.LabelInstanceID] == c.install.InstanceID {
			s.addTemplate(object)
		}
		return nil
	}
	if !read(v1alpha1.RolloutKind, s.addRollout) {
		return nil, false
	}
	c.surveyed = s
	return s, len(s.rollouts) == 0 || (read(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), typed(s.addReplicaSet), client.HasLabels{v1alpha1.LabelPodTemplateHash}) &&
		read(corev1.SchemeGroupVersion.WithKind("Service"), typed(s.addService)) &&
		read(autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"), typed(s.addAutoscaler)) &&
		read(v1alpha1.AnalysisRunKind, s.addRun) && read(v1alpha1.ExperimentKind, s.addRun) &&
		read(v1alpha1.AnalysisTemplateKind, addTemplate) && read(v1alpha1.ClusterAnalysisTemplateKind, addTemplate))
}

func (s *survey) addRollout(object *unstructured.Unstructured) error {
	data, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	ro, err := model.DecodeRollout(data)
	if err == nil && ro.DeletionTimestamp == nil {
		s.rollouts = append(s.rollouts, ro)
	}
	return err
}

func (s *survey) addReplicaSet(object *appsv1.ReplicaSet) {
	rs := model.NewReplicaSet(object)
	s.replicaSets[rs.Owner] = append(s.replicaSets[rs.Owner], rs)
}

func (s *survey) addService(object *corev1.Service) {
	s.services[client.ObjectKeyFromObject(object)] = model.NewService(object)
}

func (s *survey) addAutoscaler(object *autoscalingv2.HorizontalPodAutoscaler) {
	switch key := (kube.Key{Namespace: object.Namespace, Name: object.Spec.ScaleTargetRef.Name}); object.Spec.ScaleTargetRef.Kind {
	case v1alpha1.RolloutKind.Kind:
		s.autoscalers[key] = hpa.Digest(object)
	case "Deployment":
		s.onDeployments[key] = hpa.Digest(object)
	}
}

func (s *survey) addRun(object *unstructured.Unstructured) error {
	// The rest of a spec may not fit its type, and is not read.
	terminate, _, _ := unstructured.NestedBool(object.Object, "spec", "terminate")
	object.Object["spec"] = map[string]any{"terminate": terminate}
	add := func(run *model.Run) { s.runs[run.Owner] = append(s.runs[run.Owner], run) }
	if object.GetKind() == v1alpha1.ExperimentKind.Kind {
		return typed(func(e *v1alpha1.Experiment) { add(model.NewExperiment(e)) })(object)
	}
	return typed(func(r *v1alpha1.AnalysisRun) { add(model.NewAnalysisRun(r)) })(object)
}

func (s *survey) addTemplate(object *unstructured.Unstructured) {
	var t template.Template
	t.Err = typed(func(whole *v1alpha1.AnalysisTemplate) { t.Spec = whole.Spec })(object)
	namespace := object.GetNamespace()
	if s.templates[namespace] == nil {
		s.templates[namespace] = template.Set{}
	}
	s.templates[namespace][template.Ref{Name: object.GetName(), Cluster: namespace == ""}] = t
}

func (s *survey) templatesFor(namespace string) template.Set {
	set := template.Set{}
	maps.Copy(set, s.templates[""])
	maps.Copy(set, s.templates[namespace])
	return set
}

func (c *rolloutCheck) world(ctx context.Context, ro *model.Rollout, s *survey) (model.World, error) {
	w := model.World{Now: c.now, Rollout: ro, ReplicaSets: s.replicaSets[ro.UID], Runs: s.runs[ro.UID], Autoscaler: s.autoscalers[client.ObjectKeyFromObject(ro)]}
	w.Namespace = c.freezes[ro.Namespace]
	for _, name := range ro.ServiceNames() {
		if service := s.services[kube.Key{Namespace: ro.Namespace, Name: name}]; service != nil {
			w.Services = append(w.Services, service)
		}
	}
	ref := ro.Spec.WorkloadRef
	if ref == nil || ref.Name == "" || model.WorkloadKind(ref) == "" {
		return w, nil
	}
	var object unstructured.Unstructured
	object.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	err := c.cluster.Client.Get(ctx, kube.Key{Namespace: ro.Namespace, Name: ref.Name}, &object)
	switch {
	case err != nil:
		err = client.IgnoreNotFound(err)
	case ro.InPlace():
		err = typed(func(d *appsv1.Deployment) {
			w.Workload, w.ReplicaSets = model.NewDeployment(d), slices.Concat(w.ReplicaSets, s.replicaSets[d.UID])
			w.Autoscaler = cmp.Or(w.Autoscaler, s.onDeployments[client.ObjectKeyFromObject(d)])
		})(&object)
	case ref.Kind == "PodTemplate":
		err = typed(func(t *corev1.PodTemplate) { w.Workload = model.NewWorkload(t.Generation, nil, nil, &t.Template) })(&object)
	default: // A Deployment has a ReplicaSet's fields.
		err = typed(func(r *appsv1.ReplicaSet) {
			w.Workload = model.NewWorkload(r.Generation, r.Spec.Replicas, r.Spec.Selector, &r.Spec.Template)
		})(&object)
	}
	return w, err
}
