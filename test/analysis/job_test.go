package analysis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/standin"
	"evenkeel.dev/evenkeel/test/harness"
)

// awaitJob returns the name of the Job that a run's only metric is waiting for.
func (s *scene) awaitJob(run string) string {
	s.Helper()
	measured := await(s, run, func(run *v1alpha1.AnalysisRun) bool { return len(run.Status.MetricResults) > 0 })
	return measured.Status.MetricResults[0].Measurements[0].Metadata["job-name"]
}

func (s *scene) awaitJobs(n int) {
	s.Helper()
	harness.Eventually(s, func() error {
		var jobs batchv1.JobList
		s.list(&jobs)
		return expect("Jobs", len(jobs.Items), n)
	})
}

func TestJobsDecide(t *testing.T) {
	s := newScene(t)
	s.create("AnalysisRun", "passes", `metrics: [{name: "Smoke test", count: 3, interval: 1s, `+job("true")+"}], measurementRetention: [{metricName: .*, limit: 1}]")
	s.create("AnalysisRun", "fails", "metrics: [{name: m, "+job("exit 1")+"}]")
	s.create("AnalysisRun", "no-image", "metrics: [{name: m, "+strings.Replace(job("true"), "shell", "does-not-exist", 1)+"}]")
	s.create("AnalysisRun", "never-pulled", "metrics: [{name: m, "+strings.Replace(job("true"), "shell", "does-not-exist, imagePullPolicy: Never", 1)+"}]")
	s.create("AnalysisRun", "stopped", "metrics: [{name: m, "+job("sleep 600")+"}]")
	s.awaitJob("stopped")
	s.patch("AnalysisRun", "stopped", `{"spec":{"terminate":true}}`)

	s.check(expect("successes", s.verdict("passes", successful).Status.MetricResults[0].Successful, 3))
	s.verdict("fails", failed, "backoff limit")
	s.verdict("no-image", inconclusive, `image "does-not-exist" cannot be pulled`)
	s.verdict("never-pulled", inconclusive, "ErrImageNeverPull")
	s.verdict("stopped", inconclusive, "stopped before Job")
	s.awaitJobs(2) // The last that passed, and the one that failed.
	s.check(cluster.Client.DeleteAllOf(t.Context(), &v1alpha1.AnalysisRun{}, client.InNamespace(s.namespace)))
	s.awaitJobs(0)
}

// finishJob ends the pod of a Job that would sleep for long.
func (s *scene) finishJob(name string) {
	s.Helper()
	harness.Eventually(s, func() error {
		var pods corev1.PodList
		s.check(cluster.Client.List(s.Context(), &pods, client.InNamespace(s.namespace), client.MatchingLabels{batchv1.JobNameLabel: name}))
		if len(pods.Items) == 0 {
			return fmt.Errorf("%s has no pod", name)
		}
		pods.Items[0].Annotations = map[string]string{"sandbox.evenkeel.test/runFor": "1ms"}
		return cluster.Client.Update(s.Context(), &pods.Items[0])
	})
	await(s, name, func(job *batchv1.Job) bool { return job.Status.CompletionTime != nil })
}

func TestARestartLosesNothingAndStartsNoSecondJob(t *testing.T) {
	s, mark := newScene(t), cluster.Mark()
	own := s.install("restart", "")
	first, level := s.start(own), s.gauge(good)
	s.create("AnalysisRun", "web", "metrics: [{interval: 1s, "+level.metric()+"}], measurementRetention: [{metricName: level, limit: 1000}]")
	s.create("AnalysisRun", "short-lived", "metrics: [{name: m, "+strings.Replace(job("sleep 600"), "backoffLimit", "ttlSecondsAfterFinished: 0, backoffLimit", 1)+"}]")
	s.create("AnalysisRun", "unrecorded", "metrics: [{name: m, "+job("sleep 600")+"}]")
	s.create("Experiment", "trial", "templates: ["+pods("a", "service: {}, ")+"]")
	s.experiment("trial", running)
	shortLived, unrecorded := s.awaitJob("short-lived"), s.awaitJob("unrecorded")
	before := await(s, "web", func(run *v1alpha1.AnalysisRun) bool {
		return run.Status.MetricResults != nil && run.Status.MetricResults[0].Count >= 2
	})

	first.Kill()
	s.finishJob(shortLived)
	// This is what a process leaves that dies between making a Job and recording it.
	s.patch("AnalysisRun", "unrecorded", `{"status":{"metricResults":null}}`)
	level.answer.Store(bad)
	second := s.start(own)

	after := s.verdict("web", failed).Status.MetricResults[0]
	for i, measurement := range before.Status.MetricResults[0].Measurements {
		s.check(expect("a measurement from before", after.Measurements[i].FinishedAt.Time, measurement.FinishedAt.Time))
	}
	s.check(expect("measurements counted", int(after.Count), len(after.Measurements)))
	s.verdict("short-lived", successful)
	s.awaitGone(shortLived, &batchv1.Job{})
	s.check(expect("the adopted Job", s.awaitJob("unrecorded"), unrecorded))
	created := 0
	for _, write := range s.writes(own, mark, "jobs") {
		if write.Verb == "create" {
			created++
		}
	}
	s.check(expect("Jobs created", created, 2))

	// With finished runs, a Job under way and a running Experiment, a restart writes nothing.
	s.check(second.Stop())
	mark = cluster.Mark()
	third := s.start(own)
	harness.Eventually(t, func() error {
		page, _ := third.Metrics()
		return expect("a pass over the Experiment", strings.Contains(page, "experiment_reconcile_count"), true)
	})
	harness.Consistently(t, 3*time.Second, func() error { return expect("writes", fmt.Sprint(s.writes(own, mark, "")), "[]") })
	s.check(expect("writes by the operator without this instance id", len(s.writes(operator.Operator, harness.Mark{}, "")), 0))
}

// The other cluster is the same sandbox, reached with another kubeconfig.
func TestAConfinedInstallWithArgosEnvironment(t *testing.T) {
	s, elsewhere := newScene(t), &scene{T: t, namespace: cluster.Namespace(t)}
	own := s.install("confined", fmt.Sprintf(`
watchNamespace: %s
extraEnv:
- {name: ARGO_ROLLOUTS_PROMETHEUS_ADDRESS, value: %q}
- {name: ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE, value: %s}
- {name: ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG, value: %q}`, s.namespace, cluster.PrometheusURL, elsewhere.namespace, cluster.Kubeconfig))
	datadog := standin.Datadog{APIKey: "api-key", AppKey: "app-key", LookBack: 5 * time.Minute, Series: map[string]string{"q": `[{"pointlist":[[1,1]]}]`}}
	(&scene{T: t, namespace: own.Namespace}).secret("datadog", "api-key: api-key, app-key: app-key, address: "+standin.Serve(t, datadog.ServeHTTP))
	s.start(own)
	s.create("AnalysisRun", "run", `metrics: [
  {name: prometheus, provider: {prometheus: {query: vector(1)}}}, {name: datadog, provider: {datadog: {query: q}}}, {name: job, `+job("true")+"}]")
	s.verdict("run", successful)
	elsewhere.awaitJobs(1)
	s.check(cluster.Client.Delete(t.Context(), &v1alpha1.AnalysisRun{ObjectMeta: s.named("run")}))
	elsewhere.awaitJobs(0)
}
