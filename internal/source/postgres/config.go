package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

const (
	// The poller gives up on any source after 10 seconds, and the server should end a query before that.
	defaultTimeoutSeconds, maxTimeoutSeconds = 3, 9
	defaultConnections, maxConnections       = 4, 32
	// maxMessageBytes bounds one message from the server. An error may quote a value of any size.
	maxMessageBytes = 1 << 20
)

// Config is what an administrator writes. Nothing else has a say: not the PG* variables, and not ~/.pgpass.
type Config struct {
	// Address is the server's host and port.
	Address      string          `json:"address"`
	Database     string          `json:"database"`
	Username     string          `json:"username"`
	PasswordFile string          `json:"passwordFile,omitempty"`
	TLS          *credential.TLS `json:"tls,omitempty"`
	// TimeoutSeconds is how long the server lets a query run.
	TimeoutSeconds int `json:"timeoutSeconds,omitempty"`
	MaxConnections int `json:"maxConnections,omitempty"`
}

// Validate names the first field that is wrong. It reads no files.
func (c Config) Validate() error {
	if err := credential.CheckAddress(c.Address); err != nil {
		return fmt.Errorf("address: %w", err)
	}
	switch {
	case c.Database == "" || c.Username == "":
		return errors.New("database and username are required")
	case strings.ContainsRune(c.Database+c.Username, 0):
		return errors.New("database and username must not hold a NUL character")
	case c.TimeoutSeconds < 0 || c.TimeoutSeconds > maxTimeoutSeconds:
		return fmt.Errorf("timeoutSeconds: must be from 1 to %d", maxTimeoutSeconds)
	case c.MaxConnections < 0 || c.MaxConnections > maxConnections:
		return fmt.Errorf("maxConnections: must be from 1 to %d", maxConnections)
	}
	if err := c.TLS.Validate(); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	return nil
}

// Open sends nothing and reads no file. The Config must be valid.
func (c Config) Open() source.Source {
	certificates := c.TLS.Certificates()
	return &server{
		address: c.Address,
		timeout: time.Duration(cmp.Or(c.TimeoutSeconds, defaultTimeoutSeconds)) * time.Second,
		slow:    newSlowLane(),
		pool: newPool(cmp.Or(c.MaxConnections, defaultConnections), func(ctx context.Context) (*pgconn.PgConn, error) {
			return c.connect(ctx, certificates)
		}),
	}
}

// neutralSettings overrides each variable of the environment that connect does not. The library offers no way to ignore them.
const neutralSettings = "host=localhost port=5432 user=none password=none connect_timeout=0 target_session_attrs=any " +
	"sslmode=disable sslrootcert='' sslcertmode=allow sslnegotiation=postgres channel_binding=prefer require_auth='' " +
	"min_protocol_version=3.0 max_protocol_version=3.0"

// connect reads the files as they are now.
func (c Config) connect(ctx context.Context, certificates *credential.Certificates) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(neutralSettings)
	if err != nil {
		return nil, errors.New("PGSERVICE is set in Evenkeel's environment, and names no service; unset it")
	}
	host, port, _ := net.SplitHostPort(c.Address) // Validate has checked both.
	number, _ := strconv.ParseUint(port, 10, 16)
	config.Host, config.Port, config.Database, config.User = host, uint16(number), c.Database, c.Username
	config.RuntimeParams = map[string]string{"application_name": "evenkeel", "client_encoding": "UTF8"}
	config.ConnectTimeout = credential.DialTimeout
	config.MaxProtocolMessageBodyLen = maxMessageBytes
	if config.Password, err = credential.Secret("passwordFile", c.PasswordFile); err != nil {
		return nil, err
	}
	if config.TLSConfig, err = certificates.ConfigFor(host); err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, describeConnection(c.Address, err)
	}
	return conn, nil
}
