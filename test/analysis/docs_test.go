package analysis

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/metric/standin"
	"evenkeel.dev/evenkeel/test/harness"
)

// manifests returns a page's n examples, aimed at the sandbox and with seconds for minutes.
func (s *scene) manifests(page string, n int) []string {
	s.Helper()
	blocks, err := harness.Examples(page, "apiVersion:")
	s.check(err)
	s.check(expect("examples in "+page, len(blocks), n))
	for i := range blocks {
		blocks[i] = strings.NewReplacer("http://prometheus.monitoring:9090", cluster.PrometheusURL, "1m", "3s").Replace(blocks[i])
	}
	return blocks
}

func TestProvidersExample(t *testing.T) {
	s := newScene(t)
	health := standin.Serve(t, standin.Require(func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer sesame" },
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"status":"ok"}`) })))
	datadog := standin.Datadog{APIKey: "api-key", AppKey: "app-key", LookBack: 5 * time.Minute, Columns: map[string]string{
		"errors / hits errors=sum(sum:requests.errors{service:web}.as_count()) hits=sum(sum:requests.hits{service:web}.as_count())": `[{"type":"number","values":[0.001]}]`,
	}}
	s.secret("checks", "token: sesame, api-key: api-key, app-key: app-key, address: "+standin.Serve(t, datadog.ServeHTTP))
	s.apply(`{apiVersion: v1, kind: Service, metadata: {name: queue, annotations: {gauge.sandbox.evenkeel.test/queue_length: "40"}}, spec: {ports: [{port: 80}]}}`)
	s.apply(strings.Replace(s.manifests("analysis-providers.md", 1)[0], "http://web-preview.shop", health, 1))
	s.check(expect("metrics passed", s.verdict("checks", successful).Status.RunSummary.Successful, 4))
}

func TestExperimentExample(t *testing.T) {
	s := newScene(t)
	s.apply(s.manifests("experiments.md", 2)[0])
	s.experiment("compare", successful)
	s.check(expect("ratio", s.verdict("compare-memory", successful).Status.MetricResults[0].Measurements[0].Value, "[1]"))
}
