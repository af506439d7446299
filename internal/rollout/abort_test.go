package rollout

import (
	"context"
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

func TestANewAbortGoesFirst(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var order []string
	c := &Controller{loop: kube.NewLoop("aborts", 1, func(_ context.Context, key kube.Key) (time.Duration, error) {
		if order = append(order, key.Name); len(order) == 3 {
			stop()
		}
		return 0, nil
	})}
	running, aborted := &model.Rollout{}, &model.Rollout{}
	aborted.Status.Abort = true
	c.loop.Add(kube.Key{Name: "running"}, kube.Key{Name: "known"}, kube.Key{Name: "new"})
	c.hurryAbort(kube.Change[model.Rollout]{Key: kube.Key{Name: "known"}, Old: aborted, New: aborted})
	c.hurryAbort(kube.Change[model.Rollout]{Key: kube.Key{Name: "new"}, Old: running, New: aborted})
	if err := c.loop.Run(ctx); err != nil {
		t.Fatal(err)
	}
	if want := []string{"new", "running", "known"}; !slices.Equal(order, want) {
		t.Errorf("the passes came in the order %q, want %q", order, want)
	}
}
