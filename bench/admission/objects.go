package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	namespace    = "shop"
	usualSteps   = "20%, pause 5m, 50%, pause"
	liveReplicas = 3
	liveImage    = "app:1"
)

func app(name string) measure.App { return measure.App{Namespace: namespace, Name: name} }

// fullDeployment has the keys of every feature.
func fullDeployment(name, image string) *appsv1.Deployment {
	d := app(name).Deployment(usualSteps)
	d.Spec.Replicas, d.Spec.Template.Spec.Containers[0].Image = new(int32(liveReplicas)), image
	return d
}

func plainDeployment(name, image string) *appsv1.Deployment {
	d := fullDeployment(name, image)
	d.Annotations = map[string]string{"example.com/owner": "checkout", "example.com/runbook": "https://example.com/runbooks/" + name}
	return d
}

// autoscaledDeployment has no release keys, so a new image gives Evenkeel nothing to do.
func autoscaledDeployment(image string) *appsv1.Deployment {
	d := fullDeployment("autoscaled", image)
	d.Annotations = annotation.Keys(d.Annotations).Autoscaling()
	return d
}

func plainStatefulSet(name, image string) *appsv1.StatefulSet {
	d := plainDeployment(name, image)
	return &appsv1.StatefulSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}, ObjectMeta: d.ObjectMeta,
		Spec: appsv1.StatefulSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template},
	}
}

// heldStatefulSet has steps, and a partition that the webhook must close again.
func heldStatefulSet(image string) *appsv1.StatefulSet {
	set := plainStatefulSet("held", image)
	set.Annotations[annotation.KeySteps] = usualSteps
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{
		Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32)},
	}
	return set
}

func plainReplicaSet() *appsv1.ReplicaSet {
	d := plainDeployment("plain", "app:2")
	d.Annotations["deployment.kubernetes.io/revision"] = "2"
	return &appsv1.ReplicaSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template}}
}

func rollout(name, image string) *v1alpha1.Rollout {
	d := plainDeployment(name, image)
	ro := &v1alpha1.Rollout{ObjectMeta: d.ObjectMeta}
	ro.SetGroupVersionKind(v1alpha1.RolloutKind)
	ro.Spec.Replicas, ro.Spec.Selector, ro.Spec.Template = d.Spec.Replicas, d.Spec.Selector, d.Spec.Template
	ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{Steps: []v1alpha1.Step{{SetWeight: new(int32(20))}, {Pause: &v1alpha1.Pause{}}}}
	return ro
}

func namespaceWith(annotations map[string]string) *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: namespace, Annotations: annotations},
	}
}

// apply sends an object as kubectl apply --server-side --force-conflicts does.
func (s *stage) apply(ctx context.Context, object client.Object, options ...client.PatchOption) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return s.Client.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, body), append(options, client.FieldOwner("kubectl"), client.ForceOwnership)...)
}

// setUp makes the objects that the requests change, and their neighbours. It leaves a cluster in which nothing else is written.
func (s *stage) setUp(ctx context.Context) (err error) {
	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = "system:serviceaccount:kube-system:deployment-controller"
	if s.asController, err = client.New(config, client.Options{Scheme: harness.Scheme}); err != nil {
		return err
	}
	names := []string{"web", "new", "plain", "autoscaled", "held", "plain-set", "own"}
	objects := []client.Object{
		fullDeployment("web", liveImage), plainDeployment("plain", liveImage), autoscaledDeployment(liveImage),
		heldStatefulSet(liveImage), plainStatefulSet("plain-set", liveImage), rollout("own", liveImage),
	}
	const rolloutsOfThose = 3
	for i := range *neighbours {
		names = append(names, fmt.Sprint("app-", i))
		objects = append(objects, fullDeployment(fmt.Sprint("app-", i), liveImage))
	}
	if err := errors.Join(
		s.apply(ctx, namespaceWith(nil)),
		measure.Each(len(names), func(i int) error { return app(names[i]).Prepare(ctx, s.Client) }),
		measure.Each(len(objects), func(i int) error { return s.apply(ctx, objects[i]) }),
	); err != nil {
		return err
	}
	err = measure.Until(ctx, "every Rollout to be Healthy", func() (bool, error) {
		var all v1alpha1.RolloutList
		err := s.Client.List(ctx, &all)
		healthy := slices.DeleteFunc(all.Items, func(ro v1alpha1.Rollout) bool { return ro.Status.Phase != v1alpha1.RolloutPhaseHealthy })
		return len(healthy) == rolloutsOfThose+*neighbours, err
	})
	if err != nil {
		return err
	}
	if _, err := s.process.Quiet(ctx); err != nil {
		return err
	}
	return s.Kill(harness.ControllerManager) // Its writes would be admitted between the same two scrapes.
}
