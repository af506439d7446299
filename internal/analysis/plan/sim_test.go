package plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// sim plays the reconciler and the providers, one second at a time.
type sim struct {
	World
	// script has a letter for each attempt of a metric, and the last one repeats:
	// S, F, I and E are the phases, X is a fault, and - never comes back.
	script map[string]string
	// limitedUntil is when the rate limit of web providers ends, and reset what they say of that.
	limitedUntil time.Time
	reset        time.Duration
	// idleUntil is when web providers begin to find data.
	idleUntil time.Time
	// disorder, if set, loses writes and their answers, and restarts the process.
	disorder *rand.Rand

	probes map[Call]Probe
	// jobs has the start of each Job that has neither been read nor stopped. A Job takes a second.
	jobs     map[provider.Attempt]time.Time
	requests int
	writes   int
	expired  bool
	log      []string
}

func newSim(t testing.TB, spec string, script map[string]string) *sim {
	t.Helper()
	s := &sim{World: World{Now: epoch, Readings: map[Call]Reading{}}, script: script, probes: map[Call]Probe{}}
	s.jobs = map[provider.Attempt]time.Time{}
	spec = strings.NewReplacer("WEB", "provider: {web: {url: u}}", "JOB", "provider: {job: {spec: {template: {}}}}").Replace(spec)
	if err := yaml.UnmarshalStrict([]byte(spec), &s.Spec); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *sim) mishap() bool { return s.disorder != nil && s.disorder.IntN(8) == 0 }

func (s *sim) run(seconds int) {
	for range seconds {
		s.pass()
		for range 2 { // A verdict can take a second round, to stop what is in flight.
			s.answer()
			if s.mishap() {
				clear(s.probes)
				clear(s.Readings)
			}
			s.pass()
		}
		s.Now = s.Now.Add(time.Second)
	}
}

func (s *sim) pass() {
	next := Next(s.World)
	if !equality.Semantic.DeepEqual(next.Status, s.Status) {
		if s.mishap() {
			return
		}
		s.store(next.Status)
		if s.mishap() {
			return
		}
	}
	clear(s.probes)
	for _, probe := range next.Probes {
		s.probes[probe.Call] = probe
	}
	for call := range s.Readings {
		if _, wanted := s.probes[call]; !wanted {
			delete(s.Readings, call)
		}
	}
	for _, event := range next.Events {
		s.log = append(s.log, fmt.Sprintf("%.0fs %s", s.Now.Sub(epoch).Seconds(), event.Reason))
	}
	s.expired = next.Expired
}

// store sends the status through JSON, as the API server does.
func (s *sim) store(status v1alpha1.AnalysisRunStatus) {
	encoded, _ := json.Marshal(status)
	s.Status, s.writes = v1alpha1.AnalysisRunStatus{}, s.writes+1
	_ = json.Unmarshal(encoded, &s.Status)
}

func (s *sim) letter(attempt provider.Attempt) byte {
	script := s.script[attempt.Metric]
	return script[min(int(attempt.Number), len(script))-1]
}

func (s *sim) answer() {
	for call, probe := range s.probes {
		if _, answered := s.Readings[call]; answered || probe.At.After(s.Now) {
			continue
		}
		if reading := s.provide(probe); reading.Phase != "" {
			if reading.StartedAt = Stamp(s.Now); reading.Phase.Final() {
				reading.FinishedAt = Stamp(s.Now)
			}
			s.Readings[call] = reading
		}
	}
}

// provide returns a reading without a phase for a call that has yet to come back.
func (s *sim) provide(probe Probe) (reading Reading) {
	letter, isJob := s.letter(probe.Attempt), probe.Shown.Provider.Job != nil
	unfinished := letter == '-' || probe.Method != Start && !s.Now.After(s.jobs[probe.Attempt])
	s.requests++
	switch {
	case !isJob && s.Now.Before(s.limitedUntil):
		reading.Phase, reading.Message, reading.ResumeAt = pending, "429", &metav1.Time{Time: s.Now.Add(s.reset)}
	case !isJob && s.Now.Before(s.idleUntil) && probe.WaitsForData:
		reading.Measurement = provider.NoData("no data")
	case !isJob && s.Now.Before(s.idleUntil):
		reading.Phase, reading.Message = errored, "no data"
	case isJob && probe.Method == Start && letter != 'E' && letter != 'X':
		s.jobs[probe.Attempt] = s.Now
		reading.Phase, reading.Metadata = running, map[string]string{"job": fmt.Sprint(probe.Attempt)}
	case unfinished && probe.Method == Stop:
		delete(s.jobs, probe.Attempt)
		reading.Phase, reading.Message = inconclusive, "the run was stopped before "+probe.InFlight.Metadata["job"]
	case !unfinished:
		delete(s.jobs, probe.Attempt)
		reading.Phase = map[byte]v1alpha1.AnalysisPhase{'S': successful, 'F': failed, 'I': inconclusive, 'E': errored, 'X': errored}[letter]
		reading.Fault, reading.Message = letter == 'X', fmt.Sprintf("reading %d", probe.Number)
	}
	return reading
}

func randomRun(t *testing.T, random *rand.Rand) *sim {
	t.Helper()
	var metrics []string
	script := map[string]string{}
	for _, name := range []string{"a", "b", "c"}[:1+random.IntN(3)] {
		metrics = append(metrics, fmt.Sprintf(
			"{name: %s, count: %d, interval: %ds, initialDelay: %ds, failureLimit: %d, inconclusiveLimit: %d, consecutiveErrorLimit: %d, consecutiveSuccessLimit: %d, %s}",
			name, 4+random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(3), []string{"WEB", "JOB"}[random.IntN(2)]))
		for range 8 {
			script[name] += string("SSSSSSSSSSSSSSFFIIEEX"[random.IntN(21)])
		}
	}
	spec := fmt.Sprintf("metrics: [%s]\nmeasurementRetention: [{metricName: a, limit: %d}]\n", strings.Join(metrics, ","), random.IntN(4))
	if random.IntN(4) == 0 {
		spec += "dryRun: [{metricName: a}]"
	}
	s := newSim(t, spec, script)
	s.disorder = random
	s.limitedUntil, s.reset = epoch.Add(time.Duration(random.IntN(40)-20)*time.Second), time.Duration(random.IntN(5))*time.Second
	return s
}

func TestPromisesHoldUnderDisorder(t *testing.T) {
	verdicts := map[v1alpha1.AnalysisPhase]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, terminateAt := randomRun(t, random), random.IntN(100)
		for second := 0; !s.Status.Phase.Final(); second++ {
			if second > 1000 {
				t.Fatalf("seed %d never ends: %+v", seed, s.Status)
			}
			s.Spec.Terminate = second >= terminateAt
			s.run(1)
		}
		s.disorder = nil
		s.run(1)
		settled := s.writes
		s.run(15)
		if problem := s.violation(); problem != "" || s.writes != settled || len(s.probes) > 0 {
			t.Fatalf("seed %d: %s; %d writes and %d probes after the end\n%v\n%+v", seed, problem, s.writes-settled, len(s.probes), s.script, s.Status)
		}
		verdicts[s.Status.Phase]++
	}
	if len(verdicts) != 4 {
		t.Errorf("the seeds reach only these verdicts: %v", verdicts)
	}
}

func (s *sim) violation() string {
	for _, r := range s.Status.MetricResults {
		// Each attempt counts once, as what it was. Only one that was cut short may differ.
		var seen [256]int32
		for n := range r.Count + r.Error {
			if n+1 < r.Count+r.Error || !strings.Contains(latest(&r).Message, "the run was stopped") {
				seen[s.letter(provider.Attempt{Metric: r.Name, Number: n + 1})]++
			}
		}
		switch {
		case r.Successful != seen['S'] || r.Failed != seen['F'] || r.Error != seen['E']+seen['X']:
			return "the counters of " + r.Name + " are not what was measured"
		case !r.Phase.Final() || unsettled(&r):
			return r.Name + " was left unfinished"
		case r.Phase == successful && r.Count == 0:
			return r.Name + " passed on errors alone"
		case r.Phase == successful && strings.Contains(latest(&r).Message, "the run was stopped"):
			return r.Name + " passed although it was cut short"
		case !r.DryRun && Worse(r.Phase, s.Status.Phase):
			return "the run is better than " + r.Name
		}
	}
	return ""
}
