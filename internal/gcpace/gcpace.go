// Package gcpace sets how often the operator collects garbage: often at rest, where memory counts, and less often
// in a burst of work, where CPU does.
package gcpace

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// usualPercent is how far the heap grows between collections. It is mostly caches that seldom
	// change, so with Go's default of 100 half of it would be garbage that waits, for little CPU saved.
	usualPercent = 25
	// A collection costs as much however little garbage it finds. With a heap of 10 MiB and 100 releases under way, the usual
	// share would be used up several times a second. So a burst gets room for burstSeconds of its garbage, up to
	// maxRoom bytes or the size of the heap, whichever is more.
	burstSeconds = 5
	maxRoom      = 32 << 20
	// leastHeap is what Go takes any smaller heap for.
	leastHeap = 4 << 20
)

// Run sets the garbage collector's percentage each second, until ctx ends.
func Run(ctx context.Context) {
	now := pace{percent: usualPercent}
	debug.SetGCPercent(now.percent)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		was := now.percent
		if now = now.next(readHeap()); now.percent == was {
			continue
		}
		debug.SetGCPercent(now.percent)
		if now.percent == usualPercent {
			debug.FreeOSMemory() // A process at rest would keep the burst's garbage for minutes.
		}
	}
}

// heap has the bytes that the process has ever allocated, and those that the collector's percentage is a share of.
type heap struct{ allocated, live uint64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(samples)
	return heap{samples[0].Value.Uint64(), samples[1].Value.Uint64() + samples[2].Value.Uint64() + samples[3].Value.Uint64()}
}

// pace is the percentage in force, with the bytes that had been allocated when it was chosen: in all, and in the second before.
type pace struct {
	percent               int
	allocated, lastSecond uint64
}

// next returns the pace a second later.
func (p pace) next(h heap) pace {
	thisSecond := h.allocated - p.allocated
	// One busy second, as for a scrape of the metrics, is no burst.
	room := min(burstSeconds*min(thisSecond, p.lastSecond), max(maxRoom, h.live))
	percent := max(usualPercent, int(100*room/max(h.live, leastHeap)))
	// The end of a burst costs a collection, so work that hovers about the usual share must not begin one.
	if p.percent == usualPercent && percent < 2*usualPercent {
		percent = usualPercent
	}
	return pace{percent, h.allocated, thisSecond}
}
