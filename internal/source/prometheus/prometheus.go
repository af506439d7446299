// Package prometheus is the source that runs PromQL queries.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	api "evenkeel.dev/evenkeel/internal/metric/prometheus"
	"evenkeel.dev/evenkeel/internal/source"
)

type server struct {
	client *api.Client
	// unusable is set in place of client, for a Config that was not valid.
	unusable  error
	transport *rotatingTransport
	login     login
}

// Open returns a source that follows no redirect, and picks up rotated files at its next query.
func (c Config) Open() source.Source {
	s := c.open()
	s.transport.uncompressed = true // An answer is one number, and gzip would take 40 KiB to unpack each.
	return s
}

func (c Config) open() *server {
	s := &server{transport: &rotatingTransport{certificates: c.tls().Certificates()}, login: newLogin(c)}
	client := s.transport.client()
	if s.login.tokens != nil {
		client.Transport = s.login.tokens.dropIfRefused(client.Transport)
	}
	s.client, s.unusable = api.New(c.URL, api.Options{HTTP: client, Authorize: func(req *http.Request) error {
		return errors.Join(s.login.authorize(req), s.transport.refresh())
	}})
	return s
}

func (*server) BatchSize() int { return 1 }

func (s *server) Close() {
	s.transport.close()
	if s.login.tokens != nil {
		s.login.tokens.transport.close()
	}
}

func (s *server) Read(ctx context.Context, questions []source.Question) []source.Answer {
	if s.unusable != nil {
		return source.Fail(questions, s.unusable)
	}
	answers := make([]source.Answer, len(questions))
	for i, question := range questions {
		answers[i] = answer(s.client.Query(ctx, question.Text))
	}
	return answers
}

func answer(result api.Result, err error) source.Answer {
	_, partial := errors.AsType[*api.PartialError](err)
	switch {
	case partial:
		return source.Answer{Err: err}
	case err != nil:
		return source.Answer{Err: fmt.Errorf("the query failed: %w", err)}
	case result.Kind == api.Matrix:
		return source.Answer{Err: errors.New("the result is a range of values; wrap the query in a function such as rate() or max_over_time()")}
	case len(result.Series) > 1:
		return source.Answer{Err: errors.New("the result has several series; wrap the query in sum()")}
	case len(result.Values()) == 0:
		return source.Answer{Empty: true}
	}
	sample := result.Series[0].Samples[0]
	return source.Answer{Value: sample.Value, At: sample.Time}
}
