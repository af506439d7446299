package measure

import (
	"io"
	"net/http"
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/metric/standin"
)

func TestOnlyALackOfDataIsWaitedOut(t *testing.T) {
	for answer, waits := range map[string]bool{
		`{"rates":[]}`: true, `{"rates":[null]}`: true, `{"rates":["NaN"]}`: true,
		`{"rates":[5]}`: false, `{"rates":[0]}`: false, `<html>`: false,
	} {
		url := standin.Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
		request := requestFor(t, `{successCondition: asFloat(result) < 1, provider: {web: {jsonPath: "{$.rates[0]}", url: `+url+`}}}`)
		for _, request.WaitsForData = range []bool{false, true} {
			got, err := New(Options{}, nil).Providers()["web"].Start(t.Context(), request)
			want := waits && request.WaitsForData
			if err != nil || provider.AwaitsData(&got) != want || (got.Phase == v1alpha1.AnalysisPhasePending) != want {
				t.Errorf("%s with WaitsForData %t: got %s", answer, request.WaitsForData, describe(t, got, err))
			}
		}
	}
}
