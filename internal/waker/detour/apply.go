package detour

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour/plan"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// refusedDeleteRetry is long, since a policy seldom changes.
const refusedDeleteRetry = 5 * time.Minute

// apply makes one write. What becomes of a Store or a Try goes to the planner, which decides when to try again.
func (p *pass) apply(ctx context.Context, write plan.Write) error {
	if write.Action == plan.Delete {
		return p.remove(ctx, write.Slice)
	}
	api := p.Cluster.Client
	if write.Action == plan.Try {
		api = client.NewDryRunClient(api)
	}
	object := sliceObject(p.ref.Namespace, write.Slice, p.want.Owner)
	object.Annotations[wire.AnnotationInstall] = p.Install.String()
	err := p.store(ctx, api, object)

	var outcome plan.Outcome
	switch {
	case kube.Terminating(err) || apierrors.IsNotFound(err): // The namespace is going, and the workload with it.
		return nil
	case errors.Is(err, kube.ErrFenced) || ctx.Err() != nil:
		return err
	case err != nil:
		outcome = plan.Outcome{Error: err.Error(), Refused: kube.Refused(err)}
	default:
		outcome.Altered = !readSlice(object).Same(&write.Slice)
		if write.Action == plan.Store {
			p.slices.Observe(object)
		}
	}
	log.FromContext(ctx).V(1).Info("Wrote a detour", "slice", object.Name, "action", write.Action, "wakers", len(write.Slice.Endpoints), "error", outcome.Error)
	p.entry.memory = p.entry.memory.After(write, outcome, time.Now())
	p.loop.Add(p.ref)
	return nil
}

// store creates or patches a slice, and leaves what the server stored in object. Labels and annotations of others stay.
func (p *pass) store(ctx context.Context, api client.Client, object *discoveryv1.EndpointSlice) error {
	body, err := json.Marshal(map[string]any{
		"metadata":  map[string]any{"labels": object.Labels, "annotations": object.Annotations, "ownerReferences": object.OwnerReferences},
		"ports":     object.Ports,
		"endpoints": object.Endpoints,
	})
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, body)
	if p.slices.Get(client.ObjectKeyFromObject(object)) != nil {
		if err := api.Patch(ctx, object, patch); !apierrors.IsNotFound(err) {
			return err
		}
	}
	// The cache lacks a detour that has lost its label. Its name shows whose it is.
	if err = api.Create(ctx, object); apierrors.IsAlreadyExists(err) {
		return api.Patch(ctx, object, patch)
	}
	return err
}

func (p *pass) remove(ctx context.Context, slice plan.Slice) error {
	object := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: p.ref.Namespace, Name: slice.Name}}
	err := client.IgnoreNotFound(p.Cluster.Client.Delete(ctx, object, client.Preconditions{UID: &slice.UID}))
	switch {
	case err == nil:
		return nil
	case kube.Refused(err):
		log.FromContext(ctx).Error(err, "Cannot delete a detour that is no longer needed; delete it by hand", "slice", slice.Name)
		p.recheckWithin(refusedDeleteRetry)
		return nil
	}
	return fmt.Errorf("delete EndpointSlice %s: %w", slice.Name, err)
}
