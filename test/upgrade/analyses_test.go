package upgrade

import (
	"fmt"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/test/harness"
)

// A step's Job runs on through the upgrade. It is not run again, and its result opens the gate.
func jobInFlight(a *app) {
	const runFor = "sandbox.evenkeel.test/runFor"
	a.apply(`
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: smoke}
spec:
  metrics:
    - name: smoke
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              metadata: {annotations: {%s: 1h}}
              spec: {restartPolicy: Never, containers: [{name: smoke, image: smoke}]}`, runFor)
	a.roll(2, `{canary: {maxUnavailable: 0, steps: [{setWeight: 50}, {analysis: {templates: [{templateName: smoke}]}}]}}`)
	a.setImage("app:2")
	measuring := all(a.is(progressing), a.atStep(1), a.runs(pods{"app:1": 1, "app:2": 1, "smoke": 1}), a.runIs(v1alpha1.AnalysisPhaseRunning))
	a.await(measuring)
	done := a.keepsWithin(limits{serving: 2, started: pods{"app:2": 1}, stopped: pods{"app:1": 1}})
	a.holdsThroughUpgrade(measuring, a.passed("rollout"))

	var list corev1.PodList
	must(a.t, a.list(&list))
	for _, pod := range list.Items {
		if pod.Labels[batchv1.JobNameLabel] != "" {
			a.stage.Workload(a.t, "v1", "Pod", a.Namespace, pod.Name).Annotate(harness.Keys{runFor: "1s"})
		}
	}
	a.await(a.is(healthy), a.runs(pods{"app:2": 2}), a.runIs(v1alpha1.AnalysisPhaseSuccessful))
	done()
}

// An Experiment keeps its pods and goes on measuring, until it is told to end.
func experiment(a *app) {
	const template = `{name: %[1]s, selector: {matchLabels: {role: %[1]s}},
      template: {metadata: {labels: {role: %[1]s}}, spec: {containers: [{name: app, image: %[2]q}]}}}`
	a.addQueueAnalysis()
	a.apply(`
apiVersion: argoproj.io/v1alpha1
kind: Experiment
metadata: {name: web}
spec:
  scaleDownDelaySeconds: 1
  analyses: [{name: queue, templateName: queue}]
  templates: [%s, %s]`, fmt.Sprintf(template, "baseline", "app:1"), fmt.Sprintf(template, "candidate", "app:2"))
	running := all(a.experimentIs(v1alpha1.AnalysisPhaseRunning), a.runs(pods{"app:1": 1, "app:2": 1}))
	a.await(running)
	measurements := a.keepsMeasurements()
	a.holdsThroughUpgrade(running, a.passed("experiment"))

	a.awaitMoreMeasurements()
	a.stage.Workload(a.t, v1alpha1.GroupVersion.String(), "Experiment", a.Namespace, "web").Patch(`{"spec": {"terminate": true}}`)
	a.await(a.experimentIs(v1alpha1.AnalysisPhaseSuccessful), a.runIs(v1alpha1.AnalysisPhaseSuccessful), a.runs(pods{}))
	measurements()
}

func (a *app) experimentIs(want v1alpha1.AnalysisPhase) func() error {
	return func() error {
		var e v1alpha1.Experiment
		err := a.get("web", &e)
		if err == nil && e.Status.Phase != want {
			return fmt.Errorf("the Experiment is %s (%s), want %s", e.Status.Phase, e.Status.Message, want)
		}
		return err
	}
}

// addQueueAnalysis adds the template "queue", which asks Prometheus until it is stopped and keeps every measurement.
func (a *app) addQueueAnalysis() {
	a.setQueue(3)
	a.apply(`
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: queue}
spec:
  measurementRetention: [{metricName: queue, limit: 1000}]
  metrics:
    - name: queue
      interval: 2s
      successCondition: result[0] < 10
      provider: {prometheus: {address: %q, query: %q}}`, a.stage.PrometheusURL, a.queueQuery()+" or vector(0)")
}

// onlyRun returns the app's AnalysisRun. A second one would mean that an analysis was started again.
func (a *app) onlyRun() (*v1alpha1.AnalysisRun, error) {
	var runs v1alpha1.AnalysisRunList
	if err := a.list(&runs); err != nil {
		return nil, err
	}
	if len(runs.Items) != 1 {
		return nil, fmt.Errorf("there are %d AnalysisRuns, want 1", len(runs.Items))
	}
	return &runs.Items[0], nil
}

func (a *app) runIs(want v1alpha1.AnalysisPhase) func() error {
	return func() error {
		run, err := a.onlyRun()
		if err == nil && run.Status.Phase != want {
			return fmt.Errorf("the AnalysisRun is %s (%s), want %s", run.Status.Phase, run.Status.Message, want)
		}
		return err
	}
}

// awaitMeasurements returns the successful measurements of the app's run, once there are this many.
func (a *app) awaitMeasurements(least int) (taken []v1alpha1.Measurement) {
	a.t.Helper()
	a.await(func() error {
		run, err := a.onlyRun()
		if err != nil {
			return err
		}
		taken = nil
		for _, result := range run.Status.MetricResults {
			for _, m := range result.Measurements {
				if m.Phase == v1alpha1.AnalysisPhaseSuccessful {
					taken = append(taken, m)
				}
			}
		}
		if len(taken) < least {
			return fmt.Errorf("the AnalysisRun has %d successful measurements, want %d", len(taken), least)
		}
		return nil
	})
	return taken
}

func (a *app) awaitMoreMeasurements() {
	a.t.Helper()
	a.awaitMeasurements(len(a.awaitMeasurements(0)) + 1)
}

// keepsMeasurements waits for two measurements. The function that it returns checks that they are still the first, unchanged.
func (a *app) keepsMeasurements() func() {
	before := a.awaitMeasurements(2)
	return func() {
		a.t.Helper()
		after := a.awaitMeasurements(0)
		if diff := cmp.Diff(before, after[:min(len(before), len(after))]); diff != "" {
			a.t.Errorf("the old version's measurements have changed (-before +after):\n%s", diff)
		}
	}
}
