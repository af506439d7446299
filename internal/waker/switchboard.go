package waker

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// openingGrace is how long a connection to a closed detour waits for it to open. A proxy's watch can be ahead of ours.
	openingGrace = 2 * time.Second
	// acceptPause follows a failure to accept, which means that descriptors or memory have run out. The kernel keeps the connection meanwhile.
	acceptPause = 100 * time.Millisecond
)

var errContested = errors.New("another EndpointSlice claims it, or did a moment ago")

// switchboard listens on the ports of all detours, and knows what each port stands for.
type switchboard struct {
	bindAddress string
	ledger      *ledger
	receive     func(client *net.TCPConn, port int32)
	changed     func()
	logger      logr.Logger
	// opens is told when a detour may have opened.
	opens *broadcast

	mu      sync.Mutex
	detours map[types.UID]*knownDetour
	ports   map[int32]*port
	stopped bool
}

// knownDetour is the newest version of a detour, and what is remembered of earlier ones.
type knownDetour struct {
	*detour
	lastOpen time.Time
}

// expectedUntil is how long connections would still arrive if the detour closed now.
func (d *knownDetour) expectedUntil(now time.Time) time.Time {
	if d.Open() {
		return now.Add(proxyLag)
	}
	return d.lastOpen.Add(proxyLag)
}

type port struct {
	claims
	// listener is nil while the port is not served.
	listener *net.TCPListener
	// complained keeps it to one line of log for each time that it is not.
	complained bool
}

func newSwitchboard(bindAddress string, ledger *ledger, receive func(*net.TCPConn, int32), changed func(), logger logr.Logger) *switchboard {
	return &switchboard{
		bindAddress: bindAddress, ledger: ledger, receive: receive, changed: changed, logger: logger, opens: newBroadcast(),
		detours: map[types.UID]*knownDetour{}, ports: map[int32]*port{},
	}
}

// replace takes up a change of one EndpointSlice.
func (s *switchboard) replace(old, current *detour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed()
	now := time.Now()
	before, after := old.claims(), current.claims()
	// A slice that was deleted and made again can show as one change.
	sameSlice := old != nil && current != nil && old.uid == current.uid

	for number, claimed := range before {
		if !sameSlice || after[number] != claimed {
			s.ports[number].remove(old.uid, s.detours[old.uid].expectedUntil(now), now)
		}
	}
	if current != nil {
		s.remember(current, now)
		s.opens.notify()
		s.ledger.addDetour(current.workload())
	}
	if old != nil {
		s.ledger.removeDetour(old.workload())
		if !sameSlice {
			delete(s.detours, old.uid)
		}
	}
	for number, claimed := range after {
		if s.ports[number] == nil {
			s.ports[number] = &port{}
		}
		s.ports[number].add(current.uid, claimed)
		s.settle(number, now)
	}
	for number := range before {
		s.settle(number, now)
	}
}

func (s *switchboard) remember(current *detour, now time.Time) {
	known := s.detours[current.uid]
	if known == nil {
		s.detours[current.uid] = &knownDetour{detour: current}
		return
	}
	if known.Open() {
		known.lastOpen = now
	}
	known.detour = current
}

// retry listens on the ports that have rested long enough, or could not be bound before.
func (s *switchboard) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for number, p := range s.ports {
		if p.listener == nil {
			s.settle(number, now)
		}
	}
}

// stopListening is final.
func (s *switchboard) stopListening() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for number := range s.ports {
		s.settle(number, time.Now())
	}
}

// settle opens or closes a port's listener, as its claims say.
func (s *switchboard) settle(number int32, now time.Time) {
	p := s.ports[number]
	_, served := p.owner(now)
	var problem error
	if !served && len(p.current) > 0 {
		problem = errContested
	}
	switch wanted := served && !s.stopped; {
	case wanted && p.listener == nil:
		if p.listener, problem = s.listen(number); problem == nil {
			s.changed()
		}
	case !wanted && p.listener != nil:
		_ = p.listener.Close()
		p.listener = nil
		s.changed()
	}
	if problem != nil && !p.complained {
		for _, claimed := range p.current {
			s.logger.Info("Not listening for a Service", "service", claimed.destination.service.String(), "port", number, "reason", problem.Error())
		}
	}
	p.complained = problem != nil
	if p.spent(now) {
		delete(s.ports, number)
	}
}

func (s *switchboard) listen(number int32) (*net.TCPListener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // Go's default would give each connection a second socket in the kernel.
	listener, err := config.Listen(context.Background(), "tcp", net.JoinHostPort(s.bindAddress, strconv.Itoa(int(number))))
	if err != nil {
		return nil, err
	}
	tcp := listener.(*net.TCPListener)
	go s.accept(tcp, number)
	return tcp, nil
}

func (s *switchboard) accept(listener *net.TCPListener, number int32) {
	for failing := false; ; {
		client, err := listener.AcceptTCP()
		switch {
		case err == nil:
			s.receive(client, number)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			if !failing {
				s.logger.Error(err, "Cannot accept connections; retrying", "port", number)
			}
			time.Sleep(acceptPause)
		}
		failing = err != nil
	}
}

// route returns what a port stands for. It is open if the Service leads here, or did so lately.
func (s *switchboard) route(number int32) (_ claim, open, served bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, now := s.ports[number], time.Now()
	if p == nil {
		return claim{}, false, false
	}
	for uid := range p.current {
		open = open || now.Before(s.detours[uid].expectedUntil(now))
	}
	owner, served := p.owner(now)
	return owner, open && served, served
}

// awaitOpening reports whether the port is open for what was called within openingGrace.
func (s *switchboard) awaitOpening(number int32, called claim) bool {
	for timeUp := time.After(openingGrace); ; {
		opened := s.opens.next()
		if owner, open, _ := s.route(number); open {
			return owner == called
		}
		select {
		case <-opened:
		case <-timeUp:
			return false
		}
	}
}

// lists reports whether any detour leads to one of these addresses.
func (s *switchboard) lists(addresses []net.IP) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.detours {
		for _, endpoint := range d.Wakers {
			if len(endpoint.Addresses) > 0 && slices.ContainsFunc(addresses, net.ParseIP(endpoint.Addresses[0]).Equal) {
				return true
			}
		}
	}
	return false
}

// detourState is how one detour stands in this waker.
type detourState struct {
	uid      types.UID
	workload workload
	service  string
	// listening is in ascending order, and unserved counts the other ports.
	listening []int32
	unserved  int
	usage     usage
}

// states returns every detour's state, but for its usage.
func (s *switchboard) states() []detourState {
	s.mu.Lock()
	defer s.mu.Unlock()
	states := make([]detourState, 0, len(s.detours))
	for _, d := range s.detours {
		state := detourState{uid: d.uid, workload: d.workload(), service: d.Service}
		for _, p := range d.Ports {
			if s.ports[p.Number].listener != nil {
				state.listening = append(state.listening, p.Number)
			} else {
				state.unserved++
			}
		}
		slices.Sort(state.listening)
		states = append(states, state)
	}
	return states
}
