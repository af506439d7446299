package release

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

const (
	// maxWrites ends a pass that does not come to rest although no write is repeated.
	maxWrites = 30
	// refusedRetry is how often to repeat a write that a quota, a policy or RBAC refuses.
	refusedRetry = 30 * time.Second
)

func (t *term) pass(ctx context.Context, ref watch.Ref) (time.Duration, error) {
	stored, _ := t.writes.LoadOrStore(ref, &writeLog{})
	writes := stored.(*writeLog)
	defer func() {
		if writes.expire(time.Now()); len(writes.entries) == 0 {
			t.writes.Delete(ref)
		}
	}()
	for range maxWrites {
		world, err := t.observe(ctx, ref)
		if err != nil {
			return 0, err
		}
		if world == nil {
			t.following.Delete(ref)
			writes.entries = nil
			return 0, nil
		}
		now, subject := time.Now(), world.Subject().Trimmed().Reference()
		next := writes.plan(now, world.World)
		if t.follow(ref, next.FollowsRelease) {
			continue // A change since the objects were read has woken nobody.
		}
		if next.Write == nil {
			return t.report(ctx, subject, next, nil)
		}
		id := identify(next.Write) // The write replaces To by what the server stored.
		if err := t.write(ctx, next.Write); err != nil {
			return t.report(ctx, subject, next, err)
		}
		log.FromContext(ctx).V(1).Info("Done: " + next.Write.String())
		if repeated := writes.add(now, id, next.Write); !repeated && next.Write.Event.Reason != "" {
			t.Events.Record(ctx, subject, next.Write.Event)
		}
	}
	return 0, fmt.Errorf("not at rest after %d writes: is another controller changing the same objects?", maxWrites)
}

// follow notes whether every change of status is to wake a workload, and reports whether that is new.
func (t *term) follow(ref watch.Ref, follows bool) (begins bool) {
	if !follows {
		t.following.Delete(ref)
		return false
	}
	_, followed := t.following.Swap(ref, true)
	return !followed
}

// write is refused by the server if its object has changed since the plan saw it.
func (t *term) write(ctx context.Context, w *plan.Write) (err error) {
	api := t.Cluster.Client
	switch w.Verb {
	case plan.Create:
		err = api.Create(ctx, w.To)
	case plan.Update:
		err = api.Patch(ctx, w.To, client.MergeFromWithOptions(w.From, client.MergeFromWithOptimisticLock{}))
	case plan.Delete:
		err = api.Delete(ctx, w.From, client.Preconditions{UID: new(w.From.GetUID()), ResourceVersion: new(w.From.GetResourceVersion())})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w, err)
	}
	return nil
}

// report tells the user what stands, and returns when to look again.
func (t *term) report(ctx context.Context, subject corev1.ObjectReference, p plan.Plan, err error) (time.Duration, error) {
	switch {
	case kube.Terminating(err):
		return 0, nil
	case apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
		return time.Second, nil // Someone else was quicker.
	case kube.Refused(err):
		p.Standing, p.Wake = append(p.Standing, event.Event{Reason: plan.ReasonRefused, Message: "Cannot " + err.Error(), Warning: true}), refusedRetry
	case err != nil:
		return 0, err
	}
	t.standing.Tell(ctx, subject, p.Standing)
	return p.Wake, nil
}
