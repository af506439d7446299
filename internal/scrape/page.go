// Package scrape serves the operator's metrics, among them those that have series for each object of a fleet.
//
// A Prometheus registry holds every series in memory before it sends the first. For a fleet that is half as much again as
// its caches take. So those series bypass the registry, and are sent as they are read from the caches.
package scrape

import (
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// Source writes the present series of some metrics. Several scrapes may call it at once.
type Source func(*Writer)

// Page is the sources that a scrape reads. Its zero value has none.
type Page struct {
	mu      sync.Mutex
	sources map[int]Source
	added   int
}

// Add includes a source until remove is called.
func (p *Page) Add(source Source) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sources == nil {
		p.sources = map[int]Source{}
	}
	p.added++
	id := p.added
	p.sources[id] = source
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sources, id)
	}
}

// inOrder returns the sources as they were added.
func (p *Page) inOrder() (sources []Source) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(p.sources)) {
		sources = append(sources, p.sources[id])
	}
	return sources
}

// Handler serves a registry's metrics and then the page's, in the format that the client asks for.
func (p *Page) Handler(registry prometheus.Gatherer) http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		families, err := registry.Gather()
		if err != nil {
			http.Error(response, "Cannot gather the metrics: "+err.Error(), http.StatusInternalServerError)
			return
		}
		format := expfmt.NegotiateAccept(request.Header, expfmt.DefaultAcceptedFormats()...)
		response.Header().Set("Content-Type", string(format))
		w := newWriter(response, format)
		for _, family := range families {
			w.send(family, false)
		}
		for _, source := range p.inOrder() {
			source(w)
		}
		if w.flush(); w.err != nil {
			panic(http.ErrAbortHandler) // The client must not take a part of the page for all of it.
		}
	}))
}
