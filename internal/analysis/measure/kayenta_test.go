package measure

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/metric/standin"
)

// kayentaMetric returns a metric with edits, which are pairs of old and new text.
func kayentaMetric(address string, edits ...string) string {
	return strings.NewReplacer(edits...).Replace(`{interval: 5m, provider: {kayenta: {address: ` + address + `, application: web, canaryConfigName: checks,
metricsAccountName: metrics, configurationAccountName: configs, storageAccountName: storage, threshold: {pass: 90, marginal: 75},
scopes: [{name: default, controlScope: {scope: old, region: eu, step: 60}, experimentScope: {scope: new, region: us, step: 30}}]}}}`)
}

func TestKayentaStarts(t *testing.T) {
	var server standin.Kayenta
	address, began := standin.Serve(t, server.ServeHTTP), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	m := New(Options{RunStarted: func(types.NamespacedName) time.Time { return began }}, nil)
	start := func(want string, edits ...string) {
		t.Helper()
		match(t, strings.Join(edits, " → "), take(t, m, kayentaMetric(address, edits...)), want)
	}
	start("Running  | map[canaryExecutionId:execution-1], again in")
	start("Running", "application:", "lookback: true, application:")
	start("Running", "interval: 5m,", "", "step:", `start: "2026-01-02T03:04:05Z", end: "2026-01-02T04:04:05Z", step:`)
	start("Error  | scopes[0]: has no start", "interval: 5m,", "")
	start("Error  | scopes[0]: set start on both", "step: 60", "step: 60, start: x")
	start("Error  | scopes[0]: set end on both", "step: 30", "step: 30, end: x")
	start(`Error  | canaryConfigName: application "web" has no config named "absent"`, "checks", "absent")
	start("Error  | query failed (HTTP 400 Bad Request): Unable to resolve", "Name: storage", "Name: absent")
	start("Error  | threshold.marginal:", "75", "95")

	started := server.Started()
	if len(started) != 3 {
		t.Fatalf("%d executions were started", len(started))
	}
	control, experiment := started[0].Scopes["default"].ControlScope, started[0].Scopes["default"].ExperimentScope
	if want := (standin.KayentaScope{Scope: "new", Location: "us", Step: 30, Start: control.End.Add(-5 * time.Minute), End: control.End}); experiment != want ||
		control.Scope != "old" || time.Since(control.End).Abs() > time.Hour || started[0].Thresholds.Pass != 90 || started[0].Thresholds.Marginal != 75 {
		t.Errorf("over the interval: %+v", started[0])
	}
	if got := started[1].Scopes["default"].ControlScope; !got.Start.Equal(began) || time.Since(got.End).Abs() > time.Hour {
		t.Errorf("with lookback: %+v", got)
	}
	if got := started[2].Scopes["default"].ControlScope; !got.Start.Equal(began) || !got.End.Equal(began.Add(time.Hour)) {
		t.Errorf("with its own times: %+v", got)
	}
}

func TestKayentaResumesAndStops(t *testing.T) {
	var server standin.Kayenta
	request, score := requestFor(t, kayentaMetric(standin.Serve(t, server.ServeHTTP))), standin.KayentaScore
	kayenta, inFlight := New(Options{}, nil).Providers()["kayenta"], following("execution-7", time.Now())
	configured := func(name, mustHaveData, classification string) string {
		config := `{"config":{"metrics":[{"name":"` + name + `","analysisConfigurations":{"canary":{"mustHaveData":` + mustHaveData + `}}}]},`
		return strings.Replace(score("95", classification), "{", config, 1)
	}
	for response, want := range map[string]string{
		configured("errors", "false", "Nodata"):          "Successful 95",
		configured("errors", "true", "NodataFailMetric"): "Successful 95",
		configured("errors", "null", "Nodata"):           "Error 95 | no data: …mustHaveData: false",
		configured("errors", `"no"`, "Nodata"):           "Error 95 | no data",
		configured("errors", "true", "Nodata"):           "Error 95 | no data",
		configured("latency", "false", "Nodata"):         "Error 95 | no data",
		configured("errors", "false", "Error"):           "Error 95 | no data",
		configured("errors", "false", "Skipped"):         "Error 95 | no data",

		"":                       "Running  | map[canaryExecutionId:execution-7], again in",
		score("90.0", "Pass"):    "Successful 90 | map[canaryExecutionId:execution-7]",
		score("89.9", "High"):    "Inconclusive 89 | Kayenta scored 89, which is below threshold.pass of 90",
		score("75", "High"):      "Inconclusive 75",
		score("74.9", "High"):    "Failed 74 | Kayenta scored 74, which is below threshold.marginal of 75",
		score("0", "Nodata"):     "Failed 0",
		score("100", "Nodata"):   "Error 100 | no data: Kayenta scored 100 without errors",
		score("100", "Error"):    "Error 100 | no data",
		score("null", "Pass"):    "Error  | …has no score",
		score(`"NaN"`, "Pass"):   "Error  | …has no score",
		score("1e9999", "Pass"):  "Error  | …has no score",
		`{"status":"succeeded"}`: "Error  | the answer does not say whether",

		strings.Replace(score("100", "Nodata"), `"name"`, `"muted":true,"name"`, 1):       "Successful 100",
		strings.Replace(score("100", "Pass"), "succeeded", "terminal", 1):                 `Error  | the execution ended as "terminal"`,
		`{"complete":true,"exception":{"error":"no such account"}}`:                       "Error  | query failed: …no such account",
		`{"complete":true,"result":{"judgeResult":{"results":[],"score":{"score":100}}}}`: "Error  | no data",
	} {
		server.Answer(response)
		measurement, err := kayenta.Resume(t.Context(), request, inFlight)
		match(t, "resume with "+response, describe(t, measurement, err), want)
		if strings.HasPrefix(want, "Running") || strings.HasPrefix(want, "Error") {
			want = "Inconclusive  | the run was stopped before Kayenta had given a score"
		}
		measurement, err = kayenta.Stop(t.Context(), request, inFlight)
		match(t, "stop with "+response, describe(t, measurement, err), want)
	}
	measurement, err := kayenta.Resume(t.Context(), request, v1alpha1.Measurement{})
	match(t, "without an id", describe(t, measurement, err), "Error  | the measurement has no canaryExecutionId")
}

func TestARateLimitKeepsKayentasExecution(t *testing.T) {
	request := requestFor(t, kayentaMetric(standin.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(http.StatusTooManyRequests)
	})))
	measurement, err := New(Options{}, nil).Providers()["kayenta"].Resume(t.Context(), request, following("execution-7", time.Now()))
	match(t, "resume", describe(t, measurement, err), "Running  | map[canaryExecutionId:execution-7], again in 1m30s")
}

func TestKayentaIsWaitedForOnlyIfDataIsAllThatItLacks(t *testing.T) {
	const (
		passed, high, broken = `{"classification":"Pass"}`, `{"classification":"High"}`, `{"classification":"Error"}`
		empty, needed        = `{"classification":"Nodata"}`, `{"classification":"NodataFailMetric"}`
		mutedHigh            = `{"classification":"High","muted":true}`
		mutedEmpty           = `{"classification":"Nodata","muted":true}`
	)
	var server standin.Kayenta
	request := requestFor(t, kayentaMetric(standin.Serve(t, server.ServeHTTP)))
	kayenta, inFlight := New(Options{}, nil).Providers()["kayenta"], following("execution-7", time.Now())
	for _, c := range []struct {
		score   int
		results []string
		// usual is the measurement without WaitsForData. With it, it is the same unless waits is set.
		usual string
		waits bool
	}{
		{100, nil, "Error  | no data", true},
		{0, []string{empty}, "Failed 0", true},
		{100, []string{passed, empty}, "Error 100 | no data", true},
		{80, []string{passed, needed}, "Inconclusive 80", true},
		{0, []string{mutedHigh, empty}, "Failed 0", true},

		{0, []string{empty, high}, "Failed 0", false},
		{0, []string{high, needed}, "Failed 0", false},
		{80, []string{empty, high}, "Inconclusive 80", false},
		{100, []string{empty, broken}, "Error 100", false},
		{50, []string{passed, mutedEmpty}, "Failed 50", false},
		{95, []string{passed, needed}, "Successful 95", false},
	} {
		results := strings.Join(c.results, ",")
		server.Answer(fmt.Sprintf(`{"complete":true,"result":{"judgeResult":{"results":[%s],"score":{"score":%d}}}}`, results, c.score))
		for _, request.WaitsForData = range []bool{false, true} {
			what := fmt.Sprintf("%d for [%s] with WaitsForData %t", c.score, results, request.WaitsForData)
			want, waits := c.usual, c.waits && request.WaitsForData
			if waits {
				want = "Pending"
			}
			got, err := kayenta.Resume(t.Context(), request, inFlight)
			match(t, what, describe(t, got, err), want)
			if provider.AwaitsData(&got) != waits {
				t.Errorf("%s: awaits data is %t", what, !waits)
			}
			if waits {
				got, err = kayenta.Stop(t.Context(), request, inFlight)
				match(t, "stop at "+what, describe(t, got, err), "Inconclusive")
			}
		}
	}
}
