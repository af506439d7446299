package handback

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

// survey is what there is to hand back.
type survey struct {
	// gated is true while the admission policy exists.
	gated       bool
	deployments []*deployment
	autoscalers []*autoscaler
	// rollouts counts those that users wrote. Only a controller can run them.
	rollouts int
}

func look(ctx context.Context, cluster *kube.Cluster, install *Install, choice Unapproved) (*survey, error) {
	var (
		bindings    admissionv1.ValidatingAdmissionPolicyBindingList
		deployments appsv1.DeploymentList
		replicaSets appsv1.ReplicaSetList
		services    corev1.ServiceList
		hpas        autoscalingv2.HorizontalPodAutoscalerList
	)
	rollouts := &unstructured.UnstructuredList{}
	rollouts.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RolloutList"))
	err := cluster.Client.List(ctx, &bindings, client.MatchingFields{"metadata.name": policy.Name(install.Name)})
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("look for the admission policy: %w", err)
	}
	s := &survey{gated: len(bindings.Items) > 0}
	// An install has no rights on the objects of a job that is switched off. Unless it left a policy, it has changed none of them.
	noReleases := install.Rollouts == takeover.Off && !s.gated
	for _, kind := range []struct {
		list     client.ObjectList
		optional bool
	}{{&deployments, false}, {rollouts, noReleases}, {&replicaSets, noReleases}, {&services, noReleases}, {&hpas, !install.Autoscaling.Enabled}} {
		err := cluster.Client.List(ctx, kind.list, client.InNamespace(cluster.Namespace))
		if err != nil && !meta.IsNoMatchError(err) && (!kind.optional || !apierrors.IsForbidden(err)) {
			return nil, err
		}
	}

	records := map[kube.Key]*model.Rollout{}
	for _, object := range rollouts.Items {
		data, _ := object.MarshalJSON() // It came from JSON.
		switch ro, err := model.DecodeRollout(data); {
		case err == nil && isRecord(ro):
			records[client.ObjectKeyFromObject(ro)] = ro
		case object.GetLabels()[v1alpha1.LabelInstanceID] == install.InstanceID:
			s.rollouts++
		}
	}
	setsOf, servicesOf := byController(replicaSets.Items), byRollout(services.Items)
	for i := range deployments.Items {
		object := &deployments.Items[i]
		key := client.ObjectKeyFromObject(object)
		d := &deployment{Deployment: object, record: records[key], services: servicesOf[key], choice: choice, gated: s.gated}
		if d.judge(setsOf) && d.instance() == install.InstanceID {
			s.deployments = append(s.deployments, d)
		}
	}
	for i := range hpas.Items {
		if a := newAutoscaler(&hpas.Items[i], s.deployments, install.Autoscaling.Enabled); a != nil {
			s.autoscalers = append(s.autoscalers, a)
		}
	}
	return s, nil
}

func (s *survey) refusals() (refusals RefusedError) {
	for _, d := range s.deployments {
		if d.unapproved() && d.choice == Refuse {
			refusals = append(refusals, fmt.Sprintf("%s has a pod template that %s, and Kubernetes would roll it out.", d, d.whyUnapproved()))
		}
	}
	if len(refusals) > 0 {
		refusals = append(refusals, "Finish or roll back each release, or pass --unapproved=undo or --unapproved=promote.")
	}
	return refusals
}

func (s *survey) announcements() (sentences []string) {
	for _, d := range s.deployments {
		sentences = append(sentences, d.announcement())
	}
	for _, a := range s.autoscalers {
		sentences = slices.Concat(sentences, a.announcements())
	}
	if s.rollouts > 0 {
		sentences = append(sentences, fmt.Sprintf(
			"Rollouts that Evenkeel did not make (%d) stay as they are. Nothing scales or releases them until Argo Rollouts or Evenkeel runs.", s.rollouts))
	}
	return sentences
}
