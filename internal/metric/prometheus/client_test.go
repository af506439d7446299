package prometheus_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/prometheus"
	"evenkeel.dev/evenkeel/internal/metric/prometheus/prometheustest"
)

const one = `{"status":"success","warnings":["PromQL info: note"],"data":{"resultType":"scalar","result":[1700000000.25,"1"]}}`

func clientFor(t *testing.T, address string) *prometheus.Client {
	t.Helper()
	client, err := prometheus.New(address, prometheus.Options{HTTP: http.DefaultClient, Authorize: func(req *http.Request) error {
		req.Header.Set("X-Key", "s3cr3t-key")
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestRealServer(t *testing.T) {
	t.Parallel()
	server := prometheustest.Start(t, "depth{queue=\"a\"} 3\ndepth{queue=\"b\"} 4.5\n")
	client := clientFor(t, server.URL+"/")
	for query, want := range map[string][]float64{
		"sort(depth)": {3, 4.5}, "scalar(sum(depth))": {7.5}, "missing": {}, "0/0": {math.NaN()}, "-1/0": {math.Inf(-1)},
		`depth{queue=~"a|c&d=+"}`: {3},
	} {
		got, err := client.Query(t.Context(), query)
		if diff := cmp.Diff(want, got.Values(), cmpopts.EquateNaNs()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", query, err, diff)
		}
	}

	start := time.UnixMilli(1_700_000_000_500).UTC()
	got, err := client.QueryRange(t.Context(), "vector(2)", prometheus.Range{Start: start, End: start.Add(time.Minute), Step: time.Minute})
	want := prometheus.Result{Kind: prometheus.Matrix, Series: []prometheus.Series{
		{Samples: []prometheus.Sample{{Time: start, Value: 2}, {Time: start.Add(time.Minute), Value: 2}}},
	}}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Errorf("range query: %v\n%s", err, diff)
	}

	_, err = client.Query(t.Context(), "sum(")
	if bad, ok := errors.AsType[*prometheus.QueryError](err); !ok || bad.Type != "bad_data" {
		t.Errorf("a query that does not parse: %v", err)
	}
	if _, err = client.Query(t.Context(), `"text"`); err == nil || !strings.Contains(err.Error(), "returns a string") {
		t.Errorf("a string result: %v", err)
	}
}

func TestFallsBackToGet(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.String() != "/prefix/api/v1/query?tenant=a&query=1%2B0" {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		_, _ = io.WriteString(w, one)
	})
	got, err := clientFor(t, address+"/prefix?tenant=a").Query(t.Context(), "1+0")
	want := prometheus.Result{Kind: prometheus.Scalar, Notes: []string{"PromQL info: note"}, Series: []prometheus.Series{
		{Samples: []prometheus.Sample{{Time: time.UnixMilli(1_700_000_000_250), Value: 1}}},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestBadAnswers(t *testing.T) {
	const notPrometheus = "the answer is not from a Prometheus query API; check the address"
	data := func(kind, result string) string {
		return fmt.Sprintf(`{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, result)
	}
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, "<html>", notPrometheus},
		{200, "{}", notPrometheus},
		{200, data("scalar", "null"), notPrometheus},
		{200, data("scalar", "[1]"), notPrometheus},
		{200, data("vector", `[{"value":[1,"many"]}]`), notPrometheus},
		{200, data("vector", `[{"histogram":[1,{}]}]`), "the query returns a native histogram, not a number; reduce it, for example with histogram_quantile()"},
		{200, strings.Repeat(" ", 2<<20), "the response is larger than 1 MiB; return fewer series, for example with sum()"},
		{503, "request id 1234", "HTTP 503 Service Unavailable"},
		{401, `{"status":"error","errorType":"auth","error":"bad key s3cr3t-key"}`, "query failed (auth): bad key *****"},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		_, err := clientFor(t, address).Query(t.Context(), "up")
		if want := strings.TrimPrefix(address, "http://") + ": " + c.want; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPartialAnswersHaveNoValues(t *testing.T) {
	notes := strings.Repeat(`"PromQL warning: bucket label \"le\" is missing (1:25)",`, 10)
	for extra, partial := range map[string]bool{
		`"isPartial":false,"warnings":[]`:                                        false,
		`"infos":["anything"]`:                                                   false,
		`"warnings":[` + notes + `"3 more warning annotations omitted"]`:         false,
		`"warnings":[` + notes + `"1 more annotations omitted"]`:                 false,
		`"warnings":["remote engine: PromQL info: metric might not be counter"]`: false,
		`"isPartial":true`: true,
		`"warnings":["receive series from store-1: rpc error"]`:       true,
		`"warnings":[` + notes + `"remote_read: connection refused"]`: true,
		`"warnings":["a PromQL engine could not be reached"]`:         true,
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"status":"success",%s,"data":{"resultType":"scalar","result":[1,"1"]}}`, extra)
		})
		result, err := clientFor(t, address).Query(t.Context(), "up")
		if _, got := errors.AsType[*prometheus.PartialError](err); got != partial || (len(result.Values()) == 0) != partial {
			t.Errorf("%s: got %v and error %v", extra, result.Values(), err)
		}
	}
}

func TestTimeout(t *testing.T) {
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // A server notices a hang-up only after it has read the body.
		<-r.Context().Done()
	})
	client, err := prometheus.New(address, prometheus.Options{HTTP: http.DefaultClient, Timeout: 50 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Query(t.Context(), "up"); !errors.Is(err, egress.ErrTimeout) {
		t.Errorf("got %v, want a timeout", err)
	}
}
