package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/waker/wire"
)

const (
	namespace = "default"
	// answerTimeout is longer than a waker holds a connection.
	answerTimeout = 3 * time.Minute
)

const appManifests = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
  annotations:
    evenkeel.dev/minReplicas: "0"
    evenkeel.dev/maxReplicas: "1"
    evenkeel.dev/wakeOnRequest: %[1]s
    evenkeel.dev/idleAfter: %[2]s
    cpu.evenkeel.dev/targetAverageUtilization: "70"
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {%[3]s}}
    spec:
      containers: [{name: app, image: "app:1", ports: [{containerPort: 8000}], resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{name: http, port: 80, targetPort: 8000}]}`

// applyApp makes a Deployment that wakes on request, and its Service. Its pods' annotations are written as YAML.
func (b *bench) applyApp(ctx context.Context, name string, idleAfter time.Duration, podAnnotations string) error {
	return b.cluster.TryApply(ctx, namespace, fmt.Sprintf(appManifests, name, idleAfter, podAnnotations))
}

// awaitDetour returns the address to which a proxy would send a Service's connections, once that is the waker's.
func (b *bench) awaitDetour(ctx context.Context, service string) (address string, err error) {
	err = measure.Until(ctx, "the Service "+service+" to lead to the waker", func() (bool, error) {
		var found discoveryv1.EndpointSliceList
		err := b.cluster.Client.List(ctx, &found, client.InNamespace(namespace),
			client.MatchingLabels{discoveryv1.LabelServiceName: service, discoveryv1.LabelManagedBy: wire.Manager})
		if err != nil || len(found.Items) == 0 {
			return false, err
		}
		detour, err := wire.ReadDetour(&found.Items[0])
		if err != nil || !detour.Open() {
			return false, err
		}
		address = net.JoinHostPort(detour.Wakers[0].Addresses[0], strconv.Itoa(int(detour.Ports[0].Number)))
		return true, nil
	})
	return address, err
}

// request connects and sends a request. The connection stays open after the answer.
func request(address string) (net.Conn, error) {
	conn, err := net.DialTimeout("tcp", address, answerTimeout)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: app\r\n\r\n"); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// awaitAnswer returns when the first byte came of an answer that says OK.
func awaitAnswer(conn net.Conn) (time.Time, error) {
	if err := conn.SetReadDeadline(time.Now().Add(answerTimeout)); err != nil {
		return time.Time{}, err
	}
	reader := bufio.NewReader(conn)
	if _, err := reader.Peek(1); err != nil {
		return time.Time{}, err
	}
	first := time.Now()
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return first, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return first, fmt.Errorf("the answer is %s", response.Status)
	}
	return first, nil
}
