package waker

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// scrapesAtOnce bounds what the callers of /metrics can cost.
const scrapesAtOnce = 4

// statusHandler serves the status port. Nothing on it changes anything.
func (w *waker) statusHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{w}, w.ledger.waits, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("GET /readyz", w.onceSynced(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		if w.draining.Load() {
			http.Error(response, "the waker is stopping", http.StatusServiceUnavailable)
		}
	})))
	mux.Handle("GET "+wire.StreamPath, w.onceSynced(&streams{states: w.report, draining: w.draining.Load, changes: w.changes}))
	return mux
}

func (w *waker) onceSynced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if !w.synced.Load() {
			http.Error(response, "the waker has yet to read the EndpointSlices", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(response, request)
	})
}
