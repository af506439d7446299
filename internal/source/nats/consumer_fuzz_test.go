package nats

import (
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
)

func FuzzReadInfo(f *testing.F) {
	f.Add(`{"num_pending":3,"num_ack_pending":2,"cluster":{"leader":"n1"}}`)
	f.Add(`{"num_pending":18446744073709551615,"num_ack_pending":1}`)
	f.Add(`{"error":{"err_code":10008,"description":"JetStream system temporarily unavailable"}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		answer := readInfo([]byte(reply), source.Question{Queue: "orders", Consumer: "mail"})
		switch {
		case answer.Err != nil && (answer.Value != 0 || len(answer.Err.Error()) > 1000):
			t.Errorf("got %+v, want only a short error", answer)
		case answer.Empty, answer.InFlight < 0, answer.Value < answer.InFlight:
			t.Errorf("got %+v, which no queue holds", answer)
		}
	})
}

func FuzzInfoSubject(f *testing.F) {
	f.Add("orders", "mail")
	f.Add("a.b", "*")
	f.Add("a\r\nPUB", ">")
	f.Fuzz(func(t *testing.T, stream, consumer string) {
		subject, err := infoSubject("", source.Question{Queue: stream, Consumer: consumer})
		if err == nil && (strings.Count(subject, ".") != 5 || len(strings.Fields(subject)) != 1 || strings.ContainsAny(subject, "*>")) {
			t.Errorf("%q is not the subject of one consumer", subject)
		}
	})
}
