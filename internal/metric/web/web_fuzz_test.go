package web

import (
	"encoding/json"
	"testing"
)

func FuzzPick(f *testing.F) {
	f.Add("{$.items[0].value}", `{"items":[{"value":1}]}`)
	f.Add(`$..a[?(@.b=="c")].d`, `{"x":{"a":[{"b":"c","d":[true,null]}]}}`)
	f.Add("{range .a[-1:0:2]}{.b}{end}", `{"a":[{"b":1},{"b":2}]}`)
	f.Add("", "OK")
	f.Fuzz(func(t *testing.T, source, body string) {
		path, err := parsePath(source)
		if err != nil {
			return
		}
		if reading, err := path.pick([]byte(body)); err == nil && json.Valid([]byte(body)) && !json.Valid([]byte(reading.Text)) {
			t.Errorf("picked %q, which is no JSON", reading.Text)
		}
	})
}
