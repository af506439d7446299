package view

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/annotation"
	scaleplan "evenkeel.dev/evenkeel/internal/autoscale/plan"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/workload"
)

var update = flag.Bool("update", false, "rewrite the expected explanations")

// monday is a working day, at 10:00 in Berlin.
var monday = time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)

// TestExplanations reads each file's objects and compares what is said with its last section.
func TestExplanations(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases (%v)", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := &archive.Files[len(archive.Files)-1]
			got := transcript(build(factsIn(t, archive.Files[:len(archive.Files)-1])).detail())
			if *update {
				want.Data = []byte(got)
				if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func decode[T any](t testing.TB, data []byte) *T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict(data, &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func factsIn(t testing.TB, files []txtar.File) *facts {
	t.Helper()
	f, detoured := &facts{now: monday}, false
	for _, file := range files {
		data, err := yaml.YAMLToJSON(file.Data)
		if err != nil {
			t.Fatal(err)
		}
		switch file.Name {
		case "deployment":
			f.self = trimDeployment(decode[appsv1.Deployment](t, data))
		case "rollout":
			// After a Deployment, it is the record of that one's releases.
			f.release, f.lender = decodeRollout(data), f.self
			if f.self == nil {
				f.self = f.release
			}
		case "namespace":
			f.inherits, f.coverage = trimNamespace(decode[metav1.PartialObjectMetadata](t, data)), notIncluded
			if len(f.inherits.nights) == 0 {
				f.coverage = notConcerned
			} else if f.inherits.inherited.IncludesAll() {
				f.coverage = covered
			}
		case "service": // It has no detour until a later section gives it one.
			whole := decode[corev1.Service](t, data)
			f.entrance = func(key kube.Key) entrance {
				if key.Name != whole.Name {
					return entrance{read: true, lacksDetour: true}
				}
				return entrance{read: true, spec: trimService(whole).forDetour, lacksDetour: !detoured}
			}
		case "pod":
			whole := decode[corev1.Pod](t, data)
			if state := newPodState(whole, monday); state != nil {
				f.podStates = append(f.podStates, state)
			}
		case "refusal":
			f.refusal = decode[corev1.Event](t, data).Message
		case "foreign-hpa":
			f.hpas = append(f.hpas, trimHPA(decode[autoscalingv2.HorizontalPodAutoscaler](t, data)))
		case "detour":
			detoured = true
		case "events": // The newest comes first.
			for _, e := range *decode[[]corev1.Event](t, data) {
				f.events = append(f.events, describeEvent(&e))
			}
		case "event":
			e := decode[corev1.Event](t, data)
			f.told = event.Event{Reason: event.Reason(e.Reason), Message: e.Message}
		case "replicaset":
			f.replicaSets = append(f.replicaSets, trimReplicaSet(decode[appsv1.ReplicaSet](t, data)))
		case "analysisrun":
			f.runs = append(f.runs, decodeAnalysisRun(data))
		case "hpa": // It is laid over the one that the controller would have made.
			hpa := scaleplan.Next(scaleplan.World{Now: monday, Workload: scaleplan.WorkloadOf(f.self.Object), Replicas: new(int32(1)), Sources: annotation.Sources{Unknown: true}, API: scaleplan.ViaExternal}).Memory.Wanted
			if hpa == nil {
				hpa = &autoscalingv2.HorizontalPodAutoscaler{}
			}
			if err := yaml.UnmarshalStrict(data, hpa); err != nil {
				t.Fatal(err)
			}
			f.hpas = append(f.hpas, trimHPA(hpa))
		default:
			t.Fatalf("unknown section %s", file.Name)
		}
	}
	// These cases are of what status says. The sandbox tests have the planner's part.
	f.id, f.partsUnknown = NewID(workload.KindOf(f.self.APIVersion, f.self.Kind), "shop", f.self.Name), true
	return f
}

func transcript(d *Detail) string {
	var text strings.Builder
	state := string(d.State)
	if d.Badge != Badge(d.State) {
		state += " shown as " + string(d.Badge)
	}
	fmt.Fprintf(&text, "%s, problem=%t: %s\n", state, d.Problem, d.Headline)
	if d.Held > 0 {
		fmt.Fprintf(&text, "size: %d in force, %d asked for\n", d.Size(), d.Desired)
	}
	for _, s := range d.Explanation {
		fmt.Fprintf(&text, "%s%s\n", map[bool]string{true: "! "}[s.Warning], s.Text)
		for _, c := range s.Commands {
			fmt.Fprintf(&text, "    %s  # %s\n", c.Line, c.Effect)
		}
	}
	for i, span := range d.Week {
		if i < 4 {
			fmt.Fprintf(&text, "week: %s to %s, %d-%d %v%s\n", span.From.Format("Mon 15:04"), span.To.Format("Mon 15:04"), span.Min, span.Max, span.Open,
				map[bool]string{true: " not in force"}[span.NotInForce])
		}
	}
	return text.String()
}

func TestPodStatus(t *testing.T) {
	for want, object := range map[string]string{
		"Pending false ":               `status: {phase: Pending}`,
		"ContainerCreating false ":     `status: {containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]}`,
		"Unschedulable true no memory": `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no memory}]}`,
		"Terminating false ":           `{metadata: {deletionTimestamp: "2027-03-01T09:00:00Z"}, status: {phase: Failed}}`,
		"CrashLoopBackOff true container app last exited with code 137 (OOMKilled)": `status: {containerStatuses: [{name: app,
  state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: PASSWORD=hunter2}}}]}`,
	} {
		p := describePod(decode[corev1.Pod](t, []byte(object)))
		if got := fmt.Sprint(p.Status, " ", p.Failing, " ", p.Message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A pipeline must never take an earlier status for that of its own change.
func TestCaughtUp(t *testing.T) {
	const aborted = "conditions: [{type: Progressing, reason: RolloutAborted}]"
	for status, want := range map[string]bool{
		`observedGeneration: "3", workloadObservedGeneration: "7"`:                                             true,
		`observedGeneration: "2", workloadObservedGeneration: "7"`:                                             false,
		`observedGeneration: "3", workloadObservedGeneration: "6"`:                                             false,
		`observedGeneration: "3", workloadObservedGeneration: "7", controllerPause: true`:                      false,
		`observedGeneration: "3", workloadObservedGeneration: "7", abort: true`:                                false,
		`observedGeneration: "3", workloadObservedGeneration: "7", abort: true, ` + aborted:                    true,
		`observedGeneration: "3", workloadObservedGeneration: "7", ` + aborted:                                 false,
		`observedGeneration: "3", workloadObservedGeneration: "7", abort: true, promoteFull: true, ` + aborted: false,
	} {
		data, err := yaml.YAMLToJSON([]byte("kind: Rollout\nmetadata: {generation: 3}\nstatus: {phase: Healthy, " + status + "}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := CaughtUp(decodeRollout(data).rollout, 7); got != want {
			t.Errorf("%s: got %t", status, got)
		}
	}
}

func TestBrief(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0s", -59600 * time.Millisecond: "1m", 90 * time.Second: "1m30s", 3*time.Hour + 30*time.Second: "3h", 50 * time.Hour: "2d2h"} {
		if got := Brief(d); got != want {
			t.Errorf("%s is %q, want %q", d, got, want)
		}
	}
}
