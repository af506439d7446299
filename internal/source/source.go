// Package source is what autoscaling asks of Prometheus, a broker or a database: read a number.
// Each kind of source is a package below this one.
package source

import (
	"context"
	"time"
)

// Source is one server that the administrator has set up. It is safe for concurrent use, and its callers share its connections.
// Making one sends nothing and reads no file, so a server that is down, or a Secret that is mounted late, heals by itself.
type Source interface {
	// Read returns an answer to each question, in order. It returns soon after ctx ends.
	Read(ctx context.Context, questions []Question) []Answer
	// BatchSize is the most questions that one Read should be given. It is 1 if the server takes them one at a time.
	BatchSize() int
	// Close ends its connections.
	Close()
}

// Question is what a workload's annotations ask. Its fields are users' text, and must stay text in every request.
type Question struct {
	// Text is a query in the source's own language: PromQL or SQL.
	Text string
	// Queue is a queue, topic, stream or list. Consumer is a consumer group of it, if the broker has those.
	Queue, Consumer string
}

// Answer is one number, or why there is none.
type Answer struct {
	// Value is, for a queue, the messages that wait and those in flight.
	Value float64
	// InFlight is how many of those a consumer has taken, and has yet to acknowledge.
	InFlight float64
	// MostPods is how many pods can share the work, such as a topic's partitions. Zero means any number.
	MostPods int32
	// At is when the server computed the value, if it says.
	At time.Time
	// Empty is set when a query succeeded and has no result. A queue that does not exist is an Err instead.
	Empty bool
	// Err makes the value unknown. Users read it in an Event, so it names the cause and holds no secret.
	// The same fault reads the same each time: it quotes no value, duration, request ID or local port.
	Err error
}

// Fail answers each question with the same error.
func Fail(questions []Question, err error) []Answer {
	answers := make([]Answer, len(questions))
	for i := range answers {
		answers[i].Err = err
	}
	return answers
}
