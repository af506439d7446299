package upgrade

import (
	"errors"

	"evenkeel.dev/evenkeel/test/harness"
)

// The keys are spelled out, since a constant of the product would follow a rename that released versions cannot.
const (
	keySteps       = "release.evenkeel.dev/steps"
	keyRoute       = "release.evenkeel.dev/route"
	keyBlueGreen   = "release.evenkeel.dev/blueGreen"
	keyAutoPromote = "release.evenkeel.dev/autoPromote"
	keyMin         = "evenkeel.dev/minReplicas"
	keyMax         = "evenkeel.dev/maxReplicas"
	keyCPU         = "cpu.evenkeel.dev/targetAverageUtilization"
	keyGate        = "status.evenkeel.dev/gate"
	keyMove        = "status.evenkeel.dev/release"
	keyPromoted    = "status.evenkeel.dev/promoted"
)

// release gives the Deployment release keys, and waits until the old version has taken it up.
func (a *app) release(keys harness.Keys) {
	a.t.Helper()
	a.Annotate(keys)
	if a.stage.moves {
		a.await(a.moveIs("Inside"), a.is(healthy))
	} else {
		a.await(a.atRest)
	}
}

// An autoscaled Deployment's canary has a quarter of a route's traffic. That release ends, and so does the next.
func annotatedCanary(a *app) {
	a.deploy(4)
	a.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {rules: [{backendRefs: [{name: web, port: 80}]}]}}`)
	a.release(harness.Keys{keySteps: "25%, pause", keyRoute: "HTTPRoute/web", keyMin: "4", keyMax: "8", keyCPU: "70"})
	a.setImage("app:2")
	waiting := all(a.is(paused), a.runs(pods{"app:1": 4, "app:2": 1}), a.routes("web=75 web-canary=25"),
		a.serves("web", "app:1", 4), a.serves("web-canary", "app:2", 1))
	a.await(waiting)
	done := a.keepsWithin(limits{serving: 4, started: pods{"app:2": 3, "app:3": 4}, stopped: pods{"app:1": 4, "app:2": 4}})
	a.holdsThroughUpgrade(waiting, all(a.passed("rollout"), a.ownsItsPods))

	// Kubernetes takes no ReplicaSet that a Rollout made for the pod template's own.
	if a.stage.moves {
		a.await(a.counts("5/4 0"))
	} else {
		a.await(a.counts("5/4 1"))
	}
	a.command("promote")
	a.await(a.is(healthy), a.runs(pods{"app:2": 4}), a.ownsItsPods)
	a.setImage("app:3")
	a.await(a.is(paused), a.runs(pods{"app:2": 4, "app:3": 1}))
	a.command("promote")
	a.await(a.atRest, a.runs(pods{"app:3": 4}), a.serves("web", "app:3", 4),
		func() error { return errors.Join(a.Scaling(true)(), a.rollout.HasNoHPA()) })
	done()
}

// A Deployment's blue-green release waits with its new pods ready.
func annotatedBlueGreen(a *app) {
	a.deploy(2)
	a.release(harness.Keys{keyBlueGreen: "web", keyAutoPromote: "false"})
	a.setImage("app:2")
	waiting := all(a.is(paused), a.runs(pods{"app:1": 2, "app:2": 2}), a.serves("web", "app:1", 2))
	a.await(waiting)
	done := a.keepsWithin(limits{serving: 2, stopped: pods{"app:1": 2}})
	a.holdsThroughUpgrade(waiting, all(a.passed("rollout"), a.ownsItsPods))

	a.command("promote")
	a.await(a.is(healthy), a.runs(pods{"app:2": 2}), a.serves("web", "app:2", 2))
	done()
}

// A Deployment has an aborted pod template, of which no pod may start. The next template is released.
func annotatedAborted(a *app) {
	a.deploy(2)
	a.release(harness.Keys{keyBlueGreen: "web", keyAutoPromote: "false"})
	a.setImage("app:2")
	a.await(a.is(paused))
	a.command("abort")
	withdrawn := all(a.is(degraded), a.runs(pods{"app:1": 2}), a.serves("web", "app:1", 2))
	a.await(withdrawn)
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:3": 2}, stopped: pods{"app:1": 2}})
	a.holdsThroughUpgrade(withdrawn, all(a.passed("rollout"), a.ownsItsPods, a.counts("2/2 0")))

	a.setImage("app:3")
	a.await(a.is(paused), a.runs(pods{"app:1": 2, "app:3": 2}), a.serves("web", "app:1", 2))
	a.command("promote")
	a.await(a.atRest, a.runs(pods{"app:3": 2}), a.serves("web", "app:3", 2))
	done()
}

// A Deployment rests after a release. The new version knows the revision before it for one that was stable, and returns to it with no steps.
func annotatedAtRest(a *app) {
	a.deploy(2)
	a.release(harness.Keys{keySteps: "50%, pause"})
	a.await(a.recordsStable) // Format version 1 does so a moment later, and never if the next release begins first.
	a.setImage("app:2")
	a.await(a.is(paused))
	a.command("promote")
	resting := all(a.is(healthy), a.runs(pods{"app:2": 2}))
	a.await(resting)
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:1": 2}, stopped: pods{"app:2": 2}})
	a.holdsThroughUpgrade(resting, all(a.passed("rollout"), a.ownsItsPods))

	a.setImage("app:1")
	a.await(a.atRest, a.runs(pods{"app:1": 2}))
	done()
}
