package credential

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

// DialTimeout bounds the making of one connection, with its TLS handshake.
const DialTimeout = 10 * time.Second

// CheckAddress accepts a host and a port. Its error does not repeat the input, which may be a URL with a password.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || number == 0 || host == "" || strings.ContainsAny(host, "/@, \t\r\n") {
		return errors.New("must be host:port, with no scheme, user or path")
	}
	return nil
}

// DialContext connects with the certificates that the files hold now, or without TLS if c is nil.
func (c *Certificates) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	config, err := c.ConfigFor(host)
	if err != nil {
		return nil, err
	}
	plain := &net.Dialer{Timeout: DialTimeout}
	if config == nil {
		return plain.DialContext(ctx, network, address)
	}
	return (&tls.Dialer{NetDialer: plain, Config: config}).DialContext(ctx, network, address)
}

// Describe words a failure to talk to the server at address, so that the same fault reads the same: with no local port, time or duration.
// An error that is not the network's keeps its text, so word what a server said before you call this.
func Describe(address string, err error) error {
	if _, isFile := errors.AsType[*fs.PathError](err); isFile {
		return err // It names the setting and the file, and the server has no part in it.
	}
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS {
		return fmt.Errorf("%s: the server does not speak TLS on this port", address)
	}
	if errors.Is(err, net.ErrClosed) {
		err = io.EOF // Another caller of a shared connection saw it fail first.
	}
	return fmt.Errorf("%s: %w", address, egress.Describe(err))
}
