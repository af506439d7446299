package prometheus

import (
	"net/http"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

func FuzzDecode(f *testing.F) {
	const token = "hunter2"
	f.Add(`{"status":"success","data":{"resultType":"scalar","result":[1800000000.5,"NaN"]}}`)
	f.Add(`{"status":"success","warnings":["PromQL info: x"],"data":{"resultType":"vector","result":[{"metric":{"a":"b"},"value":[1,"2"]}]}}`)
	f.Add(`{"status":"success","isPartial":false,"data":{"resultType":"matrix","result":[{"values":[[1,"2"],[2,"+Inf"]]},{"values":[]}]}}`)
	f.Add(`{"status":"error","errorType":"bad_data","error":"the token ` + token + ` has expired"}`)
	f.Fuzz(func(t *testing.T, body string) {
		result, err := decode(egress.Response{Status: http.StatusOK, Body: []byte(body)}, []string{token})
		if err != nil {
			if text := err.Error(); strings.Contains(text, token) || len(text) > 1100 {
				t.Fatalf("the error is long or repeats the token: %s", text)
			}
			return
		}
		if result.Kind == Scalar && len(result.Values()) != 1 {
			t.Errorf("a scalar has the values %v", result.Values())
		}
		for _, series := range result.Series {
			if len(series.Samples) == 0 {
				t.Errorf("the series %v has no sample", series.Labels)
			}
		}
	})
}
