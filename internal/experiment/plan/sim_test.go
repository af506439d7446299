package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	analysisplan "evenkeel.dev/evenkeel/internal/analysis/plan"
	"evenkeel.dev/evenkeel/internal/analysis/template"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// sim plays the reconciler, the ReplicaSet controller and the analysis controller, one second at a time.
// A template named "stuck" gets no available pod. An analysis named like "failed-5" ends so after 5 s.
type sim struct {
	World
	// disorder, if set, makes any write the last of its pass.
	disorder *rand.Rand
	// refuse holds the names that cannot be created, and whether that is because they are taken.
	refuse map[string]bool
	// analyse, if set, moves each unfinished run on by a second, whatever its name.
	analyse func(*Run)

	runs   map[string]*v1alpha1.AnalysisRun
	writes int
	log    []string
}

func parse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	text = strings.NewReplacer(
		"PODS", "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, ports: [{containerPort: 80}]}]}}",
		"CHECK", "templateName: check",
	).Replace(text)
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func newSim(t testing.TB, spec string) *sim {
	t.Helper()
	check := parse[v1alpha1.AnalysisTemplateSpec](t, "{args: [{name: x, value: none}], metrics: [{name: m, provider: {web: {url: u}}}]}")
	return &sim{runs: map[string]*v1alpha1.AnalysisRun{}, World: World{
		Now: epoch, Templates: template.Set{{Name: "check"}: {Spec: check}},
		Experiment: &v1alpha1.Experiment{
			ObjectMeta: metav1.ObjectMeta{Name: "e", CreationTimestamp: metav1.NewTime(epoch)}, Spec: parse[v1alpha1.ExperimentSpec](t, spec),
		},
	}}
}

func (s *sim) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf("%.0fs ", s.Now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
}

// write reports whether the pass goes on.
func (s *sim) write() bool {
	s.writes++
	return s.disorder == nil || s.disorder.IntN(5) > 0
}

func (s *sim) run(seconds int) {
	for range seconds {
		s.Refusals = nil
		for again := true; again; {
			again = s.pass()
		}
		s.Now = s.Now.Add(time.Second)
		s.drift()
	}
}

// pass reports whether another would follow at once.
func (s *sim) pass() bool {
	next := Next(s.World)
	if !equality.Semantic.DeepEqual(next.Status, s.Experiment.Status) {
		if !s.write() {
			return false
		}
		s.Experiment.Status = next.Status
		for _, event := range next.Events {
			s.note("%s", event.Reason)
		}
	}
	for _, action := range next.Actions {
		if !s.write() {
			return false
		}
		s.apply(action)
	}
	return len(next.Actions) > 0
}

func (s *sim) create(action Action, kind, name string) bool {
	taken, refused := s.refuse[name]
	if refused {
		s.Refusals = append(s.Refusals, Refusal{Action: action, Message: "refused", Taken: taken})
	} else {
		s.note("create %s %s", kind, name)
	}
	return !refused
}

func (s *sim) apply(action Action) {
	switch a := action.(type) {
	case CreateReplicaSet:
		if s.create(a, "ReplicaSet", a.Object.Name) {
			s.ReplicaSets = append(s.ReplicaSets, ReplicaSet{
				Name: a.Object.Name, Template: a.Template, Hash: a.Object.Labels[v1alpha1.LabelPodTemplateHash], Desired: *a.Object.Spec.Replicas,
			})
		}
	case CreateService:
		if s.create(a, "Service", a.Object.Name) {
			s.Services = append(s.Services, Service{Name: a.Object.Name, Template: a.Template, Hash: a.Object.Spec.Selector[v1alpha1.LabelPodTemplateHash]})
		}
	case CreateRun:
		if s.create(a, "run", a.Object.Name) {
			a.Object.CreationTimestamp.Time = s.Now
			s.runs[a.Object.Name], s.Runs = a.Object, append(s.Runs, Run{Name: a.Object.Name})
		}
	case Scale:
		rs := find(s.ReplicaSets, func(rs ReplicaSet) bool { return rs.Name == a.Name })
		rs.Desired, rs.Deadline = a.To, a.Until
		s.note("scale %s to %d%s", a.Name, a.To, map[bool]string{false: " with a deadline"}[a.Until.IsZero()])
	case DeleteService:
		s.Services = slices.DeleteFunc(s.Services, func(service Service) bool { return service.Name == a.Name })
		s.note("delete Service %s", a.Name)
	case Adopt:
		if a.Kind == ReplicaSetKind {
			find(s.ReplicaSets, func(rs ReplicaSet) bool { return rs.Name == a.Name }).Orphan = false
		} else {
			find(s.Services, func(service Service) bool { return service.Name == a.Name }).Orphan = false
		}
		s.note("adopt %s %s", a.Kind.Kind, a.Name)
	case TerminateRun:
		find(s.Runs, func(r Run) bool { return r.Name == a.Name }).Terminating = true
		s.note("terminate %s", a.Name)
	}
}

func (s *sim) drift() {
	for i := range s.ReplicaSets {
		rs := &s.ReplicaSets[i]
		if rs.Pods = rs.Desired; rs.Template != "stuck" {
			rs.Available = min(rs.Available+1, rs.Desired)
		}
		rs.Ready = rs.Available
	}
	for i := range s.Runs {
		run, ending, after := &s.Runs[i], "", 0
		_, _ = fmt.Sscanf(strings.ReplaceAll(run.Name, "-", " "), "e %s %d", &ending, &after)
		switch {
		case run.Phase.Final():
		case s.analyse != nil:
			s.analyse(run)
		case s.Now.Sub(s.runs[run.Name].CreationTimestamp.Time) >= time.Duration(after)*time.Second:
			run.Phase, run.Message = v1alpha1.AnalysisPhase(strings.ToUpper(ending[:1])+ending[1:]), "why"
		case run.Terminating:
			run.Phase = successful
		default:
			run.Phase = running
		}
	}
}

func randomExperiment(t *testing.T, random *rand.Rand) *sim {
	t.Helper()
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var analyses []string
	for i := range random.IntN(4) {
		analyses = append(analyses, fmt.Sprintf("{name: %s-%d, requiredForCompletion: %s, CHECK}",
			pick("successful", "successful", "successful", "failed", "error", "inconclusive"), i*10+random.IntN(10), pick("true", "false")))
	}
	s := newSim(t, fmt.Sprintf(`
duration: %ds
progressDeadlineSeconds: 20
scaleDownDelaySeconds: %d
templates: [{name: a, replicas: %d, service: {}, PODS}, {name: %s, PODS}]
analyses: [%s]`, random.IntN(30), random.IntN(4), random.IntN(4), pick("b", "b", "b", "b", "stuck"), strings.Join(analyses, ",")))
	s.disorder = random
	return s
}

func TestPromisesHoldUnderDisorder(t *testing.T) {
	verdicts := map[v1alpha1.AnalysisPhase]int{}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, terminateAt := randomExperiment(t, random), random.IntN(200)
		fail := func(problem string) { t.Fatalf("seed %d: %s\n%s", seed, problem, strings.Join(s.log, "\n")) }
		for second := 0; !s.Experiment.Status.Phase.Final(); second++ {
			if second > 100 {
				fail("it does not end")
			}
			s.Experiment.Spec.Terminate = second >= terminateAt
			before := slices.Clone(s.Runs)
			if s.run(1); len(s.Runs) > 0 && s.Experiment.Status.AvailableAt == nil {
				fail("a run started before the pods were available")
			}
			if problem := s.unearned(before); problem != "" {
				fail(problem)
			}
		}
		verdict := s.Experiment.Status.Phase
		s.run(30)
		settled := s.writes
		s.run(5)
		switch {
		case s.Experiment.Status.Phase != verdict || s.writes != settled:
			fail("it does not come to rest")
		case len(s.Runs) > len(s.Experiment.Spec.Analyses):
			fail("an analysis ran twice")
		case len(s.Services) > 0 || slices.ContainsFunc(s.ReplicaSets, func(rs ReplicaSet) bool { return rs.Desired > 0 }),
			slices.ContainsFunc(s.Runs, func(r Run) bool { return !r.Phase.Final() }):
			fail("something was left running")
		}
		verdicts[verdict]++
	}
	if len(verdicts) != 4 {
		t.Errorf("the seeds reach only these verdicts: %v", verdicts)
	}
}

// unearned checks a verdict against the runs as they were when it was reached.
func (s *sim) unearned(runs []Run) string {
	phase := s.Experiment.Status.Phase
	switch {
	case !phase.Final():
	case slices.ContainsFunc(runs, func(r Run) bool { return analysisplan.Worse(r.Phase, phase) }):
		return "the verdict is better than a run's"
	case phase != successful || s.Experiment.Spec.Terminate:
	case len(runs) < len(s.Experiment.Spec.Analyses) || slices.ContainsFunc(runs, func(r Run) bool { return r.Phase != successful }):
		return "it passed without every run"
	}
	return ""
}
