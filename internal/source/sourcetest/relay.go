package sourcetest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// relay stands between a source and its server, to count connections and to break them.
type relay struct {
	listener net.Listener
	// flow is locked while the relay hangs. No byte passes then, on old connections or new ones.
	flow sync.RWMutex

	mu       sync.Mutex
	accepted int
	open     map[net.Conn]bool
}

func newRelay(t *testing.T) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	r := &relay{listener: listener, open: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		r.cut()
	})
	return r
}

func (r *relay) address() string { return r.listener.Addr().String() }

// serve passes connections on to server until the test ends.
func (r *relay) serve(server string) {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		r.accepted++
		r.open[client] = true
		r.mu.Unlock()
		go func() {
			r.join(client, server)
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.open, client)
		}()
	}
}

func (r *relay) join(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	ended := make(chan error, 2)
	pass := func(to, from net.Conn) {
		_, err := io.Copy(gatedWriter{to, &r.flow}, from)
		ended <- err
	}
	go pass(client, server)
	go pass(server, client)
	<-ended
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(data []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.to.Write(data)
}

// hang holds back all bytes until resume is called.
func (r *relay) hang() (resume func()) {
	r.flow.Lock()
	return sync.OnceFunc(r.flow.Unlock)
}

// cut closes the connections that are open.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for client := range r.open {
		_ = client.Close()
	}
}

func (r *relay) connections() (accepted, open int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted, len(r.open)
}
