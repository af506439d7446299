package rollout

import (
	"sync"

	"evenkeel.dev/evenkeel/internal/kube"
)

// perRollout is what the controller remembers of Rollouts between passes. Losing it costs only time.
type perRollout[T any] struct {
	mu     sync.Mutex
	values map[kube.Key]T
}

func (m *perRollout[T]) get(key kube.Key) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[key]
}

func (m *perRollout[T]) set(key kube.Key, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[kube.Key]T{}
	}
	m.values[key] = value
}

func (m *perRollout[T]) len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.values)
}

func (m *perRollout[T]) forget(key kube.Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
