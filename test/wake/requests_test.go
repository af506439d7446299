package wake_test

import (
	"errors"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// routedSleeper is a sleeper behind Traefik.
func routedSleeper(t *testing.T, keys harness.Keys) *app {
	t.Helper()
	a := routed(t, keys, pods{gated: true})
	last := a.pods()[0].Status.PodIP
	a.Annotate(harness.Keys{idleAfter: "1s"})
	a.awaitSleep()
	harness.Eventually(t, func() error { return traefikHasDropped(last) })
	return a
}

// routed returns an app that has answered through Traefik, and stays awake until its idleAfter is lowered.
func routed(t *testing.T, keys harness.Keys, p pods) *app {
	t.Helper()
	needTraefik(t)
	a := newApp(t)
	a.apply(webService)
	a.route()
	keys = sleepy(keys)
	keys[idleAfter] = "1h"
	a.deploy(keys, p)
	a.letPodsBeReady()
	harness.Eventually(t, a.isOutOfThePath)
	return a
}

// isOutOfThePath checks that the detour is closed, and that requests are answered without a waker.
func (a *app) isOutOfThePath() error {
	if err := a.leadsTo()(); err != nil {
		return err
	}
	began := time.Now()
	for range 6 { // Traefik takes turns among the endpoints that it knows.
		if err := a.answers(); err != nil {
			return err
		}
	}
	if a.usedWakersSince(began) {
		return errors.New("requests still pass through a waker")
	}
	return nil
}

func TestRequestsOutlastAWakerThatIsStopped(t *testing.T) {
	a := routedSleeper(t, nil)
	allSucceed := a.send(time.Second)
	harness.Eventually(t, a.holds(2*requests))
	stopping, staying := wakers[0], wakers[1]
	if held := a.statusAt(stopping).Held; held == 0 {
		t.Fatal("the waker that is to be stopped holds nothing")
	}
	stopped := make(chan error)
	go func() { stopped <- stopping.Stop() }()
	harness.Eventually(t, a.leadsTo(staying))
	must(t, a.holds(2*requests)())

	var err error
	wakers[0], err = startWaker(t.Context())
	must(t, err)
	harness.Eventually(t, a.leadsTo(wakers[:]...))
	a.letPodsBeReady()
	allSucceed()

	// It would now drain for as long as Traefik keeps its idle connections, which is 90 s.
	_ = stopping.Process.Kill()
	<-stopped
}

func TestRequestsToASleeperAllSucceed(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]harness.Keys{"plain": nil, "with release keys": {"release.evenkeel.dev/steps": "50%, pause 1s"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := routedSleeper(t, keys)
			allSucceed := a.send(time.Second)
			harness.Eventually(t, a.holds(2*requests))
			a.AwaitEvent("Woke", "a request arrived")
			a.letPodsBeReady()
			allSucceed()
			harness.Eventually(t, a.isOutOfThePath)
		})
	}
}

// As in any scale-down, a pod must outlast its endpoint, which Traefik takes up to 2 s to drop, and on a busy machine much longer.
func TestRequestsThatBeginAsItFallsAsleepAllSucceed(t *testing.T) {
	t.Parallel()
	for name, awaitMoment := range map[string]func(*app){
		"while the proxies settle": func(a *app) { harness.Eventually(a.t, a.leadsTo(wakers[:]...)) },
		"at the scale write":       func(a *app) { a.AwaitScaleToZero(3 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := routed(t, nil, pods{preStop: 15})
			a.Annotate(harness.Keys{idleAfter: "1s"})
			awaitMoment(a)
			began := time.Now()
			a.send(8 * time.Second)()
			if !a.usedWakersSince(began) {
				t.Error("no request reached a waker")
			}
		})
	}
}
