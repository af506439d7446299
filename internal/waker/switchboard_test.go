package waker

import (
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
)

func (s *stage) addClosed(service string) *detour {
	d := newDetour(service, freePort(s.t))
	d.Wakers = nil
	s.cluster.replace(nil, d)
	return d
}

func TestAClosedDetourWakesNothing(t *testing.T) {
	s := newStage(t)
	web := s.addClosed("web")
	s.ready(web, startPod(t, 0, say("secret")))
	expectTurnedAway(t, web)
	s.awaitOutcome(web, outcomeNotOpen, 1)
	eventually(t, "its port to be reported", func() bool { return len(s.told(web).Ports) == 1 })
	if status := s.told(web); status.IdleMillis != nil || s.cluster.watches() != 0 {
		t.Errorf("it counts as used: %+v", status)
	}
}

func TestAConnectionMayComeJustBeforeItsDetourOpensAndJustAfterItCloses(t *testing.T) {
	s := newStage(t)
	web := s.addClosed("web")
	s.ready(web, startPod(t, 0, say("hello")))
	early := call(t, web)
	time.Sleep(openingGrace / 20) // Most likely it has been accepted by then. It must pass either way.
	web = s.relist(web, "127.0.0.1")
	expect(t, early, "hello")
	expect(t, call(t, s.relist(web)), "hello")
}

func TestADetourThatClosedLongAgoIsClosed(t *testing.T) {
	board := newSwitchboard("127.0.0.1", newLedger(DefaultOptions(), func() {}, logr.Discard()), nil, func() {}, logr.Discard())
	defer board.stopListening()
	opened := newDetour("web", freePort(t))
	closed := *opened
	closed.Wakers = nil
	board.replace(nil, opened)
	board.replace(opened, &closed)
	board.detours[closed.uid].lastOpen = board.detours[closed.uid].lastOpen.Add(-proxyLag)
	board.replace(&closed, &closed) // An edit that leaves it closed does not start the time again.
	if _, open, served := board.route(closed.Ports[0].Number); open || !served {
		t.Errorf("open is %t and served %t", open, served)
	}
}

func TestAContestedPortServesNobody(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	eventually(t, "its port to be reported", func() bool { return len(s.told(web).Ports) == 1 })
	rival := newDetour("rival", web.Ports[0].Number)
	s.cluster.replace(nil, rival)
	expectNotListening(t, web)
	eventually(t, "neither to have a port", func() bool {
		return s.told(rival).UID != "" && len(s.told(rival).Ports)+len(s.told(web).Ports) == 0
	})
	s.cluster.replace(web, nil)
	expectNotListening(t, rival)
	if _, page := s.get("/metrics"); !strings.Contains(page, `evenkeel_waker_ports{state="unserved"} 1`) || strings.Contains(page, web.Workload) {
		t.Errorf("the metrics are:\n%s", page)
	}
}

func TestASliceThatIsMadeAgainKeepsItsPortAndWhatIsHeld(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	client := call(t, web)
	s.awaitCounts(web, 1, 0)
	again := *web
	again.uid = "again"
	s.cluster.replace(web, nil)
	expectNotListening(t, web)
	s.cluster.replace(nil, &again)
	call(t, &again)
	s.awaitCounts(&again, 2, 0)
	eventually(t, "the first to be gone", func() bool { return s.told(web).UID == "" })
	s.ready(web, startPod(t, 0, say("hello")))
	expect(t, client, "hello")
}

func TestAPortThatIsInUseIsTakenOnceItIsFree(t *testing.T) {
	s := newStage(t)
	web := newDetour("web", freePort(t))
	squatter := listenAt(t, web.Ports[0].Number)
	s.cluster.replace(nil, web)
	eventually(t, "a report", func() bool { return s.told(web).UID != "" })
	if ports := s.told(web).Ports; len(ports) > 0 {
		t.Errorf("it reports the ports %v", ports)
	}
	_ = squatter.Close()
	eventually(t, "its port to be reported", func() bool { return len(s.told(web).Ports) == 1 })
}

func TestWhomAPortServes(t *testing.T) {
	now := time.Unix(1e9, 0)
	a, b := claim{destination: destination{port: "a"}}, claim{destination: destination{port: "b"}}
	open, closed := now.Add(proxyLag), time.Time{}
	for name, c := range map[string]struct {
		history func(*claims)
		// The zero claim is nobody.
		atOnce, later claim
	}{
		"one claim":                       {func(c *claims) { c.add("1", a) }, a, a},
		"a copy":                          {func(c *claims) { c.add("1", a); c.add("2", a) }, a, a},
		"two claims":                      {func(c *claims) { c.add("1", a); c.add("2", b) }, claim{}, claim{}},
		"after two":                       {func(c *claims) { c.add("1", a); c.add("2", b); c.remove("2", closed, now) }, claim{}, a},
		"made again":                      {func(c *claims) { c.add("1", a); c.remove("1", open, now); c.add("2", a) }, a, a},
		"taken over from an open detour":  {func(c *claims) { c.add("1", a); c.remove("1", open, now); c.add("2", b) }, claim{}, b},
		"taken over from a closed detour": {func(c *claims) { c.add("1", a); c.remove("1", closed, now); c.add("2", b) }, b, b},
		"taken over, and then made again": {func(c *claims) {
			c.add("1", a)
			c.remove("1", open, now)
			c.add("2", b)
			c.remove("2", open, now)
			c.add("3", b)
		}, claim{}, b},
	} {
		var port claims
		c.history(&port)
		for at, want := range map[time.Time]claim{now: c.atOnce, now.Add(proxyLag): c.later} {
			if got, served := port.owner(at); got != want || served != (want != claim{}) {
				t.Errorf("%s: after %s it serves %v (%t), want %v", name, at.Sub(now), got, served, want)
			}
		}
	}
}
