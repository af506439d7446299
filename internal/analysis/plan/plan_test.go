package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

func (s *sim) outcome() string {
	if !s.Status.Phase.Final() {
		return string(s.Status.Phase)
	}
	return fmt.Sprintf("%.0fs %s: %s", s.Status.CompletedAt.Sub(epoch).Seconds(), s.Status.Phase, s.Status.Message)
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ fields, script, want string }{
		{"WEB", "S", "0s Successful: "},
		{"WEB, initialDelay: 7s", "S", "7s Successful: "},
		{"WEB, count: 3, interval: 5s", "S", "10s Successful: "},
		{"WEB, count: 3, interval: 1ms", "S", "2s Successful: "},
		{"WEB, interval: 5s", "S", "Running"},
		{"WEB", "-", "Running"},
		{"WEB", "F", `0s Failed: Metric "m" failed: reading 1 (failures: 1, failureLimit: 0)`},
		{"WEB, count: 3, interval: 1s, failureLimit: 1", "FSS", "2s Successful: "},
		{"WEB, interval: 1s, failureLimit: 1", "FSSF", `3s Failed: Metric "m" failed: reading 4 (failures: 2, failureLimit: 1)`},
		{"WEB, interval: 1s, inconclusiveLimit: 1", "ISI", `2s Inconclusive: Metric "m" is inconclusive: reading 3 (inconclusive: 2, inconclusiveLimit: 1)`},
		{"WEB, interval: 1h", "E", `40s Error: Metric "m" could not be measured: reading 5 (errors in a row: 5, consecutiveErrorLimit: 4)`},
		{"WEB, count: 2, interval: 1s, consecutiveErrorLimit: 1", "ESES", "21s Successful: "},
		{"WEB", "X", `0s Error: Metric "m" could not be measured: reading 1`},
		{"WEB, interval: 1s, failureLimit: -1, consecutiveSuccessLimit: 2", "FSFSES", "15s Successful: "},
		{"WEB, count: 3, interval: 1s, failureLimit: -1, consecutiveSuccessLimit: 2", "SFS",
			`2s Failed: Metric "m" failed: reading 2 (successes in a row at the end: 1, consecutiveSuccessLimit: 2)`},
		{"WEB, count: 3, interval: 1s, failureLimit: 1, consecutiveSuccessLimit: 2", "SFS",
			`2s Inconclusive: Metric "m" is inconclusive: reading 2 (successes in a row at the end: 1, consecutiveSuccessLimit: 2)`},
		{"JOB", "S", "1s Successful: "},
		{"JOB", "F", `1s Failed: Metric "m" failed: reading 1 (failures: 1, failureLimit: 0)`},
		{"JOB", "I", `1s Inconclusive: Metric "m" is inconclusive: reading 1 (inconclusive: 1, inconclusiveLimit: 0)`},
		{"WEB, count: 2", "S", "0s Error: spec.metrics[0].interval: must be set when count is more than 1"},
		{"provider: {plugin: {org/one: {}, org/two: {}}}", "S",
			`0s Error: spec.metrics[0].provider: metric "m": the plugin provider needs the settings of exactly one plugin, and has those of 2`},
	} {
		s := newSim(t, "metrics: [{name: m, "+c.fields+"}]", map[string]string{"m": c.script})
		if s.run(60); s.outcome() != c.want {
			t.Errorf("%s, %s\n got %s\nwant %s", c.fields, c.script, s.outcome(), c.want)
		}
	}
}

func TestTheWorstMetricDecides(t *testing.T) {
	const spec = `
metrics: [{name: a, interval: 1s, WEB}, {name: b, interval: 1s, count: 5, WEB}, {name: job, JOB}, {name: dry, WEB}]
dryRun: [{metricName: dry}]`
	for _, c := range []struct{ a, b, want string }{
		{"SSI", "SSF", `2s Failed: Metric "b" failed`},
		{"SSI", "SSX", `2s Error: Metric "b"`},
		{"-", "SSI", `2s Inconclusive: Metric "b"`},
		{"S", "S", "Running"},
	} {
		s := newSim(t, spec, map[string]string{"a": c.a, "b": c.b, "job": "-", "dry": "F"})
		if s.run(10); !strings.HasPrefix(s.outcome(), c.want) {
			t.Errorf("a %s, b %s: got %s, want %s", c.a, c.b, s.outcome(), c.want)
		}
	}
}

func TestDryRunsAreOnlySummed(t *testing.T) {
	s := newSim(t, "{metrics: [{name: real, WEB}, {name: dry1, WEB}, {name: dry2, initialDelay: 3s, WEB}], dryRun: [{metricName: dry}]}",
		map[string]string{"real": "S", "dry1": "F", "dry2": "X"})
	s.run(5)
	got := fmt.Sprintf("%+v %+v %v", s.Status.RunSummary, *s.Status.DryRunSummary, s.log)
	want := "{Count:1 Successful:1 Failed:0 Inconclusive:0 Error:0} {Count:2 Successful:0 Failed:1 Inconclusive:0 Error:1} " +
		"[0s MetricSuccessful 0s MetricFailed 3s MetricError 3s AnalysisRunSuccessful]"
	if got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestTermination(t *testing.T) {
	for _, c := range []struct{ fields, script, want string }{
		{"WEB, interval: 1s", "S", "3s Successful: Terminated"},
		{"WEB", "-", "3s Successful: Terminated"},
		{"WEB, interval: 1s", "SE", "3s Successful: Terminated"},
		{"WEB", "E", `3s Inconclusive: Metric "m" is inconclusive: it was stopped after nothing but errors: reading 1`},
		{"JOB", "-", `3s Inconclusive: Metric "m" is inconclusive: the run was stopped before {m 1}`},
		{"JOB, inconclusiveLimit: 1", "-", `3s Inconclusive: Metric "m" is inconclusive: the run was stopped before {m 1}`},
	} {
		s := newSim(t, "metrics: [{name: m, "+c.fields+"}]", map[string]string{"m": c.script})
		s.run(3)
		s.Spec.Terminate = true
		if s.run(1); !strings.HasPrefix(s.outcome(), c.want) || len(s.probes)+len(s.jobs) > 0 {
			t.Errorf("%s, %s: got %s with probes %v and Jobs %v, want %s", c.fields, c.script, s.outcome(), s.probes, s.jobs, c.want)
		}
	}
}

func TestAFailureThatHasComeInOutranksTermination(t *testing.T) {
	s := newSim(t, "metrics: [{name: m, WEB}]", map[string]string{"m": "F"})
	s.pass()
	s.answer()
	s.Spec.Terminate = true
	if s.pass(); s.Status.Phase != failed {
		t.Errorf("got %s", s.outcome())
	}
}

func TestOneWriteForEachMeasurement(t *testing.T) {
	s := newSim(t, "metrics: [{name: m, interval: 10s, WEB}]", map[string]string{"m": "S"})
	s.run(603)
	r := s.Status.MetricResults[0]
	if diff := cmp.Diff([]int{61, 10, 62}, []int{int(r.Count), len(r.Measurements), s.writes}); diff != "" {
		t.Errorf("measurements, those retained, and writes with the first:\n%s", diff)
	}
	if wait := Next(s.World).Probes[0].At.Sub(s.Now); wait != 7*time.Second {
		t.Errorf("the next is due in %s", wait)
	}
}

func TestRetentionNeverOutgrowsStorage(t *testing.T) {
	s := newSim(t, "{metrics: [{name: m, interval: 1s, WEB}], measurementRetention: [{metricName: m, limit: 100000}]}", map[string]string{"m": "S"})
	s.run(1)
	r := &s.Status.MetricResults[0]
	r.Measurements[0].Value = strings.Repeat("1", 4096)
	for range 500 {
		r.Measurements = append(r.Measurements, r.Measurements[0])
	}
	s.run(1)
	if encoded, _ := json.Marshal(s.Status); len(encoded) > maxRetainedBytes+1000 || len(encoded) < maxRetainedBytes*9/10 {
		t.Errorf("the status has %d bytes", len(encoded))
	}
}

func TestAResultThatStopFindsCounts(t *testing.T) {
	for script, want := range map[string]v1alpha1.AnalysisPhase{"S": successful, "F": failed} {
		s := newSim(t, "metrics: [{name: m, JOB}]", map[string]string{"m": script})
		s.run(1)
		s.Spec.Terminate = true
		if s.run(1); s.Status.Phase != want {
			t.Errorf("%s: got %s", script, s.outcome())
		}
	}
}

func TestAProviderThatFailsToStopPassesNothing(t *testing.T) {
	for _, phase := range []v1alpha1.AnalysisPhase{running, errored} {
		s := newSim(t, "metrics: [{name: m, JOB}]", map[string]string{"m": "-"})
		s.run(1)
		s.Spec.Terminate = true
		s.Readings[Next(s.World).Probes[0].Call] = Reading{Measurement: v1alpha1.Measurement{Phase: phase}}
		if s.pass(); s.Status.Phase != inconclusive {
			t.Errorf("%s: got %s", phase, s.outcome())
		}
	}
}

func TestAMeasurementIsResumedWhenItsProviderSays(t *testing.T) {
	s := newSim(t, "metrics: [{name: m, JOB}]", map[string]string{"m": "-"})
	s.run(1)
	for _, wait := range []time.Duration{30 * time.Second, 0, 0} {
		before := Next(s.World).Probes[0]
		s.Now = before.At
		s.Readings[before.Call] = Reading{Measurement: v1alpha1.Measurement{Phase: running, StartedAt: Stamp(s.Now), ResumeAt: Stamp(s.Now.Add(wait))}}
		s.pass()
		next, all := Next(s.World).Probes[0], s.Status.MetricResults[0].Measurements
		if next.Call == before.Call || next.Method != Resume || next.At.Sub(s.Now) != max(wait, time.Second) ||
			len(all) != 1 || !all[0].StartedAt.Time.Equal(epoch) || next.InFlight.Metadata["job"] == "" {
			t.Fatalf("after a wait of %s: %+v", wait, next)
		}
	}
}

func TestARateLimitIsNeitherAnErrorNorAPass(t *testing.T) {
	const spec = "metrics: [{name: m, consecutiveErrorLimit: 0, inconclusiveLimit: 1, WEB}]"
	limited := func(lasts, reset time.Duration) *sim {
		s := newSim(t, spec, map[string]string{"m": "S"})
		s.limitedUntil, s.reset = epoch.Add(lasts), reset
		return s
	}
	s := limited(90*time.Second, 90*time.Second)
	s.run(50)
	if want := `Metric "m" waits for its provider's rate limit to reset: 429`; s.Status.Message != want {
		t.Errorf("while waiting, the message is %q", s.Status.Message)
	}
	clear(s.probes) // A restart does not shorten the wait.
	s.run(50)
	got := fmt.Sprintf("%s%d requests, %d kept, %v", s.outcome(), s.requests, len(s.Status.MetricResults[0].Measurements), s.log)
	if want := "90s Successful: 2 requests, 1 kept, [0s MetricRateLimited 90s MetricSuccessful 90s AnalysisRunSuccessful]"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}

	s = limited(24*time.Hour, time.Second)
	s.run(7300)
	if !strings.Contains(s.outcome(), `Inconclusive: Metric "m" is inconclusive: its provider was rate limited for 2 hours`) || s.writes > 200 {
		t.Errorf("a limit without end: %s after %d writes", s.outcome(), s.writes)
	}

	s = limited(time.Hour, time.Hour)
	s.run(5)
	s.Spec.Terminate = true
	if s.run(1); !strings.HasPrefix(s.outcome(), `5s Inconclusive: Metric "m" is inconclusive: the run was stopped while`) {
		t.Errorf("stopped while waiting: %s", s.outcome())
	}
}

func TestARunRestoredWithTerminateDoesNotPass(t *testing.T) {
	s := newSim(t, "{terminate: true, metrics: [{name: m, WEB}]}", map[string]string{"m": "S"})
	if s.run(1); s.outcome() != "0s Inconclusive: Terminated before it had started, so nothing was measured" {
		t.Errorf("got %s", s.outcome())
	}
}

func TestTimeToLive(t *testing.T) {
	const all = "{secondsAfterCompletion: 5, secondsAfterSuccess: 0, secondsAfterFailure: 9}"
	for _, c := range []struct {
		ttl, script string
		want        int
	}{{all, "S", 0}, {all, "F", 9}, {all, "I", 5}, {all, "X", 5}, {all, "-", 20}, {"{secondsAfterCompletion: 5}", "F", 5}, {"{secondsAfterSuccess: 5}", "F", 20}} {
		s, got := newSim(t, "{metrics: [{name: m, WEB}], ttlStrategy: "+c.ttl+"}", map[string]string{"m": c.script}), 0
		for s.run(1); !s.expired && got < 20; s.run(1) {
			got++
		}
		if got != c.want {
			t.Errorf("%s, %s: lived %d s of 20, want %d", c.ttl, c.script, got, c.want)
		}
	}
}

func TestAVerdictNeverChanges(t *testing.T) {
	w := World{Now: epoch, Unreadable: "bad quantity", Status: v1alpha1.AnalysisRunStatus{Phase: successful}}
	if got := Next(w); got.Status.Phase != successful || got.Events != nil {
		t.Errorf("got %+v", got)
	}
	w.Status.Phase = running
	if got := Next(w).Status; got.Phase != errored || got.Message != "spec cannot be read: bad quantity" {
		t.Errorf("got %+v", got)
	}
}

func TestARunOfASleeperWaitsForData(t *testing.T) {
	const day = 24 * 60 * 60
	idle := func(spec, script string, seconds int) *sim {
		s := newSim(t, spec, map[string]string{"m": script, "dry": "S"})
		s.WaitsForData, s.idleUntil = true, epoch.Add(time.Duration(seconds)*time.Second)
		return s
	}
	const spec = "metrics: [{name: m, consecutiveErrorLimit: 0, WEB}]"
	for script, want := range map[string]v1alpha1.AnalysisPhase{"S": successful, "F": failed} {
		s := idle(spec, script, day/8)
		if s.run(day / 8); s.Status.Message != `Metric "m" waits for traffic: no data` || len(s.log) > 0 || s.writes > 220 {
			t.Errorf("while waiting: %s after %d writes, with the Events %v", s.outcome(), s.writes, s.log)
		}
		// The hours without data do not count as hours under a rate limit.
		s.limitedUntil = s.Now.Add(2 * time.Minute)
		if s.run(200); s.Status.Phase != want || len(s.Status.MetricResults[0].Measurements) != 1 {
			t.Errorf("with data: %s, want %s after one measurement", s.outcome(), want)
		}
	}

	s := idle(spec, "S", day)
	s.run(5)
	s.Spec.Terminate = true
	if s.run(1); !strings.HasPrefix(s.outcome(), `5s Inconclusive: Metric "m" is inconclusive: the run was stopped while it waited for traffic`) {
		t.Errorf("stopped while waiting: %s", s.outcome())
	}

	s = idle("{dryRun: [{metricName: dry}], metrics: [{name: m, JOB}, {name: dry, consecutiveErrorLimit: 0, WEB}]}", "S", day)
	if s.run(5); s.Status.Phase != successful {
		t.Errorf("a dry run with no data: %s", s.outcome())
	}
}
