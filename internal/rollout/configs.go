package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// configs follows the ConfigMaps and Secrets whose changes are released, and their copies. A kind is watched only once a Rollout
// needs it, and only for metadata, of which nothing is kept. An object is read when the watch says that it has changed.
type configs struct {
	cluster     *kube.Cluster
	copySecrets bool
	wake        func(...kube.Key)
	kinds       map[podconfig.Kind]*configKind

	mu sync.Mutex
	// followers has an entry for each object that a Rollout follows, and followed the reverse.
	followers map[configKey]map[kube.Key]*following
	followed  map[kube.Key][]configKey
}

type configKind struct {
	watch  *kube.Cache[struct{}]
	wanted chan struct{}
}

type configKey struct {
	namespace string
	podconfig.Ref
}

// following is what one Rollout knows of one object. last is nil until it has been read.
type following struct {
	last     *configReading
	outdated bool
}

func newConfigs(cluster *kube.Cluster, copySecrets bool, wake func(...kube.Key)) *configs {
	c := &configs{
		cluster: cluster, copySecrets: copySecrets, wake: wake, kinds: map[podconfig.Kind]*configKind{},
		followers: map[configKey]map[kube.Key]*following{}, followed: map[kube.Key][]configKey{},
	}
	for _, kind := range []podconfig.Kind{podconfig.ConfigMap, podconfig.Secret} {
		watch := caches.PodConfig(cluster, strings.ToLower(string(kind))+"s", keepNothing)
		watch.OnReceive(func(object metav1.Object) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.changed(configKey{object.GetNamespace(), podconfig.Ref{Kind: kind, Name: object.GetName()}}, object.GetResourceVersion())
		})
		watch.OnList(func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			for key := range c.followers {
				if key.Kind == kind {
					c.changed(key, "")
				}
			}
		})
		c.kinds[kind] = &configKind{watch: watch, wanted: make(chan struct{}, 1)}
	}
	return c
}

func (c *configs) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, kind := range c.kinds {
		running.Go(func() {
			if kube.Await(ctx, kind.wanted) == nil {
				kind.watch.Run(ctx)
			}
		})
	}
	running.Wait()
}

// changed wakes the Rollouts that have not read this resource version of an object, which is empty if it is unknown. The caller holds the lock.
func (c *configs) changed(key configKey, version string) {
	for rollout, f := range c.followers[key] {
		if f.last == nil || version == "" || f.last.resourceVersion != version {
			f.outdated = true
			c.wake(rollout)
		}
	}
}

// observe fills in the world's Config, given its Spec without that. For a workload that has no copies it reads nothing.
// After an error the Config is as last read, or has a Fault.
func (c *configs) observe(ctx context.Context, rollout kube.Key, w *model.World, guards annotation.Guards) (failure error) {
	w.Config = model.Config{Observed: true, CopiesSecrets: c.copySecrets}
	if !guards.Config.Given() && !slices.ContainsFunc(w.ReplicaSets, (*model.ReplicaSet).OnCopies) {
		c.forget(rollout)
		return nil
	}
	var keys []configKey
	get := func(ref podconfig.Ref, read func(context.Context, configKey) (configReading, error)) configReading {
		keys = append(keys, configKey{rollout.Namespace, ref})
		reading, err := c.get(ctx, rollout, keys[len(keys)-1], read)
		if err != nil && failure == nil {
			failure = fmt.Errorf("read %s: %w", ref, err)
		}
		if reading == nil {
			w.Config.Fault = "Cannot " + failure.Error()
			return configReading{}
		}
		return *reading
	}
	reader := configReader{c.cluster.Client, model.Members(w)}
	w.Config.Sources, w.Config.Copies = map[podconfig.Ref]model.Source{}, map[podconfig.Ref]string{}
	spec, _ := model.Resolve(w, nil)
	// A new abort may be meant for a change that the watch has yet to tell of, and would be dropped as having nothing to abort.
	newAbort := model.NewAbort(&w.Rollout.Status)
	for _, use := range spec.Config.Tracked {
		if newAbort {
			c.expire(rollout, use.Ref)
		}
		if reading := get(use.Ref, reader.source); reading.exists() {
			w.Config.Sources[use.Ref] = reading.Source
		}
	}
	spec, _ = model.Resolve(w, nil) // Which revision runs the pod template depends on the sources.
	for _, rs := range spec.CopiesInUse(w) {
		for _, copied := range rs.Copies {
			if copied.Kind == podconfig.Secret && !c.copySecrets { // It was made while that was allowed, and can no longer be looked after.
				w.Config.Copies[copied.Object()] = copied.ID
			} else if reading := get(copied.Object(), reader.copy); reading.exists() {
				w.Config.Copies[copied.Object()] = reading.ID
			}
		}
	}
	c.keepOnly(rollout, keys)
	return failure
}

// get returns what was last read of an object, after reading it again if it has changed. That is nil if it has never been read.
func (c *configs) get(
	ctx context.Context, rollout kube.Key, key configKey, read func(context.Context, configKey) (configReading, error),
) (*configReading, error) {
	kind := c.kinds[key.Kind]
	kube.Signal(kind.wanted)
	if err := kube.Await(ctx, kind.watch.Settled()); err != nil {
		return nil, err
	}
	if !kind.watch.HasSynced() {
		return nil, kind.watch.Err()
	}
	// It is followed, and counts as up to date, from before the read. So a change during the read is not missed.
	c.mu.Lock()
	f := c.follow(rollout, key)
	last, outdated := f.last, f.outdated
	f.outdated = false
	c.mu.Unlock()
	if last != nil && !outdated {
		return last, nil
	}
	reading, err := read(ctx, key)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		f.outdated = true
	} else {
		f.last = &reading
	}
	return f.last, err
}

// follow returns what a Rollout knows of an object. The caller holds the lock.
func (c *configs) follow(rollout kube.Key, key configKey) *following {
	if c.followers[key] == nil {
		c.followers[key] = map[kube.Key]*following{}
	}
	if c.followers[key][rollout] == nil {
		c.followers[key][rollout], c.followed[rollout] = &following{}, append(c.followed[rollout], key)
	}
	return c.followers[key][rollout]
}

// expire has an object read again, and returns the resource version that was last read.
func (c *configs) expire(rollout kube.Key, ref podconfig.Ref) (resourceVersion string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.follow(rollout, configKey{rollout.Namespace, ref})
	if f.outdated = true; f.last == nil {
		return ""
	}
	return f.last.resourceVersion
}

// keepOnly stops following all of a Rollout's objects but these.
func (c *configs) keepOnly(rollout kube.Key, keep []configKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := slices.DeleteFunc(c.followed[rollout], func(key configKey) bool {
		if slices.Contains(keep, key) {
			return false
		}
		if delete(c.followers[key], rollout); len(c.followers[key]) == 0 {
			delete(c.followers, key)
		}
		return true
	})
	if c.followed[rollout] = kept; len(kept) == 0 {
		delete(c.followed, rollout)
	}
}

func (c *configs) forget(rollout kube.Key) { c.keepOnly(rollout, nil) }
