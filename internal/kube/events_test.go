package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"evenkeel.dev/evenkeel/internal/event"
)

// eventServer notes the messages of the Events that reach it, and answers with each as the API server does.
type eventServer struct {
	mu   sync.Mutex
	sent []string
}

func (s *eventServer) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	var told corev1.Event
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &told); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, told.Message)
	return &http.Response{
		StatusCode: http.StatusCreated, Header: http.Header{"Content-Type": {runtime.ContentTypeProtobuf}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}

func TestALeaderSendsNoEventOnceItsLeaseHasRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, fence := &eventServer{}, NewFence(slowLock{}, 10*time.Second)
		if err := fence.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"}); err != nil {
			t.Fatal(err)
		}
		events, err := NewEvents(&Cluster{Config: &rest.Config{QPS: -1}, HTTP: &http.Client{Transport: fenced{server}}})
		if err != nil {
			t.Fatal(err)
		}
		everywhere, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { events.Run(everywhere) })
		leading, web := fence.Guard(everywhere), corev1.ObjectReference{Namespace: "shop", Name: "web", UID: "web"}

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
