// Package sourcetest holds the one test that every source must pass, and what it takes to run a real server on loopback.
//
// Each kind of source has a package of its own, such as redistest, that starts its server and fills its queues.
// Those return errors and take no testing.T, so that benchmarks can use them too.
package sourcetest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Username is the user that a test server makes for sources. It should have only the rights that the manual asks for.
const Username = "evenkeel"

// Options say how to start a server.
type Options struct {
	// Dir is an empty directory for its files.
	Dir string
	// Password is that of Username. Without one, the server asks for none.
	Password string
	// Certificates, if set, make it speak TLS.
	Certificates *Certificates
	// Advertise is the address that it should give its clients, if it gives them any, as Kafka does. It may be empty.
	Advertise string
}

// Server is a running server, as the contract needs it.
type Server interface {
	// Address is the host and port on which it listens. That stays the same after a restart.
	Address() string
	// Fill makes a new queue in which some messages wait, and some more are held by a consumer.
	// For a source that takes queries, it makes whatever has the query for name return waiting.
	Fill(name string, waiting, inFlight int) error
	// SetPassword changes the password of Username. The old one stops working for new connections.
	SetPassword(password string) error
	// Kill ends it as a crash would. Start starts it again, with or without its queues.
	Kill()
	Start() error
}

// Client is what the administrator would write to reach a Server.
type Client struct {
	Address      string
	PasswordFile string
	TLS          *credential.TLS
}

// patience is how long a test waits for something that must happen.
const patience = time.Minute

// Read asks one question.
func Read(s source.Source, question source.Question) source.Answer {
	return ReadAll(s, question)[0]
}

// ReadAll asks in batches of the size that the source takes. A batch with too few answers or too many fails as a whole.
func ReadAll(s source.Source, questions ...source.Question) []source.Answer {
	var all []source.Answer
	for batch := range slices.Chunk(questions, s.BatchSize()) {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		answers := s.Read(ctx, batch)
		cancel()
		if len(answers) != len(batch) {
			answers = source.Fail(batch, fmt.Errorf("%d answers to %d questions", len(answers), len(batch)))
		}
		all = append(all, answers...)
	}
	return all
}

// Await asks until the answer is that so many messages wait and are in flight. Some brokers count with a delay.
func Await(t testing.TB, s source.Source, question source.Question, waiting, inFlight int) {
	t.Helper()
	Eventually(t, func() error { return Check(Read(s, question), waiting, inFlight) })
}

// Check returns an error unless the answer is that so many messages wait and are in flight.
func Check(got source.Answer, waiting, inFlight int) error {
	if got.Err != nil || got.Empty || got.Value != float64(waiting+inFlight) || got.InFlight != float64(inFlight) {
		return fmt.Errorf("got %+v, want a value of %d with %d in flight", got, waiting+inFlight, inFlight)
	}
	return nil
}

// Eventually ends the test if check keeps failing.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
