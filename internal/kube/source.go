package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// pageSize bounds the whole objects held at once on servers that cannot stream a listing.
const pageSize = 250

// Scope says which objects a cache follows.
type Scope struct {
	Resource schema.GroupVersionResource
	// Namespace is usually Cluster.Namespace. Leave it empty for a cluster-scoped resource.
	Namespace string
	// Namespaces names several instead. Such a cache is only for reading: it does not support Observe, OnReceive or OnList.
	Namespaces []string
	// Labels and Fields are selectors that the server applies.
	Labels, Fields string
}

var namespacesResource = corev1.SchemeGroupVersion.WithResource("namespaces")

// NamespacesScope is that of the Namespaces whose objects are watched.
func (c *Cluster) NamespacesScope() Scope {
	scope := Scope{Resource: namespacesResource, Namespaces: c.Namespaces}
	if c.Namespace != "" {
		scope.Fields = "metadata.name=" + c.Namespace
	}
	return scope
}

// NewTypedCache follows a built-in resource over protobuf. O is its Go type,
// such as *appsv1.Deployment. trim may keep parts of its argument but must not
// change it, and returns nil for an object of no interest.
func NewTypedCache[O runtime.Object, T any](c *Cluster, scope Scope, trim func(O) *T) *Cache[T] {
	if len(scope.Namespaces) > 0 {
		return spread(scope, func(one Scope) *Cache[T] { return NewTypedCache(c, one, trim) })
	}
	client, err := c.forWatches().restClient(scope.Resource.GroupVersion(), runtime.ContentTypeProtobuf)
	return newSourceCache(c, scope, source{
		form: typedForm, err: err,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return request(client, scope, options).Do(ctx).Get()
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return request(client, scope, options).Watch(ctx)
		},
	}, typed(trim))
}

// NewMetadataCache follows any resource, and is sent only the objects' metadata.
func NewMetadataCache[T any](c *Cluster, scope Scope, trim func(*metav1.PartialObjectMetadata) *T) *Cache[T] {
	if len(scope.Namespaces) > 0 {
		return spread(scope, func(one Scope) *Cache[T] { return NewMetadataCache(c, one, trim) })
	}
	client, err := metadata.NewForConfigAndClient(c.Config, c.forWatches().HTTP)
	return newSourceCache(c, scope, source{
		form: metadataForm, err: err,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.Resource(scope.Resource).Namespace(scope.Namespace).List(ctx, options)
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Resource(scope.Resource).Namespace(scope.Namespace).Watch(ctx, options)
		},
	}, typed(trim))
}

// typed adapts a trim function. Observing an object of another type is a
// programming error, and panics.
func typed[O runtime.Object, T any](trim func(O) *T) func(runtime.Object) *T {
	return func(object runtime.Object) *T { return trim(object.(O)) }
}

// source reads whole objects from the server, or fails with err.
type source struct {
	form  form
	err   error
	list  func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newSourceCache[T any](cluster *Cluster, scope Scope, from source, trim func(runtime.Object) *T) *Cache[T] {
	c := newCache(scope.Resource.GroupResource().String(), trim)
	c.source = &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if from.err != nil {
				return nil, from.err
			}
			// With a resource version set, older servers ignore the page size.
			page, err := from.list(ctx, metav1.ListOptions{
				LabelSelector: scope.Labels, FieldSelector: scope.Fields, Limit: pageSize, Continue: options.Continue,
			})
			if err != nil {
				return nil, err
			}
			return c.trimPage(page)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if from.err != nil {
				return nil, from.err
			}
			options.LabelSelector, options.FieldSelector, options.Watch = scope.Labels, scope.Fields, true
			after := options.ResourceVersion
			if ptr.Deref(options.SendInitialEvents, false) {
				after = ""
			}
			return cluster.streams.watch(ctx, subject{scope.Resource, scope.Namespace, scope.Labels, scope.Fields, from.form}, after,
				func(ctx context.Context) (watch.Interface, error) { return from.watch(ctx, options) }, c.trimEvent)
		},
	}
	return c
}

func (c *Cache[T]) trimPage(page runtime.Object) (runtime.Object, error) {
	position, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	trimmed := &metainternal.List{ListMeta: metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}}
	return trimmed, meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
		identity, err := meta.Accessor(object)
		if err != nil {
			return err
		}
		c.receive(identity)
		if value := c.tapped(Receipt[T]{Object: identity, Value: c.trim(object), Listed: true}); value != nil {
			trimmed.Items = append(trimmed.Items, newItem(identity, value))
		}
		return nil
	})
}

// trimEvent turns an event with a whole object into one with an item, and reports whether the reflector needs it.
func (c *Cache[T]) trimEvent(event watch.Event) (watch.Event, bool) {
	identity, isObject := event.Object.(metav1.Object)
	if !isObject || event.Type == watch.Bookmark {
		return event, true
	}
	c.receive(identity)
	value := c.tapped(Receipt[T]{identity, c.trimWatched(event.Object, identity), event.Type == watch.Added, event.Type == watch.Deleted})
	// The reflector holds all of a streamed listing until it ends, so it is spared what is of no interest.
	return watch.Event{Type: event.Type, Object: newItem(identity, value)}, value != nil || event.Type != watch.Added || c.HasSynced()
}

// JSONClient returns a client that sends and returns an API group's objects as JSON, without decoding them.
func (c *Cluster) JSONClient(version schema.GroupVersion) (*rest.RESTClient, error) {
	return c.restClient(version, runtime.ContentTypeJSON)
}

func (c *Cluster) restClient(version schema.GroupVersion, contentType string) (*rest.RESTClient, error) {
	config := rest.CopyConfig(c.Config)
	config.GroupVersion, config.APIPath = &version, "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.ContentType, config.AcceptContentTypes = contentType, contentType
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	client, err := rest.RESTClientForConfigAndClient(config, c.HTTP)
	if err != nil {
		return nil, fmt.Errorf("build client for %s: %w", version, err)
	}
	return client, nil
}

func request(client *rest.RESTClient, scope Scope, options metav1.ListOptions) *rest.Request {
	return client.Get().NamespaceIfScoped(scope.Namespace, scope.Namespace != "").Resource(scope.Resource.Resource).
		SpecificallyVersionedParams(&options, scheme.ParameterCodec, schema.GroupVersion{Version: "v1"})
}
