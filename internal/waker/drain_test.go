package waker

import (
	"net"
	"net/http"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/kube"
)

func TestAWakerThatStopsLosesNothing(t *testing.T) {
	const delay = 300 * time.Millisecond
	s := newStage(t, func(o *Options) { o.DrainDelay, o.ShutdownTimeout = delay, 2*patience })
	web := s.add("web")
	clients := []net.Conn{call(t, web)}
	s.awaitCounts(web, 1, 0)

	s.terminate()
	eventually(t, "the stream to say so", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.draining
	})
	if code, _ := s.get("/readyz"); code != http.StatusServiceUnavailable {
		t.Errorf("/readyz gives %d", code)
	}
	// The delay does not run while the Service still leads here.
	time.Sleep(2 * delay)
	clients = append(clients, call(t, web))
	s.awaitCounts(web, 2, 0)

	unlisted := time.Now()
	web = s.relist(web, "127.0.0.2")
	eventually(t, "the port to close", func() bool { return len(s.told(web).Ports) == 0 })
	if took := time.Since(unlisted); took < delay {
		t.Errorf("it accepted for only %s more", took)
	}
	expectNotListening(t, web)

	s.ready(web, startPod(t, 0, echo))
	for _, client := range clients {
		send(t, client, "request")
		expect(t, client, "request")
		if kube.Closed(s.exited) {
			t.Error("it has exited with a connection open")
		}
		_ = client.Close()
	}
	eventually(t, "it to exit", func() bool { return kube.Closed(s.exited) })
}

func TestTheShutdownTimeoutEndsWhatIsLeft(t *testing.T) {
	s := newStage(t, func(o *Options) { o.ShutdownTimeout = 100 * time.Millisecond })
	asleep, awake := s.add("asleep"), s.add("awake")
	s.ready(awake, startPod(t, 0, echo))
	held, joined := call(t, asleep), call(t, awake)
	s.awaitCounts(asleep, 1, 0)
	s.awaitCounts(awake, 0, 1)
	s.terminate()
	expectReset(t, held)
	expectReset(t, joined)
	eventually(t, "it to exit", func() bool { return kube.Closed(s.exited) })
}
