package rollout

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods/replicaset"
)

// maxScalingDelay is the longest that many releases at once hold back an Event of scaling.
const maxScalingDelay = 30 * time.Second

var toldOnDeployment = []event.Reason{inplace.ReasonMovedIn, inplace.ReasonRollingBack, inplace.ReasonRolloutScaled, inplace.ReasonReplicasIgnored}

// fileMoving files the releases that are neither paused nor stuck, all under the empty key.
func fileMoving(ro *model.Rollout) []kube.Key {
	if ro.Status.Phase == v1alpha1.RolloutPhaseProgressing && ro.Status.CurrentPodHash != ro.Status.StableRS {
		return []kube.Key{{}}
	}
	return nil
}

func (p *pass) tell(ctx context.Context, events ...event.Event) {
	about := corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.RolloutKind.Kind,
		Namespace: p.key.Namespace, Name: p.key.Name, UID: p.world.Rollout.UID,
	}
	for _, e := range events {
		p.metrics.countEvent(p.key, e)
	}
	for _, joined := range joinScalings(events) {
		e := event.Event{Reason: joined.Reason, Message: joined.Message, Warning: joined.Warning}
		if d := p.world.Deployment(); d != nil && slices.Contains(toldOnDeployment, e.Reason) {
			p.events.Record(ctx, corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: about.Namespace, Name: about.Name, UID: d.UID}, e)
		} else if delay := time.Duration(p.moving.Count(kube.Key{})) * delayPerRelease; e.Reason == replicaset.ReasonScaling && delay > countsDelay {
			p.events.Gather(ctx, about, e, min(delay, maxScalingDelay))
		} else {
			p.events.Record(ctx, about, e)
		}
	}
}

// joinScalings makes one Event, and so one write, of pods that move from one ReplicaSet to another.
func joinScalings(events []event.Event) (joined []event.Event) {
	for i := 0; i < len(events); i++ {
		e := events[i]
		if i+1 < len(events) && e.Reason == replicaset.ReasonScaling && events[i+1].Reason == e.Reason {
			i++
			e.Message += ". " + events[i].Message
		}
		joined = append(joined, e)
	}
	return joined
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
