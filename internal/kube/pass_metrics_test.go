package kube

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/scrape"
)

func TestPassesAreTimedAndCountedWhileTheirObjectExists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewPassMetrics("job")
		pass := func(name string, took time.Duration, err error, exists bool) {
			measured := m.Measure(func(context.Context, Key) (time.Duration, error) { time.Sleep(took); return 0, err }, func(Key) bool { return exists })
			_, _ = measured(t.Context(), Key{Namespace: "shop", Name: name})
		}
		pass("web", 250*time.Millisecond, nil, true)
		pass("web", 2*time.Second, errors.New("refused"), true)
		pass("web", 0, apierrors.NewConflict(schema.GroupResource{}, "web", nil), true)
		pass("gone", 0, errors.New("refused"), true)
		pass("gone", 0, nil, false)

		var page scrape.Page
		page.Add(m.Scrape)
		response := httptest.NewRecorder()
		page.Handler(prometheus.NewRegistry()).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		if diff := cmp.Diff(`
# HELP job_reconcile Seconds that a pass over the object took.
# TYPE job_reconcile histogram
job_reconcile_bucket{name="web",namespace="shop",le="0.01"} 1
job_reconcile_bucket{name="web",namespace="shop",le="0.15"} 1
job_reconcile_bucket{name="web",namespace="shop",le="0.25"} 2
job_reconcile_bucket{name="web",namespace="shop",le="0.5"} 2
job_reconcile_bucket{name="web",namespace="shop",le="1"} 2
job_reconcile_bucket{name="web",namespace="shop",le="+Inf"} 3
job_reconcile_sum{name="web",namespace="shop"} 2.25
job_reconcile_count{name="web",namespace="shop"} 3
# HELP job_reconcile_error Passes over the object that failed.
# TYPE job_reconcile_error counter
job_reconcile_error{name="web",namespace="shop"} 1
`, "\n"+response.Body.String()); diff != "" {
			t.Error(diff)
		}
	})
}
