package operator

import (
	"context"

	"evenkeel.dev/evenkeel/internal/kube"
)

// setUpGauges exports each workload's size, bounds and load from the leader.
func (o *operator) setUpGauges() {
	o.gauges.Annotated = o.workloads.Objects
	o.leading("gauges", func(ctx context.Context) error {
		// Until then, a Rollout that stands in for a workload would be taken for one of its own.
		if err := kube.Await(ctx, o.workloads.Settled()); err != nil {
			return err
		}
		defer o.page.Add(o.gauges.Scrape)()
		<-ctx.Done()
		return nil
	})
}
