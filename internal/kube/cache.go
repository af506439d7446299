package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Cache mirrors one resource in memory, but holds only what its trim function
// returns. An object that trims to nil costs nothing and wakes nobody, which an
// informer cannot offer. Values are shared: callers must not change them.
//
// Build one with NewTypedCache, NewJSONCache or NewMetadataCache, or in the operator with package caches.
// Add indexes and handlers, then call Run. Caches of the same scope and form share one watch.
type Cache[T any] struct {
	name   string
	source toolscache.ListerWatcher
	trim   func(runtime.Object) *T
	// receive is shown each object before it is trimmed.
	receive func(metav1.Object)
	// listed is called after each listing.
	listed func()
	taps   []func(Receipt[T])
	// parts is set in place of source for a cache of several namespaces.
	parts map[string]*Cache[T]

	synced, settled       chan struct{}
	markSynced, markTried func()

	// order makes handlers see changes in the order they were stored.
	order sync.Mutex

	mu       sync.RWMutex
	values   map[Key]*T
	indexes  []*Index[T]
	handlers []func(Change[T])
	// watched is the resource version that the watch has reached, and ahead
	// holds the versions of our own writes that it has yet to deliver.
	watched string
	ahead   map[Key]string
	failure error
}

// Change is one difference in a cache. Old is nil for an object that has just
// appeared, and New for one that is gone or no longer kept.
type Change[T any] struct {
	Key      Key
	Old, New *T
	// Initial marks the objects of the first listing.
	Initial bool
	// Own marks a change that came from Observe. It can still include what
	// others wrote just before, and the watch will not report that again.
	Own bool
}

func newCache[T any](name string, trim func(runtime.Object) *T) *Cache[T] {
	c := &Cache[T]{
		name: name, trim: trim, receive: func(metav1.Object) {}, listed: func() {},
		synced: make(chan struct{}), settled: make(chan struct{}),
		values: map[Key]*T{}, ahead: map[Key]string{},
	}
	c.markSynced = sync.OnceFunc(func() { close(c.synced) })
	c.markTried = sync.OnceFunc(func() { close(c.settled) })
	return c
}

// Run keeps the cache current until ctx ends. It retries every failure, and
// logs one line for each outage rather than one for each attempt.
func (c *Cache[T]) Run(ctx context.Context) {
	if c.parts != nil {
		c.runParts(ctx)
		return
	}
	logger := log.FromContext(ctx).WithValues("resource", c.name)
	quiet := logr.Discard()
	backoff := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6, Cap: 10 * time.Second}
	reflector := toolscache.NewReflectorWithOptions(c.source, nil, (*store[T])(c),
		toolscache.ReflectorOptions{Name: c.name, Logger: &quiet, Backoff: new(backoff)})
	for delay := backoff; ctx.Err() == nil; {
		err := reflector.ListAndWatchWithContext(logr.NewContext(ctx, quiet))
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			delay = backoff
		case c.fail(err):
			logger.Info("Cannot watch this resource; retrying in the background", "reason", err.Error())
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay.Step()):
		}
	}
}

// fail records err and reports whether it begins an outage.
func (c *Cache[T]) fail(err error) bool {
	defer c.markTried()
	c.mu.Lock()
	defer c.mu.Unlock()
	first := c.failure == nil
	c.failure = err
	return first
}

// Synced is closed once the first listing is stored and handlers have seen it.
func (c *Cache[T]) Synced() <-chan struct{} { return c.synced }

// Settled is closed once the first listing has either succeeded or failed.
func (c *Cache[T]) Settled() <-chan struct{} { return c.settled }

// HasSynced reports whether Synced is closed.
func (c *Cache[T]) HasSynced() bool { return Closed(c.synced) }

// Err returns why the cache is not following the cluster, or nil.
func (c *Cache[T]) Err() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.failure
}

// Get returns the value kept for key, or nil.
func (c *Cache[T]) Get(key Key) *T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.values[key]
}

// Keys returns the keys of all values, in no order.
func (c *Cache[T]) Keys() []Key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.values))
}

// List returns all values, in no order.
func (c *Cache[T]) List() []*T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.values))
}

// OnChange registers a handler for later changes. Handlers run one at a time
// and hold up the watch, so they should only compare and enqueue. They may read
// any cache, but must not call Observe.
func (c *Cache[T]) OnChange(handler func(Change[T])) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers = append(c.handlers, handler)
}

// OnReceive sets, before Run, the one handler that is shown each object as the server lists it or reports
// its change or deletion, in that order and untrimmed. It holds up the watch, and must not change the object.
func (c *Cache[T]) OnReceive(handler func(metav1.Object)) { c.receive = handler }

// OnList sets, before Run, the one handler that is called after each listing. A listing does not show OnReceive what was deleted before it.
func (c *Cache[T]) OnList(handler func()) { c.listed = handler }

// Observe stores the object that the server returned for a write, so that the
// next pass reads that write even when the watch lags.
func (c *Cache[T]) Observe(object client.Object) {
	key, version := keyOf(object), object.GetResourceVersion()
	news := func() bool { return newer(version, c.watched) && (c.ahead[key] == "" || newer(version, c.ahead[key])) }
	c.mu.RLock()
	worthTrimming := news()
	c.mu.RUnlock()
	if !worthTrimming {
		return
	}
	value := c.trim(object)
	c.update(func() []Change[T] {
		if !news() {
			return nil
		}
		c.ahead[key] = version
		return c.set(nil, Change[T]{Key: key, New: value, Own: true})
	})
}

// trimWatched trims an object from the watch, unless Observe has done so for that very version.
func (c *Cache[T]) trimWatched(object runtime.Object, identity metav1.Object) *T {
	key := keyOf(identity)
	c.mu.RLock()
	version, observed := c.ahead[key]
	value := c.values[key]
	c.mu.RUnlock()
	if observed && version == identity.GetResourceVersion() {
		return value
	}
	return c.trim(object)
}

// update runs edit under the lock, and then tells the handlers what it changed.
func (c *Cache[T]) update(edit func() []Change[T]) {
	c.order.Lock()
	defer c.order.Unlock()
	c.mu.Lock()
	changes, handlers := edit(), c.handlers
	c.mu.Unlock()
	for _, change := range changes {
		for _, handle := range handlers {
			handle(change)
		}
	}
}

// set stores change.New, and appends the completed change unless it is from nothing to nothing.
func (c *Cache[T]) set(changes []Change[T], change Change[T]) []Change[T] {
	change.Old = c.values[change.Key]
	if change.Old == nil && change.New == nil {
		return changes
	}
	if change.New == nil {
		delete(c.values, change.Key)
	} else {
		c.values[change.Key] = change.New
	}
	for _, index := range c.indexes {
		index.move(change)
	}
	return append(changes, change)
}

func keyOf(object metav1.Object) Key {
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}
