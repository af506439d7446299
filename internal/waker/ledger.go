package waker

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
)

// outcome is how a connection's wait ended, or why it never began.
type outcome string

const (
	outcomeJoined    outcome = "joined"
	outcomeAbandoned outcome = "abandoned"
	outcomeTimedOut  outcome = "timed_out"
	outcomeOverLimit outcome = "over_limit"
	outcomeNotOpen   outcome = "not_open"
)

var outcomes = []outcome{outcomeJoined, outcomeAbandoned, outcomeTimedOut, outcomeOverLimit, outcomeNotOpen}

// ledger counts connections, and keeps them within the limits.
type ledger struct {
	workloadLimit, totalLimit int
	// changed is called when a Service comes to have held connections, and when it has none again.
	changed func()
	logger  logr.Logger
	waits   prometheus.Histogram
	// began is what times of use are counted from, so that they fit an atomic number and ignore steps of the clock.
	began time.Time

	mu       sync.Mutex
	total    int
	accounts map[workload]*account
}

// account is one workload's part of the ledger. It lasts while the workload has a detour or a connection.
type account struct {
	detours, connections int
	services             map[string]*counters
	outcomes             map[outcome]uint64
	// complained is set from a refusal until the workload has no connections, so that a flood makes one line of log.
	complained bool
}

// counters belong to one Service of a workload. They outlast its EndpointSlice, so a slice that is made again still shows what is held.
type counters struct {
	held, joined int
	// lastUsed is the time.Duration since ledger.began, or zero. It is set for each write, without the ledger's lock.
	lastUsed atomic.Int64
}

// usage is a reading of counters.
type usage struct {
	held, joined int
	lastUsed     time.Time
}

func newLedger(options Options, changed func(), logger logr.Logger) *ledger {
	return &ledger{
		workloadLimit: options.MaxConnections, totalLimit: options.MaxTotalConnections,
		changed: changed, logger: logger, waits: newWaitHistogram(), began: time.Now(), accounts: map[workload]*account{},
	}
}

func (l *ledger) addDetour(of workload) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open(of).detours++
}

func (l *ledger) removeDetour(of workload) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accounts[of].detours--
	l.closeIfUnused(of)
}

func (l *ledger) open(of workload) *account {
	if l.accounts[of] == nil {
		l.accounts[of] = &account{services: map[string]*counters{}, outcomes: map[outcome]uint64{}}
	}
	return l.accounts[of]
}

func (l *ledger) closeIfUnused(of workload) {
	if a := l.accounts[of]; a.detours == 0 && a.connections == 0 {
		delete(l.accounts, of)
	}
}

// admit makes room for a connection, until its ticket ends.
//
// Besides its own limit, a workload may never have more connections than are still free. So even several
// workloads that are flooded at once leave room for the next: three of them stop at a quarter of the total each.
func (l *ledger) admit(of workload, service string) (_ *ticket, admitted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.open(of)
	if a.connections >= min(l.workloadLimit, l.totalLimit-l.total) {
		if !a.complained {
			l.logger.Info("Refusing connections; raise --max-connections or --max-total-connections to take more",
				"namespace", of.namespace, "workload", of.name, "connections", a.connections, "total", l.total)
		}
		a.complained = true
		a.outcomes[outcomeOverLimit]++
		l.closeIfUnused(of)
		return nil, false
	}
	a.connections++
	l.total++
	if a.services[service] == nil {
		a.services[service] = &counters{}
	}
	return &ticket{ledger: l, workload: of, account: a, counters: a.services[service]}, true
}

func (l *ledger) connections() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

func (l *ledger) usageOf(of workload, service string) usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[of]
	if a == nil || a.services[service] == nil {
		return usage{}
	}
	c := a.services[service]
	reading := usage{held: c.held, joined: c.joined}
	if since := c.lastUsed.Load(); since != 0 {
		reading.lastUsed = l.began.Add(time.Duration(since))
	}
	return reading
}

// statement is a reading of one account.
type statement struct {
	held, joined int
	outcomes     map[outcome]uint64
}

func (l *ledger) statements() map[workload]statement {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := make(map[workload]statement, len(l.accounts))
	for of, a := range l.accounts {
		reading := statement{outcomes: maps.Clone(a.outcomes)}
		for _, c := range a.services {
			reading.held += c.held
			reading.joined += c.joined
		}
		all[of] = reading
	}
	return all
}

// ticket is one connection's entry in the ledger. It ends by drop, or else by join and then leave.
type ticket struct {
	ledger   *ledger
	workload workload
	account  *account
	counters *counters
	// heldSince is zero until hold.
	heldSince time.Time
}

// hold records that the connection waits for a pod, which wakes the workload.
func (t *ticket) hold() {
	t.heldSince = time.Now()
	t.touch()
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	if t.counters.held++; t.counters.held == 1 {
		t.ledger.changed()
	}
}

// touch records that the connection is in use.
func (t *ticket) touch() { t.counters.lastUsed.Store(int64(time.Since(t.ledger.began))) }

// join records that the connection has a pod.
func (t *ticket) join() {
	t.ledger.waits.Observe(time.Since(t.heldSince).Seconds())
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	t.counters.joined++
	t.endWait(outcomeJoined)
}

// leave ends the ticket of a connection that was joined.
func (t *ticket) leave() {
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	t.counters.joined--
	t.release()
}

// drop ends the ticket of a connection that never had a pod.
func (t *ticket) drop(why outcome) {
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	t.endWait(why)
	t.release()
}

func (t *ticket) endWait(how outcome) {
	t.account.outcomes[how]++
	if t.heldSince.IsZero() {
		return
	}
	if t.counters.held--; t.counters.held == 0 {
		t.ledger.changed()
	}
}

func (t *ticket) release() {
	t.ledger.total--
	if t.account.connections--; t.account.connections == 0 {
		t.account.complained = false
	}
	t.ledger.closeIfUnused(t.workload)
}
