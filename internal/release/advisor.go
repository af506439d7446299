package release

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// idleRecheck is how often to ask again why Rollouts are not running. It costs no request.
const idleRecheck = 5 * time.Second

// advisor tells users of release keys that nothing acts on: those on a kind that
// has no releases, and those on a Deployment or a StatefulSet while Rollouts are not running.
type advisor struct {
	*Controller
	standing *kube.Standing
	loop     *kube.Loop[watch.Ref]
	// idleSince is nil until this process leads.
	idleSince atomic.Pointer[time.Time]
}

func newAdvisor(c *Controller) *advisor {
	a := &advisor{Controller: c, standing: c.Events.Standing("release-advice")}
	a.loop = kube.NewLoop("release-advice", 1, a.pass)
	return a
}

// Advise makes sure, until ctx ends, that no release key is ignored in silence, and keeps the admission policy. It is for the leader.
func (c *Controller) Advise(ctx context.Context) error {
	if err := c.advisor.standing.Recall(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Warnings that still stand will be repeated")
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { c.profiles.Run(ctx); return nil })
	group.Go(func() error { return c.policy.Run(ctx) })
	group.Go(func() error { return c.advisor.loop.Run(ctx) })
	group.Go(func() error {
		// While Rollouts are not running, the policy's scope depends on the time and on the workloads.
		wait.UntilWithContext(ctx, func(context.Context) {
			if !c.releasing.Load() {
				c.policy.Wake()
			}
		}, idleRecheck)
		return nil
	})
	c.advisor.restart()
	return group.Wait()
}

// whyIdle says why Rollouts are not running, or returns "" if they are or it is too soon to tell.
func (a *advisor) whyIdle() string {
	since := a.idleSince.Load()
	if since == nil || a.releasing.Load() {
		return ""
	}
	return a.WhyIdle(time.Since(*since))
}

func (a *advisor) restart() {
	a.idleSince.Store(new(time.Now()))
	a.reconsider()
}

func (a *advisor) reconsider() {
	if a.idleSince.Load() != nil {
		a.loop.AddIdle(a.Workloads.Select(func(o *workload.Object) bool {
			return hasKeys(o) || a.concerns(o) || a.profiles.hasReleaseKeys(annotation.ProfileOf(o.Own, o.Template))
		})...)
	}
}

func (a *advisor) workloadChanged(ref watch.Ref, before, after *workload.Object) {
	same := before != nil && after != nil && before.UID == after.UID && before.PodTemplate == after.PodTemplate
	if before != nil && !same {
		a.standing.Forget(before.UID)
	}
	unchanged := same && maps.Equal(before.Own, after.Own) && maps.Equal(before.Template, after.Template)
	if after != nil && !unchanged && a.idleSince.Load() != nil {
		a.loop.Add(ref)
	}
}

func (a *advisor) pass(ctx context.Context, ref watch.Ref) (wake time.Duration, _ error) {
	kind := a.Workloads.Kind(ref.Kind)
	if kind == nil {
		return 0, nil
	}
	var notices []event.Event
	o := kind.Get(ref.Key)
	switch {
	case o == nil:
		return 0, nil
	case o.Is(workload.Rollout): // Its own controller reports the keys that it cannot read.
		notices = plan.Notices(slices.DeleteFunc(o.CheckRelease(a.profiles.all()), func(f annotation.Fault) bool { return !f.Warning }))
	case !o.MayGetRollout():
		notices = plan.Notices(o.CheckRelease(a.profiles.all()))
	case a.concerns(o) && !a.releasing.Load():
		wake = idleRecheck
		why := a.whyIdle()
		if verdict := plan.Judge(plan.Circumstances{Workload: o, Profiles: a.profiles.all(), Idle: why}); why != "" && verdict.Gate != "" {
			notices = append(notices, verdict.Event)
		}
	}
	a.standing.Tell(ctx, o.Reference(), notices)
	return wake, nil
}
