package rabbitmq

import (
	"net/http"
	"testing"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

func FuzzQueues(f *testing.F) {
	f.Add(`{"page_count":1,"items":[{"name":"a","type":"quorum","state":"running","messages_ready":3,"messages_unacknowledged":2}]}`)
	f.Add(`{"items":[{"name":"a","type":"stream"},{"name":"b","state":"down","messages_ready":0},null]}`)
	f.Fuzz(func(t *testing.T, body string) {
		queues, err := new(broker).decode(egress.Response{Status: http.StatusOK, Body: []byte(body)})
		if (err == nil) == (queues == nil) {
			t.Fatalf("got %v and %v, want one of them", queues, err)
		}
		for _, q := range queues {
			answer := q.answer()
			if answer.Err == nil && (q.Ready == nil || answer.Empty || answer.InFlight < 0 || answer.Value < answer.InFlight) {
				t.Errorf("got %+v for %+v", answer, q)
			}
		}
	})
}
