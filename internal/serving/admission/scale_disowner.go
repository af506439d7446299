package admission

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

const (
	// A request that changed nothing is repeated after firstRepeat, and then ever more rarely.
	firstRepeat = 2 * time.Second
	lastRepeat  = 5 * time.Minute
	// tellAfter is the number of such requests that a new registration or a restart cannot explain.
	tellAfter = 4
	// hpaRecheck is when to look again for an HPA that is yet to be made.
	hpaRecheck = 2 * time.Second
)

// ScaleDisowner leaves a workload's replica count without an owner each time that Evenkeel or its HPA has scaled it.
// Helm's next apply then meets no conflict, and the replica guard keeps the live count.
//
// It does so by way of the webhook disownScale, for two reasons. That takes only the right to patch a scale, which
// Evenkeel has for every kind. And where the API server cannot reach the webhooks, the owner stays, so that Helm
// fails rather than lowers the count unguarded.
type ScaleDisowner struct {
	workloads  *watch.Set
	autoscaler Autoscaler
	loop       *kube.Loop[watch.Ref]
	leading    atomic.Bool

	mu sync.Mutex
	// asked holds the workloads for which the watch has yet to show the effect of a request.
	asked map[watch.Ref]attempts
}

type attempts struct {
	count int
	next  time.Time
}

// NewScaleDisowner sends no request.
func NewScaleDisowner(workloads *watch.Set, autoscaler Autoscaler) *ScaleDisowner {
	d := &ScaleDisowner{workloads: workloads, autoscaler: autoscaler, asked: map[watch.Ref]attempts{}}
	d.loop = kube.NewLoop("disown-scale", 2, d.pass)
	workloads.OnKinds(d.addAll)
	workloads.OnChange(func(ref watch.Ref, _, after *workload.Object) {
		if !inTheWay(after) {
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.asked, ref)
		} else if d.leading.Load() {
			d.loop.Add(ref)
		}
	})
	return d
}

// inTheWay takes nil too. A Rollout may be autoscaled by the keys of the Deployment that its workloadRef names.
func inTheWay(o *workload.Object) bool {
	return o != nil && o.ScaleInTheWay && !o.Deleting && (o.AutoscalingKeys().MayBound() || o.WorkloadRef != nil)
}

// Run works until ctx ends. It is for the leader.
func (d *ScaleDisowner) Run(ctx context.Context) error {
	d.leading.Store(true)
	d.addAll()
	return d.loop.Run(ctx)
}

func (d *ScaleDisowner) addAll() {
	if d.leading.Load() {
		d.loop.AddIdle(d.workloads.Select(inTheWay)...)
	}
}

func (d *ScaleDisowner) pass(ctx context.Context, ref watch.Ref) (time.Duration, error) {
	kind := d.workloads.Kind(ref.Kind)
	if kind == nil {
		return 0, nil
	}
	o := kind.Get(ref.Key)
	if !inTheWay(o) {
		return 0, nil
	}
	if !inTheWay(o.ForAutoscaling(d.autoscaler.Surroundings(ref.Namespace).Profiles)) {
		return lastRepeat, nil // Its profile may get autoscaling keys.
	}
	if !d.autoscaler.Scales(ref) { // The guard might not act, and another's HPA is not ours to meddle with.
		return hpaRecheck, nil
	}
	earlier, wait, due := d.attempt(ref)
	if !due {
		return wait, nil
	}
	if earlier == tellAfter {
		log.FromContext(ctx).Info("The replica count keeps its owner, so a Helm upgrade may conflict on it; " +
			"check that the API server can reach Evenkeel's webhooks")
	}
	return wait, client.IgnoreNotFound(kind.TouchScale(ctx, ref.Key, disownManager))
}

// attempt counts a request if one is due. It returns how many came before, and how long it is until the next.
func (d *ScaleDisowner) attempt(ref watch.Ref) (earlier int, wait time.Duration, due bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := d.asked[ref]
	if wait = time.Until(last.next); wait > 0 {
		return last.count, wait, false
	}
	wait = min(firstRepeat<<min(last.count, 10), lastRepeat)
	d.asked[ref] = attempts{count: last.count + 1, next: time.Now().Add(wait)}
	return last.count, wait, true
}
