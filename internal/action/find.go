package action

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
)

const kindDeployment, kindStatefulSet = "Deployment", "StatefulSet"

// find returns the Rollout that a target is, or that releases it.
func (s *Sender) find(ctx context.Context, t Target) (*unstructured.Unstructured, error) {
	if t.Kind != "" && t.Kind != kindDeployment && t.Kind != v1alpha1.RolloutKind.Kind {
		return nil, refuse("only a Rollout or a Deployment has releases, and this is a %s", t.Kind)
	}
	object, err := s.get(ctx, v1alpha1.RolloutKind, t.Namespace, t.Name)
	unrelated := t.Kind == kindDeployment && err == nil && deploymentOf(object) != t.Name
	if unrelated || (t.Kind != v1alpha1.RolloutKind.Kind && apierrors.IsNotFound(err)) {
		object, err = s.findByDeployment(ctx, t)
	}
	return object, err
}

func (s *Sender) findByDeployment(ctx context.Context, t Target) (*unstructured.Unstructured, error) {
	deployment, err := s.get(ctx, appsv1.SchemeGroupVersion.WithKind(kindDeployment), t.Namespace, t.Name)
	if err != nil {
		if t.Kind == "" && apierrors.IsForbidden(err) {
			err = apierrors.NewNotFound(v1alpha1.RolloutResource.GroupResource(), t.Name)
		}
		return nil, err
	}
	rollouts, err := s.list(ctx, v1alpha1.RolloutKind, client.InNamespace(t.Namespace))
	if err != nil {
		return nil, err
	}
	users := slices.DeleteFunc(rollouts, func(ro unstructured.Unstructured) bool { return deploymentOf(&ro) != t.Name })
	switch len(users) {
	case 0:
		// The server has checked the field's type.
		onTemplate, _, _ := unstructured.NestedStringMap(deployment.Object, "spec", "template", "metadata", "annotations")
		if profile := annotation.ProfileOf(deployment.GetAnnotations(), onTemplate); profile != "" {
			return nil, refuse("it has no Rollout; if profile %.63q has release keys, see why with explain", profile)
		}
		if len(annotation.Keys(deployment.GetAnnotations()).Release())+len(annotation.Keys(onTemplate).Release()) > 0 {
			return nil, refuse("it has release annotations but no Rollout yet; see why with explain")
		}
		return nil, refuse("no Rollout releases this Deployment; annotate it with release.evenkeel.dev/steps, or use kubectl rollout")
	case 1:
		return &users[0], nil
	default:
		return nil, refuse("%d Rollouts take their pods from this Deployment; name one, such as rollout/%s", len(users), users[0].GetName())
	}
}

// deploymentOf returns the name of the Deployment that a Rollout's workloadRef names, if it names one.
// One that Evenkeel made belongs to the Deployment that owns it.
func deploymentOf(rollout *unstructured.Unstructured) string {
	if owner := metav1.GetControllerOf(rollout); owner != nil && isDeployment(owner.APIVersion, owner.Kind) {
		return owner.Name
	}
	ref, _, _ := unstructured.NestedStringMap(rollout.Object, "spec", "workloadRef") // The schema vouches for it.
	if !isDeployment(ref["apiVersion"], ref["kind"]) {
		return ""
	}
	return ref["name"]
}

func isDeployment(apiVersion, kind string) bool {
	return apiVersion == appsv1.SchemeGroupVersion.String() && kind == kindDeployment
}

// Select returns the releases whose Rollout or Deployment has these labels. An empty namespace stands for all.
func (s *Sender) Select(ctx context.Context, namespace string, selector labels.Selector) (targets []Target, err error) {
	rollouts, err := s.list(ctx, v1alpha1.RolloutKind, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	matching := map[Target]bool{}
	if slices.ContainsFunc(rollouts, func(ro unstructured.Unstructured) bool { return deploymentOf(&ro) != "" }) {
		deployments, err := s.list(ctx, appsv1.SchemeGroupVersion.WithKind(kindDeployment),
			client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
		if err != nil {
			return nil, err
		}
		for _, d := range deployments {
			matching[Target{Kind: kindDeployment, Namespace: d.GetNamespace(), Name: d.GetName()}] = true
		}
	}
	for _, ro := range rollouts {
		switch deployment := (Target{Kind: kindDeployment, Namespace: ro.GetNamespace(), Name: deploymentOf(&ro)}); {
		case matching[deployment] && deployment.Name == ro.GetName():
			targets = append(targets, deployment)
		case matching[deployment] || selector.Matches(labels.Set(ro.GetLabels())):
			targets = append(targets, Target{Kind: v1alpha1.RolloutKind.Kind, Namespace: ro.GetNamespace(), Name: ro.GetName()})
		}
	}
	return targets, nil
}
