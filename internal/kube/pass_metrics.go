package kube

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// passBuckets are the upper bounds of the histogram, in seconds.
var passBuckets = [...]float64{0.01, 0.15, 0.25, 0.5, 1}

// PassMetrics is a collector of PREFIX_reconcile and PREFIX_reconcile_error, which time and count
// the passes of each object under the names that Argo Rollouts gives them.
type PassMetrics struct {
	seconds, failures *prometheus.Desc

	mu sync.Mutex
	// passes takes a tenth of the memory that a HistogramVec would for each object.
	passes map[Key]passTally
}

// passTally sums up the passes over one object.
type passTally struct {
	count, failed uint64
	seconds       float64
	// within counts those that took no longer than each of passBuckets.
	within [len(passBuckets)]uint64
}

// NewPassMetrics returns the metrics for a prefix such as "analysis_run".
func NewPassMetrics(prefix string) *PassMetrics {
	labels := []string{"namespace", "name"}
	return &PassMetrics{
		seconds:  prometheus.NewDesc(prefix+"_reconcile", "Seconds that a pass over the object took.", labels, nil),
		failures: prometheus.NewDesc(prefix+"_reconcile_error", "Passes over the object that failed.", labels, nil),
		passes:   map[Key]passTally{},
	}
}

// Measure wraps a pass. An object's series end with the first pass after which it no longer exists.
func (m *PassMetrics) Measure(pass Pass[Key], exists func(Key) bool) Pass[Key] {
	return func(ctx context.Context, key Key) (time.Duration, error) {
		began := time.Now()
		wake, err := pass(ctx, key)
		took, gone := time.Since(began), !exists(key)
		m.mu.Lock()
		defer m.mu.Unlock()
		if gone {
			delete(m.passes, key)
		} else {
			m.passes[key] = m.passes[key].with(took.Seconds(), err != nil && !apierrors.IsConflict(err))
		}
		return wake, err
	}
}

func (t passTally) with(seconds float64, failed bool) passTally {
	t.count++
	t.seconds += seconds
	if failed {
		t.failed++
	}
	for i, bound := range passBuckets {
		if seconds <= bound {
			t.within[i]++
		}
	}
	return t
}

// Describe implements prometheus.Collector.
func (m *PassMetrics) Describe(to chan<- *prometheus.Desc) {
	to <- m.seconds
	to <- m.failures
}

// Collect implements prometheus.Collector.
func (m *PassMetrics) Collect(to chan<- prometheus.Metric) {
	m.mu.Lock()
	passes := maps.Clone(m.passes) // No pass waits for a scrape.
	m.mu.Unlock()
	for key, tally := range passes {
		buckets := map[float64]uint64{}
		for i, bound := range passBuckets {
			buckets[bound] = tally.within[i]
		}
		to <- prometheus.MustNewConstHistogram(m.seconds, tally.count, tally.seconds, buckets, key.Namespace, key.Name)
		if tally.failed > 0 {
			to <- prometheus.MustNewConstMetric(m.failures, prometheus.CounterValue, float64(tally.failed), key.Namespace, key.Name)
		}
	}
}
