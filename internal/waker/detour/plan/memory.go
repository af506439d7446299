package plan

import (
	"fmt"
	"maps"
	"time"
)

const (
	// A write that fails for no fault of its own is tried again soon, and is a problem only once that has gone on.
	firstRetry, quietFailures = 250 * time.Millisecond, 5
	// One that was refused or undone waits for longer, and ever longer.
	firstHold, lastHold = 10 * time.Second, 5 * time.Minute
)

// Memory is what one plan leaves for the next. Losing it costs nothing but a fresh start of its waits.
type Memory struct {
	// doubts is by the Service's name, and records by the slice's.
	doubts  map[string]time.Time
	records map[string]record
}

// record is the recent past of one detour.
type record struct {
	// stored is what Evenkeel last wrote there, or found as it should be.
	stored *Slice
	// undos counts the repairs that followed each other closely, of which the last was at repaired.
	undos    int
	repaired time.Time
	setback  *setback
	// unserved is since when no waker has listened for it, and moves how often it has been given other ports for that.
	unserved time.Time
	moves    int
}

// setback is a write that did not take effect.
type setback struct {
	slice Slice
	count int
	retry time.Time
	// problem is empty while the cause may yet pass by itself.
	problem string
}

// Outcome is what became of a write. Its zero value is success.
type Outcome struct {
	// Error is why it was not carried out, and Refused is set if the same write would fail again.
	Error   string
	Refused bool
	// Altered is set if the API server stored something else.
	Altered bool
}

// After returns the memory with the outcome of a Store or a Try in it.
func (m Memory) After(write Write, outcome Outcome, now time.Time) Memory {
	slice := write.Slice
	r := m.records[slice.Name]
	if write.Action == Store && outcome.Error == "" {
		r.stored = &slice
	}
	switch {
	case outcome != Outcome{}:
		r.setback = r.setback.again(slice, outcome, now)
	case write.Action == Try || !r.setback.outlasts(&slice):
		r.setback = nil
	}
	m.records = maps.Clone(m.records)
	m.records[slice.Name] = r
	return m
}

// outlasts reports whether a setback still stands though the detour is as it should be. That a detour can be
// closed does not show that it could be opened, and the workload must not try to sleep again and again.
func (s *setback) outlasts(current *Slice) bool {
	return s != nil && s.problem != "" && s.slice.open() && !current.open()
}

func (s *setback) again(slice Slice, outcome Outcome, now time.Time) *setback {
	next := setback{slice: slice, count: 1}
	if s != nil {
		next.count, next.problem = s.count+1, s.problem
	}
	wait, problem := doubled(firstHold, next.count), ""
	switch {
	case outcome.Altered:
		problem = fmt.Sprintf("An admission policy or webhook changes EndpointSlice %s, which leads Service %s to the waker. Exempt Evenkeel's EndpointSlices from it.",
			slice.Name, slice.Service)
	case outcome.Refused:
		problem = fmt.Sprintf("The cluster refuses EndpointSlice %s, which leads Service %s to the waker: %s. Allow Evenkeel to write it.",
			slice.Name, slice.Service, outcome.Error)
	default:
		if wait = min(doubled(firstRetry, next.count), firstHold); next.count > quietFailures {
			problem = fmt.Sprintf("Evenkeel cannot write EndpointSlice %s, which leads Service %s to the waker: %s. It keeps trying.",
				slice.Name, slice.Service, outcome.Error)
		}
	}
	if next.problem == "" { // The first words stay, so that the problem is told once.
		next.problem = problem
	}
	next.retry = now.Add(wait)
	return &next
}

// doubled returns the wait after the nth failure, counted from one.
func doubled(first time.Duration, n int) time.Duration {
	return min(first<<min(n-1, 10), lastHold)
}
