package chaos

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/test/harness"
)

// TestFixedFaults stages the moments that random faults come upon only now and then.
func TestFixedFaults(t *testing.T) {
	s := newStage(t)
	s.deploy(fleet{replicas: 1, program: s.binary, lease: time.Minute})
	t.Run("a conflict that no change follows", s.conflictAlone)
	t.Run("pods that are available unknown to the cache", s.hideReadyPods)
	t.Run("a canary that has revived unknown to the cache", s.hideRevival)
	t.Run("a revival that the server cannot be asked about", s.hideRevivalFromReads)
	t.Run("a rescue that is held up", s.holdUpARescue)
	t.Run("a size whose answer is lost", s.loseASize)
}

// A real conflict is followed by the change that caused it, which starts the next pass. This one is not.
func (s *stage) conflictAlone(t *testing.T) {
	a := s.newApp(t, basic)
	a.release()
	a.awaitGate()
	time.Sleep(3 * time.Second) // Until the last pod counts are written.

	s.weather.set(map[mishap]float64{conflict: 1}, "")
	a.send(a.rollout(), "{status: {message: scribbled}}")
	time.Sleep(2 * time.Second)
	s.weather.set(nil, "")
	a.await("the status to be mended", func(s scene) bool { return s.rollout().Status.Message == "CanaryPauseStep" })
}

// The canary's two pods are needed for the new size, but the operator has not heard that they are available.
func (s *stage) hideReadyPods(t *testing.T) {
	a := s.newApp(t, basic)
	hear := s.deafen(t)
	a.release()
	a.await("the canary's pods", func(s scene) bool { return s.revision(s.hashOf(a.version)).serving() == 2 })

	a.version = a.stable
	a.send(a.rollout(), "{spec: {replicas: 5, template: {spec: {containers: ["+container(a.version)+"]}}}}")
	a.awaitStableSize(5)
	hear()
	a.awaitPromoted()
}

// A missing Service holds up the rescue of a canary's traffic. When it is back, the canary's pods are too, and the stable revision has one.
func (s *stage) hideRevival(t *testing.T) { s.reviveUnseen(t, false) }

func (s *stage) hideRevivalFromReads(t *testing.T) { s.reviveUnseen(t, true) }

func (s *stage) reviveUnseen(t *testing.T, blind bool) {
	a := s.newApp(t, dynamicScale)
	a.release()
	a.awaitGate()
	canary, proxy := a.scene().hashOf(a.version), s.pods[0].proxy
	a.delete("Service", "web")
	a.await("word of the missing Service", scene.invalid)

	proxy.afterWrite.Store(new(func(r *http.Request) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/replicasets") {
			proxy.deaf.Store(true)
		}
	}))
	defer proxy.deaf.Store(false)
	defer proxy.afterWrite.Store(nil)
	a.awaitReplacement("ReplicaSet", "web-"+canary)
	a.await("the canary's pods", func(s scene) bool { return s.revision(canary).serving() == 3 })
	route := a.scene().get("HTTPRoute/web").Generation
	proxy.blind.Store(blind)
	defer proxy.blind.Store(false)
	a.apply(a.service("web"))
	a.await("the Service to be in use", func(s scene) bool { return !s.invalid() && (blind || s.get("Service/web").Spec.Selector.Hash != "") })
	// A weight waits for the Service to settle.
	harness.Consistently(t, 3*time.Second, func() error {
		if a.scene().get("HTTPRoute/web").Generation != route {
			return errors.New("traffic has moved: " + a.describe())
		}
		return nil
	})
}

// The canary loses its pods for two seconds, and the write that would rescue its traffic is on its way for longer than the window.
// If it were stored then, the observer would see the stable revision's one pod get all traffic.
func (s *stage) holdUpARescue(t *testing.T) {
	a := s.newApp(t, dynamicScale)
	a.releaseBy(func(version int) {
		a.version = version
		a.send(a.own(), "{spec: {template: {metadata: {annotations: {sandbox.evenkeel.test/startDelay: 2s}}, spec: {containers: ["+container(version)+"]}}}}")
	})
	a.awaitGate()
	canary, proxy := a.scene().hashOf(a.version), s.pods[0].proxy
	var passedOn atomic.Bool
	proxy.beforeWrite.Store(new(func(r *http.Request) {
		if strings.Contains(r.URL.Path, "/httproutes/") && !passedOn.Load() {
			a.await("the canary's pods", func(s scene) bool { return s.revision(canary).serving() > 0 })
			time.Sleep(rescueWindow + 2*time.Second)
			passedOn.Store(true)
		}
	}))
	defer proxy.beforeWrite.Store(nil)
	a.persist("delete the canary's pods", func(ctx context.Context) error {
		return s.cluster.Client.DeleteAllOf(ctx, a.object("v1", "Pod", ""), client.InNamespace(a.namespace), client.MatchingLabels{hashLabel: canary})
	})
	a.await("the rescue", func(scene) bool { return passedOn.Load() })
	a.finish()
}

// Neither an answer nor the watch says that the ReplicaSet has grown, so it seems to have the right size already.
func (s *stage) loseASize(t *testing.T) {
	a := s.newApp(t, basic)
	s.deafen(t)
	s.weather.set(map[mishap]float64{lostAnswer: 1}, "")
	defer s.weather.set(nil, "")
	for _, pods := range []int{5, 3} {
		a.resize(pods)
		a.awaitStableSize(pods)
	}
}

// deafen keeps the news of ReplicaSets from the only replica, until hear is called or the test ends.
func (s *stage) deafen(t *testing.T) (hear func()) {
	deaf := &s.pods[0].proxy.deaf
	deaf.Store(true)
	hear = func() { deaf.Store(false) }
	t.Cleanup(hear)
	return hear
}

func (a *app) awaitStableSize(pods int) {
	a.await("the stable revision's size", func(s scene) bool { return s.revision(s.hashOf(a.stable)).Spec.Replicas == pods })
}
