package detour

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscale "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
)

// selectionRecheck is how often the pods are looked at again while a Service selects none of them.
const selectionRecheck = 30 * time.Second

// selection is what a look at the pods showed of one Service.
type selection struct {
	// selector is what the pods were asked for, and mode the workload's when this was last needed.
	selector string
	mode     autoscale.DetourMode
	asked    time.Time
	found    plan.Selection
}

// selects says whether a Service selects the workload's pods. No pod is watched: where the two selectors leave that open,
// the server is asked once, and again each time that the workload is about to sleep.
func (p *pass) selects(ctx context.Context, name string, spec *plan.ServiceSpec) (plan.Selection, error) {
	selectors := plan.NewSelectors(p.want.Selector, spec.Selector)
	if found := selectors.Compare(); found != plan.Unchecked {
		return found, nil
	}
	last := p.entry.selections[name]
	if both := selectors.Both().String(); last.selector != both {
		last = selection{selector: both}
	}
	sleepsNext := p.want.Mode == autoscale.DetourOn && last.mode != autoscale.DetourOn
	if last.found == plan.Unchecked || sleepsNext || last.found == plan.NotSelected && time.Since(last.asked) >= selectionRecheck {
		found, err := p.askPods(ctx, selectors, last.found)
		if err != nil {
			return plan.Unchecked, fmt.Errorf("see whether Service %s selects the workload's pods: %w", name, err)
		}
		last.found, last.asked = found, time.Now()
	}
	if last.found == plan.NotSelected {
		p.recheckWithin(selectionRecheck)
	}
	last.mode = p.want.Mode
	p.selections[name] = last
	return last.found, nil
}

// askPods leaves an earlier finding as it is if the workload has no pod.
func (p *pass) askPods(ctx context.Context, selectors plan.Selectors, earlier plan.Selection) (plan.Selection, error) {
	// One listing answers both questions, so pods that come or go meanwhile cannot mislead.
	pods := &metav1.PartialObjectMetadataList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := p.Cluster.Client.List(ctx, pods, client.InNamespace(p.ref.Namespace), client.MatchingLabelsSelector{Selector: selectors.Workload}); err != nil {
		return plan.Unchecked, err
	}
	both := selectors.Both()
	for _, pod := range pods.Items {
		if both.Matches(labels.Set(pod.Labels)) {
			return plan.Selected, nil
		}
	}
	if len(pods.Items) > 0 || earlier == plan.NotSelected {
		return plan.NotSelected, nil
	}
	return plan.Selected, nil
}
