package rabbitmq

import (
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/internal/source"
)

// queue is what the management plugin says of one. It leaves out counts that it does not have.
type queue struct {
	Name           string  `json:"name"`
	Type           string  `json:"type"`
	State          string  `json:"state"`
	Ready          *uint64 `json:"messages_ready"`
	Unacknowledged *uint64 `json:"messages_unacknowledged"`
}

// working are the states in which a queue's counts are kept current. One that is down may still show its last.
var working = []string{"", "running", "idle", "flow", "live"}

func (q queue) answer() (answer source.Answer) {
	switch {
	case q.Type == "stream":
		answer.Err = fmt.Errorf("queue %q is a stream, whose length does not fall as it is read; use a classic or quorum queue", q.Name)
	case !slices.Contains(working, q.State):
		answer.Err = fmt.Errorf("queue %q is not running: its state is %.20q", q.Name, q.State)
	case q.Ready == nil || q.Unacknowledged == nil:
		answer.Err = fmt.Errorf("RabbitMQ has no counts for queue %q, as happens just after a queue or its node starts", q.Name)
	default:
		answer.InFlight = float64(*q.Unacknowledged)
		answer.Value = float64(*q.Ready) + answer.InFlight
	}
	return answer
}
