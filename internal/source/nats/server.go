// Package nats reads the backlog of NATS JetStream consumers.
package nats

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"

	gonats "github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// batchSize is how many requests one Read has under way. JetStream has no request for consumers of several streams.
const batchSize = 32

type server struct {
	config       Config
	certificates *credential.Certificates
	dialing      singleflight.Group

	mu      sync.Mutex
	current *connection
	closed  bool
}

func (s *server) BatchSize() int { return batchSize }

func (s *server) Read(ctx context.Context, questions []source.Question) []source.Answer {
	conn, err := s.connection(ctx)
	if err != nil {
		return source.Fail(questions, err)
	}
	answers := make([]source.Answer, len(questions))
	var requests sync.WaitGroup
	for i, question := range questions {
		requests.Go(func() { answers[i] = s.ask(ctx, conn, question) })
	}
	requests.Wait()
	return answers
}

func (s *server) ask(ctx context.Context, conn *connection, question source.Question) source.Answer {
	subject, err := infoSubject(s.config.Domain, question)
	if err != nil {
		return source.Answer{Err: err}
	}
	reply, err := conn.request(ctx, subject)
	if err != nil {
		return source.Answer{Err: s.describe(err)}
	}
	return readInfo(reply, question)
}

func (s *server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.current != nil {
		s.current.Close()
	}
}

// connection returns the shared connection, and makes it if there is none. The library takes no context for that.
func (s *server) connection(ctx context.Context) (*connection, error) {
	select {
	case result := <-s.dialing.DoChan("", func() (any, error) { return s.reconnect() }):
		return result.Val.(*connection), result.Err
	case <-ctx.Done():
		return nil, s.describe(ctx.Err())
	}
}

func (s *server) reconnect() (*connection, error) {
	s.mu.Lock()
	conn := s.current
	s.mu.Unlock()
	if conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	conn, err := s.dial()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = conn
	if s.closed {
		conn.Close()
	}
	return conn, nil
}

func (s *server) dial() (*connection, error) {
	login, err := s.config.login()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := s.certificates.Config()
	if err != nil {
		return nil, err
	}
	conn, err := connect(s.config.Address, tlsConfig, login)
	if err != nil {
		return nil, s.describe(err)
	}
	return conn, nil
}

// describe words what the server or the network said.
func (s *server) describe(err error) error {
	switch {
	case errors.Is(err, gonats.ErrAuthorization):
		err = errors.New("the login was refused: the password, token or key is missing or wrong")
	case errors.Is(err, gonats.ErrNoResponders):
		err = errors.New("JetStream does not answer: check that it is enabled for the account, and the source's domain")
	case errors.Is(err, gonats.ErrNoServers):
		err = syscall.ECONNREFUSED // The library has this in its place.
	case errors.Is(err, gonats.ErrConnectionClosed):
		err = net.ErrClosed
	case errors.Is(err, gonats.ErrSecureConnWanted):
		err = errors.New("the server does not speak TLS on this port")
	}
	return credential.Describe(s.config.Address, err)
}
