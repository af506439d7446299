package waker

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/waker/wire"
)

func TestAWakerSaysNothingUntilItHasReadTheCluster(t *testing.T) {
	s := newUnsyncedStage(t)
	healthy, _ := s.get("/healthz")
	if ready, _ := s.get("/readyz"); healthy != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("/healthz gives %d and /readyz %d", healthy, ready)
	}
	err := wire.Follow(t.Context(), s.status, func(report wire.Report) { t.Fatalf("it reports %+v", report) })
	if !strings.Contains(err.Error(), "503") {
		t.Errorf("the stream ends with %v", err)
	}
	s.sync()
	if ready, _ := s.get("/readyz"); ready != http.StatusOK {
		t.Errorf("/readyz gives %d", ready)
	}
}

func TestAStreamBeginsWithEverythingAndThenOnlyBeats(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	call(t, web)
	s.awaitCounts(web, 1, 0)

	ctx, cancel := context.WithCancel(t.Context())
	var reports []wire.Report
	err := wire.Follow(ctx, s.status, func(report wire.Report) {
		if reports = append(reports, report); len(reports) == 2 {
			cancel()
		}
	})
	if len(reports) < 2 || len(reports[0].Detours) != 1 || reports[0].Detours[0].IdleMillis == nil {
		t.Fatalf("the reports are %+v (%v)", reports, err)
	}
	reports[0].Detours[0].IdleMillis = nil
	want := []wire.Report{{Detours: []wire.Status{{UID: web.uid, Ports: []int32{web.Ports[0].Number}, Held: 1}}}, {}}
	if diff := cmp.Diff(want, reports[:2]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNewsHasUseAndWhatIsGone(t *testing.T) {
	now := time.Unix(1e9, 0)
	var f follower
	f.news([]detourState{{uid: "used"}, {uid: "same"}, {uid: "gone"}}, now)
	got := f.news([]detourState{{uid: "used", usage: usage{lastUsed: now.Add(-time.Second)}}, {uid: "same"}}, now)
	want := wire.Report{Detours: []wire.Status{{UID: "used", IdleMillis: new(int64(1000))}}, Gone: []types.UID{"gone"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBytesCountAsUse(t *testing.T) {
	s := newStage(t)
	web := s.add("web")
	s.ready(web, startPod(t, 0, echo))
	client := call(t, web)
	s.awaitCounts(web, 0, 1)
	before := s.told(web).IdleMillis
	send(t, client, "x")
	// Each Status that is received has a pointer of its own, and one is sent only if something has changed.
	eventually(t, "a further report", func() bool { return s.told(web).IdleMillis != before })
}

func TestANewFollowerTakesThePlaceOfTheOldest(t *testing.T) {
	s := newUnsyncedStage(t)
	s.sync()
	ended := make(chan int, maxStreams+1)
	for i := range maxStreams + 1 {
		reports := newBroadcast()
		first := reports.next()
		go func() {
			_ = wire.Follow(t.Context(), s.status, func(wire.Report) { reports.notify() })
			reports.notify()
			ended <- i
		}()
		<-first
	}
	eventually(t, "a stream to end", func() bool { return len(ended) > 0 })
	if i := <-ended; i != 0 {
		t.Errorf("stream %d has ended", i)
	}
}
