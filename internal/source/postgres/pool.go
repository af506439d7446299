package postgres

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// resetTimeout is how long a connection may take to forget its last query.
const resetTimeout = 2 * time.Second

var errAllBusy = errors.New("all of the source's connections are busy with other queries; make those faster, or raise its maxConnections")

// pool lends connections in the order in which they are asked for. None carries anything from one borrower to the next.
type pool struct {
	connect func(context.Context) (*pgconn.PgConn, error)
	// lent has an element for each connection that is out.
	lent chan struct{}

	mu     sync.Mutex
	idle   []*pgconn.PgConn
	closed bool
}

func newPool(size int, connect func(context.Context) (*pgconn.PgConn, error)) *pool {
	return &pool{connect: connect, lent: make(chan struct{}, size)}
}

// borrow returns a connection that must be given back.
func (p *pool) borrow(ctx context.Context) (*pgconn.PgConn, error) {
	select {
	case p.lent <- struct{}{}:
	case <-ctx.Done():
		return nil, errAllBusy
	}
	for ctx.Err() == nil {
		conn := p.takeIdle()
		if conn == nil {
			break
		}
		// The server, or something on the way, may have dropped it since.
		if conn.Ping(ctx) == nil {
			return conn, nil
		}
		hangUp(conn)
	}
	conn, err := p.connect(ctx)
	if err != nil {
		<-p.lent
	}
	return conn, err
}

func (p *pool) takeIdle() *pgconn.PgConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := len(p.idle) - 1
	conn := p.idle[last]
	p.idle = p.idle[:last]
	return conn
}

func (p *pool) giveBack(conn *pgconn.PgConn) {
	defer func() { <-p.lent }()
	if reset(conn) != nil || !p.keep(conn) {
		hangUp(conn)
	}
}

func (p *pool) keep(conn *pgconn.PgConn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.idle = append(p.idle, conn)
	}
	return !p.closed
}

// close leaves the connections that are out to giveBack.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		hangUp(conn)
	}
}

// reset ends the transaction, which undoes set_config, and drops what outlives one, such as advisory locks.
// The two cannot be sent together.
func reset(conn *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(context.Background(), resetTimeout)
	defer cancel()
	if err := conn.Exec(ctx, "ROLLBACK").Close(); err != nil {
		return err
	}
	return conn.Exec(ctx, "DISCARD ALL").Close()
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), resetTimeout)
	defer cancel()
	_ = conn.Close(ctx) // Nothing was written that could be lost.
}
