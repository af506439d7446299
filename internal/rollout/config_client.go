package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// configClient carries out the actions that concern the copies of one Rollout's ConfigMaps and Secrets.
type configClient struct {
	rollout rolloutClient
	sets    replicaSetClient
}

func (c configClient) apply(ctx context.Context, action task.Action) error {
	switch a := action.(type) {
	case task.CopyConfig:
		return c.copy(ctx, a)
	case task.StandFor:
		annotations := fields{podconfig.KeyStandsFor: nil}
		if a.Live != "" {
			annotations[podconfig.KeyStandsFor] = a.Live
		}
		return c.sets.patch(ctx, a.ReplicaSet, fields{"annotations": annotations}, nil)
	}
	return c.restoreTemplate(ctx)
}

// copy makes sure that the object to copy is still the one that the plan saw.
func (c configClient) copy(ctx context.Context, a task.CopyConfig) error {
	api, key := c.rollout.cluster.Client, c.rollout.key
	planned := c.rollout.configs.expire(key, podconfig.Ref{Kind: a.Copy.Kind, Name: a.From})
	defer c.rollout.configs.expire(key, a.Copy.Object())

	from := blankConfig(a.Copy.Kind)
	if err := api.Get(ctx, kube.Key{Namespace: key.Namespace, Name: a.From}, from); client.IgnoreNotFound(err) != nil {
		return err
	}
	if from.GetResourceVersion() != planned {
		return errStalePlan
	}
	var copied client.Object
	switch o := from.(type) {
	case *corev1.ConfigMap:
		copied = &corev1.ConfigMap{ObjectMeta: a.Meta(key.Namespace), Immutable: new(true), Data: o.Data, BinaryData: o.BinaryData}
	case *corev1.Secret: // Pods do not mind the type, and other controllers act on some types.
		copied = &corev1.Secret{ObjectMeta: a.Meta(key.Namespace), Immutable: new(true), Data: o.Data}
	}
	err := api.Create(ctx, copied)
	switch {
	case apierrors.IsAlreadyExists(err):
		return errStalePlan
	case err != nil && a.Copy.Kind == podconfig.Secret:
		return withoutDetail(err)
	}
	return err
}

// withoutDetail keeps an error's status and drops its message, in which an admission policy may have quoted a Secret.
func withoutDetail(err error) error {
	refused, is := errors.AsType[*apierrors.StatusError](err)
	if !is || kube.Terminating(err) {
		return err
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: refused.ErrStatus.Code, Reason: refused.ErrStatus.Reason,
		Message: fmt.Sprintf("the API server answered %s; check the quotas, roles and admission policies for Secrets", http.StatusText(int(refused.ErrStatus.Code))),
	}}
}

// restoreTemplate edits the pod template wherever it stands: in the Rollout, or in what its workloadRef names.
func (c configClient) restoreTemplate(ctx context.Context) error {
	api, key, world := c.rollout.cluster.Client, c.rollout.key, c.rollout.world
	object, path, generation := &unstructured.Unstructured{}, []string{"spec", "template"}, world.Rollout.Generation
	object.SetGroupVersionKind(v1alpha1.RolloutKind)
	if ref := world.Rollout.Spec.WorkloadRef; ref != nil {
		object.SetAPIVersion(ref.APIVersion)
		object.SetKind(ref.Kind)
		if key.Name, generation = ref.Name, world.Workload.Generation; ref.Kind == "PodTemplate" {
			path = path[1:]
		}
	}
	if err := api.Get(ctx, key, object); err != nil {
		return err
	}
	var template corev1.PodTemplateSpec
	held, _, _ := unstructured.NestedMap(object.Object, path...) // The server has checked its type.
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(held, &template); err != nil {
		return err
	}
	if object.GetGeneration() != generation {
		return errOutdated
	}
	patch, err := json.Marshal([]operation{
		{"replace", "/metadata/resourceVersion", object.GetResourceVersion()}, {"replace", "/" + strings.Join(path, "/"), podconfig.Original(&template)},
	})
	if err != nil {
		return err
	}
	if err := api.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)); err != nil && !apierrors.IsConflict(err) {
		return err
	}
	_ = kube.Disown(ctx, api, object) // The Disowner makes up for a failure.
	return errOutdated                // The watch brings the new generation.
}
