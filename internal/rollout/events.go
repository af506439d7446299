package rollout

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
)

var toldOnDeployment = []event.Reason{inplace.ReasonMovedIn, inplace.ReasonRollingBack, inplace.ReasonRolloutScaled, inplace.ReasonReplicasIgnored}

// reporter tells users of what becomes of the Rollout that a world was observed for.
type reporter rolloutClient

// tell records and announces Events that were not known before their write.
func (p *pass) tell(ctx context.Context, events ...event.Event) {
	_ = reporter(p.rollout()).announce(ctx, nil, events, func() error { return nil }) // The only error is that of the write.
	reporter(p.rollout()).record(ctx, events)
}

func (r reporter) record(ctx context.Context, events []event.Event) {
	for _, e := range events {
		r.metrics.countEvent(r.key, e)
		about := corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.RolloutKind.Kind,
			Namespace: r.key.Namespace, Name: r.key.Name, UID: r.world.Rollout.UID,
		}
		if d := r.world.Deployment(); d != nil && slices.Contains(toldOnDeployment, e.Reason) {
			about.APIVersion, about.Kind, about.UID = "apps/v1", "Deployment", d.UID
		}
		if set := r.world.StatefulSet(); set != nil && slices.Contains(toldOnDeployment, e.Reason) {
			about.APIVersion, about.Kind, about.UID = "apps/v1", statefulSetKind.Kind, set.UID
		}
		r.events.Record(ctx, about, e)
	}
}

// tellRefusal tells, once, of a write that a policy, a quota or a role keeps refusing. Status shows only that the release stands still.
func (p *pass) tellRefusal(ctx context.Context) {
	at := slices.IndexFunc(p.retry, kube.Refused)
	switch {
	case at < 0:
		p.refused.forget(p.key)
	case !p.refused.get(p.key):
		p.refused.set(p.key, true)
		p.tell(ctx, event.Event{Warning: true, Reason: "ReconciliationError", Message: "Cannot " + p.retry[at].Error()})
	}
}
