package handback

import (
	"context"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
)

// autoscaler is an HPA that a hand-back concerns. It stays, so that the workload goes on scaling, unless it only records a sleep.
type autoscaler struct {
	from *plan.HPA
	// ours is false for another's HPA, which is only told of.
	ours bool
	// onRecord is true if it scales a Deployment's Rollout, which is about to go.
	onRecord bool
	// now decides which schedules are open.
	now time.Time
}

// newAutoscaler returns nil for an HPA that needs neither a change nor a word.
func newAutoscaler(object *plan.HPA, deployments []*deployment, autoscaling bool) *autoscaler {
	target := object.Spec.ScaleTargetRef
	a := &autoscaler{from: object, now: time.Now(), onRecord: workload.KindOf(target.APIVersion, target.Kind) == workload.Rollout &&
		slices.ContainsFunc(deployments, func(d *deployment) bool {
			return d.record != nil && d.Namespace == object.Namespace && d.Name == target.Name
		})}
	// Another install may be the one that autoscales.
	if a.ours = plan.Managed(object) && (autoscaling || a.onRecord); !a.ours && !a.onRecord {
		return nil
	}
	return a
}

// plain returns the HPA as it must be to work alone. No schedule will open or close again, so its bounds allow for both.
func (a *autoscaler) plain(from *plan.HPA) *plan.HPA {
	to := from.DeepCopy()
	if a.onRecord {
		to.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: from.Spec.ScaleTargetRef.Name}
	}
	to.Spec.MaxReplicas = hpa.Digest(from).Max // A warm-up may have lowered it.
	if settings := plan.Recorded(from); settings != nil && settings.HasMetric() && !settings.Pause.On {
		present := ptr.Deref(from.Spec.MinReplicas, 1)
		if plan.InFallback(from) { // That floor lasts only as long as an outage, and nothing would lift it.
			present = min(present, max(settings.BoundsAt(a.now).Min, 1))
		}
		to.Spec.MinReplicas = new(max(present, settings.Min))
		to.Spec.MaxReplicas = max(to.Spec.MaxReplicas, settings.Max)
	}
	return to
}

func (a *autoscaler) announcements() []string {
	name, to := fmt.Sprintf("HPA %s in %s", a.from.Name, a.from.Namespace), a.plain(a.from)
	target := to.Spec.ScaleTargetRef
	if !a.ours {
		return []string{fmt.Sprintf("%s is not Evenkeel's, and scales a Rollout that goes. Point it at Deployment %s.", name, target.Name)}
	}
	if size := plan.SizeBeforeSleep(a.from); size > 0 {
		return []string{fmt.Sprintf("%s %s in %s is woken at the size that it had, which is %d. HPA %s, which only recorded that, is deleted.",
			target.Kind, target.Name, a.from.Namespace, size, a.from.Name)}
	}
	least := ptr.Deref(to.Spec.MinReplicas, 1)
	sentences := []string{fmt.Sprintf("%s stays, and scales %s %s from %d to %d pods.", name, target.Kind, target.Name, least, to.Spec.MaxReplicas)}
	if plan.Asleep(a.from) {
		sentences = append(sentences, fmt.Sprintf("%s %s in %s is woken, as nothing else would.", target.Kind, target.Name, a.from.Namespace))
	}
	if plan.Asks(a.from, plan.ViaExternal) || plan.Asks(a.from, plan.ViaCustom) {
		sentences = append(sentences, name+" has queries that only Evenkeel serves. It will not scale down until you replace or remove them.")
	}
	return sentences
}

// handBack wakes a sleeper before it takes off the mark that says whose zero that is.
func (a *autoscaler) handBack(ctx context.Context, api client.Client) error {
	if !a.ours {
		return nil
	}
	if to := a.plain(a.from); plan.Asleep(to) {
		if err := wake(ctx, api, to); err != nil {
			return fmt.Errorf("wake its workload: %w", err)
		}
	}
	if plan.SizeBeforeSleep(a.from) > 0 {
		return client.IgnoreNotFound(api.Delete(ctx, a.from, client.Preconditions{UID: &a.from.UID}))
	}
	return edit(ctx, api, a.from, func(to *plan.HPA) {
		*to = *a.plain(to)
		delete(to.Annotations, hpa.KeyAsleep)
		delete(to.Annotations, hpa.KeyWarmingUp)
		delete(to.Annotations, hpa.KeyFallback)
		delete(to.Annotations, hpa.KeyWaits)
	})
}

func wake(ctx context.Context, api client.Client, of *plan.HPA) error {
	ref, target, scale := of.Spec.ScaleTargetRef, &unstructured.Unstructured{}, &unstructured.Unstructured{}
	target.SetAPIVersion(ref.APIVersion)
	target.SetKind(ref.Kind)
	target.SetNamespace(of.Namespace)
	target.SetName(ref.Name)
	if err := api.SubResource("scale").Get(ctx, target, scale); err != nil {
		return client.IgnoreNotFound(err)
	}
	if replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas"); replicas > 0 { // A zero is left out.
		return nil
	}
	size := max(plan.SizeBeforeSleep(of), ptr.Deref(of.Spec.MinReplicas, 1))
	if err := api.SubResource("scale").Patch(ctx, target.DeepCopy(), replicasPatch(size)); err != nil {
		return err
	}
	if api.Get(ctx, client.ObjectKeyFromObject(target), target) == nil {
		_ = kube.Disown(ctx, api, target) // The chart's roles allow that only for the kinds that have releases.
	}
	return nil
}
