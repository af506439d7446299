package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/internal/notify/outbox"
	"evenkeel.dev/evenkeel/internal/notify/plan"
	"evenkeel.dev/evenkeel/internal/rollout"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// Announce implements rollout.Notifier. For a Rollout that nobody is to be told of, it sends no request.
func (c *Controller) Announce(ctx context.Context, write rollout.Write) (settle func(kube.Outcome)) {
	ro := write.World.Rollout
	// The same Event at another step, or of another revision, is another occasion.
	position := fmt.Sprintf("%s/%d", ro.Status.CurrentPodHash, ptr.Deref(ro.Status.CurrentStepIndex, 0))
	seen := c.newSighting(ro.ObjectMeta, true, func() (json.RawMessage, error) { return wholeJSON(ctx, write) })
	c.tellUnconfigured(ctx, seen, write.Events)
	messages := append(c.firedBy(ctx, seen, write.Events, position), c.milestones(ctx, write)...)
	return c.outbox.Hold(ctx, outbox.Stream{Object: ro.UID, Writer: "rollout"}, messages)
}

// Forget implements rollout.Notifier.
func (c *Controller) Forget(key kube.Key) { c.metrics.forget(key) }

// wholeJSON falls back on what the pass has observed, because a message without the pod template is better than none.
func wholeJSON(ctx context.Context, write rollout.Write) (json.RawMessage, error) {
	whole, err := write.Whole(ctx)
	if err != nil {
		log.FromContext(ctx).Info("Cannot read the whole Rollout, so its message lacks the pod template", "reason", err.Error())
		whole = new(write.World.Rollout.Rollout)
	}
	whole.ManagedFields = nil
	return json.Marshal(whole)
}

// firedBy returns the messages of the triggers that are named after Events. These keep no record, and ignore oncePer.
func (c *Controller) firedBy(ctx context.Context, seen *sighting, events []event.Event, position string) (messages []*outbox.Message) {
	var failure error
	for _, cfg := range c.configs.set(seen.meta.Namespace) {
		for e, s := range subscribed(cfg, seen, events) {
			for _, condition := range cfg.Triggers[s.Trigger] {
				m, err := seen.fire(ctx, cfg, condition, s)
				if failure = cmp.Or(failure, err); m != nil {
					m.Occasion = fmt.Sprint(s.Trigger, " ", condition.Key, " ", position, " ", e.Message)
					m.Triggered.Reason, m.Triggered.Warning = e.Reason, e.Warning
					messages = append(messages, m)
				}
			}
		}
	}
	if failure != nil {
		c.Events.Record(ctx, seen.reference(), event.Warningf(ReasonFailed, "Some messages are dropped: %v", failure))
	}
	return messages
}

// subscribed yields each Event with each subscription to its trigger.
func subscribed(cfg *config.Config, seen *sighting, events []event.Event) iter.Seq2[event.Event, config.Subscription] {
	return func(yield func(event.Event, config.Subscription) bool) {
		if len(cfg.Triggers) == 0 || len(events) == 0 {
			return
		}
		subscriptions := cfg.Subscriptions(seen.meta.Labels, seen.meta.Annotations)
		for _, e := range events {
			trigger := config.TriggerOf(e.Reason)
			for _, s := range subscriptions {
				if s.Trigger == trigger && !yield(e, s) {
					return
				}
			}
		}
	}
}

// tellUnconfigured warns, once for each revision, of subscriptions for which there is no trigger at all. That is
// how it is after a takeover, while the ConfigMap is still in Argo's namespace. With triggers, their watch tells more.
func (c *Controller) tellUnconfigured(ctx context.Context, seen *sighting, events []event.Event) {
	revised := slices.ContainsFunc(events, func(e event.Event) bool { return e.Reason == "RolloutUpdated" })
	if revised && workload.Subscriptions(seen.meta.Annotations) != nil && !slices.ContainsFunc(c.configs.set(seen.meta.Namespace), hasTriggers) {
		c.Events.Record(ctx, seen.reference(), event.Warningf(ReasonInvalid, "It subscribes to notifications, but Evenkeel has found no triggers in ConfigMap %s/%s; "+
			"if they are in another namespace, set the chart's rollouts.configNamespace", c.ConfigNamespace, config.ConfigMapName))
	}
}

// milestones returns the built-in messages that a new status calls for.
func (c *Controller) milestones(ctx context.Context, write rollout.Write) (messages []*outbox.Message) {
	if write.Status == nil {
		return nil
	}
	before := write.World.Rollout
	reached := plan.Milestones(&before.Status, write.Status)
	if len(reached) == 0 {
		return nil
	}
	about := rolloutReference(before.Namespace, before.Name, before.UID)
	if d := write.World.Deployment(); d != nil {
		about.APIVersion, about.Kind, about.UID = "apps/v1", workload.Deployment.Kind, d.UID
	}
	if set := write.World.StatefulSet(); set != nil {
		about.APIVersion, about.Kind, about.UID = "apps/v1", workload.StatefulSet.Kind, set.UID
	}
	key := kube.Key{Namespace: about.Namespace, Name: about.Name}
	destinations := c.destinations(key.Namespace, c.workload(watch.Ref{Kind: workload.KindOf(about.APIVersion, about.Kind), Key: key}))
	if len(destinations) == 0 {
		return nil
	}
	world := *write.World
	world.Rollout = new(*before)
	world.Rollout.Status = *write.Status
	reached = slices.DeleteFunc(reached, func(kind plan.Kind) bool { return kind == plan.Waiting && !view.NeedsPerson(world) })
	if len(reached) == 0 {
		return nil
	}
	account := view.AccountOfRelease(ctx, c.Cluster, world, before.Status.StableRS)
	for _, kind := range reached {
		occasion := fmt.Sprintf("%s %s/%d", kind, write.Status.CurrentPodHash, ptr.Deref(write.Status.CurrentStepIndex, 0))
		messages = append(messages, c.address(about, destinations, noticeOf(kind, topicRelease, withEvents(account, kind, write.Events), world.Now), occasion)...)
	}
	return messages
}

// toldByEvent has the Events that say more of a milestone than status keeps.
var toldByEvent = map[plan.Kind]event.Reason{plan.Overridden: progress.ReasonFreezeOverridden, plan.Aborted: progress.ReasonGroupSplit}

// withEvents returns the account with those Events first.
func withEvents(account view.Account, kind plan.Kind, events []event.Event) view.Account {
	for _, e := range events {
		if e.Reason == toldByEvent[kind] {
			account.Sentences = slices.Concat([]view.Sentence{{Topic: view.TopicRelease, Text: view.Ended(e.Message)}}, account.Sentences)
		}
	}
	return account
}

func rolloutReference(namespace, name string, uid types.UID) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.RolloutKind.Kind, Namespace: namespace, Name: name, UID: uid}
}
