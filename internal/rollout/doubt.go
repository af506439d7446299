package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/rollout/plan"
)

// attempt applies an action, which stays in doubt unless the server says what became of it. A write can be stored
// and its answer lost. Until the watch catches up, a plan would then send traffic to pods that are already going.
func (p *pass) attempt(ctx context.Context, action plan.Action) error {
	p.doubtful.set(p.key, action)
	err := p.apply(ctx, action)
	if status, answered := errors.AsType[*apierrors.StatusError](err); err == nil || answered && status.ErrStatus.Code < http.StatusInternalServerError {
		p.doubtful.forget(p.key)
	}
	return err
}

// settleDoubt asks the server about a size or a selector that may have been written.
func (p *pass) settleDoubt(ctx context.Context) (err error) {
	var live client.Object
	action := p.doubtful.get(p.key)
	switch a := action.(type) {
	case nil:
		return nil
	case plan.Scale:
		if live, err = p.liveReplicaSet(ctx, a.ReplicaSet.Name); err == nil {
			p.replicaSets.Observe(live)
		}
	case plan.Pin:
		if live, err = p.liveService(ctx, a.Service); err == nil {
			p.services.Observe(live)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("learn the outcome of %q: %w", action, err)
	}
	p.doubtful.forget(p.key)
	return nil
}
