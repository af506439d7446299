package preview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/workload"
)

// survey takes from the manifests what a controller would watch: namespaces, profiles, HPAs and what a release needs.
func (p *previewer) survey(objects []*manifest.Object) {
	p.Profiles = WithOwnProfiles(objects, p.Profiles)
	for _, o := range objects {
		in := p.index(o.GetNamespace())
		switch o.GroupVersionKind().GroupKind().String() {
		case "Namespace":
			// Faulty schedules are reported on the Namespace, and reach no workload.
			if keys := annotation.Ours(o.GetAnnotations()).Inherited(); !annotation.CheckNamespace(keys).Fatal() {
				p.namespaces[o.GetName()] = keys
			}
			p.freezes[o.GetName()], _ = annotation.ParseFreeze("", o.GetAnnotations())
		case "HorizontalPodAutoscaler.autoscaling":
			in.hpas.add(trimHPA(o))
		case "Service":
			in.addService(o)
		case "PersistentVolumeClaim":
			in.addClaim(o)
		case "Rollout.argoproj.io":
			in.addRollout(o)
		case "Deployment.apps":
			in.deployments[o.GetName()] = o
		case "AnalysisTemplate.argoproj.io":
			in.templates[o.GetName()] = template.Decode(jsonOf(o))
		case "ClusterAnalysisTemplate.argoproj.io":
			p.clusterTemplates[o.GetName()] = template.Decode(jsonOf(o))
		case "HTTPRoute.gateway.networking.k8s.io", "Ingress.networking.k8s.io":
			in.routes[annotation.Route{Kind: annotation.RouteKind(o.GetKind()), Name: o.GetName()}] = &route{source: o}
		}
	}
}

// index returns that of a namespace, which is the default one if it is empty.
func (p *previewer) index(namespace string) *index {
	namespace = cmp.Or(namespace, p.Namespace)
	if p.indexes[namespace] == nil {
		p.indexes[namespace] = newIndex()
	}
	return p.indexes[namespace]
}

// WithOwnProfiles returns the profiles of Evenkeel's ConfigMap, if that is among the objects, with the given ones over them.
func WithOwnProfiles(objects []*manifest.Object, given annotation.Profiles) annotation.Profiles {
	profiles := ProfilesIn(objects, func(name string) bool {
		return strings.Contains(name, "evenkeel") && strings.HasSuffix(name, "-profiles")
	})
	maps.Copy(profiles, given)
	return profiles
}

// ProfilesIn merges the data of the ConfigMaps whose names match.
func ProfilesIn(objects []*manifest.Object, match func(name string) bool) annotation.Profiles {
	profiles := annotation.Profiles{}
	for _, o := range objects {
		if o.GetKind() == "ConfigMap" && match(o.GetName()) {
			data, _, _ := unstructured.NestedStringMap(o.Object, "data") // Data of another type holds no profile.
			maps.Copy(profiles, data)
		}
	}
	return profiles
}

// trimHPA keeps what says whose an HPA is and what it scales, which every API version spells alike.
func trimHPA(o *manifest.Object) *plan.HPA {
	target, _, _ := unstructured.NestedStringMap(o.Object, "spec", "scaleTargetRef")
	return &plan.HPA{
		ObjectMeta: metav1.ObjectMeta{Name: o.GetName(), Labels: o.GetLabels(), OwnerReferences: o.GetOwnerReferences()},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: target["apiVersion"], Kind: target["kind"], Name: target["name"]},
		},
	}
}

var builtInScalable = []string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}

// mayScale is false only for the built-in kinds that have no scale subresource.
func mayScale(group, kind string) bool {
	builtIn := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	return !builtIn || slices.Contains(builtInScalable, kind)
}

// inherits reports whether the object's keys are a copy of its controller's, as in a dump of a cluster.
func inherits(o *workload.Object) bool {
	return o.Controller.Kind == "Deployment" || o.Controller.Kind == "Rollout" || o.StandsIn() || (o.Kind == "Pod" && !o.Controller.Empty())
}

func firstKey(o *workload.Object) string {
	return slices.Min(slices.AppendSeq(slices.Collect(maps.Keys(o.Own)), maps.Keys(o.Template)))
}
