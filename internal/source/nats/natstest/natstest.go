// Package natstest runs a real NATS server with JetStream on loopback, for tests and benchmarks. It needs nats-server on PATH.
package natstest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

const (
	// Consumer is the durable consumer of the streams that Fill makes.
	Consumer = "workers"
	// Rights are the least that a source needs, as the manual gives them.
	Rights = `{publish: ["$JS.API.CONSUMER.INFO.*.*"], subscribe: ["_INBOX.>"]}`

	// The administrator's login, on a server that has passwords.
	adminUser, adminPassword = "admin", "admin"
)

// Server keeps its streams over a restart.
type Server struct {
	sourcetest.Process
	// Admin may do anything. Each start makes a new one.
	Admin jetstream.JetStream

	address  string
	options  sourcetest.Options
	settings Settings
}

// Settings are for a server that is set up in another way than sourcetest.Options can say.
type Settings struct {
	// Text is added to its configuration file.
	Text   string
	Domain string
	// AdminLogin is how Admin logs in, if Text has the users.
	AdminLogin gonats.Option
}

// Start starts a server.
func Start(options sourcetest.Options) (*Server, error) { return StartWith(options, Settings{}) }

// StartWith starts a server with further settings.
func StartWith(options sourcetest.Options, settings Settings) (*Server, error) {
	address, err := sourcetest.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{address: address, options: options, settings: settings}
	s.Process = sourcetest.Process{Command: []string{"nats-server", "--config", "nats.conf"}, Dir: options.Dir, Ready: s.connect}
	if err := s.configure(); err != nil {
		return nil, err
	}
	return s, s.Start()
}

func (s *Server) configure() error {
	text := fmt.Sprintf("listen: %q\njetstream {store_dir: %q, domain: %q}\n%s\n", s.address, s.Dir, s.settings.Domain, s.settings.Text)
	if c := s.options.Certificates; c != nil {
		text += fmt.Sprintf("tls {cert_file: %q, key_file: %q, timeout: 30}\n", c.CertFile, c.KeyFile)
	}
	if s.options.Password != "" {
		text += fmt.Sprintf("authorization {timeout: 30, users: [{user: %q, password: %q}, {user: %q, password: %q, permissions: %s}]}\n",
			adminUser, adminPassword, sourcetest.Username, s.options.Password, Rights)
	}
	return os.WriteFile(filepath.Join(s.Dir, "nats.conf"), []byte(text), 0o600)
}

func (s *Server) connect(ctx context.Context) error {
	options := []gonats.Option{gonats.NoReconnect(), s.settings.AdminLogin}
	if s.options.Password != "" {
		options = append(options, gonats.UserInfo(adminUser, adminPassword))
	}
	if c := s.options.Certificates; c != nil {
		options = append(options, gonats.RootCAs(c.CAFile))
	}
	conn, err := gonats.Connect(s.address, options...)
	if err != nil {
		return err
	}
	if s.Admin, err = jetstream.New(conn); err == nil {
		_, err = s.Admin.AccountInfo(ctx)
	}
	if err != nil {
		conn.Close()
	}
	return err
}

// Address is its host and port.
func (s *Server) Address() string { return s.address }

// SetPassword changes the password of sourcetest.Username, and restarts the server.
func (s *Server) SetPassword(password string) error {
	s.options.Password = password
	if err := s.configure(); err != nil {
		return err
	}
	s.Kill()
	return s.Start()
}

// Fill makes a stream, whose subject is its name, and of whose messages Consumer holds some.
func (s *Server) Fill(stream string, waiting, inFlight int) error {
	ctx := context.Background()
	made, err := s.Admin.CreateStream(ctx, jetstream.StreamConfig{Name: stream})
	if err != nil {
		return err
	}
	if _, err := made.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: Consumer, AckWait: time.Hour}); err != nil {
		return err
	}
	for range waiting + inFlight {
		if _, err := s.Admin.Publish(ctx, stream, []byte("work")); err != nil {
			return err
		}
	}
	if inFlight > 0 {
		_, err = s.Take(stream, inFlight)
	}
	return err
}

// Take has Consumer fetch messages. They are in flight until they are acknowledged.
func (s *Server) Take(stream string, count int) ([]jetstream.Msg, error) {
	consumer, err := s.Admin.Consumer(context.Background(), stream, Consumer)
	if err != nil {
		return nil, err
	}
	batch, err := consumer.Fetch(count)
	if err != nil {
		return nil, err
	}
	var messages []jetstream.Msg
	for message := range batch.Messages() {
		messages = append(messages, message)
	}
	return messages, batch.Error()
}
