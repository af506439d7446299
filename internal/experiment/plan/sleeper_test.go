package plan

import (
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	analysisplan "evenkeel.dev/evenkeel/internal/analysis/plan"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

// measureFrom has the real planner of analyses decide each run. Its provider finds no data until traffic begins,
// and from then on gives measurements of this phase.
func (s *sim) measureFrom(traffic time.Time, phase v1alpha1.AnalysisPhase) {
	answer := func(probe analysisplan.Probe) (reading analysisplan.Reading) {
		switch {
		case !s.Now.Before(traffic):
			reading.Phase, reading.FinishedAt = phase, analysisplan.Stamp(s.Now)
		case probe.WaitsForData:
			reading.Measurement = provider.NoData("no data")
		default:
			reading.Phase, reading.Message, reading.FinishedAt = errored, "no data", analysisplan.Stamp(s.Now)
		}
		reading.StartedAt = analysisplan.Stamp(s.Now)
		return reading
	}
	s.analyse = func(run *Run) {
		object := s.runs[run.Name]
		object.Spec.Terminate = run.Terminating
		world := analysisplan.World{
			Now: s.Now, Spec: object.Spec, Status: object.Status, Readings: map[analysisplan.Call]analysisplan.Reading{},
			WaitsForData: object.Annotations[provider.KeyWaitsForData] == "true",
		}
		for _, probe := range analysisplan.Next(world).Probes {
			if !probe.At.After(s.Now) {
				world.Readings[probe.Call] = answer(probe)
			}
		}
		object.Status = analysisplan.Next(world).Status
		run.Phase, run.Message = object.Status.Phase, object.Status.Message
	}
}

func TestAnExperimentOfASleeperNeverPassesWithoutData(t *testing.T) {
	const (
		sleeper  = `analysisRunMetadata: {annotations: {` + provider.KeyWaitsForData + `: "true"}}, `
		optional = "analyses: [{name: a, CHECK}]"
		required = "analyses: [{name: a, requiredForCompletion: true, CHECK}]"
		never    = time.Hour
	)
	for name, c := range map[string]struct {
		spec, metric string
		traffic      time.Duration
		measured     v1alpha1.AnalysisPhase
		want         string
	}{
		"no traffic": {spec: sleeper + optional, traffic: never,
			want: `Inconclusive: Analysis "a": Metric "m" is inconclusive: the run was stopped while it waited for traffic`},
		"no traffic, and an inconclusive measurement is allowed": {spec: sleeper + optional, metric: "interval: 5s, inconclusiveLimit: 3,", traffic: never,
			want: "Inconclusive"},
		"the duration ends before the first measurement": {spec: sleeper + optional, metric: "initialDelay: 2m,", traffic: never,
			want: `Inconclusive: Analysis "a": Metric "m" is inconclusive: it was stopped before its first measurement`},
		"a dry run is never measured": {spec: sleeper + "dryRun: [{metricName: m}], " + optional, metric: "initialDelay: 2m,", traffic: never,
			want: "Successful"},

		"good traffic in time": {spec: sleeper + optional, metric: "interval: 5s,", traffic: 30 * time.Second, measured: successful, want: "Successful"},
		"bad traffic in time":  {spec: sleeper + optional, metric: "interval: 5s,", traffic: 30 * time.Second, measured: failed, want: "Failed"},

		"a required analysis outlasts the duration": {spec: sleeper + required, traffic: never, want: "Running"},
		"a required analysis gets late traffic":     {spec: sleeper + required, traffic: 2 * time.Minute, measured: successful, want: "Successful"},

		"not a sleeper":                     {spec: optional, traffic: never, want: "Error"},
		"not a sleeper, and never measured": {spec: optional, metric: "initialDelay: 2m,", traffic: never, want: "Successful"},
	} {
		s := newSim(t, "{duration: 1m, templates: [{name: a, PODS}], "+c.spec+"}")
		check := parse[v1alpha1.AnalysisTemplateSpec](t, "metrics: [{name: m, "+c.metric+" provider: {web: {url: u}}}]")
		s.Templates = template.Set{{Name: "check"}: {Spec: check}}
		s.measureFrom(epoch.Add(c.traffic), c.measured)
		s.run(300)
		if got := string(s.Experiment.Status.Phase) + ": " + s.Experiment.Status.Message; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", name, got, c.want)
		}
	}
}
