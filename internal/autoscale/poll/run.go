package poll

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/source"
)

const (
	// Timeout is how long one request may take.
	Timeout = 10 * time.Second
	// asleepInterval leaves time to wake a workload within three seconds.
	asleepInterval = 1500 * time.Millisecond
	// maxBeat keeps the queries that are sent together to a sixtieth of all, at the default interval.
	maxBeat = 250 * time.Millisecond
)

// lifetime is how long a result counts: two polls, of which the second may be slow.
func (p *Poller) lifetime() time.Duration { return 2*p.interval + Timeout }

// Run polls until ctx ends, and then closes the sources.
func (p *Poller) Run(ctx context.Context) {
	var running sync.WaitGroup
	p.startWith(func(f *feed) {
		feedCtx, stop := context.WithCancel(ctx)
		f.stop = stop
		running.Go(func() { p.serve(feedCtx, f) })
	})
	for sweep := time.Tick(min(p.interval, 5*time.Second)); ; {
		select {
		case <-ctx.Done():
			p.startWith(func(*feed) {})
			running.Wait()
			return
		case <-sweep:
			p.tell(p.expire())
		}
	}
}

// startWith sets how feeds are started, and starts those that there are.
func (p *Poller) startWith(start func(*feed)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.start = start
	for _, f := range p.feeds {
		start(f)
	}
}

// serve polls a feed's probes as they come due, until ctx ends.
func (p *Poller) serve(ctx context.Context, f *feed) {
	context.AfterFunc(ctx, f.due.ShutDown)
	var running sync.WaitGroup
	for due := f.nextDue(); len(due) > 0 && ctx.Err() == nil; due = f.nextDue() {
		for _, b := range p.batches(f, due) {
			running.Go(func() {
				paced(ctx, b.lane, b.retries, func() { p.poll(ctx, f, b.probes) })
				// The queue hands a probe out again only after Done, so each has one request at most.
				for _, pr := range b.probes {
					f.due.Done(pr)
				}
			})
		}
	}
	running.Wait()
	f.server.Close()
}

// poll asks for the probes in one request.
func (p *Poller) poll(ctx context.Context, f *feed, probes []*probe) {
	p.mu.Lock()
	probes = slices.DeleteFunc(slices.Clone(probes), func(pr *probe) bool { return len(pr.uses) == 0 })
	p.mu.Unlock()
	if len(probes) == 0 {
		return
	}
	outcomes := f.ask(ctx, probes)
	if ctx.Err() != nil {
		return
	}

	var changed []kube.Key
	p.mu.Lock()
	now := time.Now()
	for i, pr := range probes {
		if pr.slow = outcomes[i].slow; pr.slow && len(probes) > 1 {
			// Another question may have been the slow one. So this has not failed until it fails alone.
			f.due.Add(pr)
			continue
		}
		changed = append(changed, pr.store(outcomes[i])...)
		pr.notBefore = now.Add(outcomes[i].reset)
		f.due.AddAfter(pr, p.pause(pr, now))
	}
	p.mu.Unlock()
	p.tell(changed)
}

// ask returns an outcome for each probe. It needs no lock.
func (f *feed) ask(ctx context.Context, probes []*probe) []outcome {
	questions := make([]source.Question, len(probes))
	for i, pr := range probes {
		questions[i] = pr.question
	}
	limited, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	asked := time.Now()
	answers := f.server.Read(limited, questions)
	took := time.Since(asked)
	if len(answers) != len(questions) {
		answers = source.Fail(questions, errors.New("the source did not answer each question"))
	}
	outcomes := make([]outcome, len(answers))
	for i, answer := range answers {
		outcomes[i] = read(answer, f.kind.Family, asked, took)
	}
	if ctx.Err() == nil {
		f.count(outcomes, took)
	}
	return outcomes
}

// pause returns how long a probe waits for its next request. The caller holds the lock.
func (p *Poller) pause(pr *probe, now time.Time) time.Duration {
	interval := p.interval
	if p.leading && slices.ContainsFunc(pr.uses, func(u *use) bool { return u.binding.asleep }) {
		interval = min(interval, asleepInterval)
	}
	if pr.feed.server.BatchSize() > 1 && !pr.slow {
		// The source's probes come due together, whenever each began, and so fill few requests.
		return interval - now.Sub(pr.feed.opened)%interval
	}
	// The jitter spreads out the queries that all began at start-up. They then come due on the
	// feed's beats, some at a time, since to wake the process costs more than a query does.
	beat := min(interval/10, maxBeat)
	pause := interval - rand.N(interval/5-beat)
	return pause - (now.Sub(pr.feed.opened)+pause)%beat
}

// store records an outcome, and returns the HPAs for which it changes something.
func (pr *probe) store(last outcome) (changed []kube.Key) {
	pr.last = last
	for _, u := range pr.uses {
		if u.judge(time.Now()) {
			changed = append(changed, u.binding.hpa)
		}
	}
	return changed
}

// expire makes unknown the results that a backlog of queries has let grow old.
func (p *Poller) expire() (changed []kube.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.feeds {
		for _, pr := range f.probes {
			if last := pr.last; last.problem == "" && !last.asked.IsZero() && time.Since(last.asked) > p.lifetime() {
				changed = append(changed, pr.store(outcome{asked: last.asked, problem: problemExpired})...)
			}
		}
	}
	return changed
}

func (p *Poller) tell(changed []kube.Key) {
	for _, hpa := range changed {
		p.changed(hpa)
	}
}
