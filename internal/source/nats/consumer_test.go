package nats

import (
	"fmt"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
)

func TestRepliesThatAreNoCount(t *testing.T) {
	const foreign = "the reply is not JetStream's account of a consumer"
	for reply, want := range map[string]string{
		``:                   foreign,
		`{}`:                 foreign,
		`{"num_pending": 0}`: foreign,
		`{"num_pending": -1, "num_ack_pending": 0}`:                            foreign,
		`{"num_pending": 0, "num_ack_pending": 0, "cluster": {"name": "one"}}`: `consumer "c" of stream "s" has no leader`,
		`{"error": {"err_code": 10008, "description": "unavailable"}}`:         "JetStream error 10008: unavailable",
	} {
		if got := readInfo([]byte(reply), source.Question{Queue: "s", Consumer: "c"}); fmt.Sprint(got.Err) != want {
			t.Errorf("%s: got %+v, want %q", reply, got, want)
		}
	}
}
