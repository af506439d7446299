// Package sqstest is a stand-in on loopback for the calls of Amazon SQS and STS that a source makes. It checks their signatures.
package sqstest

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
	"evenkeel.dev/evenkeel/internal/source/sqs"
)

// The one region and account of a Server, and the one role that may be assumed there.
const (
	Region  = "eu-west-1"
	Account = "123456789012"
	RoleARN = "arn:aws:iam::" + Account + ":role/reader"
)

// Ask returns the question about a queue that Fill made.
func Ask(queue string) source.Question { return source.Question{Queue: queue} }

// Config returns the settings of a source that reaches a Server. The client's password is its secret access key,
// and keyIDFile must hold sourcetest.Username.
func Config(client sourcetest.Client, keyIDFile string) sqs.Config {
	scheme := "http://"
	if client.TLS != nil {
		scheme = "https://"
	}
	return sqs.Config{
		Config:   awsauth.Config{Region: Region, AccessKeyIDFile: keyIDFile, SecretAccessKeyFile: client.PasswordFile},
		Endpoint: scheme + client.Address, TLS: client.TLS,
	}
}

// Server has one user, whose access key ID is sourcetest.Username. It keeps its queues when it is killed.
type Server struct {
	certificates *sourcetest.Certificates
	address      string
	http         *http.Server

	mu     sync.Mutex
	secret string
	queues map[string]Queue
	calls  []Call
}

// Queue is how many messages one has of each kind.
type Queue struct{ Visible, InFlight, Delayed int }

// Call is a request that was correctly signed.
type Call struct{ Action, KeyID string }

// Start starts a Server. It needs a password.
func Start(options sourcetest.Options) (*Server, error) {
	s := &Server{certificates: options.Certificates, address: "127.0.0.1:0", secret: options.Password, queues: map[string]Queue{}}
	return s, s.Start()
}

// Address is its host and port.
func (s *Server) Address() string { return s.address }

// Start starts it again after Kill.
func (s *Server) Start() error {
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	if s.certificates != nil {
		config, err := s.certificates.Server()
		if err != nil {
			_ = listener.Close()
			return err
		}
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0)}
	s.http = server
	go func() { _ = server.Serve(listener) }() // It ends with Kill.
	return nil
}

// Kill closes it and all connections to it.
func (s *Server) Kill() { _ = s.http.Close() }

// Set makes a queue, or changes it.
func (s *Server) Set(name string, queue Queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[name] = queue
}

// Delete removes a queue.
func (s *Server) Delete(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.queues, name)
}

// Fill makes a queue.
func (s *Server) Fill(name string, waiting, inFlight int) error {
	s.Set(name, Queue{Visible: waiting, InFlight: inFlight})
	return nil
}

// Put adds messages to a queue.
func (s *Server) Put(name string, count int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queues[name]
	queue.Visible += count
	s.queues[name] = queue
	return nil
}

// Drain removes all of a queue's messages.
func (s *Server) Drain(name string) error { return s.Fill(name, 0, 0) }

// SetPassword changes the user's secret access key.
func (s *Server) SetPassword(secret string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secret = secret
	return nil
}

// TakeCalls returns the calls since it was last asked.
func (s *Server) TakeCalls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}
