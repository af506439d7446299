package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func FuzzReports(f *testing.F) {
	f.Add(`{"detours":[{"uid":"a","ports":[10000,10001],"held":2,"joined":1,"idleMillis":0}]}` + "\n{}\n" + `{"gone":["a"],"draining":true}` + "\n")
	f.Add(`{"ofALaterVersion":1}` + "\r\n" + `{"detours":[{"uid":"cut sh`)
	f.Fuzz(func(t *testing.T, stream string) {
		var first, again []Report
		if scanReports(strings.NewReader(stream), func(r Report) { first = append(first, r) }) == nil {
			t.Fatal("the stream ended with no cause")
		}
		var sent bytes.Buffer
		for _, report := range first {
			if err := json.NewEncoder(&sent).Encode(report); err != nil {
				t.Fatal(err)
			}
		}
		err := scanReports(&sent, func(r Report) { again = append(again, r) })
		if diff := cmp.Diff(first, again, cmpopts.EquateEmpty()); !errors.Is(err, io.EOF) || diff != "" {
			t.Errorf("once sent: %v (-first +again):\n%s", err, diff)
		}
	})
}
