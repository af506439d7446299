package wake_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/standin"
	"evenkeel.dev/evenkeel/test/harness"
)

// imageThroughWaker sends a request to a waker, as a proxy would, and returns the image of the pod that answers.
func (a *app) imageThroughWaker() string {
	a.t.Helper()
	ports := a.detours()[0].Ports
	port := ports[slices.IndexFunc(ports, func(p discoveryv1.EndpointPort) bool { return *p.Name == "http" })].Port
	visitor := &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := visitor.Get("http://" + net.JoinHostPort(wakers[0].IP, fmt.Sprint(*port)))
	must(a.t, err)
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Image string }
	must(a.t, json.NewDecoder(response.Body).Decode(&answer))
	return answer.Image
}

// rolloutSays checks for a part in the phase and the message of the app's Rollout.
func (a *app) rolloutSays(part string) func() error {
	return func() error {
		var ro v1alpha1.Rollout
		err := cluster.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.Namespace, Name: a.Name}, &ro)
		if said := fmt.Sprint(ro.Status.Phase, ": ", ro.Status.Message); err == nil && !strings.Contains(said, part) {
			return fmt.Errorf("the Rollout is %q, want %q", said, part)
		}
		return err
	}
}

func TestARequestWakesTheStableRevisionInMidRelease(t *testing.T) {
	t.Parallel()
	const release = "release.evenkeel.dev/"
	for name, c := range map[string]struct {
		keys harness.Keys
		// asleep is in the Rollout's message before the request.
		asleep string
	}{
		"with a preview pod that is ready": {harness.Keys{release + "blueGreen": "web", release + "analysis": "idle"}, "waiting for traffic"},
		"with no pods":                     {harness.Keys{release + "steps": "analysis idle, 50%", release + "whenAsleep": "defer"}, "waiting for pods"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			noData := standin.Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[]") })
			a.apply(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: idle}, spec: {metrics: [
  {name: errors, consecutiveErrorLimit: 0, successCondition: "result[0] < 1", provider: {web: {url: "` + noData + `"}}}]}}`)
			a.apply(webService)
			a.deploy(sleepy(c.keys), pods{})
			a.awaitSleep()
			harness.Eventually(t, a.rolloutSays("Healthy"))
			a.Patch(`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"web:2","ports":[{"name":"http","containerPort":8080}]}]}}}}`)
			harness.Eventually(t, a.rolloutSays(c.asleep))
			harness.Eventually(t, a.leadsTo(wakers[:]...))

			if image := a.imageThroughWaker(); image != "web:1" {
				t.Errorf("%s answered, want the stable revision", image)
			}
			a.AwaitEvent("Woke", "a request arrived")
			// Awake, it has no HPA, and only its key shows that it may sleep.
			harness.Eventually(t, a.HasNoHPA)
			harness.Eventually(t, a.rolloutSays("waiting for traffic"))
		})
	}
}
