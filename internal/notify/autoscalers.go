package notify

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify/outbox"
	"evenkeel.dev/evenkeel/internal/notify/plan"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

// unheardRecheck is how often trouble that nobody is to be told of is looked at, in case the notify key has been added.
const unheardRecheck = 30 * time.Second

// troubled is an HPA of Evenkeel's that is in trouble, or whose trouble was told of and not yet its end.
type troubled struct {
	uid           types.UID
	workload      watch.Ref
	trouble, told plan.Kind
}

// autoscalers sends the built-in messages about autoscaling.
type autoscalers struct {
	*Controller
	hpas *kube.Cache[troubled]
	loop *kube.Loop[kube.Key]

	mu sync.Mutex
	// spells start again with each leader, because an HPA's conditions do not say since when they have had their reason.
	spells map[kube.Key]plan.Spell
	// sent has what this process has told, for an HPA whose annotation may not have taken it.
	sent map[types.UID]plan.Kind
}

func newAutoscalers(c *Controller) *autoscalers {
	a := &autoscalers{Controller: c, spells: map[kube.Key]plan.Spell{}, sent: map[types.UID]plan.Kind{}}
	a.loop = kube.NewLoop("notify-autoscaling", 1, a.pass)
	a.hpas = caches.HPAs(c.Cluster, a.trim)
	a.hpas.OnChange(a.changed)
	return a
}

func (a *autoscalers) trim(hpa *scaleplan.HPA) *troubled {
	if hpa.Labels[scaleplan.LabelManagedBy] != inplace.Manager {
		return nil
	}
	t := &troubled{uid: hpa.UID, trouble: plan.TroubleOf(hpa), told: plan.Kind(hpa.Annotations[scaleplan.KeyNotified])}
	a.mu.Lock()
	if sent, found := a.sent[hpa.UID]; found {
		t.told = sent
	}
	a.mu.Unlock()
	owner := metav1.GetControllerOfNoCopy(hpa)
	if owner == nil || t.trouble == "" && t.told == "" {
		return nil
	}
	t.workload = watch.Ref{Kind: workload.KindOf(owner.APIVersion, owner.Kind), Key: kube.Key{Namespace: hpa.Namespace, Name: owner.Name}}
	return t
}

func (a *autoscalers) changed(change kube.Change[troubled]) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch was, is := change.Old, change.New; {
	case is == nil:
		delete(a.spells, change.Key)
		delete(a.sent, was.uid)
	case was == nil || was.uid != is.uid || was.trouble != is.trouble:
		a.spells[change.Key] = plan.Spell{Trouble: is.trouble, Since: time.Now()}
		a.loop.Add(change.Key)
	}
}

func (a *autoscalers) run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { a.hpas.Run(ctx) })
	return a.loop.Run(ctx)
}

func (a *autoscalers) pass(ctx context.Context, key kube.Key) (time.Duration, error) {
	t := a.hpas.Get(key)
	if t == nil {
		return 0, nil
	}
	a.mu.Lock()
	spell := a.spells[key]
	told, found := a.sent[t.uid]
	a.mu.Unlock()
	if !found {
		told = t.told
	}
	due, wait := spell.Due(told, time.Now(), a.Autoscaling)
	if due == "" {
		return wait, nil
	}
	scaled := a.workload(t.workload)
	destinations := a.destinations(key.Namespace, scaled)
	if scaled == nil || len(destinations) == 0 && due != plan.Recovered {
		return min(unheardRecheck, a.Autoscaling), nil
	}
	hpa := &scaleplan.HPA{}
	if err := a.Cluster.Client.Get(ctx, key, hpa); err != nil || hpa.UID != t.uid {
		return 0, client.IgnoreNotFound(err)
	}
	notice := noticeOf(due, topicAutoscaling, view.AccountOfSize(time.Now(), scaled, hpa), time.Now())
	settle := a.outbox.Hold(ctx, outbox.Stream{Object: t.uid, Writer: topicAutoscaling}, a.address(scaled.Reference(), destinations, notice, string(due)))
	err := a.mark(ctx, hpa, spell.Trouble)
	// The trouble is real whether or not the mark could be written.
	settle(kube.Made)
	return 0, err
}

// mark records on the HPA what has been told, so that the next leader does not tell it again.
func (a *autoscalers) mark(ctx context.Context, hpa *scaleplan.HPA, trouble plan.Kind) error {
	a.mu.Lock()
	a.sent[hpa.UID] = trouble
	a.mu.Unlock()
	patch, err := annotationPatch(hpa.UID, scaleplan.KeyNotified, string(trouble))
	if err == nil {
		err = a.Cluster.Client.Patch(ctx, hpa, client.RawPatch(types.MergePatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("record a message on the HPA: %w", err)
	}
	return nil
}
