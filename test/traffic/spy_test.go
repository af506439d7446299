package traffic_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/test/harness"
)

// engine is a routers.Engine with the ServiceAccount's token, whose requests and wake-ups a test can see.
type engine struct {
	*routers.Engine
	woken chan struct{}
	stop  func()

	transport http.RoundTripper
	mu        sync.Mutex
	requests  []string
	watched   []string
}

func startEngine(t *testing.T, as *harness.Operator, rollout kube.Key, options routers.Options) *engine {
	t.Helper()
	return startEngineIn(t, metav1.NamespaceAll, as, rollout, options)
}

// startEngineIn starts an engine that watches one namespace.
func startEngineIn(t *testing.T, namespace string, as *harness.Operator, rollout kube.Key, options routers.Options) *engine {
	t.Helper()
	e := &engine{woken: make(chan struct{}, 1)}
	config, err := clientcmd.BuildConfigFromFlags("", as.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	config.Wrap(func(transport http.RoundTripper) http.RoundTripper {
		e.transport = transport
		return e
	})
	connection, err := kube.Connect(config, harness.Scheme, namespace)
	if err != nil {
		t.Fatal(err)
	}
	e.Engine = routers.New(connection, options, func(key kube.Key) {
		if key == rollout {
			kube.Signal(e.woken)
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { connection.Catalog.Run(ctx) })
	running.Go(func() { e.Run(ctx) })
	e.stop = func() { cancel(); running.Wait() }
	t.Cleanup(e.stop)
	return e
}

func (e *engine) RoundTrip(r *http.Request) (*http.Response, error) {
	e.mu.Lock()
	if r.URL.Query().Has("watch") {
		e.watched = append(e.watched, r.URL.Path)
	} else if strings.Contains(r.URL.Path, "/namespaces/") {
		e.requests = append(e.requests, r.Method+" "+r.URL.Path)
	}
	e.mu.Unlock()
	return e.transport.RoundTrip(r)
}

// sent returns the requests for namespaced objects since it was last called.
func (e *engine) sent() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	requests := e.requests
	e.requests = nil
	return requests
}

func (e *engine) watches(resource string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.watched, func(path string) bool { return strings.HasSuffix(path, "/"+resource) })
}
