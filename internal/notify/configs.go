package notify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify/config"
)

// configMap is a notification ConfigMap. It is parsed when it is first used, so that a large one does not hold up the watch.
type configMap struct {
	uid    types.UID
	data   map[string]string
	parsed func() *config.Config
}

// configs follows the administrator's ConfigMap and the tenants'. Their Secrets are read when they are needed, and never watched.
type configs struct {
	cluster   *kube.Cluster
	namespace string
	// tenants is nil without self-service.
	administrator, tenants *kube.Cache[configMap]

	mu       sync.Mutex
	handlers map[*func(namespace string)]struct{}
}

func newConfigs(cluster *kube.Cluster, namespace string, selfService bool) *configs {
	c := &configs{cluster: cluster, namespace: namespace, handlers: map[*func(string)]struct{}{}}
	c.administrator = c.follow(namespace, false)
	if selfService {
		c.tenants = c.follow(cluster.Namespace, true)
	}
	return c
}

func (c *configs) follow(namespace string, selfService bool) *kube.Cache[configMap] {
	cache := caches.ConfigMap(c.cluster, kube.Key{Namespace: namespace, Name: config.ConfigMapName}, func(object *corev1.ConfigMap) *configMap {
		in, data := object.Namespace, object.Data
		if selfService && in == c.namespace {
			return nil
		}
		return &configMap{object.UID, data, sync.OnceValue(func() *config.Config { return config.Parse(in, selfService, data) })}
	})
	cache.OnChange(func(change kube.Change[configMap]) {
		if change.Old != nil && change.New != nil && maps.Equal(change.Old.data, change.New.data) {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for handle := range c.handlers {
			(*handle)(change.Key.Namespace)
		}
	})
	return cache
}

func (c *configs) caches() []*kube.Cache[configMap] {
	if c.tenants == nil {
		return []*kube.Cache[configMap]{c.administrator}
	}
	return []*kube.Cache[configMap]{c.administrator, c.tenants}
}

func (c *configs) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, cache := range c.caches() {
		running.Go(func() { cache.Run(ctx) })
	}
	running.Wait()
}

func (c *configs) await(ctx context.Context) error {
	for _, cache := range c.caches() {
		if err := kube.Await(ctx, cache.Settled()); err != nil {
			return err
		}
	}
	return nil
}

// onChange calls handler with the namespace of each ConfigMap that changes, until stop is called. It must not block.
func (c *configs) onChange(handler func(namespace string)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers[&handler] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.handlers, &handler)
	}
}

// concerns reports whether the ConfigMap in one namespace counts for the workloads of another.
func (c *configs) concerns(configNamespace, namespace string) bool {
	return configNamespace == c.namespace || configNamespace == namespace
}

// in returns a namespace's ConfigMap, or nil. It fails while that cannot be known.
func (c *configs) in(namespace string) (*configMap, error) {
	cache := c.tenants
	if namespace == c.namespace {
		cache = c.administrator
	}
	switch {
	case cache == nil:
		return nil, nil
	case !cache.HasSynced():
		return nil, fmt.Errorf("read ConfigMap %s/%s: %w", namespace, config.ConfigMapName, cache.Err())
	}
	return cache.Get(kube.Key{Namespace: namespace, Name: config.ConfigMapName}), nil
}

// parsedIn returns a namespace's configuration, which is empty if there is no ConfigMap.
func (c *configs) parsedIn(namespace string) (*config.Config, error) {
	found, err := c.in(namespace)
	if found == nil {
		return config.Absent(namespace), err
	}
	return found.parsed(), nil
}

// set returns the configurations that count for a namespace's workloads. One that cannot be read counts as empty.
func (c *configs) set(namespace string) (set config.Set) {
	if own, _ := c.in(namespace); own != nil && namespace != c.namespace {
		set = append(set, own.parsed())
	}
	central, _ := c.parsedIn(c.namespace)
	return append(set, central)
}

func (c *configs) secret(ctx context.Context, namespace string) (config.Secret, error) {
	return ReadSecret(ctx, c.cluster.Client, namespace)
}

// ReadSecret reads a namespace's notification Secret. One that does not exist is empty.
func ReadSecret(ctx context.Context, reader client.Reader, namespace string) (config.Secret, error) {
	var secret corev1.Secret
	if err := reader.Get(ctx, kube.Key{Namespace: namespace, Name: config.SecretName}, &secret); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read Secret %s/%s: %w", namespace, config.SecretName, err)
	}
	return secret.Data, nil
}

func hasServices(c *config.Config) bool { return len(c.Services) > 0 }

func hasTriggers(c *config.Config) bool { return len(c.Triggers) > 0 || len(c.Faults) > 0 }

// while calls run for as long as some configuration needs it, and until ctx ends. So a watch that nobody needs costs nothing.
func (c *configs) while(ctx context.Context, needs func(*config.Config) bool, run func(context.Context) error) {
	changed := make(chan struct{}, 1)
	defer c.onChange(func(string) { kube.Signal(changed) })()
	needed := func() bool {
		return slices.ContainsFunc(c.caches(), func(cache *kube.Cache[configMap]) bool {
			return slices.ContainsFunc(cache.List(), func(m *configMap) bool { return needs(m.parsed()) })
		})
	}
	until := func(want bool) bool {
		for ctx.Err() == nil && needed() != want {
			select {
			case <-ctx.Done():
			case <-changed:
			}
		}
		return ctx.Err() == nil
	}
	for until(true) {
		var running sync.WaitGroup
		spell, stop := context.WithCancel(ctx)
		running.Go(func() {
			if err := run(spell); err != nil && spell.Err() == nil {
				log.FromContext(ctx).Error(err, "A part of the notification controller has stopped")
			}
		})
		until(false)
		stop()
		running.Wait()
	}
}
