package waker

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

func TestABurstOfRequestsPassesWithTheDefaults(t *testing.T) {
	for name, start := range map[string]func(http.Handler) *httptest.Server{"plain": httptest.NewServer, "TLS": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			const requests = 1000
			s := newStage(t)
			web := s.add("web")
			server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }))
			defer server.Close()
			client := server.Client()
			client.Timeout = 2 * patience
			transport := client.Transport.(*http.Transport)
			transport.DisableKeepAlives = true
			transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, loopback(web.Ports[0].Number).String())
			}
			var group errgroup.Group
			for i := range requests {
				group.Go(func() error {
					path := fmt.Sprintf("/%d", i)
					response, err := client.Get(server.URL + path)
					if err != nil {
						return err
					}
					defer response.Body.Close()
					if body, err := io.ReadAll(response.Body); err != nil || string(body) != path {
						return errors.Join(fmt.Errorf("%s was answered with %q", path, body), err)
					}
					return nil
				})
			}
			s.awaitCounts(web, requests, 0)
			s.ready(web, server.Listener.Addr().(*net.TCPAddr).AddrPort())
			if err := group.Wait(); err != nil {
				t.Error(err)
			}
			s.awaitOutcome(web, outcomeJoined, requests)
			s.awaitCounts(web, 0, 0)
		})
	}
}

func TestTheServerMaySpeakFirst(t *testing.T) {
	s := newStage(t)
	db := s.add("db")
	client := call(t, db)
	s.awaitCounts(db, 1, 0)
	s.ready(db, startPod(t, 0, func(conn *net.TCPConn) {
		say("hello")(conn)
		echo(conn)
	}))
	expect(t, client, "hello")
	send(t, client, "query")
	expect(t, client, "query")
	s.awaitCounts(db, 0, 1)
}

func TestMoreThanTheBuffersHoldPassesUnchanged(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	client, sent := call(t, web), make([]byte, 16<<20)
	_, _ = rand.Read(sent)
	go func() { // A failure shows in what comes back.
		_, _ = client.Write(sent)
		_ = client.CloseWrite()
	}()
	s.awaitCounts(web, 1, 0)
	s.ready(web, startPod(t, 0, echo))
	if got := readAll(t, client); !bytes.Equal([]byte(got), sent) {
		t.Errorf("%d bytes came back, and differ from the %d sent", len(got), len(sent))
	}
}

func TestAHalfCloseOfThePodIsPassedOn(t *testing.T) {
	s := newStage(t)
	web, heard := s.add("web"), make(chan string, 1)
	s.ready(web, startPod(t, 0, func(conn *net.TCPConn) {
		_ = conn.CloseWrite()
		text, _ := io.ReadAll(conn)
		heard <- string(text)
	}))
	client := call(t, web)
	readAll(t, client)
	send(t, client, "still here")
	_ = client.Close()
	if got := <-heard; got != "still here" {
		t.Errorf("the pod heard %q", got)
	}
	s.awaitCounts(web, 0, 0)
}

func TestAResetOfThePodIsPassedOn(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	s.ready(web, startPod(t, 0, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1))
		reset(conn)
	}))
	client := call(t, web)
	s.awaitCounts(web, 0, 1)
	send(t, client, "x")
	expectReset(t, client)
	s.awaitCounts(web, 0, 0)
}

func TestAClientThatGivesUpIsDroppedAndOneThatHalfClosesIsNot(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	patient, silent, aborting := call(t, web), call(t, web), call(t, web)
	send(t, patient, "request")
	send(t, aborting, "request")
	s.awaitCounts(web, 3, 0)
	if err := errors.Join(patient.CloseWrite(), silent.Close()); err != nil {
		t.Fatal(err)
	}
	reset(aborting)
	s.awaitOutcome(web, outcomeAbandoned, 2)
	s.awaitCounts(web, 1, 0)

	s.ready(web, startPod(t, 0, echo))
	if got := readAll(t, patient); got != "request" {
		t.Errorf("the answer is %q", got)
	}
}

func TestEachPortLeadsOnlyToItsOwnPods(t *testing.T) {
	s := newStage(t)
	web, other := newDetour("web", freePort(t)), newDetour("web", freePort(t))
	web.Ports = append(web.Ports, wire.Port{Name: "admin", Number: freePort(t)})
	other.uid, other.Namespace = "other", "bank"
	want := map[int32]string{}
	for _, d := range []*detour{web, other} {
		s.cluster.replace(nil, d)
		for _, port := range d.Ports {
			want[port.Number] = d.Namespace + " " + port.Name
			to := destination{port: port.Name}
			to.service.Namespace, to.service.Name = d.Namespace, d.Service
			s.cluster.setPods(to, startPod(t, 0, say(want[port.Number])))
		}
	}
	if n := s.cluster.watches(); n != 0 {
		t.Errorf("%d watches of pods before any connection", n)
	}
	for port, name := range want {
		client, err := dial(t, port)
		if err != nil {
			t.Fatal(err)
		}
		if got := readAll(t, client); got != name {
			t.Errorf("the port for %q led to %q", name, got)
		}
	}
}

func TestConnectionsAreSpreadOverThePodsThatAnswer(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	s.ready(web, startPod(t, 0, say("a")), loopback(freePort(t)), startPod(t, 0, say("b")))
	answers := map[string]int{}
	for range 40 {
		answers[readAll(t, call(t, web))]++
	}
	if answers["a"] < 10 || answers["b"] < 10 || len(answers) != 2 {
		t.Errorf("the answers were %v", answers)
	}
}

func TestAPodThatIsNotYetListeningIsTriedAgain(t *testing.T) {
	var dials atomic.Int32
	s := newStage(t, func(o *Options) {
		dial := o.Dial
		o.Dial = func(ctx context.Context, pod netip.AddrPort) (*net.TCPConn, error) {
			defer dials.Add(1)
			return dial(ctx, pod)
		}
	})
	web, port := s.add("web"), freePort(t)
	s.ready(web, loopback(port))
	client := call(t, web)
	eventually(t, "three dials", func() bool { return dials.Load() >= 3 })
	startPod(t, port, say("late"))
	expect(t, client, "late")
}

func TestAPodThatHangsHoldsUpOnlyAFewConnections(t *testing.T) {
	hanging := loopback(freePort(t))
	var now atomic.Int32
	s := newStage(t, func(o *Options) {
		dial := o.Dial
		o.Dial = func(ctx context.Context, pod netip.AddrPort) (*net.TCPConn, error) {
			if pod != hanging {
				return dial(ctx, pod)
			}
			defer now.Add(-1)
			if n := now.Add(1); n > dialsAtOnce {
				t.Errorf("%d dials of one pod at once", n)
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}
	})
	web := s.add("web")
	var clients []net.Conn
	for range 3 * dialsAtOnce {
		clients = append(clients, call(t, web))
	}
	s.awaitCounts(web, len(clients), 0)
	s.ready(web, hanging)
	s.ready(web, hanging, startPod(t, 0, say("fine")))
	for _, client := range clients {
		expect(t, client, "fine")
	}
}
