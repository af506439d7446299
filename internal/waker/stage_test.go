package waker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

// patience is how long a test waits for what must happen. It is only reached by a failure.
const patience = time.Minute

// fakeCluster is a directory that a test writes to.
type fakeCluster struct {
	// sync lets the first listing end, and replace is set before ready is closed.
	sync, ready chan struct{}
	replace     func(old, current *detour)

	mu       sync.Mutex
	pods     map[destination][]netip.AddrPort
	watchers map[destination]func([]netip.AddrPort)
}

func newFakeCluster() *fakeCluster {
	return &fakeCluster{
		sync: make(chan struct{}), ready: make(chan struct{}),
		pods: map[destination][]netip.AddrPort{}, watchers: map[destination]func([]netip.AddrPort){},
	}
}

func (c *fakeCluster) watchDetours(_ context.Context, replace func(old, current *detour), synced func()) {
	<-c.sync
	c.replace = replace
	synced()
	close(c.ready)
}

func (c *fakeCluster) watchPods(ctx context.Context, to destination, changed func([]netip.AddrPort)) {
	c.mu.Lock()
	c.watchers[to] = changed
	changed(c.pods[to])
	c.mu.Unlock()
	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.watchers, to)
}

func (c *fakeCluster) setPods(to destination, pods ...netip.AddrPort) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pods[to] = pods
	if changed := c.watchers[to]; changed != nil {
		changed(pods)
	}
}

func (c *fakeCluster) watches() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.watchers)
}

// stage is a waker on loopback, and a follower of its stream.
type stage struct {
	t       *testing.T
	cluster *fakeCluster
	status  string
	// terminate stands for SIGTERM, and exited is closed when the waker has ended.
	terminate context.CancelFunc
	exited    chan struct{}

	mu       sync.Mutex
	statuses map[types.UID]wire.Status
	draining bool
}

func newStage(t *testing.T, edits ...func(*Options)) *stage {
	s := newUnsyncedStage(t, edits...)
	s.sync()
	go func() { _ = wire.Follow(t.Context(), s.status, s.receive) }() // It ends with the waker or the test.
	return s
}

func newUnsyncedStage(t *testing.T, edits ...func(*Options)) *stage {
	t.Parallel()
	options := DefaultOptions()
	options.BindAddress, options.DrainDelay, options.ShutdownTimeout = "127.0.0.1", 0, 0
	for _, edit := range edits {
		edit(&options)
	}
	listener := listenAt(t, 0)
	ctx, terminate := context.WithCancel(t.Context())
	s := &stage{
		t: t, cluster: newFakeCluster(), status: listener.Addr().String(),
		terminate: terminate, exited: make(chan struct{}), statuses: map[types.UID]wire.Status{},
	}
	go func() {
		defer close(s.exited)
		if err := serve(ctx, options, s.cluster, listener); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-s.exited })
	return s
}

func (s *stage) sync() {
	close(s.cluster.sync)
	<-s.cluster.ready
}

func (s *stage) receive(report wire.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, status := range report.Detours {
		s.statuses[status.UID] = status
	}
	maps.DeleteFunc(s.statuses, func(uid types.UID, _ wire.Status) bool { return slices.Contains(report.Gone, uid) })
	s.draining = report.Draining
}

// told returns what the stream last said of a detour.
func (s *stage) told(d *detour) wire.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.statuses[d.uid]
}

func (s *stage) awaitCounts(d *detour, held, joined int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%d held and %d joined", held, joined), func() bool {
		status := s.told(d)
		return status.Held == held && status.Joined == joined
	})
}

func (s *stage) get(path string) (code int, body string) {
	s.t.Helper()
	response, err := http.Get("http://" + s.status + path)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func (s *stage) awaitOutcome(d *detour, how outcome, count int) {
	s.t.Helper()
	line := fmt.Sprintf("evenkeel_waker_outcomes_total{namespace=%q,outcome=%q,workload=%q} %d\n", d.Namespace, how, d.Workload, count)
	eventually(s.t, line, func() bool {
		_, page := s.get("/metrics")
		return strings.Contains(page, line)
	})
}

// add gives a Service and its workload an open detour with one port.
func (s *stage) add(service string) *detour {
	d := newDetour(service, freePort(s.t))
	s.cluster.replace(nil, d)
	return d
}

// relist changes the wakers that a detour leads to. With none, it closes.
func (s *stage) relist(d *detour, addresses ...string) *detour {
	changed := *d
	changed.Wakers = endpoints(addresses...)
	s.cluster.replace(d, &changed)
	return &changed
}

// ready makes these the pods behind a detour's first port.
func (s *stage) ready(d *detour, pods ...netip.AddrPort) {
	s.cluster.setPods(d.claims()[d.Ports[0].Number].destination, pods...)
}

func newDetour(service string, port int32) *detour {
	return &detour{uid: types.UID(service), Detour: wire.Detour{
		Namespace: "shop", Service: service, Workload: "Deployment/" + service,
		Ports: []wire.Port{{Name: "http", Number: port}}, Wakers: endpoints("127.0.0.1"),
	}}
}

func endpoints(addresses ...string) (all []discoveryv1.Endpoint) {
	for _, address := range addresses {
		all = append(all, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	return all
}

var (
	firstTestPort = wire.FirstPort + rand.Int32N(19000)
	portsTried    atomic.Int32
)

// freePort returns one that the kernel will not give to a client meanwhile.
func freePort(t *testing.T) int32 {
	t.Helper()
	for range 100 {
		port := firstTestPort + portsTried.Add(1)
		if listener, err := net.Listen("tcp", loopback(port).String()); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func loopback(port int32) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(port))
}

func listenAt(t *testing.T, port int32) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(loopback(port)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// startPod serves each connection and closes it.
func startPod(t *testing.T, port int32, serve func(*net.TCPConn)) netip.AddrPort {
	listener := listenAt(t, port)
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).AddrPort()
}

func echo(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }

func say(text string) func(*net.TCPConn) {
	return func(conn *net.TCPConn) { _, _ = io.WriteString(conn, text) }
}

func dial(t *testing.T, port int32) (*net.TCPConn, error) {
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(loopback(port)))
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

// call connects to a detour's first port.
func call(t *testing.T, d *detour) *net.TCPConn {
	t.Helper()
	conn, err := dial(t, d.Ports[0].Number)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, conn net.Conn) string {
	t.Helper()
	text, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q (%v), want %q", got, err, want)
	}
}

func expectReset(t *testing.T, conn net.Conn) {
	t.Helper()
	if text, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Fatalf("read %q (%v), want a reset", text, err)
	}
}

// expectTurnedAway takes a reset that is quick enough to fail the dial, too.
func expectTurnedAway(t *testing.T, d *detour) {
	t.Helper()
	conn, err := dial(t, d.Ports[0].Number)
	if err == nil {
		expectReset(t, conn)
	} else if !errors.Is(err, syscall.ECONNRESET) {
		t.Fatal(err)
	}
}

func expectNotListening(t *testing.T, d *detour) {
	t.Helper()
	if _, err := dial(t, d.Ports[0].Number); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatalf("a dial gives %v, want a refusal", err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
