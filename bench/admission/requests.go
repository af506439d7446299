package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/annotation"
)

// request is one that is timed. All but one are dry runs, which pass through the whole of admission and give no controller anything to write.
type request struct {
	title string
	// webhooks names, sorted, those that it is sent to.
	webhooks []string
	send     sender
}

// sender sends a request for the i-th time.
type sender func(ctx context.Context, i int) error

// ours returns the requests that Evenkeel's webhooks are for.
func (s *stage) ours() []request {
	otherSteps := fullDeployment("web", liveImage)
	otherSteps.Annotations[annotation.KeySteps] = "10%, pause"
	return []request{
		{"A new Deployment with all keys", []string{"annotations"}, s.dryApply(fullDeployment("new", liveImage))},
		{"That Deployment, unchanged", []string{"annotations"}, s.dryApply(fullDeployment("web", liveImage))},
		{"A new image on it", []string{"annotations", "workload-commands"}, s.dryApply(fullDeployment("web", "app:2"))},
		{"Other steps on it", []string{"annotations"}, s.dryApply(otherSteps)},
		{"Fewer replicas on it, which the guard puts back", []string{"annotations", "replicas"}, s.guarded},
		{
			"A new image on an autoscaled Deployment, stored, as history passes over a dry run", []string{"annotations", "workload-commands"},
			func(ctx context.Context, i int) error {
				return s.apply(ctx, autoscaledDeployment(fmt.Sprint("app:", i+2)))
			},
		},
		{"A new image on a StatefulSet with steps", []string{"annotations", "partition", "workload-commands"}, s.dryApply(heldStatefulSet("app:2"))},
		{"A new Rollout", []string{"specs"}, s.dryApply(rollout("new", liveImage))},
		{"A new image on a Rollout", []string{"rollout-commands", "specs"}, s.dryApply(rollout("own", "app:2"))},
		{"An abort", []string{"rollout-commands"}, s.dryPatch(rollout("own", liveImage), "status", `{"status":{"abort":true}}`, "kubectl")},
		{"A Namespace with keys", []string{"annotations"}, s.dryApply(namespaceWith(map[string]string{annotation.KeyNotify: "team"}))},
		{"Evenkeel's own request to leave replicas without an owner", []string{"scale"}, s.dryPatch(fullDeployment("web", liveImage), "scale", "{}", "evenkeel-disown")},
	}
}

// others returns requests that match the rules of a webhook or of the policy, but must call no webhook.
func (s *stage) others() []request {
	return []request{
		{title: "A new Deployment without keys", send: s.dryApply(plainDeployment("new", liveImage))},
		{title: "A new image on one", send: s.dryApply(plainDeployment("plain", "app:2"))},
		{title: "The ReplicaSet that Kubernetes makes for that", send: func(ctx context.Context, _ int) error {
			return s.asController.Create(ctx, plainReplicaSet(), client.DryRunAll)
		}},
		{title: "The status that Kubernetes writes for it", send: func(ctx context.Context, _ int) error {
			d := plainDeployment("plain", liveImage)
			if err := s.Client.Get(ctx, client.ObjectKeyFromObject(d), d); err != nil {
				return err
			}
			d.Status.UpdatedReplicas = 0
			return s.asController.Status().Update(ctx, d, client.DryRunAll)
		}},
		{title: "A new image on a StatefulSet without keys", send: s.dryApply(plainStatefulSet("plain-set", "app:2"))},
		{title: "The scale of a Deployment with all keys", send: s.dryPatch(fullDeployment("web", liveImage), "scale", `{"spec":{"replicas":5}}`, "kubectl")},
	}
}

// guarded applies fewer replicas, and fails unless the guard puts them back.
func (s *stage) guarded(ctx context.Context, _ int) error {
	d := fullDeployment("web", liveImage)
	*d.Spec.Replicas--
	err := s.apply(ctx, d, client.DryRunAll)
	if err == nil && *d.Spec.Replicas != liveReplicas {
		return fmt.Errorf("the guard let the replicas fall to %d", *d.Spec.Replicas)
	}
	return err
}

func (s *stage) dryApply(object client.Object) sender {
	return func(ctx context.Context, _ int) error {
		return s.apply(ctx, object.DeepCopyObject().(client.Object), client.DryRunAll)
	}
}

func (s *stage) dryPatch(object client.Object, subresource, patch, manager string) sender {
	return func(ctx context.Context, _ int) error {
		return s.Client.SubResource(subresource).Patch(ctx, object.DeepCopyObject().(client.Object),
			client.RawPatch(types.MergePatchType, []byte(patch)), client.DryRunAll, client.FieldOwner(manager))
	}
}
