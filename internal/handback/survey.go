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
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/policy"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/takeover"
)

// released is a Deployment or a StatefulSet that is to be handed back.
type released interface {
	fmt.Stringer
	// unapproved completes "has" with what Kubernetes would roll out although it has not passed its gates, or returns "".
	unapproved() string
	announcement() string
}

// survey is what there is to hand back.
type survey struct {
	// gated is true while the admission policy exists.
	gated        bool
	choice       Unapproved
	deployments  []*deployment
	statefulSets []*statefulSet
	autoscalers  []*autoscaler
	detours      []detour
	// rollouts counts those that users wrote. Only a controller can run them.
	rollouts int
}

func look(ctx context.Context, cluster *kube.Cluster, install *Install, choice Unapproved) (*survey, error) {
	var (
		bindings     admissionv1.ValidatingAdmissionPolicyBindingList
		deployments  appsv1.DeploymentList
		statefulSets appsv1.StatefulSetList
		replicaSets  appsv1.ReplicaSetList
		services     corev1.ServiceList
		hpas         autoscalingv2.HorizontalPodAutoscalerList
	)
	rollouts := &unstructured.UnstructuredList{}
	rollouts.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RolloutList"))
	err := cluster.Client.List(ctx, &bindings, client.MatchingFields{"metadata.name": policy.Name(install.Name)})
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("look for the admission policy: %w", err)
	}
	s := &survey{gated: len(bindings.Items) > 0, choice: choice}
	// An install has no rights on the objects of a job that is switched off. Unless it left a policy, it has changed none of them.
	noReleases := install.Rollouts == takeover.Off && !s.gated
	for _, kind := range []struct {
		list     client.ObjectList
		optional bool
	}{
		{&deployments, false}, {&statefulSets, noReleases}, {rollouts, noReleases},
		{&replicaSets, noReleases}, {&services, noReleases}, {&hpas, !install.Autoscaling.Enabled},
	} {
		err := cluster.Client.List(ctx, kind.list, client.InNamespace(cluster.Namespace))
		if err != nil && !meta.IsNoMatchError(err) && (!kind.optional || !apierrors.IsForbidden(err)) {
			return nil, err
		}
	}

	// A Deployment and a StatefulSet may have the same name.
	records, setRecords := map[kube.Key]*model.Rollout{}, map[kube.Key]*model.Rollout{}
	for _, object := range rollouts.Items {
		data, _ := object.MarshalJSON() // It came from JSON.
		switch ro, err := model.DecodeRollout(data); {
		case err == nil && ro.OfStatefulSet():
			setRecords[client.ObjectKeyFromObject(ro)] = ro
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
		if d.judge(setsOf) && instanceOf(d, d.record) == install.InstanceID {
			s.deployments = append(s.deployments, d)
			if err := d.compareCopies(ctx, cluster.Client); err != nil {
				return nil, err
			}
		}
	}
	for i := range statefulSets.Items {
		object := &statefulSets.Items[i]
		record := setRecords[client.ObjectKeyFromObject(object)]
		if (inplace.Held(object) || record != nil) && instanceOf(object, record) == install.InstanceID {
			s.statefulSets = append(s.statefulSets, &statefulSet{object, record, choice})
		}
	}
	for i := range hpas.Items {
		if a := newAutoscaler(&hpas.Items[i], s.deployments, install.Autoscaling.Enabled); a != nil {
			s.autoscalers = append(s.autoscalers, a)
		}
	}
	s.detours, err = findDetours(ctx, cluster, install)
	return s, err
}

func (s *survey) workloads() (all []released) {
	for _, d := range s.deployments {
		all = append(all, d)
	}
	for _, set := range s.statefulSets {
		all = append(all, set)
	}
	return all
}

func (s *survey) refusals() (refusals RefusedError) {
	for _, w := range s.workloads() {
		if what := w.unapproved(); what != "" && s.choice == Refuse {
			refusals = append(refusals, fmt.Sprintf("%s has %s, and Kubernetes would roll it out.", w, what))
		}
	}
	if len(refusals) > 0 {
		refusals = append(refusals, "Finish or roll back each release, or pass --unapproved=undo or --unapproved=promote.")
	}
	return refusals
}

func (s *survey) announcements() (sentences []string) {
	for _, w := range s.workloads() {
		sentences = append(sentences, w.announcement())
	}
	for _, a := range s.autoscalers {
		sentences = slices.Concat(sentences, a.announcements())
	}
	for _, d := range s.detours {
		sentences = append(sentences, d.announcement())
	}
	if s.rollouts > 0 {
		sentences = append(sentences, fmt.Sprintf(
			"Rollouts that Evenkeel did not make (%d) stay as they are. Nothing scales or releases them until Argo Rollouts or Evenkeel runs.", s.rollouts))
	}
	return sentences
}
