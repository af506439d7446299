// Package redis reads the length of Redis lists, and the backlog of streams and their consumer groups.
package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

const (
	batchSize = 100
	// connections is the most that a source keeps to one node.
	connections = 4
	// replyTimeout frees a connection whose caller has given up without a deadline.
	replyTimeout = 30 * time.Second
)

// The library would print each failed dial in a format of its own. Answers carry those errors.
func init() { logging.Disable() }

type server struct {
	config       Config
	certificates *credential.Certificates

	mu     sync.Mutex
	client goredis.UniversalClient
	// sentinelPassword is the one that client was made with.
	sentinelPassword string
	closed           bool
}

func (s *server) BatchSize() int { return batchSize }

func (s *server) Read(ctx context.Context, questions []source.Question) []source.Answer {
	client, err := s.currentClient()
	if err != nil {
		return source.Fail(questions, err)
	}
	// The library waits for a reply until the deadline, even if ctx is cancelled before that.
	answered := make(chan []source.Answer, 1)
	own := slices.Clone(questions)
	go func() { answered <- batch{client: client, describe: s.describe}.read(ctx, own) }()
	select {
	case answers := <-answered:
		return answers
	case <-ctx.Done():
		return source.Fail(questions, s.describe(ctx.Err()))
	}
}

func (s *server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.closeClient()
}

func (s *server) closeClient() {
	if s.client != nil {
		_ = s.client.Close() // Nothing was written that could be lost.
		s.client = nil
	}
}

// currentClient also checks the files, so that their faults are told by name.
// The library asks for the server's password with each connection, but takes the Sentinels' only when it is made.
func (s *server) currentClient() (goredis.UniversalClient, error) {
	if _, _, err := s.login(context.Background()); err != nil {
		return nil, err
	}
	if _, err := s.certificates.Config(); err != nil {
		return nil, err
	}
	var sentinelPassword string
	if sentinel := s.config.Sentinel; sentinel != nil {
		var err error
		if sentinelPassword, err = credential.Secret("sentinel.passwordFile", sentinel.PasswordFile); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, goredis.ErrClosed
	}
	if s.client == nil || sentinelPassword != s.sentinelPassword {
		s.closeClient()
		s.client, s.sentinelPassword = s.newClient(sentinelPassword), sentinelPassword
	}
	return s.client, nil
}

func (s *server) login(context.Context) (username, password string, err error) {
	password, err = credential.Secret("passwordFile", s.config.PasswordFile)
	return s.config.Username, password, err
}

func (s *server) newClient(sentinelPassword string) goredis.UniversalClient {
	options := &goredis.UniversalOptions{
		Addrs:                      []string{s.config.Address},
		DB:                         s.config.DB,
		Dialer:                     s.certificates.DialContext,
		CredentialsProviderContext: s.login,
		PoolSize:                   connections,
		MaxActiveConns:             connections,
		PipelinePoolSize:           -1, // No second pool.
		DialTimeout:                credential.DialTimeout,
		ReadTimeout:                replyTimeout,
		ContextTimeoutEnabled:      true,
		// One retry replaces a connection that has gone stale. The next poll is the retry for all else.
		MaxRetries:    1,
		DialerRetries: 1,
		// Send nothing that needs more rights, or that a proxy may not know.
		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if sentinel := s.config.Sentinel; sentinel != nil {
		options.Addrs, options.MasterName = slices.Clone(sentinel.Addresses), sentinel.MasterName
		options.SentinelUsername, options.SentinelPassword = sentinel.Username, sentinelPassword
	}
	if cluster := s.config.Cluster; cluster != nil {
		options.Addrs, options.IsClusterMode = slices.Clone(cluster.Addresses), true
	}
	return goredis.NewUniversalClient(options)
}

// describe words what a server or the network said.
func (s *server) describe(err error) error {
	name := s.config.name()
	_, moved := goredis.IsMovedError(err)
	reply, isReply := errors.AsType[goredis.Error](err)
	switch {
	case goredis.IsAuthError(err):
		return fmt.Errorf("%s: the username or password is missing or wrong", name)
	case moved && s.config.Cluster == nil:
		return fmt.Errorf("%s: is a node of a Redis Cluster; the source needs cluster.addresses", name)
	case errors.Is(err, goredis.Nil) && s.config.Sentinel != nil:
		return fmt.Errorf("%s: the Sentinels know no such masterName", name)
	case goredis.HasErrorPrefix(err, "unknown command"):
		// The original repeats the arguments, and those of AUTH and HELLO are secret.
		return fmt.Errorf("%s: the server lacks a command that is needed; it must be Redis 6.2 or later", name)
	case isReply:
		return fmt.Errorf("%s: %.200s", name, reply.Error())
	}
	return credential.Describe(name, err)
}
