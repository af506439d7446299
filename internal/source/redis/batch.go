package redis

import (
	"context"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"evenkeel.dev/evenkeel/internal/source"
)

// A step is one round trip on the way to an answer. It adds its commands to a pipeline, and returns
// what to do with their replies, which is called only if they all succeeded.
type step func(ctx context.Context, pipe goredis.Pipeliner) (replies []goredis.Cmder, then func() outcome)

// outcome is the next step, or else the answer.
type outcome struct {
	next   step
	answer source.Answer
}

func failed(err error) outcome { return outcome{answer: source.Answer{Err: err}} }

func counted(waiting, inFlight int64) outcome {
	return outcome{answer: source.Answer{Value: float64(waiting + inFlight), InFlight: float64(inFlight)}}
}

// batch takes many questions through their steps together, so that they share each round trip.
type batch struct {
	client   goredis.UniversalClient
	describe func(error) error
}

func (b batch) read(ctx context.Context, questions []source.Question) []source.Answer {
	outcomes := make([]outcome, len(questions))
	for i, question := range questions {
		outcomes[i] = begin(question)
	}
	for slices.ContainsFunc(outcomes, func(o outcome) bool { return o.next != nil }) {
		b.advance(ctx, outcomes)
	}
	answers := make([]source.Answer, len(outcomes))
	for i, o := range outcomes {
		answers[i] = o.answer
	}
	return answers
}

// advance takes the next step of each outcome that has one.
func (b batch) advance(ctx context.Context, outcomes []outcome) {
	type sent struct {
		index   int
		replies []goredis.Cmder
		then    func() outcome
	}
	var steps []sent
	pipe := b.client.Pipeline()
	for i, o := range outcomes {
		if o.next != nil {
			replies, then := o.next(ctx, pipe)
			steps = append(steps, sent{index: i, replies: replies, then: then})
		}
	}
	all, err := pipe.Exec(ctx)
	if err != nil && firstError(all) == nil {
		// The failure came before any command was sent. Their values are zero, and mean nothing.
		for _, reply := range all {
			reply.SetErr(err)
		}
	}
	for _, s := range steps {
		if err := firstError(s.replies); err != nil {
			outcomes[s.index] = failed(b.describe(err))
		} else {
			outcomes[s.index] = s.then()
		}
	}
}

func firstError(replies []goredis.Cmder) error {
	for _, reply := range replies {
		if err := reply.Err(); err != nil {
			return err
		}
	}
	return nil
}
