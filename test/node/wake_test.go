package node_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/waker/wire"
	"evenkeel.dev/evenkeel/test/harness"
)

const (
	idleAfter = "evenkeel.dev/idleAfter"
	// wakingRequests is how many each case sends in plain, and again over TLS.
	wakingRequests = 1000
)

// sleepyApp wakes on request, and stays awake until it is told to sleep.
type sleepyApp struct {
	*app
	clusterIP string
	visitor   *http.Client
}

// deploySleepy starts a pod that takes 20 s to be ready, and goes on serving for preStop seconds once it is deleted.
func deploySleepy(t *testing.T, preStop int) *sleepyApp {
	t.Helper()
	a := &sleepyApp{app: newApp(t)}
	a.visitor = &http.Client{Timeout: 4 * time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: a.addCertificate(), ServerName: "web", CurvePreferences: []tls.CurveID{tls.X25519}},
	}}
	lifecycle := "{}"
	if preStop > 0 {
		lifecycle = fmt.Sprintf("{preStop: {sleep: {seconds: %d}}}", preStop)
	}
	// Under emulation, even an idle pod uses much CPU.
	cluster.Apply(t, a.Namespace, `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [
  {name: http, port: 80, targetPort: http}, {name: https, port: 443, targetPort: https}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {evenkeel.dev/wakeOnRequest: web, evenkeel.dev/idleCPU: 200m, `+idleAfter+`: 1h}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      volumes: [{name: tls, secret: {secretName: web}}]
      containers:
        - name: app
          image: app:1
          imagePullPolicy: Never
          env: [{name: TLS_DIR, value: /tls}]
          volumeMounts: [{name: tls, mountPath: /tls}]
          ports: [{name: http, containerPort: 8080}, {name: https, containerPort: 8443}]
          resources: {requests: {cpu: 1}}
          readinessProbe: {httpGet: {path: /ready, port: http}, initialDelaySeconds: 20, timeoutSeconds: 30}
          lifecycle: `+lifecycle)
	var service corev1.Service
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: "web"}, &service))
	a.clusterIP = service.Spec.ClusterIP
	a.run("kubectl rollout status deployment/web")
	return a
}

// addCertificate makes the Secret web, and returns what a client must trust. Only the pod has its key.
func (a *sleepyApp) addCertificate() *x509.CertPool {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(a.t, err)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "web"}, key)
	must(a.t, err)
	certificatePEM, certificateErr := cert.EncodeCertificates(certificate)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	must(a.t, errors.Join(certificateErr, keyErr, cluster.Client.Create(a.t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "web"},
		Data:       map[string][]byte{corev1.TLSCertKey: certificatePEM, corev1.TLSPrivateKeyKey: keyPEM},
	})))
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return trusted
}

// leadsToWakers checks how many wakers the Service leads to.
func (a *sleepyApp) leadsToWakers(want int) func() error {
	return func() error {
		var detours discoveryv1.EndpointSliceList
		err := cluster.Client.List(a.t.Context(), &detours, client.InNamespace(a.Namespace), client.MatchingLabels{discoveryv1.LabelManagedBy: wire.Manager})
		if err == nil && (len(detours.Items) != 1 || len(detours.Items[0].Endpoints) != want) {
			err = fmt.Errorf("want one detour to %d wakers, but there are %v", want, detours.Items)
		}
		return err
	}
}

func (a *sleepyApp) letSleep()  { a.Annotate(harness.Keys{idleAfter: "5s"}) }
func (a *sleepyApp) keepAwake() { a.Annotate(harness.Keys{idleAfter: "1h"}) }

func (a *sleepyApp) putToSleep() {
	a.letSleep()
	eventually(a.t, a.hasPods(0))
	eventually(a.t, a.leadsToWakers(2))
	a.keepAwake()
}

// send starts the requests evenly over a period, through kube-proxy. Its result waits for them, and returns those that failed.
func (a *sleepyApp) send(period time.Duration) (wait func() []failure) {
	var (
		mu       sync.Mutex
		underWay sync.WaitGroup
	)
	counted := tally{answers: map[string]int{}}
	for i := range wakingRequests {
		for _, scheme := range []string{"http", "https"} {
			underWay.Go(func() {
				time.Sleep(period * time.Duration(i) / wakingRequests)
				sent := time.Now()
				answer, err := getWith(a.visitor, scheme+"://"+a.clusterIP)
				if err != nil { // How long it took shows whose limit ended it.
					err = fmt.Errorf("after %s: %w", time.Since(sent).Round(time.Second), err)
				}
				mu.Lock()
				defer mu.Unlock()
				counted.add(sent, scheme+" "+answer, err)
			})
		}
	}
	return func() []failure {
		underWay.Wait()
		return counted.failures
	}
}

// report logs what became of the requests of one case.
func report(t *testing.T, failures []failure) {
	t.Helper()
	t.Logf("%d of %d requests failed", len(failures), 2*wakingRequests)
	if n := len(failures); n > 0 {
		t.Logf("The first: %s\nThe last: %s", failures[0], failures[n-1])
	}
}

func allSucceed(t *testing.T, failures []failure) {
	t.Helper()
	if report(t, failures); len(failures) > 0 {
		t.Fail()
	}
}

// heldBy asks a waker how many connections it holds.
func heldBy(ctx context.Context, waker corev1.Pod) (held int) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	// One that does not answer holds nothing that can be counted.
	_ = wire.Follow(ctx, net.JoinHostPort(waker.Status.PodIP, strconv.Itoa(wire.DefaultStatusPort)), func(report wire.Report) {
		if ctx.Err() == nil {
			for _, detour := range report.Detours {
				held += detour.Held
			}
		}
		done()
	})
	return held
}

func needCPUFigures(t *testing.T) {
	t.Helper()
	if needNode(t); metricsServer == "" {
		t.Skip("this test needs METRICS_SERVER")
	}
}

func TestRequestsWakeASleeper(t *testing.T) {
	needCPUFigures(t)
	needEvenkeel(t)
	a := deploySleepy(t, 10)
	const period = 10 * time.Second

	t.Log("Against a sleeper")
	a.putToSleep()
	allSucceed(t, a.send(period)())
	eventually(t, a.leadsToWakers(0))

	t.Log("While one waker is deleted")
	a.putToSleep()
	wakers, err := cluster.Clientset.CoreV1().Pods(ownNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=evenkeel-waker"})
	must(t, err)
	wait := a.send(period)
	harness.Eventually(t, func() error {
		if held := heldBy(t.Context(), wakers.Items[0]); held < wakingRequests/10 {
			return fmt.Errorf("the waker holds only %d connections", held)
		}
		return nil
	})
	must(t, cluster.Client.Delete(t.Context(), &wakers.Items[0]))
	allSucceed(t, wait())
	eventually(t, a.leadsToWakers(0))
	run(t, "kubectl rollout status deployment/evenkeel-waker --namespace "+ownNamespace)

	t.Log("While the proxies settle")
	a.letSleep()
	eventually(t, a.leadsToWakers(2))
	wait = a.send(3 * period)
	a.keepAwake()
	allSucceed(t, wait())
	eventually(t, a.leadsToWakers(0))

	t.Log("At the scale write")
	a.letSleep()
	a.AwaitScaleToZero(patience)
	allSucceed(t, a.send(period)())
}

// As in any scale-down, such a pod stops listening before kube-proxy has dropped it. Only what is sent in that moment may be lost.
func TestRequestsAtTheScaleWriteOfAPodWithNoPreStop(t *testing.T) {
	needCPUFigures(t)
	needEvenkeel(t)
	a := deploySleepy(t, 0)
	a.letSleep()
	a.AwaitScaleToZero(patience)
	began := time.Now()
	failures := a.send(10 * time.Second)()
	report(t, failures)
	for _, failed := range failures {
		if failed.sent.Sub(began) > 5*time.Second {
			t.Fatalf("a request failed long after the pod was deleted: %s", failed)
		}
	}
}
