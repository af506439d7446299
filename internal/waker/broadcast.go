package waker

import "sync"

// broadcast tells any number of goroutines that something has happened.
type broadcast struct {
	mu      sync.Mutex
	pending chan struct{}
}

func newBroadcast() *broadcast { return &broadcast{pending: make(chan struct{})} }

// next returns a channel that the next call of notify closes.
func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pending
}

func (b *broadcast) notify() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.pending)
	b.pending = make(chan struct{})
}
