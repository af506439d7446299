package release

import (
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/release/plan"
)

// A write may succeed and still not last: an admission policy alters it on its way in, or another
// controller undoes it just afterwards. The planner would then ask for it again without end.
const (
	// maxRepeats is how often the same write is made in quick succession before another controller is suspected.
	// It leaves room for a user who applies one manifest several times.
	maxRepeats = 10
	// retryAfter is how long to wait before making a write again that did not last.
	retryAfter = time.Minute
)

// writeID is the same for two writes that make the same change to the same object.
type writeID [sha256.Size]byte

func identify(w *plan.Write) writeID {
	var change []byte
	if w.From != nil && w.To != nil {
		change, _ = client.MergeFrom(w.From).Data(w.To) // If it cannot be encoded, the write fails too.
	}
	return sha256.Sum256(append(change, w.String()...))
}

// writeLog holds the recent writes for one workload. Losing it only repeats them.
type writeLog struct{ entries map[writeID]*loggedWrite }

type loggedWrite struct {
	what  string
	count int
	last  time.Time
	// version is the resource version that the write left.
	version string
	// undone is set once it is known not to last.
	undone bool
}

// add notes a write that succeeded, and reports whether it was known not to last.
func (l *writeLog) add(now time.Time, id writeID, w *plan.Write) (repeated bool) {
	if l.entries == nil {
		l.entries = map[writeID]*loggedWrite{}
	}
	if l.entries[id] == nil {
		l.entries[id] = &loggedWrite{what: w.String()}
	}
	e := l.entries[id]
	e.count, e.last = e.count+1, now
	if w.To != nil {
		e.version = w.To.GetResourceVersion()
	}
	return e.undone
}

// expire forgets the writes that have lasted.
func (l *writeLog) expire(now time.Time) {
	maps.DeleteFunc(l.entries, func(_ writeID, e *loggedWrite) bool { return now.Sub(e.last) > 2*retryAfter })
}

// plan is plan.Next without the writes that did not last, until they are due again. It notes which those are.
// All else goes on without an optional write, and waits for any other.
func (l *writeLog) plan(now time.Time, w plan.World) plan.Plan {
	l.expire(now)
	next := plan.Next(w)
	for next.Write != nil {
		e, from := l.entries[identify(next.Write)], next.Write.From
		if e == nil {
			break
		}
		// If nobody has written since, and the change is still needed, then the server did not store it.
		e.undone = e.undone || e.count >= maxRepeats || from != nil && from.GetResourceVersion() == e.version
		if !e.undone || now.Sub(e.last) >= retryAfter {
			break
		}
		if next.Write.Optional {
			w.Skip = append(slices.Clip(w.Skip), next.Write.String())
			next = plan.Next(w)
		} else {
			next.Write = nil
		}
	}
	for _, e := range l.entries {
		if !e.undone {
			continue
		}
		next.Standing = append(next.Standing, event.Warningf(plan.ReasonAltered,
			"An admission policy or another controller undoes it when Evenkeel tries to %s. Evenkeel tries again once a minute; "+
				"bring the %s into line with that policy, or exempt it", e.what, w.Subject().Kind.Kind))
		if next.Wake == 0 || next.Wake > retryAfter {
			next.Wake = retryAfter
		}
	}
	return next
}
