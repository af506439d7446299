package wake_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// The network namespace is the tests' own, so these ports are free.
var entryPoints = map[string]string{"http": "127.0.0.1:8000", "https": "127.0.0.1:8443"}

const traefikAPI = "127.0.0.1:8090"

// traefik is shared by the tests, and ends with this process.
var traefik struct {
	once sync.Once
	err  error
}

// needTraefik starts it with its default settings: no retries and no health checks, which would hide a request that was sent to the wrong place.
func needTraefik(t *testing.T) {
	t.Helper()
	needIsolation(t)
	binary := harness.Program(t, "traefik")
	traefik.once.Do(func() {
		if traefik.err = cluster.TryApply(context.Background(), "default", `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main}, spec: {gatewayClassName: traefik, listeners: [
  {name: http, protocol: HTTP, port: 8000, allowedRoutes: {namespaces: {from: All}}},
  {name: tls, protocol: TLS, port: 8443, tls: {mode: Passthrough}, allowedRoutes: {namespaces: {from: All}}}]}}`); traefik.err != nil {
			return
		}
		_, traefik.err = cluster.StartPeer("traefik", []string{"KUBECONFIG=" + cluster.Kubeconfig}, binary, "--global.checkNewVersion=false",
			"--entryPoints.http.address="+entryPoints["http"], "--entryPoints.tls.address="+entryPoints["https"], "--providers.kubernetesGateway",
			"--api.insecure", "--entryPoints.traefik.address="+traefikAPI)
	})
	must(t, traefik.err)
}

// traefikHasDropped checks that Traefik no longer sends to an address.
func traefikHasDropped(ip string) error {
	response, err := http.Get("http://" + traefikAPI + "/api/rawdata")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	routes, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || strings.Contains(string(routes), ip+":")) {
		err = fmt.Errorf("Traefik (%s) still sends to %s", response.Status, ip)
	}
	return err
}

func (a *app) host() string { return a.Namespace + ".example.com" }

// route leads the app's host name to its Service: plain requests by HTTP, and TLS untouched.
func (a *app) route() {
	a.t.Helper()
	a.apply(fmt.Sprintf(`
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {
  parentRefs: [{namespace: default, name: main, sectionName: http}], hostnames: [%[1]s], rules: [{backendRefs: [{name: web, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TLSRoute, metadata: {name: web}, spec: {
  parentRefs: [{namespace: default, name: main, sectionName: tls}], hostnames: [%[1]s], rules: [{backendRefs: [{name: web, port: 443}]}]}}`, a.host()))
}

// get sends one request through Traefik on a connection of its own, and checks that one of the app's pods has answered.
func (a *app) get(scheme string) error {
	visitor := &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, entryPoints[scheme])
		},
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}},
	}}
	response, err := visitor.Get(scheme + "://" + a.host())
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if state := response.TLS; state != nil && state.PeerCertificates[0].Subject.CommonName != "sandbox pod" {
		return fmt.Errorf("TLS ended at %s, and not at the pod", state.PeerCertificates[0].Subject)
	}
	body, err := io.ReadAll(response.Body)
	var answer struct{ Pod string }
	if err == nil && (response.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil || !strings.HasPrefix(answer.Pod, "web-")) {
		err = fmt.Errorf("%s %q", response.Status, body)
	}
	return err
}

// answers checks one request of each kind.
func (a *app) answers() error {
	if err := a.get("http"); err != nil {
		return err
	}
	return a.get("https")
}

// requests is how many a test sends in plain, and again over TLS.
const requests = 1000

// send starts the requests evenly over a period, however long earlier ones take. Its result waits for them, and fails the test if any failed.
func (a *app) send(period time.Duration) (allSucceed func()) {
	var (
		underWay sync.WaitGroup
		mu       sync.Mutex
		failures = map[string][]string{}
	)
	began := time.Now()
	for scheme := range entryPoints {
		for i := range requests {
			underWay.Go(func() {
				time.Sleep(period * time.Duration(i) / requests)
				sent := time.Since(began)
				if err := a.get(scheme); err != nil {
					mu.Lock()
					defer mu.Unlock()
					failures[scheme] = append(failures[scheme], fmt.Sprintf("sent after %s: %v", sent.Round(time.Millisecond), err))
				}
			})
		}
	}
	return func() {
		a.t.Helper()
		underWay.Wait()
		for scheme, failed := range failures {
			a.t.Errorf("%d of %d %s requests failed.\nThe first was %s\nThe last was %s\nEvents: %q", len(failed), requests, scheme, failed[0], failed[len(failed)-1], a.Events(""))
		}
	}
}
