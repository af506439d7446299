// Package poll runs the queries of autoscaled workloads in the
// background, so that the HPA controller and the planner read from memory.
package poll

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/source"
)

// Poller keeps the latest result of each query that some HPA is bound to.
type Poller struct {
	interval       time.Duration
	changed        func(hpa kube.Key)
	sourcesChanged func()

	mu      sync.Mutex
	sources annotation.Sources
	feeds   map[string]*feed
	// start does nothing unless Run is under way.
	start    func(*feed)
	leading  bool
	bindings map[kube.Key]*binding
}

// probe is one distinct question, which any number of workloads share.
type probe struct {
	feed     *feed
	question source.Question
	uses     []*use
	last     outcome
	// notBefore is when the server's rate limit resets.
	notBefore time.Time
	// slow is set while its last request is one that timed out.
	slow bool
}

// binding is the queries of one HPA.
type binding struct {
	hpa    kube.Key
	uses   []*use
	asleep bool
	woke   time.Time
	// retries are for its queries that timed out last time.
	retries slots
}

// use is what one probe means to one workload.
type use struct {
	binding *binding
	probe   *probe
	query   annotation.Query
	reading plan.Reading
}

// New returns a poller that runs each query about once an interval.
func New(entries map[string]source.Entry, interval time.Duration) *Poller {
	p := &Poller{interval: interval, bindings: map[kube.Key]*binding{}, changed: func(kube.Key) {}, sourcesChanged: func() {}, start: func(*feed) {}}
	p.SetSources(entries)
	return p
}

// OnChange sets, before Run, the handler for when a reading's level or problem changes.
func (p *Poller) OnChange(handler func(hpa kube.Key)) { p.changed = handler }

// Lead turns on fast polling for sleeping workloads. Only the replica that can wake them needs it.
func (p *Poller) Lead() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leading = true
	for _, b := range p.bindings {
		if b.asleep {
			b.pollNow()
		}
	}
}

// Bind sets the queries of an HPA. With none, the HPA is forgotten.
func (p *Poller) Bind(hpa kube.Key, queries []annotation.Query, asleep bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.bindings[bindingKey(hpa)]
	if b == nil {
		b = &binding{hpa: hpa, asleep: asleep, retries: make(slots, maxRetries)}
	}
	previous := b.uses
	b.uses = nil
	for _, query := range queries {
		if at := slices.IndexFunc(previous, func(u *use) bool { return sameQuery(u.query, query) }); at >= 0 {
			previous[at].query = query // Its target may differ.
			b.uses = append(b.uses, previous[at])
			previous = slices.Delete(previous, at, at+1)
		} else {
			b.uses = append(b.uses, p.attach(b, query))
		}
	}
	for _, u := range previous {
		u.detach()
	}
	if b.asleep != asleep {
		b.asleep, b.woke = asleep, time.Now()
		b.pollNow()
	}
	if p.bindings[bindingKey(hpa)] = b; len(queries) == 0 {
		delete(p.bindings, bindingKey(hpa))
	}
}

// bindingKey is the key that an HPA's own requests can name.
func bindingKey(hpa kube.Key) kube.Key {
	return kube.Key{Namespace: hpa.Namespace, Name: plan.ID(hpa.Name)}
}

func sameQuery(a, b annotation.Query) bool {
	return a.Name == b.Name && a.Source == b.Source && a.Kind == b.Kind && a.Question == b.Question &&
		a.EmptyIsZero == b.EmptyIsZero && a.WakeAbove == b.WakeAbove
}

func (p *Poller) attach(b *binding, query annotation.Query) *use {
	u := &use{binding: b, query: query, reading: plan.Reading{Question: query.Question, Since: time.Now()}}
	f, problem := p.feedFor(b.hpa.Namespace, query)
	if f == nil {
		u.reading.Problem = problem
		return u
	}
	if u.probe = f.probes[query.Question]; u.probe == nil {
		u.probe = &probe{feed: f, question: query.Question}
		f.probes[query.Question] = u.probe
	}
	u.probe.uses = append(u.probe.uses, u)
	if u.probe.last.asked.IsZero() || b.asleep {
		f.due.Add(u.probe)
	}
	if !u.probe.last.asked.IsZero() {
		u.judge(time.Now())
	}
	return u
}

func (u *use) detach() {
	if pr := u.probe; pr != nil {
		if pr.uses = slices.DeleteFunc(pr.uses, func(other *use) bool { return other == u }); len(pr.uses) == 0 {
			delete(pr.feed.probes, pr.question)
		}
	}
}

func (b *binding) pollNow() {
	for _, u := range b.uses {
		if u.probe != nil {
			u.probe.feed.due.Add(u.probe)
		}
	}
}

// Readings returns the latest results of an HPA's queries, by name.
func (p *Poller) Readings(hpa kube.Key) map[string]plan.Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.bindings[bindingKey(hpa)]
	if b == nil {
		return nil
	}
	readings := make(map[string]plan.Reading, len(b.uses))
	for _, u := range b.uses {
		readings[u.query.Name] = u.reading
	}
	return readings
}

// Value returns what the HPA with the given plan.ID should be told, and when
// the source computed it. An error makes the HPA hold its size.
func (p *Poller) Value(namespace, id, name string) (float64, time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.bindings[kube.Key{Namespace: namespace, Name: id}]
	at := -1
	if b != nil {
		at = slices.IndexFunc(b.uses, func(u *use) bool { return u.query.Name == name })
	}
	if at < 0 {
		return 0, time.Time{}, fmt.Errorf("no HPA %q in this namespace has a query %q", id, name)
	}
	u := b.uses[at]
	var problem string
	switch r := u.reading; {
	case r.Problem != "":
		problem = r.Problem
	case r.Level == plan.Unknown:
		problem = "the query has no result yet"
	case time.Since(r.At) > p.lifetime():
		problem = problemExpired
	case r.Level == plan.Idle && (b.asleep || r.At.Before(b.woke)):
		// Another replica has seen load and woken the workload. This value would undo that.
		problem = "the query has no result since the workload woke"
	default:
		return u.served(), u.probe.last.computed, nil
	}
	return 0, time.Time{}, fmt.Errorf("metric %s is unknown: %s", name, problem)
}
