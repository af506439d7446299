package condition

import (
	"math"
	"testing"
	"time"
)

func TestLacksData(t *testing.T) {
	nan := math.NaN()
	type object = map[string]any
	for _, c := range []struct {
		success string
		value   any
		want    bool
	}{
		{"result[0] < 1", []float64{}, true},
		{"len(result) > 0 && result[0] < 1", []float64{}, true},
		{"len(result) == 0 || result[0] < 1", []float64{}, false},
		{"result[0] > 0.9", []float64{nan}, true},
		{"result > 0.9", nan, true},
		{"asFloat(result) > 0.9", "NaN", true},
		{"result[0] < 1", []float64{5}, false},
		{"result[0] < 1", []float64{math.Inf(1)}, false},
		{"all(result, # < 1)", []float64{nan, 0.5}, true},
		{"all(result, # < 1)", []float64{nan, 5}, false},
		{"all(result[0].Values, # < 1)", []any{object{"Values": []any{}}}, true},
		{"len(result[0].Values) > 0", []any{object{"Values": []any{}}}, true},
		{"result.average < 1", object{"average": nil, "count": 0.0}, true},
		{"result.errors < 1 && result.average != nil", object{"average": nil, "errors": 7.0}, false},
		{`result.status == "ok"`, object{"status": "bad", "detail": nil}, false},
		{"result.avrage < 1", object{"average": 0.5}, false},
	} {
		conditions, document := Conditions{Success: c.success}, Document{Value: c.value}
		verdict := conditions.JudgeDocument(document, time.Time{})
		if got := conditions.LacksData(document, verdict, time.Time{}); got != c.want {
			t.Errorf("%s on %v, with the verdict %v: got %t", c.success, c.value, verdict, got)
		}
	}
}
