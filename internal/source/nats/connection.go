package nats

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gonats "github.com/nats-io/nats.go"

	"evenkeel.dev/evenkeel/internal/source/credential"
)

// pingInterval has a connection that went silent closed, and so replaced, after three of these.
const pingInterval = 10 * time.Second

// connection fails a request as soon as the server forbids it. NATS says so apart from the request, which
// would otherwise wait for its deadline, and hold up its batch.
type connection struct {
	*gonats.Conn
	// deaf is set if the connection was closed because it may not receive replies.
	deaf atomic.Bool

	mu      sync.Mutex
	waiting map[*request]bool
}

type request struct {
	subject string
	fail    context.CancelCauseFunc
}

func connect(address string, tlsConfig *tls.Config, login gonats.Option) (*connection, error) {
	c := &connection{waiting: map[*request]bool{}}
	options := []gonats.Option{
		login,
		gonats.Name("evenkeel"),
		gonats.Timeout(credential.DialTimeout),
		gonats.PingInterval(pingInterval),
		gonats.FlusherTimeout(pingInterval),
		gonats.ErrorHandler(c.onError),
		// The library would queue requests while it reconnects. The next Read reconnects instead, with the files as they are then.
		gonats.NoReconnect(),
	}
	if tlsConfig != nil {
		options = append(options, gonats.Secure(tlsConfig.Clone()))
	}
	var err error
	c.Conn, err = gonats.Connect("nats://"+address, options...)
	return c, err
}

func (c *connection) request(ctx context.Context, subject string) ([]byte, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &request{subject: subject, fail: fail}
	c.mu.Lock()
	c.waiting[r] = true
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, r)
	}()

	reply, err := c.RequestWithContext(ctx, subject, nil)
	switch {
	case err == nil:
		return reply.Data, nil
	case c.deaf.Load():
		return nil, errors.New("the source's user may not subscribe to _INBOX.>")
	}
	return nil, cmp.Or(context.Cause(ctx), err)
}

// onError reads the server's text, which is all that tells what was forbidden.
func (c *connection) onError(conn *gonats.Conn, _ *gonats.Subscription, err error) {
	if !errors.Is(err, gonats.ErrPermissionViolation) {
		return // Other errors close the connection, which fails its requests.
	}
	if strings.Contains(err.Error(), "for Subscription to") {
		c.deaf.Store(true)
		conn.Close() // It subscribes only once, so only a new one would notice a granted right.
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := range c.waiting {
		if strings.HasSuffix(err.Error(), strconv.Quote(r.subject)) {
			r.fail(fmt.Errorf("the source's user may not publish to %s", r.subject))
		}
	}
}
