package waker

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

const (
	// maxStreams bounds what followers can cost. A newcomer ends the oldest stream, so
	// that those who sit on theirs cannot lock the leader out. Only the leader needs one.
	maxStreams = 8
	// reportGap gathers the changes of a burst into one report. A change after a quiet time is not delayed.
	reportGap = 10 * time.Millisecond
	// reportTimeout ends the stream of a follower that does not read.
	reportTimeout = 10 * time.Second
)

// streams serves wire.StreamPath.
type streams struct {
	states   func() []detourState
	draining func() bool
	changes  *broadcast

	mu sync.Mutex
	// followers are in the order in which they came.
	followers []*follower
}

type follower struct {
	dismiss context.CancelFunc
	told    map[types.UID]detourState
}

func (s *streams) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	f := &follower{dismiss: cancel}
	s.add(f)
	defer s.remove(f)

	response.Header().Set("Content-Type", "application/x-ndjson")
	control, encoder := http.NewResponseController(response), json.NewEncoder(response)
	// A write to a follower that does not read would outlast its dismissal.
	defer context.AfterFunc(ctx, func() { _ = control.SetWriteDeadline(time.Now()) })()
	heartbeat := time.NewTicker(wire.Heartbeat)
	defer heartbeat.Stop()
	for ctx.Err() == nil {
		changed := s.changes.next() // Before the states are read, so that no change falls between.
		report := f.news(s.states(), time.Now())
		report.Draining = s.draining()
		if control.SetWriteDeadline(time.Now().Add(reportTimeout)) != nil || encoder.Encode(report) != nil || control.Flush() != nil {
			return
		}
		time.Sleep(reportGap)
		select {
		case <-changed:
		case <-heartbeat.C:
		case <-ctx.Done():
		}
	}
}

func (s *streams) add(f *follower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.followers) == maxStreams {
		s.followers[0].dismiss()
		s.followers = slices.Delete(s.followers, 0, 1)
	}
	s.followers = append(s.followers, f)
}

func (s *streams) remove(f *follower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers = slices.DeleteFunc(s.followers, func(other *follower) bool { return other == f })
}

// news returns what differs from the states that it was last given.
func (f *follower) news(states []detourState, now time.Time) wire.Report {
	var report wire.Report
	current := make(map[types.UID]detourState, len(states))
	for _, state := range states {
		current[state.uid] = state
		if told, known := f.told[state.uid]; known && told.usage == state.usage && slices.Equal(told.listening, state.listening) {
			continue
		}
		status := wire.Status{UID: state.uid, Ports: state.listening, Held: state.usage.held, Joined: state.usage.joined}
		if used := state.usage.lastUsed; !used.IsZero() {
			status.IdleMillis = new(now.Sub(used).Milliseconds())
		}
		report.Detours = append(report.Detours, status)
	}
	for uid := range f.told {
		if _, remains := current[uid]; !remains {
			report.Gone = append(report.Gone, uid)
		}
	}
	f.told = current
	return report
}
