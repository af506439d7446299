package condition

import (
	"encoding/json"
	"testing"
	"time"
)

func FuzzJudge(f *testing.F) {
	f.Add("result[0] < 0.01", "[0.5]")
	f.Add("len(result) == 0 || all(result, isNaN(#) || # < 1)", "[]")
	f.Add(`result.ok && asFloat(default(result.rate, "0")) <= 1`, `{"ok":true,"rate":"0.5"}`)
	f.Fuzz(func(t *testing.T, source, document string) {
		var result any
		if source == "" || json.Unmarshal([]byte(document), &result) != nil {
			return
		}
		verdict := Conditions{Success: source}.Judge(result, time.Unix(1_800_000_000, 0))
		if passes := verdict.Outcome == Pass; passes != (verdict.Reason == "") || passes && Check(source) != nil {
			t.Errorf("got %+v, and the check says %v", verdict, Check(source))
		}
	})
}
