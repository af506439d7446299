package waker

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A direction that is idle waits with a small buffer of its own, and borrows a large one while bytes flow.
	// io.Copy would splice instead, and keep a pipe of two descriptors for each direction of each connection.
	smallBuffer = 1 << 10
	largeBuffer = 16 << 10
	// lastWords is how long the bytes that a broken side had sent may take to reach the other.
	lastWords = 10 * time.Second
)

var largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}

// join copies bytes both ways in the background, until both directions have ended or ctx has. It takes over the ticket.
func join(ctx context.Context, client, server *net.TCPConn, ticket *ticket) {
	ticket.join()
	keep := context.AfterFunc(ctx, func() {
		reset(client)
		reset(server)
	})
	var ended atomic.Int32
	direction := func(to, from *net.TCPConn) {
		forward(to, from, ticket)
		if ended.Add(1) == 2 {
			keep()
			_ = client.Close()
			_ = server.Close()
			ticket.leave()
		}
	}
	go direction(server, client)
	go direction(client, server)
}

// forward copies one direction, and passes on how it ended: a half-close as a half-close, and a failure as a reset.
func forward(to, from *net.TCPConn, ticket *ticket) {
	readErr, writeErr := copyBytes(to, from, ticket)
	switch {
	case writeErr != nil:
		// A server may answer and close before it has read all of a request. The other direction still has that answer to deliver.
		_ = from.SetWriteDeadline(time.Now().Add(lastWords))
	case errors.Is(readErr, io.EOF):
		_ = to.CloseWrite() // If that side has gone, the other direction finds out.
	default:
		reset(to)
	}
}

func copyBytes(to, from *net.TCPConn, ticket *ticket) (readErr, writeErr error) {
	// pass reports whether it filled the buffer, in which case more is likely to follow.
	pass := func(buffer []byte) (full bool) {
		var n int
		if n, readErr = from.Read(buffer); n > 0 {
			ticket.touch()
			_, writeErr = to.Write(buffer[:n])
		}
		return n == len(buffer) && readErr == nil && writeErr == nil
	}
	small := make([]byte, smallBuffer)
	for readErr == nil && writeErr == nil {
		if full := pass(small); full {
			large := largeBuffers.Get().(*[largeBuffer]byte)
			for full {
				full = pass(large[:])
			}
			largeBuffers.Put(large)
		}
	}
	return readErr, writeErr
}

// reset closes a connection so that its peer sees a failure, and not an answer that happens to be empty or short.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
