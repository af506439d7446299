package scrape

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
)

// get returns the content type and the page, and checks that a large one came compressed.
func get(t *testing.T, handler http.Handler, accept string) (kind, page string) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	request.Header.Set("Accept", accept)
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || len(body) > 10000 && !response.Uncompressed {
		t.Fatalf("read %d bytes, compressed: %t, error: %v", len(body), response.Uncompressed, err)
	}
	return response.Header.Get("Content-Type"), string(body)
}

func TestAPageIsWhatARegistryWouldSend(t *testing.T) {
	labels := []string{"namespace", "name"}
	gauge, counter, histogram := NewGauge("b", "A gauge.", labels), NewCounter("c", "A counter.", labels), NewHistogram("d", "Two\nlines.", labels)
	first := prometheus.NewGauge(prometheus.GaugeOpts{Name: "a", Help: "From the registry."})
	for _, count := range []int{0, 1, batchSize, 2*batchSize + 1} {
		var names []string
		for i := range count {
			names = append(names, fmt.Sprintf("%03d \"\n# TYPE", i))
		}
		var page Page
		page.Add(func(w *Writer) {
			for _, m := range []*Metric{gauge, counter} {
				for i, name := range names {
					w.Value(m, float64(i), "shop", name)
				}
			}
			for _, name := range names {
				w.Histogram(histogram, Histogram{Count: 3, Sum: 2.5, Bounds: []float64{1, 2}, Within: []uint64{1, 2}}, "shop", name)
			}
		})
		registry, whole := prometheus.NewRegistry(), prometheus.NewRegistry()
		registry.MustRegister(first)
		whole.MustRegister(first, prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
			desc := func(m *Metric) *prometheus.Desc { return prometheus.NewDesc(m.name, m.help, m.labels, nil) }
			for i, name := range names {
				to <- prometheus.MustNewConstMetric(desc(gauge), prometheus.GaugeValue, float64(i), "shop", name)
				to <- prometheus.MustNewConstMetric(desc(counter), prometheus.CounterValue, float64(i), "shop", name)
				to <- prometheus.MustNewConstHistogram(desc(histogram), 3, 2.5, map[float64]uint64{1: 1, 2: 2}, "shop", name)
			}
		}))
		for _, accept := range []string{"", "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5", string(expfmt.NewFormat(expfmt.TypeProtoDelim))} {
			wantKind, want := get(t, promhttp.HandlerFor(whole, promhttp.HandlerOpts{}), accept)
			kind, got := get(t, page.Handler(registry), accept)
			if diff := cmp.Diff(want, got); diff != "" || kind != wantKind {
				t.Errorf("%d series as %s, want %s: %s", count, kind, wantKind, diff)
			}
		}
	}
}

func TestARemovedSourceIsNotRead(t *testing.T) {
	var page Page
	add := func(name string) func() { return page.Add(func(w *Writer) { w.Flag(NewGauge(name, "", nil), true) }) }
	add("stays")
	add("goes")()
	if _, got := get(t, page.Handler(prometheus.NewRegistry()), ""); !strings.Contains(got, "\nstays 1\n") || strings.Contains(got, "goes") {
		t.Errorf("the page is:\n%s", got)
	}
}
