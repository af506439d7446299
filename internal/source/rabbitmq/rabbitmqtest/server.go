// Package rabbitmqtest runs a real RabbitMQ on loopback. It needs rabbitmq-server and epmd on PATH, as conda-forge installs them.
package rabbitmqtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	amqp "github.com/rabbitmq/amqp091-go"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/rabbitmq"
	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

// Ask returns the question about a queue that Fill made.
func Ask(queue string) source.Question { return source.Question{Queue: queue} }

// Config returns the settings of a source that reaches a Server.
func Config(client sourcetest.Client) rabbitmq.Config {
	scheme := "http://"
	if client.TLS != nil {
		scheme = "https://"
	}
	return rabbitmq.Config{URL: scheme + client.Address, Username: sourcetest.Username, PasswordFile: client.PasswordFile, TLS: client.TLS}
}

// Server is one node. Sources may see the queues of its default virtual host, but not their messages.
type Server struct {
	options    sourcetest.Options
	epmd, node sourcetest.Process
	// The addresses of the management plugin, without TLS and with it, and of AMQP.
	http, https, amqp string

	connection *amqp.Connection
	holders    map[string]*amqp.Channel // By queue: the channel that holds its messages in flight.
}

// Start starts a Server, which takes some seconds. It needs a password.
func Start(options sourcetest.Options) (*Server, error) {
	s := &Server{options: options}
	var epmd, distribution string
	for _, address := range []*string{&s.http, &s.https, &s.amqp, &epmd, &distribution} {
		var err error
		if *address, err = sourcetest.FreeAddress(); err != nil {
			return nil, err
		}
	}
	in := func(name string) string { return filepath.Join(options.Dir, name) }
	env := []string{
		"HOME=" + options.Dir, "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + port(epmd), "ERL_CRASH_DUMP_SECONDS=0",
		// Erlang's nodes listen only on loopback, and do not spin while they wait.
		"ERL_FLAGS=-kernel inet_dist_use_interface {127,0,0,1} +S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none",
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + port(distribution),
		"RABBITMQ_MNESIA_BASE=" + in("data"), "RABBITMQ_LOG_BASE=" + options.Dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + in("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + in("plugins"),
		"RUNNING_UNDER_SYSTEMD=true", // The script then becomes the node, which so ends with this process.
	}
	// With none running, the node would start an epmd that outlives it.
	s.epmd = sourcetest.Process{Command: []string{"epmd"}, Env: env, Dir: in("epmd"), Ready: func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", epmd)
		if err != nil {
			return err
		}
		return connection.Close()
	}}
	s.node = sourcetest.Process{Command: []string{"rabbitmq-server"}, Env: env, Dir: options.Dir, Ready: s.connect}
	err := errors.Join(
		os.Mkdir(s.epmd.Dir, 0o700),
		os.WriteFile(in("plugins"), []byte("[rabbitmq_management]."), 0o600),
		os.WriteFile(in("rabbitmq.conf"), []byte(s.settings()), 0o600),
		os.WriteFile(in("advanced.config"), []byte("[{rabbit, [{quorum_tick_interval, 200}]}]."), 0o600),
	)
	if err != nil {
		return nil, err
	}
	return s, s.Start()
}

func port(address string) string {
	_, number, _ := net.SplitHostPort(address)
	return number
}

// settings have counts appear within a second or so, where the defaults take up to ten.
func (s *Server) settings() string {
	settings := fmt.Sprintf(`listeners.tcp.1 = %s
management.tcp.ip = 127.0.0.1
management.tcp.port = %s
collect_statistics_interval = 200
management.sample_retention_policies.global.minute = 1
management.sample_retention_policies.basic.minute = 1
management.sample_retention_policies.detailed.10 = 1
disk_free_limit.absolute = 1MB
`, s.amqp, port(s.http))
	if c := s.options.Certificates; c != nil {
		settings += fmt.Sprintf(`management.ssl.ip = 127.0.0.1
management.ssl.port = %s
management.ssl.cacertfile = %s
management.ssl.certfile = %s
management.ssl.keyfile = %s
`, port(s.https), c.CAFile, c.CertFile, c.KeyFile)
	}
	return settings
}

// Address is the host and port of the management plugin.
func (s *Server) Address() string {
	if s.options.Certificates != nil {
		return s.https
	}
	return s.http
}

// Start starts it again after Kill. Its queues are gone then.
func (s *Server) Start() error {
	err := os.RemoveAll(filepath.Join(s.options.Dir, "data"))
	for _, start := range []func() error{s.epmd.Start, s.node.Start} {
		if err == nil {
			err = start()
		}
	}
	if err != nil {
		s.Kill()
	}
	return err
}

// connect succeeds once the node is up, and has the sources' user.
func (s *Server) connect(context.Context) (err error) {
	if err := errors.Join(s.SetPassword(s.options.Password), s.AddVHost("/")); err != nil {
		return err
	}
	s.connection, err = amqp.Dial("amqp://guest:guest@" + s.amqp)
	s.holders = map[string]*amqp.Channel{}
	return err
}

// Kill ends it as a crash would.
func (s *Server) Kill() {
	s.node.Kill()
	s.epmd.Kill()
}

// SetPassword changes the password of sourcetest.Username.
func (s *Server) SetPassword(password string) error {
	s.options.Password = password
	return s.Manage(http.MethodPut, map[string]string{"password": password, "tags": "management"}, "users", sourcetest.Username)
}

// AddVHost makes a virtual host, if there is none of that name, and gives the sources' user access with no permissions.
func (s *Server) AddVHost(name string) error {
	if err := s.Manage(http.MethodPut, struct{}{}, "vhosts", name); err != nil {
		return err
	}
	return s.Manage(http.MethodPut, map[string]string{"configure": "^$", "write": "^$", "read": "^$"}, "permissions", name, sourcetest.Username)
}
