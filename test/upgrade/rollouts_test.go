package upgrade

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// A canary waits at its first pause with a background analysis. It stops at the second pause too.
func canary(a *app) {
	a.addQueueAnalysis()
	a.roll(4, `{canary: {maxUnavailable: 0, analysis: {templates: [{templateName: queue}]},
    steps: [{setWeight: 25}, {pause: {}}, {setWeight: 50}, {pause: {}}]}}`)
	a.setImage("app:2")
	waiting := all(a.is(paused), a.atStep(1), a.runs(pods{"app:1": 3, "app:2": 1}))
	a.await(waiting)
	measurements := a.keepsMeasurements()
	done := a.keepsWithin(limits{serving: 4, started: pods{"app:2": 3}, stopped: pods{"app:1": 3}})
	a.holdsThroughUpgrade(waiting, a.passed("rollout"))

	a.awaitMoreMeasurements()
	a.command("promote")
	a.await(a.is(paused), a.atStep(3), a.runs(pods{"app:1": 2, "app:2": 2}))
	a.command("promote")
	a.await(a.is(healthy), a.runs(pods{"app:2": 4}), a.runIs(v1alpha1.AnalysisPhaseSuccessful))
	measurements()
	done()
}

// A blue-green release waits with its preview ready.
func blueGreen(a *app) {
	a.addService("preview")
	a.roll(2, `{blueGreen: {activeService: web, previewService: preview, autoPromotionEnabled: false, scaleDownDelaySeconds: 1}}`)
	a.setImage("app:2")
	waiting := all(a.is(paused), a.runs(pods{"app:1": 2, "app:2": 2}), a.serves("web", "app:1", 2), a.serves("preview", "app:2", 2))
	a.await(waiting)
	done := a.keepsWithin(limits{serving: 2, stopped: pods{"app:1": 2}})
	a.holdsThroughUpgrade(waiting, a.passed("rollout"))

	a.command("promote")
	a.await(a.is(healthy), a.runs(pods{"app:2": 2}), a.serves("web", "app:2", 2))
	done()
}

// An aborted release stays aborted, and a retry takes it through its steps.
func aborted(a *app) {
	a.roll(2, `{canary: {maxUnavailable: 0, steps: [{setWeight: 50}, {pause: {}}]}}`)
	a.setImage("app:2")
	halfway := all(a.is(paused), a.runs(pods{"app:1": 1, "app:2": 1}))
	a.await(halfway)
	a.command("abort")
	withdrawn := all(a.is(degraded), a.runs(pods{"app:1": 2}))
	a.await(withdrawn)
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:2": 2}, stopped: pods{"app:1": 2}})
	a.holdsThroughUpgrade(withdrawn, a.passed("rollout"))

	a.command("retry")
	a.await(halfway)
	a.command("promote")
	a.await(a.is(healthy), a.runs(pods{"app:2": 2}))
	done()
}

// A timed pause is neither cut short nor begun again. It begins while both
// replicas run, so that however long the chart takes, the new one has to end it.
func timedPause(a *app) {
	const length = 50 * time.Second
	a.roll(2, fmt.Sprintf(`{canary: {maxUnavailable: 0, steps: [{setWeight: 50}, {pause: {duration: %s}}]}}`, length))
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:2": 2}, stopped: pods{"app:1": 2}})
	a.awaitBothReplicas()
	a.setImage("app:2")
	a.await(a.is(paused), a.atStep(1))
	var before v1alpha1.Rollout
	must(a.t, a.get("web", &before))
	testify := a.witness()
	a.awaitUpgrade()

	a.await(a.is(healthy), a.runs(pods{"app:2": 2}))
	for _, p := range testify().positions {
		if p.Pauses != "" && p != positionOf(&before) {
			a.t.Errorf("the release paused at %+v, want only %+v", p, positionOf(&before))
		}
	}
	var list corev1.PodList
	must(a.t, a.list(&list))
	end := before.Status.PauseConditions[0].StartTime.Add(length)
	if list.Items[0].CreationTimestamp.Time.Before(end) && list.Items[1].CreationTimestamp.Time.Before(end) {
		a.t.Errorf("both new pods were made before the pause's end at %s", end)
	}
	done()
}
