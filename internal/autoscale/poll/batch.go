package poll

import (
	"slices"
	"time"
)

// gatherFor is how long a probe that is due waits for others to share its request.
const gatherFor = 25 * time.Millisecond

// batch is the probes of one request, and the slots that it waits for. retries may be nil.
type batch struct {
	probes        []*probe
	lane, retries slots
}

// nextDue waits for probes that are due. It returns none once the queue has been shut down.
func (f *feed) nextDue() []*probe {
	first, closed := f.due.Get()
	if closed {
		return nil
	}
	if f.server.BatchSize() > 1 {
		time.Sleep(gatherFor)
	}
	due := []*probe{first}
	for range f.due.Len() {
		next, _ := f.due.Get() // Nobody else takes from the queue, so it is there.
		due = append(due, next)
	}
	return due
}

// batches shares probes out among requests, and puts back those that wait for a rate limit.
// A probe that was slow last time goes alone, and new ones go apart from those that are being answered.
func (p *Poller) batches(f *feed, due []*probe) (batches []batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var untried, answered []*probe
	for _, pr := range due {
		switch wait := time.Until(pr.notBefore); {
		case wait > 0:
			f.due.AddAfter(pr, wait)
			f.due.Done(pr)
		case pr.slow:
			batches = append(batches, batch{probes: []*probe{pr}, lane: f.lanes.timedOut, retries: pr.retries()})
		case pr.last.asked.IsZero():
			untried = append(untried, pr)
		default:
			answered = append(answered, pr)
		}
	}
	for lane, probes := range map[slots][]*probe{f.lanes.untried: untried, f.lanes.answered: answered} {
		for some := range slices.Chunk(probes, f.server.BatchSize()) {
			batches = append(batches, batch{probes: some, lane: lane})
		}
	}
	return batches
}
