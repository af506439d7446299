// Package poll runs the Prometheus queries of autoscaled workloads in the
// background, so that the HPA controller and the planner read from memory.
package poll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/metric/prometheus"
)

// Querier is a Prometheus server.
type Querier interface {
	Query(ctx context.Context, query string) (prometheus.Result, error)
}

// Poller keeps the latest result of each query that some HPA is bound to.
type Poller struct {
	interval time.Duration
	sources  map[string]*source
	changed  func(hpa kube.Key)

	mu       sync.Mutex
	leading  bool
	bindings map[kube.Key]*binding
}

// source has a queue and lanes of its own, so a slow one delays no other.
type source struct {
	name   string
	server Querier
	due    workqueue.TypedDelayingInterface[*probe]
	lanes  lanes
	probes map[string]*probe
}

// probe is one distinct query, which any number of workloads share.
type probe struct {
	source *source
	promQL string
	uses   []*use
	last   outcome
	// notBefore is when the server's rate limit resets.
	notBefore time.Time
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
func New(servers map[string]Querier, interval time.Duration) *Poller {
	p := &Poller{interval: interval, sources: map[string]*source{}, bindings: map[kube.Key]*binding{}, changed: func(kube.Key) {}}
	for name, server := range servers {
		p.sources[name] = &source{
			name: name, server: server, due: workqueue.NewTypedDelayingQueue[*probe](), lanes: newLanes(), probes: map[string]*probe{},
		}
	}
	return p
}

// Sources names the servers.
func (p *Poller) Sources() annotation.Sources {
	return annotation.PrometheusSources(slices.Collect(maps.Keys(p.sources))...)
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
	return a.Name == b.Name && a.Source == b.Source && a.Question == b.Question && a.EmptyIsZero == b.EmptyIsZero && a.WakeAbove == b.WakeAbove
}

func (p *Poller) attach(b *binding, query annotation.Query) *use {
	u := &use{binding: b, query: query, reading: plan.Reading{Question: query.Question, Since: time.Now()}}
	s := p.sources[query.Source]
	if s == nil { // The last good settings can name a source that has since been removed.
		u.reading.Problem = fmt.Sprintf("there is no Prometheus source %q", query.Source)
		return u
	}
	if u.probe = s.probes[query.Question.Text]; u.probe == nil {
		u.probe = &probe{source: s, promQL: query.Question.Text}
		s.probes[query.Question.Text] = u.probe
	}
	u.probe.uses = append(u.probe.uses, u)
	if u.probe.last.asked.IsZero() || b.asleep {
		s.due.Add(u.probe)
	}
	if !u.probe.last.asked.IsZero() {
		u.judge(time.Now())
	}
	return u
}

func (u *use) detach() {
	if pr := u.probe; pr != nil {
		if pr.uses = slices.DeleteFunc(pr.uses, func(other *use) bool { return other == u }); len(pr.uses) == 0 {
			delete(pr.source.probes, pr.promQL)
		}
	}
}

func (b *binding) pollNow() {
	for _, u := range b.uses {
		if u.probe != nil {
			u.probe.source.due.Add(u.probe)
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
// Prometheus computed it. An error makes the HPA hold its size.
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
		return r.Value, u.probe.last.computed, nil
	}
	return 0, time.Time{}, fmt.Errorf("metric %s is unknown: %s", name, problem)
}
