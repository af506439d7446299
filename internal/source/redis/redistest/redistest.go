// Package redistest runs a real Redis server on loopback, for tests and benchmarks. It needs redis-server on PATH.
package redistest

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"evenkeel.dev/evenkeel/internal/source/credential"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const (
	// Group is the consumer group of the streams that Fill makes.
	Group = "workers"
	// Rights are the least that a source needs, as the manual gives them.
	Rights = "~* +type +llen +xlen +xinfo|groups +xrange +select +cluster|slots"

	// The administrator's login, on a server that has passwords.
	adminUser, adminPassword = "admin", "admin"
)

// Server keeps nothing over a restart but its users.
type Server struct {
	sourcetest.Process
	// Admin may do anything.
	Admin *goredis.Client

	address, usersFile string
}

// Start passes any further arguments on to redis-server.
func Start(options sourcetest.Options, arguments ...string) (*Server, error) {
	address, err := sourcetest.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{address: address, usersFile: filepath.Join(options.Dir, "users.acl")}
	host, port, _ := net.SplitHostPort(address)
	command := []string{"redis-server", "--bind", host, "--save", ""}
	admin := &goredis.Options{Addr: address, DialerRetries: 1, PoolSize: 64}
	if c := options.Certificates; c != nil {
		command = append(command, "--port", "0", "--tls-port", port, "--tls-auth-clients", "no",
			"--tls-ca-cert-file", c.CAFile, "--tls-cert-file", c.CertFile, "--tls-key-file", c.KeyFile)
		admin.Dialer = (&credential.TLS{CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile}).Certificates().DialContext
	} else {
		command = append(command, "--port", port)
	}
	if options.Password != "" {
		if err := s.writeUsers(options.Password); err != nil {
			return nil, err
		}
		command = append(command, "--aclfile", s.usersFile)
		admin.Username, admin.Password = adminUser, adminPassword
	}
	s.Admin = goredis.NewClient(admin)
	s.Process = sourcetest.Process{
		Command: append(command, arguments...), Dir: options.Dir,
		Ready: func(ctx context.Context) error { return s.Admin.Ping(ctx).Err() },
	}
	return s, s.Start()
}

// Address is its host and port.
func (s *Server) Address() string { return s.address }

// SetPassword changes the password of sourcetest.Username.
func (s *Server) SetPassword(password string) error {
	if err := s.writeUsers(password); err != nil {
		return err
	}
	return s.Admin.Do(context.Background(), "ACL", "SETUSER", sourcetest.Username, "resetpass", ">"+password).Err()
}

func (s *Server) writeUsers(password string) error {
	users := []string{
		"user default off",
		"user " + adminUser + " on >" + adminPassword + " ~* +@all",
		"user " + sourcetest.Username + " on >" + password + " " + Rights,
	}
	return os.WriteFile(s.usersFile, []byte(strings.Join(users, "\n")), 0o600)
}

// Fill makes a stream, of whose entries Group holds some.
func (s *Server) Fill(stream string, waiting, inFlight int) error {
	ctx := context.Background()
	_, err := s.Admin.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		pipe.XGroupCreateMkStream(ctx, stream, Group, "0")
		for range waiting + inFlight {
			pipe.XAdd(ctx, &goredis.XAddArgs{Stream: stream, Values: []string{"job", "work"}})
		}
		return nil
	})
	if err != nil || inFlight == 0 {
		return err
	}
	_, err = s.Take(stream, inFlight)
	return err
}

// Take has Group read entries of a stream, and returns their IDs. They are in flight until Acknowledge.
func (s *Server) Take(stream string, count int) ([]string, error) {
	read, err := s.Admin.XReadGroup(context.Background(), &goredis.XReadGroupArgs{
		Group: Group, Consumer: "worker", Streams: []string{stream, ">"}, Count: int64(count), Block: -1,
	}).Result()
	if errors.Is(err, goredis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var ids []string
	for _, entry := range read[0].Messages {
		ids = append(ids, entry.ID)
	}
	return ids, nil
}

// Acknowledge finishes entries that Take returned.
func (s *Server) Acknowledge(stream string, ids ...string) error {
	return s.Admin.XAck(context.Background(), stream, Group, ids...).Err()
}

// SetList gives a list this many items, in one step.
func (s *Server) SetList(key string, length int) error {
	ctx := context.Background()
	_, err := s.Admin.TxPipelined(ctx, func(pipe goredis.Pipeliner) error {
		pipe.Del(ctx, key)
		for range length {
			pipe.RPush(ctx, key, "work")
		}
		return nil
	})
	return err
}
