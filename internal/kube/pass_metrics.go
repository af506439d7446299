package kube

import (
	"context"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"evenkeel.dev/evenkeel/internal/scrape"
)

// passBuckets are the upper bounds of the histogram, in seconds.
var passBuckets = [...]float64{0.01, 0.15, 0.25, 0.5, 1}

// PassMetrics has PREFIX_reconcile and PREFIX_reconcile_error, which time and count
// the passes of each object under the names that Argo Rollouts gives them.
type PassMetrics struct {
	seconds, failures *scrape.Metric

	mu     sync.Mutex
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
		seconds:  scrape.NewHistogram(prefix+"_reconcile", "Seconds that a pass over the object took.", labels),
		failures: scrape.NewCounter(prefix+"_reconcile_error", "Passes over the object that failed.", labels),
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

// Scrape is a scrape.Source.
func (m *PassMetrics) Scrape(w *scrape.Writer) {
	m.mu.Lock()
	passes := maps.Clone(m.passes) // No pass waits for a scrape.
	m.mu.Unlock()
	for key, t := range passes {
		w.Histogram(m.seconds, scrape.Histogram{Count: t.count, Sum: t.seconds, Bounds: passBuckets[:], Within: t.within[:]}, key.Namespace, key.Name)
	}
	for key, t := range passes {
		if t.failed > 0 {
			w.Value(m.failures, float64(t.failed), key.Namespace, key.Name)
		}
	}
}
