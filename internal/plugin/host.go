// Package plugin runs the plugins of Argo Rollouts, unchanged: it reads their list, fetches them, keeps one process
// of each alive, and calls them. No call waits for a download or a start, and every call has a time limit.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Options are a Host's flags.
type Options struct {
	// Dir holds the binaries. Plugins are off if it is empty.
	Dir string
	// Timeout limits each call.
	Timeout time.Duration
}

// maxTimeout leaves room within the two minutes that a controller's pass may take.
const maxTimeout = 90 * time.Second

// Bind declares a flag for each setting.
func (o *Options) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&o.Dir, "plugin-dir", "", "run the plugins that ConfigMap "+ConfigMapName+" lists, and keep their binaries in this `folder` (default: run none)")
	flags.DurationVar(&o.Timeout, "plugin-timeout", 30*time.Second, "how long a plugin may take to answer a call before it is killed and started again")
}

// Validate reports flags that cannot work.
func (o *Options) Validate() error {
	if o.Timeout < time.Second || o.Timeout > maxTimeout {
		return fmt.Errorf("--plugin-timeout %s: use from 1s to %s", o.Timeout, maxTimeout)
	}
	return nil
}

// Host runs the plugins that the ConfigMap lists, and follows edits of it. A nil Host is usable: each call fails with ErrOff.
type Host struct {
	options   Options
	namespace string
	fetcher   *fetcher
	config    *kube.Cache[corev1.ConfigMap]
	running   sync.WaitGroup

	mu sync.RWMutex
	// configured is false until the ConfigMap has been read, or found to be missing.
	configured  bool
	listFaults  map[Kind]string
	supervisors map[id]*supervisor
}

// NewHost returns a host for the ConfigMap in a namespace, or nil if plugins are off. It does nothing until Run is called.
func NewHost(cluster *kube.Cluster, namespace string, options Options) *Host {
	if options.Dir == "" {
		return nil
	}
	h := newHost(newFetcher(cluster.Client, namespace), namespace, options)
	key := kube.Key{Namespace: namespace, Name: ConfigMapName}
	h.config = caches.ConfigMap(cluster, key, func(config *corev1.ConfigMap) *corev1.ConfigMap { return &corev1.ConfigMap{Data: config.Data} })
	return h
}

func newHost(fetcher *fetcher, namespace string, options Options) *Host {
	return &Host{options: options, namespace: namespace, fetcher: fetcher, listFaults: map[Kind]string{}, supervisors: map[id]*supervisor{}}
}

// Run keeps the plugins running until ctx ends, and returns when their processes have ended.
func (h *Host) Run(ctx context.Context) {
	if h == nil {
		return
	}
	sweep(h.options.Dir)
	defer h.running.Wait()
	edited := make(chan struct{}, 1)
	h.config.OnChange(func(kube.Change[corev1.ConfigMap]) { kube.Signal(edited) })
	h.running.Go(func() { h.config.Run(ctx) })
	if kube.Await(ctx, h.config.Synced()) != nil {
		return
	}
	for {
		var data map[string]string
		if config := h.config.Get(kube.Key{Namespace: h.namespace, Name: ConfigMapName}); config != nil {
			data = config.Data
		}
		h.configure(ctx, data)
		select {
		case <-ctx.Done():
			return
		case <-edited:
		}
	}
}

// configure starts, replaces and stops plugins to match the ConfigMap. Those whose entries are unchanged keep running.
func (h *Host) configure(ctx context.Context, data map[string]string) {
	logger := log.FromContext(ctx).WithValues("configMap", h.namespace+"/"+ConfigMapName)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.configured = true
	for _, kind := range Kinds {
		list := ParseList(data, kind)
		h.listFaults[kind] = list.Fault
		if list.Fault != "" {
			logger.Info("Cannot read a list of plugins; those that run are kept", "reason", list.Fault)
			continue
		}
		for _, ignored := range list.Ignored {
			logger.Info("Ignoring part of a list of plugins", "reason", ignored)
		}
		for id, s := range h.supervisors {
			if _, listed := list.Entries[id.name]; id.kind == kind && !listed {
				s.stop()
				delete(h.supervisors, id)
			}
		}
		for name, entry := range list.Entries {
			id := id{kind, name}
			former := h.supervisors[id]
			if former != nil && reflect.DeepEqual(former.entry, entry) {
				continue
			}
			if former != nil {
				former.stop()
			}
			h.supervisors[id] = h.supervise(ctx, id, entry)
		}
	}
}

// find returns the supervisor of a listed plugin.
func (h *Host) find(id id) (*supervisor, error) {
	if h == nil {
		return nil, ErrOff
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	switch s := h.supervisors[id]; {
	case s != nil:
		return s, nil
	case !h.configured && h.config.Err() != nil:
		return nil, fmt.Errorf("cannot read ConfigMap %s/%s: %w", h.namespace, ConfigMapName, h.config.Err())
	case !h.configured:
		return nil, ErrStarting
	case h.listFaults[id.kind] != "":
		return nil, h.fault(h.listFaults[id.kind])
	}
	return nil, configError{fmt.Errorf("it is not listed; add it to %s in ConfigMap %s/%s", id.kind.Key(), h.namespace, ConfigMapName)}
}

func (h *Host) fault(problem string) error {
	return configError{fmt.Errorf("in ConfigMap %s/%s, %s", h.namespace, ConfigMapName, problem)}
}

// Check returns the error that a call would fail with before it is sent, or nil if the plugin is running. It never blocks.
func (h *Host) Check(kind Kind, name string) error {
	s, err := h.find(id{kind, name})
	if err == nil {
		_, err = s.current()
	}
	if err != nil {
		return &Error{Kind: kind, Name: name, Err: err}
	}
	return nil
}

// client is what the three typed clients have in common.
type client struct {
	host *Host
	id   id
}

// call sends one call, and returns the plugin's reply.
func call[Reply any](ctx context.Context, c client, method string, args any) (Reply, error) {
	var none Reply
	s, err := c.host.find(c.id)
	if err != nil {
		return none, &Error{Kind: c.id.kind, Name: c.id.name, Err: err}
	}
	reply := new(Reply) // After an error it may still be written to, so it is not read.
	if sent, err := s.call(ctx, method, args, reply); err != nil {
		return none, &Error{Kind: c.id.kind, Name: c.id.name, Sent: sent, Err: err}
	}
	return *reply, nil
}

// do sends a call whose reply is only an error.
func (c client) do(ctx context.Context, method string, args any) error {
	reply, err := call[replyError](ctx, c, method, args)
	if err != nil {
		return err
	}
	return c.refusal(method, reply)
}

// refusal turns the error that a plugin has answered with into an *Error, or nil.
func (c client) refusal(method string, reply replyError) error {
	if reply.ErrorString == "" {
		return nil
	}
	return &Error{Kind: c.id.kind, Name: c.id.name, Sent: true, Err: errors.New(method + ": " + Shorten(reply.ErrorString))}
}

// replyError is how a plugin reports an error. An empty one means success.
type replyError struct{ ErrorString string }
