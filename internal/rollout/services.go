package rollout

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

func (c *Controller) followServices() {
	users := c.rollouts.Index(func(ro *model.Rollout) (keys []kube.Key) {
		for _, name := range ro.ServiceNames() {
			keys = append(keys, kube.Key{Namespace: ro.Namespace, Name: name})
		}
		return keys
	})
	c.services = caches.Services(c.cluster, func(object *corev1.Service) *service {
		return trimService(object, users.Has(client.ObjectKeyFromObject(object)))
	})
	c.cluster.Disowner.Follow(corev1.SchemeGroupVersion.WithKind("Service"), c.services)
	c.marked = c.services.Index((*service).markedFor)
	c.services.OnChange(func(change kube.Change[service]) {
		if reflect.DeepEqual(change.Old, change.New) {
			return
		}
		// One Rollout may be waiting for the Service that another has just let go.
		change.Own = change.Own && change.New != nil && change.New.ManagedBy != ""
		wake(c, change, slices.Concat(users.Keys(change.Key), change.Old.markedFor(), change.New.markedFor())...)
	})
}

func (p *pass) readServices(ctx context.Context) error {
	w := &p.world
	w.Services = w.Services[:0]
	for _, name := range w.ServiceNames() {
		service, err := p.service(ctx, name)
		if err != nil {
			return err
		}
		if service != nil {
			w.Services = append(w.Services, service)
		}
	}
	return nil
}

// service returns nil for one that does not exist. The cache also lacks one that no Rollout
// had marked or named when it last changed, so the server is asked, once in a pass.
func (p *pass) service(ctx context.Context, name string) (*model.Service, error) {
	if cached := p.services.Get(kube.Key{Namespace: p.key.Namespace, Name: name}); cached != nil {
		delete(p.fetched, name)
		return &cached.Service, nil
	}
	if _, asked := p.fetched[name]; !asked {
		switch live, err := p.liveService(ctx, name); {
		case apierrors.IsNotFound(err):
			p.fetched[name] = nil
		case err != nil:
			return nil, fmt.Errorf("read Service %s: %w", name, err)
		default:
			p.fetched[name] = model.NewService(live)
		}
	}
	return p.fetched[name], nil
}

func (p *pass) liveService(ctx context.Context, name string) (*corev1.Service, error) {
	live := &corev1.Service{}
	return live, p.cluster.Client.Get(ctx, kube.Key{Namespace: p.key.Namespace, Name: name}, live)
}

// markService sets the Rollout that a Service belongs to, and the label and hash that it selects. Without a Rollout it removes them.
func (c *Controller) markService(ctx context.Context, key kube.Key, rollout *string, label, hash string) error {
	pin := fields{v1alpha1.LabelPodTemplateHash: nil, inplace.LabelHash: nil}
	if rollout != nil {
		pin[label] = hash
	}
	object := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	err := c.cluster.Client.Patch(ctx, object, fields{
		"metadata": fields{"annotations": fields{v1alpha1.AnnotationManagedBy: rollout}},
		"spec":     fields{"selector": pin},
	})
	if err == nil {
		_ = kube.Disown(ctx, c.cluster.Client, object) // The pin is set, and the Disowner makes up for a failure.
		c.services.Observe(object)
		c.pinnedLately.Set(object.UID, true, model.RestoreGrace)
	}
	return err
}
