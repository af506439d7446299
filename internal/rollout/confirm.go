package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// rescueWindow is how long the server's word that a revision has no available pod may be acted on. A write to a route or a
// Service cannot be made to depend on a ReplicaSet, so for this long traffic may still leave pods that have just come back.
const rescueWindow = 10 * time.Second

// rescue is what the tasks of one round rest on, if they take some revision for unavailable.
type rescue struct {
	// until is when the server's answers get too old, and unanswered is why there is none.
	until      time.Time
	unanswered error
}

// attempt applies an action, which stays unconfirmed unless the server says what became of it. A write can be stored
// and its answer lost. Until the watch catches up, a plan would then send traffic to pods that are already going.
func (p *pass) attempt(ctx context.Context, action task.Action) error {
	if p.rescue.unanswered != nil {
		return p.rescue.unanswered
	}
	if !p.rescue.until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, p.rescue.until)
		defer cancel()
	}
	p.unconfirmed.set(p.key, action)
	p.tellResizing(action)
	err := p.apply(ctx, action)
	if status, answered := errors.AsType[*apierrors.StatusError](err); err == nil || answered && status.ErrStatus.Code < http.StatusInternalServerError {
		p.unconfirmed.forget(p.key)
	}
	return err
}

// confirmLastWrite asks the server about a size or a selector that may have been written.
func (p *pass) confirmLastWrite(ctx context.Context) (err error) {
	var live client.Object
	action := p.unconfirmed.get(p.key)
	switch a := action.(type) {
	case nil:
		return nil
	case task.Scale:
		if live, err = p.sets().get(ctx, a.ReplicaSet.Name); err == nil {
			p.replicaSets.Observe(live)
		}
	case task.Pin:
		if live, err = p.liveService(ctx, a.Service); err == nil {
			p.services.Observe(live)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("learn the outcome of %q: %w", action, err)
	}
	p.unconfirmed.forget(p.key)
	return nil
}

// anyAvailable reports whether a revision that a plan takes for unavailable has available pods. If
// none has, the plan's tasks get rescueWindow to be done in. Without an answer they fail, and are tried again.
func (p *pass) anyAvailable(ctx context.Context, unavailable []*model.ReplicaSet) bool {
	if p.rescue = (rescue{}); len(unavailable) > 0 {
		p.rescue.until = time.Now().Add(rescueWindow)
	}
	for _, rs := range unavailable {
		live, err := p.sets().get(ctx, rs.Name)
		if err == nil && errors.Is(p.sets().confirmUnavailable(rs, live), errStalePlan) {
			return true
		}
		if client.IgnoreNotFound(err) != nil {
			p.rescue.unanswered = fmt.Errorf("make sure that %s has no available pod: %w", rs.Name, err)
		}
	}
	return false
}

// readDeployment brings the cache up to date with the Deployment that is released in place.
func (p *pass) readDeployment(ctx context.Context) error {
	live := &appsv1.Deployment{}
	if err := p.cluster.Client.Get(ctx, p.key, live); err != nil {
		return err
	}
	p.deployments.Observe(live)
	p.done.DeploymentRead = true
	return nil
}

// listReplicaSets brings the cache up to date with the ReplicaSets that could be the stable one.
func (p *pass) listReplicaSets(ctx context.Context) error {
	spec, _ := model.Resolve(&p.world, nil)
	selector, deployment := v1alpha1.LabelPodTemplateHash, p.world.Deployment()
	if stable := spec.Recorded().StableRS; deployment != nil {
		selector = spec.Selector.Text
	} else if stable != "" {
		selector += "=" + stable
	} else if spec.Selector.Selector != nil {
		selector += "," + spec.Selector.Text
	}
	var list appsv1.ReplicaSetList
	// Status can hold a hash that no label could have. No ReplicaSet has it then.
	if parsed, err := labels.Parse(selector); err == nil {
		if err := p.cluster.Client.List(ctx, &list, client.InNamespace(p.key.Namespace), client.MatchingLabelsSelector{Selector: parsed}); err != nil {
			return err
		}
	}
	for i := range list.Items {
		object := &list.Items[i]
		_, watched := object.Labels[v1alpha1.LabelPodTemplateHash]
		parent, byRollout := parentOfReplicaSet(object)
		if watched {
			p.replicaSets.Observe(object)
		}
		if deployment != nil && !byRollout && model.ControllerOf(object) == deployment.UID {
			p.untaken = append(p.untaken, model.NewReplicaSet(object))
			continue
		}
		foreign := !byRollout || parent.Name != "" && parent != p.key
		if rs := model.NewReplicaSet(object); foreign && rs.Name == model.ReplicaSetName(p.key.Name, rs.Hash) {
			p.taken = append(p.taken, rs)
		}
	}
	p.done.Listed = true
	return nil
}
