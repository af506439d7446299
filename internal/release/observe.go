package release

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

var routeResources = map[annotation.RouteKind]schema.GroupResource{
	annotation.HTTPRoute: {Group: "gateway.networking.k8s.io", Resource: "httproutes"},
	annotation.Ingress:   {Group: "networking.k8s.io", Resource: "ingresses"},
}

// observation is one look at a Deployment and all around it. Its Deployment is nil if that is gone.
type observation struct {
	plan.World
	// named are the objects whose changes, or whose coming, call for another look.
	named []neighbour
}

func (t *term) observe(ctx context.Context, key kube.Key) (*observation, error) {
	s := &observation{World: plan.World{Instance: t.InstanceID, Profiles: t.profiles.all(), Ungated: t.policy.Problem()}}
	var err error
	if s.Deployment, err = get[appsv1.Deployment](ctx, t.Cluster, key); err != nil || s.Deployment == nil {
		return s, err
	}
	if s.Rollout, err = t.readRollout(ctx, s.Deployment); err != nil {
		return nil, err
	}
	needs := s.Needs()
	if needs.Borrower {
		if s.Borrower, err = t.borrower(ctx, key); err != nil {
			return nil, err
		}
	}
	if needs.Route != nil {
		if err := t.readRoute(ctx, s, *needs.Route); err != nil {
			return nil, err
		}
	}
	if err := t.readServices(ctx, s, needs); err != nil {
		return nil, err
	}
	t.watches.follow(key, s.named)
	return s, t.readReplicaSets(ctx, s)
}

// get returns nil for an object that does not exist.
func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, cluster *kube.Cluster, key kube.Key) (*T, error) {
	object := new(T)
	switch err := cluster.Client.Get(ctx, key, P(object)); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read %T %s: %w", *object, key.Name, err)
	}
	return object, nil
}

// readRollout returns the Deployment's namesake, or nil. Of someone else's only the metadata matters, so that may be malformed.
func (t *term) readRollout(ctx context.Context, d *appsv1.Deployment) (*v1alpha1.Rollout, error) {
	data, err := kube.GetJSON(ctx, t.raw, v1alpha1.RolloutResource.Resource, client.ObjectKeyFromObject(d))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	var head metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(data, &head)
	}
	ro := &v1alpha1.Rollout{ObjectMeta: head.ObjectMeta}
	if err == nil && plan.Made(ro, d) {
		ro, err = model.DecodeWhole(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read Rollout %s: %w", d.Name, err)
	}
	return ro, nil
}

func (t *term) readReplicaSets(ctx context.Context, s *observation) error {
	selector, err := metav1.LabelSelectorAsSelector(s.Deployment.Spec.Selector)
	if err != nil {
		return fmt.Errorf("read the Deployment's selector: %w", err)
	}
	var list appsv1.ReplicaSetList
	if err := t.Cluster.Client.List(ctx, &list, client.InNamespace(s.Deployment.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return fmt.Errorf("list ReplicaSets: %w", err)
	}
	s.ReplicaSets = list.Items
	return nil
}

// borrower leaves Rollouts undecoded, so that a malformed one hurts only itself.
func (t *term) borrower(ctx context.Context, key kube.Key) (string, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RolloutList"))
	if err := t.Cluster.Client.List(ctx, list, client.InNamespace(key.Namespace)); err != nil {
		return "", fmt.Errorf("list Rollouts: %w", err)
	}
	for _, ro := range list.Items {
		if plan.Borrows(ro.Object, key.Name) {
			return ro.GetName(), nil
		}
	}
	return "", nil
}

func (t *term) readRoute(ctx context.Context, s *observation, route annotation.Route) error {
	resource, served := t.Cluster.Catalog.Lookup(routeResources[route.Kind])
	if !served {
		s.Route.Problem = "is of a kind that this cluster does not serve; install Gateway API's CRDs, or remove this key"
		return nil
	}
	key, object := kube.Key{Namespace: s.Deployment.Namespace, Name: route.Name}, &unstructured.Unstructured{}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind))
	err := t.Cluster.Client.Get(ctx, key, object)
	if apierrors.IsForbidden(err) {
		s.Route.Problem = "Evenkeel may not read; ask the platform team to add its router to the chart's traffic.routers"
		return nil
	}
	s.named = append(s.named, neighbour{resource.GroupVersionResource, key})
	switch {
	case apierrors.IsNotFound(err):
		s.Route.Problem = "does not exist; create it, or correct the name"
		return nil
	case err != nil:
		return fmt.Errorf("read %s: %w", route, err)
	}
	s.Route.Backends = plan.Backends(object.Object, key.Namespace)
	return nil
}

func (t *term) readServices(ctx context.Context, s *observation, needs plan.Needs) error {
	namespace, names := s.Deployment.Namespace, slices.Concat(needs.Services, s.Route.Backends)
	if needs.AllServices {
		var list corev1.ServiceList
		if err := t.Cluster.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return fmt.Errorf("list Services: %w", err)
		}
		for _, service := range list.Items {
			if plan.Selects(&service, s.Deployment) {
				names = append(names, service.Name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		key := kube.Key{Namespace: namespace, Name: name}
		service, err := get[corev1.Service](ctx, t.Cluster, key)
		if err != nil {
			return err
		}
		if service != nil {
			s.Services = append(s.Services, *service)
		}
		// A canary that follows pod counts needs no Service, and is no reason to watch them all.
		if service != nil || len(names) > 1 {
			s.named = append(s.named, neighbour{serviceResource, key})
		}
	}
	return nil
}
