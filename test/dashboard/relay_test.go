package dashboard

import (
	"io"
	"net"
	"sync"
	"testing"
)

// relay passes connections on to the sandbox's API server, unless it is cut.
type relay struct {
	address string

	mu   sync.Mutex
	down bool
	open []net.Conn
}

func newRelay(t *testing.T, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		r.cut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.pass(client, target)
		}
	}()
	return r
}

func (r *relay) pass(client net.Conn, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	r.open = append(r.open, client, server)
	go func() { _, _ = io.Copy(client, server) }()
	go func() { _, _ = io.Copy(server, client) }()
}

func (r *relay) cut(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
	for _, connection := range r.open {
		_ = connection.Close()
	}
	r.open = nil
}
