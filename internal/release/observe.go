package release

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/release/plan"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/workload"
	"evenkeel.dev/evenkeel/internal/workload/watch"
)

var routeResources = map[annotation.RouteKind]schema.GroupResource{
	annotation.HTTPRoute: {Group: "gateway.networking.k8s.io", Resource: "httproutes"},
	annotation.Ingress:   {Group: "networking.k8s.io", Resource: "ingresses"},
}

// observation is one look at a workload and all around it.
type observation struct {
	plan.World
	// named are the objects whose changes, or whose coming, call for another look.
	named []neighbour
	// unborrowed says that a watch shows no other Rollout with the Deployment as its workloadRef.
	unborrowed bool
}

// observe returns nil if the workload is gone.
func (t *term) observe(ctx context.Context, ref watch.Ref) (_ *observation, err error) {
	s := &observation{World: plan.World{Instance: t.InstanceID, Profiles: t.profiles.all(), Ungated: t.policy.Problem()}}
	if ref.Kind == workload.StatefulSet {
		if s.StatefulSet, err = get[appsv1.StatefulSet](ctx, t.Cluster, ref.Key); s.StatefulSet == nil {
			return nil, err
		}
		if err := t.reader.readAround(ctx, s, plan.World.Needs); err != nil {
			return nil, err
		}
		return s, t.readControllerRevisions(ctx, s)
	}
	if s.Deployment, err = get[appsv1.Deployment](ctx, t.Cluster, ref.Key); err != nil {
		return nil, err
	}
	if s.Deployment == nil {
		t.watches.follow(ref.Key, nil, 0)
		return nil, nil
	}
	readAt := t.watches.now()
	s.unborrowed = t.seemsUnborrowed(ref.Key)
	if err := t.reader.readAround(ctx, s, plan.World.Needs); err != nil {
		return nil, err
	}
	t.watches.follow(ref.Key, s.named, readAt)
	return s, t.readReplicaSets(ctx, s)
}

// reader asks the server for what a workload's keys lead to.
type reader struct {
	cluster *kube.Cluster
	// raw leaves Rollouts as JSON.
	raw rest.Interface
}

// readAround reads the Rollout, and then what needsOf asks for in a world that has it.
func (r reader) readAround(ctx context.Context, s *observation, needsOf func(plan.World) plan.Needs) (err error) {
	if s.Rollout, err = r.readRollout(ctx, s.Subject()); err != nil || s.Deployment == nil {
		return err
	}
	needs := needsOf(s.World)
	if needs.Borrower {
		if s.Borrower, err = r.borrower(ctx, s); err != nil {
			return err
		}
	}
	if needs.Route != nil {
		if err := r.readRoute(ctx, s, *needs.Route); err != nil {
			return err
		}
	}
	if err := r.readServices(ctx, s, needs); err != nil {
		return err
	}
	return r.readClaims(ctx, s, needs.Claims)
}

// readClaims passes over those that may not be read, as only a warning depends on them.
func (r reader) readClaims(ctx context.Context, s *observation, names []string) error {
	for _, name := range names {
		claim, err := get[corev1.PersistentVolumeClaim](ctx, r.cluster, kube.Key{Namespace: s.Deployment.Namespace, Name: name})
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if claim != nil {
			s.Claims = append(s.Claims, *claim)
		}
	}
	return nil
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

// readRollout returns the workload's namesake, or nil. Of someone else's only the metadata matters, so that may be malformed.
func (r reader) readRollout(ctx context.Context, w workload.Whole) (*v1alpha1.Rollout, error) {
	data, err := kube.GetJSON(ctx, r.raw, v1alpha1.RolloutResource.Resource, kube.Key{Namespace: w.Namespace, Name: w.Name})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	var head metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(data, &head)
	}
	ro := &v1alpha1.Rollout{ObjectMeta: head.ObjectMeta}
	if err == nil && plan.Made(ro, w) {
		ro, err = model.DecodeWhole(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read Rollout %s: %w", w.Name, err)
	}
	return ro, nil
}

func (t *term) readReplicaSets(ctx context.Context, s *observation) error {
	if !s.Needs().ReplicaSets {
		return nil
	}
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

func (t *term) readControllerRevisions(ctx context.Context, s *observation) error {
	if s.Rollout != nil || !inplace.Held(s.StatefulSet) {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(s.StatefulSet.Spec.Selector)
	if err != nil {
		return fmt.Errorf("read the StatefulSet's selector: %w", err)
	}
	var list appsv1.ControllerRevisionList
	if err := t.Cluster.Client.List(ctx, &list, client.InNamespace(s.StatefulSet.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return fmt.Errorf("list ControllerRevisions: %w", err)
	}
	s.ControllerRevisions = list.Items
	return nil
}

func (r reader) readRoute(ctx context.Context, s *observation, route annotation.Route) error {
	resource, served := r.cluster.Catalog.Lookup(routeResources[route.Kind])
	if !served {
		s.Route.Problem = "is of a kind that this cluster does not serve; install Gateway API's CRDs, or remove this key"
		return nil
	}
	key, object := kube.Key{Namespace: s.Deployment.Namespace, Name: route.Name}, &unstructured.Unstructured{}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind))
	err := r.cluster.Client.Get(ctx, key, object)
	if apierrors.IsForbidden(err) {
		s.Route.Forbidden = true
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

func (r reader) readServices(ctx context.Context, s *observation, needs plan.Needs) (err error) {
	namespace, names := s.Deployment.Namespace, slices.Concat(needs.Services, s.Route.Backends)
	var list corev1.ServiceList
	if needs.AllServices {
		if err := r.cluster.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return fmt.Errorf("list Services: %w", err)
		}
		for _, service := range list.Items {
			if plan.Selects(&service, s.Deployment) {
				names = append(names, service.Name)
			}
		}
	}
	if needs.AllServices && s.Rollout != nil && s.Deployment.Spec.Selector != nil { // A Service that comes later may leak a blue-green preview.
		labels := s.Deployment.Spec.Selector.MatchLabels
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			s.named = append(s.named, selecting(namespace, key+"="+labels[key]))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		key := kube.Key{Namespace: namespace, Name: name}
		var service *corev1.Service
		if at := slices.IndexFunc(list.Items, func(listed corev1.Service) bool { return listed.Name == name }); at >= 0 {
			service = &list.Items[at]
		} else if !needs.AllServices {
			if service, err = get[corev1.Service](ctx, r.cluster, key); err != nil {
				return err
			}
		}
		if service != nil {
			s.Services = append(s.Services, *service)
		}
		// A canary that follows pod counts needs no Service, and is no reason to watch them all.
		if service != nil || len(names) > 1 {
			s.named = append(s.named, neighbour{caches.ServiceResource, key})
		}
	}
	return nil
}
