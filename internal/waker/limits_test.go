package waker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
)

func TestAWorkloadAtItsLimitHarmsNoOther(t *testing.T) {
	s := newStage(t, func(o *Options) { o.MaxConnections = 2 })
	web, other := s.add("web"), s.add("other")
	admin := newDetour("admin", freePort(t))
	admin.Workload = web.Workload
	s.cluster.replace(nil, admin)

	first, _ := call(t, web), call(t, web)
	s.awaitCounts(web, 2, 0)
	expectTurnedAway(t, web)
	expectTurnedAway(t, admin)
	call(t, other)
	s.awaitCounts(other, 1, 0)

	// Joined connections count too, until they end.
	s.ready(web, startPod(t, 0, echo))
	s.awaitCounts(web, 0, 2)
	expectTurnedAway(t, web)
	s.awaitOutcome(web, outcomeOverLimit, 3)
	_ = first.Close()
	s.awaitCounts(web, 0, 1)
	call(t, web)
	s.awaitCounts(web, 0, 2)
}

func TestFloodedWorkloadsLeaveRoomForAnother(t *testing.T) {
	l := newLedger(DefaultOptions(), func() {}, logr.Discard())
	var tickets []*ticket
	for range DefaultOptions().MaxTotalConnections {
		for i := range 11 {
			if ticket, admitted := l.admit(workload{"flood", fmt.Sprint(i)}, "web"); admitted {
				tickets = append(tickets, ticket)
			}
		}
	}
	if len(tickets) != 11000 {
		t.Errorf("eleven workloads got %d connections, want a twelfth of the total each", len(tickets))
	}
	newcomer, admitted := l.admit(workload{"shop", "web"}, "web")
	if !admitted {
		t.Fatal("a twelfth workload is refused")
	}
	for _, ticket := range append(tickets, newcomer) {
		ticket.drop(outcomeAbandoned)
	}
	if l.total != 0 || len(l.accounts) != 0 {
		t.Errorf("%d connections and %d accounts are left", l.total, len(l.accounts))
	}
}

func TestAWaitEnds(t *testing.T) {
	const maxWait = 200 * time.Millisecond
	s := newStage(t, func(o *Options) { o.MaxWait = maxWait })
	noPod, deafPod := s.add("web"), s.add("deaf")
	s.ready(deafPod, loopback(freePort(t)))
	for _, d := range []*detour{noPod, deafPod} {
		began := time.Now()
		expectTurnedAway(t, d)
		if waited := time.Since(began); waited < maxWait {
			t.Errorf("%s: the connection was held for only %s", d.Service, waited)
		}
		s.awaitOutcome(d, outcomeTimedOut, 1)
		s.awaitCounts(d, 0, 0)
	}
}

func TestPodsAreWatchedOnlyWhileTheyAreCalled(t *testing.T) {
	cluster := newFakeCluster()
	l := newLobby(t.Context(), cluster, nil, time.Minute)
	q := l.queueFor(destination{port: "http"})
	eventually(t, "the watch to begin", func() bool { return cluster.watches() == 1 })
	if l.sweep(time.Now()); l.queueFor(destination{port: "http"}) != q {
		t.Error("a queue that was just used is gone")
	}
	l.sweep(time.Now().Add(2 * watchLinger))
	eventually(t, "the watch to end", func() bool { return cluster.watches() == 0 })
}

func TestUnusableFlagsAreNamed(t *testing.T) {
	for _, arg := range []string{
		"--watch-namespace=a,b", "--bind-address=127.0.0.1:80", "--status-port=0", "--status-port=10000", "--max-connections=0",
		"--max-total-connections=3999", "--max-wait=0s", "--drain-delay=-1s", "--shutdown-timeout=1s",
	} {
		options, flags := DefaultOptions(), pflag.NewFlagSet("", pflag.ContinueOnError)
		options.AddFlags(flags)
		if err := options.Validate(); err != nil {
			t.Fatal(err)
		}
		if err := flags.Parse([]string{arg}); err != nil {
			t.Fatal(err)
		}
		name, _, _ := strings.Cut(arg, "=")
		if err := options.Validate(); err == nil || !strings.HasPrefix(err.Error(), name+" ") {
			t.Errorf("%s gives %v", arg, err)
		}
	}
}
