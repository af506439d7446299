package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

const (
	pending      = v1alpha1.AnalysisPhasePending
	running      = v1alpha1.AnalysisPhaseRunning
	successful   = v1alpha1.AnalysisPhaseSuccessful
	failed       = v1alpha1.AnalysisPhaseFailed
	errored      = v1alpha1.AnalysisPhaseError
	inconclusive = v1alpha1.AnalysisPhaseInconclusive
)

type planner struct {
	World
	plan Plan
	// verdict is that of the metric that has ended worst. It is zero while all have passed or are running.
	verdict verdict
}

type verdict struct {
	phase   v1alpha1.AnalysisPhase
	message string
}

// Next returns the plan for w.
func Next(w World) Plan {
	p := &planner{World: w, plan: Plan{Status: *w.Status.DeepCopy()}}
	if !w.Status.Phase.Final() {
		p.advance()
	}
	p.expire()
	return p.plan
}

func (p *planner) advance() {
	status := &p.plan.Status
	// A restore from a backup brings spec.terminate back, and leaves behind the status with what was measured.
	neverRan := status.StartedAt == nil && status.Phase != running && len(status.MetricResults) == 0
	status.Phase, status.Message, status.StartedAt = running, "", cmp.Or(status.StartedAt, p.stamp())
	metrics, err := p.metrics()
	if err != nil {
		for i := range status.MetricResults {
			if r := &status.MetricResults[i]; unsettled(r) {
				p.abandon(r, "the run's spec became invalid before the measurement had finished")
			}
		}
		p.conclude(verdict{errored, err.Error()})
		return
	}
	for _, m := range metrics {
		p.collect(m)
	}
	p.weigh(metrics)
	switch {
	case p.Spec.Terminate && neverRan:
		p.conclude(verdict{inconclusive, "Terminated before it had started, so nothing was measured"})
	case p.Spec.Terminate || p.verdict.phase != "":
		p.stopAll(metrics)
	case slices.ContainsFunc(metrics, p.unfinished):
		p.plan.Probes = p.nextProbes(metrics)
		if at := slices.IndexFunc(metrics, func(m template.Metric) bool { return rateLimited(p.result(m)) || awaitsData(p.result(m)) }); at >= 0 {
			status.Message = waiting(p.result(metrics[at]))
		}
	default:
		p.conclude(verdict{phase: successful})
	}
	p.summarize(metrics)
	p.trim(metrics)
}

// stopAll ends the run, once the providers have stopped the measurements in flight.
func (p *planner) stopAll(metrics []template.Metric) {
	if probes := p.stopProbes(metrics); slices.ContainsFunc(probes, p.awaits) {
		p.plan.Probes = probes
		return
	}
	for _, m := range metrics {
		p.stop(m)
	}
	p.weigh(metrics)
	p.conclude(cmp.Or(p.verdict, p.unmeasured(metrics), verdict{successful, "Terminated before any metric had failed"}))
}

// unmeasured is the verdict of a stopped run that waits for data, if one of its metrics has no measurement at all.
// Nothing then shows that the workload had traffic. It is zero for any other run.
func (p *planner) unmeasured(metrics []template.Metric) verdict {
	for _, m := range metrics {
		if p.WaitsForData && !m.DryRun && p.result(m) == nil {
			return verdict{inconclusive, sentence(&v1alpha1.MetricResult{
				Name: m.Name, Phase: inconclusive, Message: "it was stopped before its first measurement",
			})}
		}
	}
	return verdict{}
}

func (p *planner) metrics() ([]template.Metric, error) {
	if p.Unreadable != "" {
		return nil, fmt.Errorf("spec cannot be read: %s", p.Unreadable)
	}
	metrics, err := template.Resolve(p.Spec)
	if err != nil {
		return nil, err
	}
	for i, m := range metrics {
		if err := template.CheckProvider(m.Spec.Provider); err != nil {
			return nil, fmt.Errorf("spec.metrics[%d].provider: metric %q: %w", i, m.Name, err)
		}
	}
	return metrics, nil
}

// weigh takes the run's verdict from the metric that has ended worst. Among equals the first one stays.
func (p *planner) weigh(metrics []template.Metric) {
	for _, m := range metrics {
		if r := p.result(m); r != nil && !m.DryRun && Worse(r.Phase, p.verdict.phase) {
			p.verdict = verdict{r.Phase, sentence(r)}
		}
	}
}

var endings = map[v1alpha1.AnalysisPhase]string{
	successful: "passed", failed: "failed", errored: "could not be measured", inconclusive: "is inconclusive",
}

func sentence(r *v1alpha1.MetricResult) string {
	text := fmt.Sprintf("Metric %q %s", r.Name, endings[r.Phase])
	if r.DryRun {
		text += " in a dry run"
	}
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

func (p *planner) conclude(v verdict) {
	status := &p.plan.Status
	status.Phase, status.Message, status.CompletedAt = v.phase, v.message, p.stamp()
	p.plan.Events = append(p.plan.Events, PhaseEvent("AnalysisRun", v.phase, cmp.Or(v.message, "The analysis passed")))
}

func (p *planner) summarize(metrics []template.Metric) {
	var counted, dry v1alpha1.RunSummary
	for _, m := range metrics {
		summary := &counted
		if m.DryRun {
			summary = &dry
		}
		summary.Count++
		if r := p.result(m); r != nil {
			tally(r.Phase, &summary.Successful, &summary.Failed, &summary.Inconclusive, &summary.Error)
		}
	}
	p.plan.Status.RunSummary = counted
	if dry.Count > 0 {
		p.plan.Status.DryRunSummary = &dry
	}
}

func tally(phase v1alpha1.AnalysisPhase, successes, failures, inconclusives, errors *int32) {
	switch phase {
	case successful:
		*successes++
	case failed:
		*failures++
	case inconclusive:
		*inconclusives++
	case errored:
		*errors++
	}
}

func (p *planner) expire() {
	status, ttl := p.plan.Status, p.Spec.TTLStrategy
	if !status.Phase.Final() || status.CompletedAt == nil || ttl == nil {
		return
	}
	exact := map[v1alpha1.AnalysisPhase]*int32{successful: ttl.SecondsAfterSuccess, failed: ttl.SecondsAfterFailure}
	if seconds := cmp.Or(exact[status.Phase], ttl.SecondsAfterCompletion); seconds != nil {
		left := status.CompletedAt.Add(time.Duration(*seconds) * time.Second).Sub(p.Now)
		p.plan.Expired, p.plan.Wake = left <= 0, max(left, 0)
	}
}

func (p *planner) stamp() *metav1.Time { return Stamp(p.Now) }

// Stamp rounds a time as storing it will, so that a plan is the same before and after a restart.
func Stamp(t time.Time) *metav1.Time { return new(metav1.NewTime(t.Truncate(time.Second))) }
