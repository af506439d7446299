// Package kafka reads how far a consumer group lags behind on a topic. It joins no group, and creates and commits nothing.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

const (
	batchSize     = 100
	maxGroupBytes = 1024
	// brokerTimeout is short, so that a broker that hangs leaves time to answer for the others' topics.
	brokerTimeout = 3 * time.Second
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

type cluster struct {
	client  *kgo.Client
	address string // Names the cluster in errors.
	markers *markers
}

// Open connects to nothing until the first Read.
func (c Config) Open() source.Source {
	certificates := c.TLS.Certificates()
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("evenkeel"),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
			defer cancel()
			return certificates.DialContext(ctx, network, address)
		}),
		kgo.RequestTimeoutOverhead(brokerTimeout),
		// Each retry of a first request goes to another of the brokers.
		kgo.RequestRetries(len(c.Brokers)),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.RetryTimeout(brokerTimeout),
		kgo.DisableClientMetrics(),
	}
	if c.SASL != nil {
		options = append(options, kgo.SASL(c.SASL.mechanism()))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return unusable{fmt.Errorf("brokers: %w", err)}
	}
	return &cluster{client: client, address: strings.Join(c.Brokers, ","), markers: newMarkers(client)}
}

func (*cluster) BatchSize() int { return batchSize }

func (c *cluster) Close() { c.client.Close() }

func (c *cluster) Read(ctx context.Context, questions []source.Question) []source.Answer {
	// The client does not heed ctx while it greets a broker.
	done := make(chan []source.Answer, 1)
	go func() { done <- c.read(ctx, questions) }()
	select {
	case answers := <-done:
		return answers
	case <-ctx.Done():
		return source.Fail(questions, c.describe(ctx.Err()))
	}
}

func (c *cluster) read(ctx context.Context, questions []source.Question) []source.Answer {
	var valid []source.Question
	for _, question := range questions {
		if check(question) == nil {
			valid = append(valid, question)
		}
	}
	seen := c.observe(ctx, valid)

	answers := make([]source.Answer, len(questions))
	backlogs := make([]backlog, len(questions))
	for i, question := range questions {
		if answers[i].Err = check(question); answers[i].Err == nil {
			backlogs[i], answers[i].Err = seen.backlog(question)
		}
	}
	c.markers.skip(ctx, backlogs)
	var lagging []string
	for i, backlog := range backlogs {
		answers[i].Value, answers[i].MostPods = float64(backlog.lag()), int32(len(backlog))
		if answers[i].Value > 0 {
			lagging = append(lagging, questions[i].Consumer)
		}
	}
	// Kafka does not know which messages a member has fetched, so any that is not committed may be in flight.
	idle := c.idleGroups(ctx, lagging, seen.groups)
	for i, question := range questions {
		if !idle[question.Consumer] {
			answers[i].InFlight = answers[i].Value
		}
	}
	return answers
}

func check(question source.Question) error {
	switch {
	case !topicName.MatchString(question.Queue):
		return errors.New("a Kafka topic's name has 1 to 249 letters, digits, dots, dashes and underscores; check the key queue")
	case question.Consumer == "":
		return errors.New("a Kafka topic needs the key consumer, which names the consumer group")
	case len(question.Consumer) > maxGroupBytes:
		return fmt.Errorf("a consumer group's name may have at most %d bytes; check the key consumer", maxGroupBytes)
	}
	return nil
}

// describe keeps only the code of a broker's refusal, since its message may have a session's ID or repeat a token.
func (c *cluster) describe(err error) error {
	refusal, refused := errors.AsType[*kerr.Error](err)
	if !refused {
		// These read alike, because each attempt may go to another broker, and one behind a proxy closes where another refuses.
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("%s: the broker refused or closed the connection; if it is up, check the source's tls, sasl and password", c.address)
		}
		return credential.Describe(c.address, err)
	}
	switch refusal {
	case kerr.UnknownTopicOrPartition:
		return errors.New("it does not exist")
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed:
		return errors.New("the source's user may not describe it")
	case kerr.SaslAuthenticationFailed:
		return fmt.Errorf("%s: the broker refused the source's password, token or keys", c.address)
	case kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState:
		return fmt.Errorf("%s: the broker does not offer the source's SASL mechanism on this port", c.address)
	}
	return fmt.Errorf("the broker answered %s", refusal.Message)
}

// unusable is a source whose settings the client refused.
type unusable struct{ err error }

func (u unusable) Read(_ context.Context, questions []source.Question) []source.Answer {
	return source.Fail(questions, u.err)
}
func (unusable) BatchSize() int { return batchSize }
func (unusable) Close()         {}
