// Package postgres reads one number from a tenant's SQL query, in a read-only transaction with a timeout.
//
// That guards against mistakes. What a query can see, and which functions it can call, is up to the grants of the source's role.
package postgres

import (
	"context"
	"errors"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/source"
)

// grace is how much longer than the timeout we wait for the server to end a query, before we cancel it.
const grace = 5 * time.Second

type server struct {
	address string
	timeout time.Duration
	pool    *pool
	slow    *slowLane
}

func (s *server) BatchSize() int { return 1 }

func (s *server) Close() { s.pool.close() }

func (s *server) Read(ctx context.Context, questions []source.Question) []source.Answer {
	answers := make([]source.Answer, len(questions))
	for i, question := range questions {
		answers[i] = s.ask(ctx, question.Text)
	}
	return answers
}

func (s *server) ask(ctx context.Context, query string) source.Answer {
	// The protocol would end the query at a NUL, and take the rest for its own fields.
	if strings.ContainsRune(query, 0) {
		return source.Answer{Err: errors.New("the query must not hold a NUL character")}
	}
	done, ok := s.slow.admit(query)
	if !ok {
		return source.Answer{Err: errTooSlow}
	}
	defer done()
	conn, err := s.pool.borrow(ctx)
	if err != nil {
		return source.Answer{Err: err}
	}
	defer s.pool.giveBack(conn)

	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, s.timeout+grace)
	defer cancel()
	answer := transaction{conn: conn, address: s.address}.run(ctx, query, s.timeout)
	s.slow.record(query, time.Since(started) >= s.timeout)
	return answer
}
