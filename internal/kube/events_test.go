package kube

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/event"
)

// fencedClient notes the messages of the Events that get through the fenced transport.
type fencedClient struct {
	client.Client
	mu   sync.Mutex
	sent []string
}

func (c *fencedClient) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
	if _, err := (fenced{wire{}}).RoundTrip(request); err != errSent { //nolint:bodyclose,errorlint // There is no response, and no wrapping.
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = append(c.sent, object.(*corev1.Event).Message)
	return nil
}

func TestALeaderSendsNoEventOnceItsLeaseHasRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, fence := &fencedClient{}, NewFence(slowLock{}, 10*time.Second)
		if err := fence.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"}); err != nil {
			t.Fatal(err)
		}
		events := NewEvents(&Cluster{Client: server})
		everywhere, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { events.Run(everywhere) })
		leading, web := fence.Guard(everywhere), corev1.ObjectReference{UID: "web"}

		events.Record(leading, web, event.Event{Message: "in time"})
		time.Sleep(15 * time.Second)
		events.Record(leading, web, event.Event{Message: "too late"})
		events.Standing("test").Tell(leading, web, []event.Event{{Message: "a lasting problem, too late"}})
		events.Record(everywhere, web, event.Event{Message: "from any replica"})
		time.Sleep(time.Minute)
		stop()
		running.Wait()
		time.Sleep(eventGrace)

		if want := []string{"in time", "from any replica"}; !slices.Equal(server.sent, want) {
			t.Errorf("sent %q, want %q", server.sent, want)
		}
	})
}
