package main

// Simulated pods have addresses but no network. This file stands in for one, on loopback.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/test/harness"
)

const loopback = "127.0.0.1"

// dialPod returns a connection on which this process answers for the ready pod that has an address.
func dialPod(ctx context.Context, cluster *harness.Cluster, address netip.Addr) (*net.TCPConn, error) {
	var pods corev1.PodList
	if err := cluster.Client.List(ctx, &pods, client.MatchingFields{"status.podIP": address.String()}); err != nil {
		return nil, err
	}
	if len(pods.Items) == 0 || !harness.PodReady(&pods.Items[0]) {
		return nil, fmt.Errorf("no ready pod has the address %s", address)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		ReadHeaderTimeout: patience,
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Hello from pod ", pods.Items[0].Name) }),
		ConnState:         func(net.Conn, http.ConnState) { _ = listener.Close() }, // It is for one connection.
	}
	go func() { _ = server.Serve(listener) }() // It ends with the listener.
	return net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
}

// wakerPort reads the Service's EndpointSlices as a proxy does, and returns the port on the waker to which they lead.
func wakerPort(ctx context.Context, api client.Client) (int32, error) {
	var all discoveryv1.EndpointSliceList
	if err := api.List(ctx, &all, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: workload}); err != nil {
		return 0, err
	}
	for i := range all.Items {
		if detour, err := wire.ReadDetour(&all.Items[i]); err == nil && detour.Open() {
			return detour.Ports[0].Number, nil
		}
	}
	return 0, errors.New("the Service does not lead to the waker")
}

// answer is what became of a request.
type answer struct {
	status, body string
	took         time.Duration
	err          error
}

// request sends one HTTP request to the sleeping workload's Service, in the background.
func (s *stage) request() <-chan answer {
	answered := make(chan answer, 1)
	if s.err == nil {
		go func() { answered <- ask(s.ctx, s.cluster.Client) }()
	}
	return answered
}

func ask(ctx context.Context, api client.Client) answer {
	port, err := wakerPort(ctx, api)
	if err != nil {
		return answer{err: err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(loopback, strconv.Itoa(int(port))), nil)
	if err != nil {
		return answer{err: err}
	}
	sent := time.Now()
	response, err := (&http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{status: response.Status, body: string(body), took: time.Since(sent), err: err}
}

// showAnswer waits for the answer to a request, and fails the story if there is none.
func (s *stage) showAnswer(answered <-chan answer) {
	if s.err != nil {
		return
	}
	got := <-answered
	if got.err != nil {
		s.err = fmt.Errorf("the request was lost: %w", got.err)
	}
	s.say(fmt.Sprintf("After %s the request has its answer, and the waker is out of the path:\n\n  %s: %s", got.took.Round(100*time.Millisecond), got.status, got.body))
}
