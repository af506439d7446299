package handback

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/operator"
)

// Install is an Evenkeel with its flags. It may be gone.
type Install struct {
	operator.Options
	// controller is its Deployment, or nil.
	controller *appsv1.Deployment
}

// Installs returns those whose Deployments are in a namespace, or in any if that is empty.
func Installs(ctx context.Context, api client.Client, namespace string) (found []*Install, _ error) {
	var all appsv1.DeploymentList
	if err := api.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("look for Evenkeel's Deployment: %w", err)
	}
	for i := range all.Items {
		if options := operator.OptionsOf(&all.Items[i]); options != nil {
			found = append(found, &Install{*options, &all.Items[i]})
		}
	}
	return found, nil
}

// running reports whether a controller has pods, or has renewed the Lease lately.
func (in *Install) running(ctx context.Context, api client.Client) (bool, error) {
	if d := in.controller; d != nil {
		var pods corev1.PodList
		if err := api.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabels(d.Spec.Template.Labels)); err != nil || len(pods.Items) > 0 {
			return true, err
		}
	}
	var lease coordinationv1.Lease
	if err := api.Get(ctx, kube.Key{Namespace: in.Namespace, Name: in.Name}, &lease); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	held := lease.Spec
	return ptr.Deref(held.HolderIdentity, "") != "" && held.RenewTime != nil &&
		time.Since(held.RenewTime.Time) < time.Duration(ptr.Deref(held.LeaseDurationSeconds, 0))*time.Second, nil
}

func (in *Install) howToStop() string {
	const why = "Evenkeel is running, and would take each workload up again; "
	if in.controller == nil {
		return why + "stop it first."
	}
	return why + "pass --stop-controller to scale it to zero. To hand back only one workload, remove its annotations instead."
}

func (in *Install) stop(ctx context.Context, api client.Client) error {
	if in.controller == nil {
		return errors.New("the controller runs outside the cluster; stop it there")
	}
	if err := in.scale(ctx, api, 0); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		running, err := in.running(ctx, api)
		return !running, err
	})
	if err != nil {
		return fmt.Errorf("wait for Evenkeel to stop: %w", err)
	}
	return nil
}

func (in *Install) restart(ctx context.Context, api client.Client) error {
	return in.scale(ctx, api, ptr.Deref(in.controller.Spec.Replicas, 1))
}

func (in *Install) scale(ctx context.Context, api client.Client, replicas int32) error {
	err := api.SubResource("scale").Patch(ctx, in.controller.DeepCopy(), replicasPatch(replicas), client.WithSubResourceBody(&autoscalingv1.Scale{}))
	if err != nil {
		return fmt.Errorf("scale Evenkeel to %d: %w", replicas, err)
	}
	return nil
}

func replicasPatch(replicas int32) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
}
