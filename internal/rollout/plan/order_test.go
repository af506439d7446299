package plan

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// writes returns the tasks of every stage but the record, with routers that carry out what they are given.
func writes(w model.World) string {
	done, all := task.Outcomes{Listed: true}, []string{}
	for next := Next(w, done); len(next.Tasks) > 0; next = Next(w, done) {
		switch action := next.Tasks[0].Action.(type) {
		case task.Route:
			done.Routed = append(done.Routed, task.Routed{Routing: action.Routing})
		case task.Record:
			w.ReplicaSets[1].Record = &action.Record
		default:
			all, done.Failed = append(all, action.String()), append(done.Failed, task.Failure{Action: action})
		}
	}
	return strings.Join(all, "; ")
}

// Pods get their readiness gate or their sidecar only if they are selected when they are created.
func TestSomeRoutersSelectTheCanaryBeforeItHasPods(t *testing.T) {
	const pinFirst, podsFirst = "point Service ping at cb5d95cc5", "scale web-cb5d95cc5 from 0 to 1"
	const pair, both = "pingPong: {pingService: ping, pongService: pong}", "canaryService: ping, stableService: pong"
	for canary, want := range map[string]string{
		pair + ", trafficRouting: {alb: {ingress: web, rootService: web, servicePort: 80}}": pinFirst,
		both + ", trafficRouting: {appMesh: {virtualService: {name: web}, virtualNodeGroup: " +
			"{canaryVirtualNodeRef: {name: c}, stableVirtualNodeRef: {name: s}}}}": pinFirst,
		both + ", trafficRouting: {smi: {}}": podsFirst,
	} {
		w := midRelease(t, canary+", steps: [{setWeight: 50}]")
		next := w.ReplicaSets[1]
		next.Desired, next.Pods, next.Ready, next.Available = 0, 0, 0, 0
		w.Carried = &traffic.Carried{Stable: 100}
		w.Services = []*model.Service{pinnedService("ping", "a"), pinnedService("pong", "a")}
		if got := writes(w); got != want {
			t.Errorf("%s: got %q, want %q", canary, got, want)
		}
		w.Services[0].Hash = next.Hash
		if got := writes(w); want == pinFirst && got != podsFirst {
			t.Errorf("%s, once it is selected: got %q", canary, got)
		}
	}
}

func TestAPinThatARouterDoesNotKeepEndsThePass(t *testing.T) {
	w := midRelease(t, "steps: [{setWeight: 50}], trafficRouting: {istio: {virtualService: {name: web}, "+
		"destinationRule: {name: web, canarySubsetName: canary, stableSubsetName: stable}}}")
	w.Carried = &traffic.Carried{Stable: 100, Pinned: true, CanaryHash: "a", StableHash: "a"}
	done := task.Outcomes{Listed: true, Failed: task.Failures{{Action: task.Record{ReplicaSet: w.ReplicaSets[1]}}}}
	for next := Next(w, done); len(next.Tasks) > 0; next = Next(w, done) {
		route, is := next.Tasks[0].Action.(task.Route)
		if !is || route.Routing.Canary.Weight > 0 || len(done.Routed) > 10 {
			t.Fatalf("after %d routings the tasks are %q", len(done.Routed), tasks(next))
		}
		done.Routed = append(done.Routed, task.Routed{Routing: route.Routing})
	}
}

func TestSubsetsThatLoseTheirPinsKeepTheirWeights(t *testing.T) {
	w := midRelease(t, "steps: [{setWeight: 50}], trafficRouting: {istio: {virtualService: {name: web}, "+
		"destinationRule: {name: web, canarySubsetName: canary, stableSubsetName: stable}}}")
	canary := w.ReplicaSets[1].Hash
	w.Rollout.Status.Canary.Weights = &v1alpha1.TrafficWeights{
		Canary: v1alpha1.WeightDestination{Weight: 50, PodTemplateHash: canary}, Stable: v1alpha1.WeightDestination{Weight: 50, PodTemplateHash: "a"},
	}
	w.Carried = &traffic.Carried{Canary: 50, Stable: 50, Pinned: true}
	next := Next(w, task.Outcomes{Listed: true, Failed: task.Failures{{Action: task.Record{ReplicaSet: w.ReplicaSets[1]}}}})
	if len(next.Tasks) == 0 {
		t.Fatal("nothing is done")
	}
	route, _ := next.Tasks[0].Action.(task.Route)
	if got := route.Routing; got.Canary.Weight != 50 || got.Canary.PodTemplateHash != canary || got.Stable.PodTemplateHash != "a" {
		t.Errorf("the tasks are %q, with %+v; want both pins back at weight 50", tasks(next), got)
	}
}

func TestABackgroundAnalysisExistsBeforeItsPause(t *testing.T) {
	w := midRelease(t, "analysis: {startingStep: 1, templates: [{templateName: check}]}, steps: [{setWeight: 50}, {pause: {}}]")
	for range 4 {
		if w.Rollout.Status = settled(w).Status; w.Rollout.Status.Phase == v1alpha1.RolloutPhasePaused {
			t.Fatal("it is paused before the run exists")
		}
	}
	name := w.Rollout.Status.Canary.CurrentBackgroundAnalysisRunStatus.Name
	w.Runs = []*model.Run{{Name: name, Gate: model.Gate{Kind: model.BackgroundRun}}}
	if got := settled(w).Status.Phase; got != v1alpha1.RolloutPhasePaused {
		t.Errorf("with the run, it is %s", got)
	}
}

func TestAReturnToStableEndsTheClockOfTheRelease(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	started, paused := metav1.NewTime(now.Add(-time.Minute)), metav1.NewTime(now.Add(-40*time.Second))
	ro := decode(t, "", "replicas: 1, strategy: {blueGreen: {activeService: web}}", "stableRS: cb5d95cc5, currentPodHash: b")
	ro.Status.Duration = &v1alpha1.RolloutDuration{RolloutStartedAt: &started, ManualPauseStartedAt: &paused}
	stable, other := running("cb5d95cc5", 1), running("b", 1)
	stable.Revision, other.Revision, ro.Annotations[v1alpha1.AnnotationRevision] = 3, 2, "3"
	got := first(model.World{
		Now: now, Rollout: ro, ReplicaSets: []*model.ReplicaSet{stable, other},
		Services: []*model.Service{pinnedService("web", stable.Hash)},
	}).Status
	d := got.Duration
	if got.Phase != v1alpha1.RolloutPhaseHealthy || !d.RolloutStartedAt.Equal(&started) || d.FinishedAt == nil || d.ManualPauseStartedAt != nil ||
		*d.TotalManualPauseDurationSeconds != 40 || *d.CompletionStatus != v1alpha1.CompletionFastRolledBack {
		t.Errorf("it is %s, with %+v", got.Phase, d)
	}
}

// All of these ReplicaSets were made within one second.
func TestTheRollbackWindowGoesByTheOrderOfRelease(t *testing.T) {
	for _, test := range []struct {
		name, was      string
		unproven, want bool
	}{
		{name: "the one before the stable one", was: "3", want: true},
		{name: "past another", was: "1"},
		{name: "one that was never stable", was: "3", unproven: true},
	} {
		ro := decode(t, "", "replicas: 1, rollbackWindow: {revisions: 1}, strategy: {canary: {steps: [{pause: {}}]}}", "stableRS: a, currentPodHash: a")
		stable, other, back := running("a", 1), running("b", 0), running("cb5d95cc5", 0)
		stable.Revision, other.Revision, back.Revision, ro.Annotations[v1alpha1.AnnotationRevision] = 4, 2, 5, "5"
		back.History, back.Record = test.was, &model.Record{Unproven: test.unproven}
		if got := first(model.World{Rollout: ro, ReplicaSets: []*model.ReplicaSet{stable, other, back}}).Status.PromoteFull; got != test.want {
			t.Errorf("%s: the steps are skipped: %t", test.name, got)
		}
	}
}

// Neither Argo Rollouts nor the first version of Evenkeel left a record on a ReplicaSet.
func TestStatusIsRecoveredWithoutARecord(t *testing.T) {
	for _, test := range []struct {
		name         string
		older, newer int32
		olderGoes    bool
		stable       string
		aborted      bool
	}{
		{name: "at rest", newer: 2, stable: "cb5d95cc5"},
		{name: "just promoted", older: 2, newer: 2, olderGoes: true, stable: "cb5d95cc5"},
		{name: "in mid-release", older: 1, newer: 3, stable: "a"},
		{name: "aborted", older: 2, stable: "a", aborted: true},
	} {
		older, newer := running("a", test.older), running("cb5d95cc5", test.newer)
		older.Owner, newer.Owner, newer.Revision = "", "", 2
		if test.olderGoes {
			older.Deadline = time.Now().Add(time.Minute)
		}
		got := first(model.World{Now: time.Now(), Rollout: decode(t, "", "replicas: 2, strategy: {canary: {}}", ""), ReplicaSets: []*model.ReplicaSet{older, newer}}).Status
		if got.StableRS != test.stable || got.CurrentPodHash != newer.Hash || got.Abort != test.aborted {
			t.Errorf("%s: %s is stable, and abort is %t", test.name, got.StableRS, got.Abort)
		}
	}
}

func TestTheHPAsOwnToleranceDecidesWhatIsHot(t *testing.T) {
	for up, want := range map[float64]string{0.1: "scale web-cb5d95cc5 from 10 to 13", 0.5: "keep web-cb5d95cc5 at 10"} {
		ro := decode(t, "", "replicas: 10, strategy: {canary: {trafficRouting: {}}}", "stableRS: cb5d95cc5, currentPodHash: cb5d95cc5")
		rs := running("cb5d95cc5", 10)
		rs.FullLoad = 13
		autoscaler := &hpa.Autoscaler{Max: 20, Metrics: []hpa.Metric{{Kind: hpa.CPU}}, Tolerance: hpa.Tolerance{Up: up, Down: 0.1}}
		if got := writes(model.World{Rollout: ro, ReplicaSets: []*model.ReplicaSet{rs}, Autoscaler: autoscaler}); !strings.HasPrefix(got, want) {
			t.Errorf("with a tolerance of %g: got %q, want %q", up, got, want)
		}
	}
}

func TestARolloutAtZeroLeavesItsDeploymentAlone(t *testing.T) {
	for replicas, want := range map[int32]bool{0: false, 2: true} {
		const spec = "workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web, scaleDown: progressively}, strategy: {canary: {}}"
		ro := decode(t, "{}", spec, "stableRS: cb5d95cc5, currentPodHash: cb5d95cc5")
		ro.Spec.Replicas, ro.Annotations[v1alpha1.AnnotationWorkloadGeneration] = &replicas, "1"
		workload := &model.Workload{Generation: 1, Replicas: 3, Template: decode(t, "", spec, "").Template}
		got := writes(model.World{Rollout: ro, Workload: workload, ReplicaSets: []*model.ReplicaSet{running("cb5d95cc5", replicas)}})
		if strings.Contains(got, "scale the Deployment to 0") != want {
			t.Errorf("with %d replicas the writes are %q", replicas, got)
		}
	}
}

func TestARateLimitedBackgroundAnalysisStopsTheRelease(t *testing.T) {
	for phase, want := range map[v1alpha1.AnalysisPhase]string{v1alpha1.AnalysisPhasePending: "a", v1alpha1.AnalysisPhaseSuccessful: "cb5d95cc5"} {
		w := midRelease(t, "analysis: {templates: [{templateName: check}]}")
		w.ReplicaSets[0] = running("a", 0)
		w.Rollout.Status.Canary.CurrentBackgroundAnalysisRunStatus = &v1alpha1.RunRef{Name: "run"}
		w.Runs = []*model.Run{model.NewAnalysisRun(&v1alpha1.AnalysisRun{
			ObjectMeta: metav1.ObjectMeta{Name: "run", Labels: map[string]string{v1alpha1.LabelRolloutType: v1alpha1.RolloutTypeBackground}},
			Status:     v1alpha1.AnalysisRunStatus{MetricResults: []v1alpha1.MetricResult{{Measurements: []v1alpha1.Measurement{{Phase: phase}}}}},
		})}
		if got := settled(w); got.Status.StableRS != want {
			t.Errorf("after a %s measurement, %s is stable and it waits for %q", phase, got.Status.StableRS, got.Wait)
		}
	}
}

func TestAnAbortFinishesWhenTheRoutesAreStuck(t *testing.T) {
	w := midRelease(t, "canaryService: c, stableService: s, dynamicStableScale: true, trafficRouting: {smi: {}}, steps: [{setWeight: 25}, {setWeight: 50}]")
	stable, next := running("a", 2), running("cb5d95cc5", 2)
	stable.SizedFor, next.SizedFor, next.Revision = 4, 4, 2
	w.ReplicaSets, w.Rollout.Spec.Replicas, w.Rollout.Status.Abort = []*model.ReplicaSet{stable, next}, new(int32(4)), true
	w.Services = []*model.Service{pinnedService("c", next.Hash), pinnedService("s", "a")}
	w.Carried = &traffic.Carried{Canary: 50, Stable: 50}
	refused := task.Outcomes{Listed: true, Failed: task.Failures{{Action: task.Route{}, Cause: task.Invalid}, {Action: task.Record{ReplicaSet: next}}}}
	if got := tasks(Next(w, refused)); got != "scale web-a from 2 to 4" {
		t.Errorf("with the write refused, the tasks are %q", got)
	}
	// Here the routers accept each write, and go on carrying 50%.
	w.ReplicaSets[0] = running("a", 4)
	if got := writes(w); !strings.HasPrefix(got, "point Service c at a") {
		t.Errorf("with the write undone, the tasks are %q", got)
	}
}

func TestARefusedWriteShowsInStatus(t *testing.T) {
	w := midRelease(t, "steps: [{setWeight: 50}]")
	record := task.Record{ReplicaSet: w.ReplicaSets[1]}
	got := Next(w, task.Outcomes{Failed: task.Failures{{Action: record, Cause: task.Refused, Message: "a policy says no"}}}).Status
	if message := model.Conditions(got.Conditions).Get(model.ConditionWriteFailing).Message; message != "Cannot "+record.String()+": a policy says no" {
		t.Errorf("the condition says %q", message)
	}
}

func TestServicesArePinnedBeforeTheyLeadToTheCanary(t *testing.T) {
	const routed = "canaryService: c, trafficRouting: {smi: {}}, steps: [{setWeight: 50}, {pause: {}}], stableService: "
	w := midRelease(t, routed+"s")
	w.Rollout.Status.Canary.Weights = &v1alpha1.TrafficWeights{
		Canary: v1alpha1.WeightDestination{ServiceName: "c", PodTemplateHash: "cb5d95cc5", Weight: 50},
		Stable: v1alpha1.WeightDestination{ServiceName: "s", PodTemplateHash: "a", Weight: 50},
	}
	w.ReplicaSets[1].Record = &model.Record{Replaces: "a", Unproven: true, Pinned: true, Strategy: w.Rollout.Strategy}
	w.Services = []*model.Service{{Name: "c"}, {Name: "s"}, {Name: "renamed"}}
	if got := tasks(first(w)); got != "point Service s at a; point Service c at cb5d95cc5" {
		t.Errorf("after both Services were replaced, the tasks are %q", got)
	}
	w.ReplicaSets[1].Available = 0
	if got := tasks(first(w)); got != "point Service s at a; point Service c at a" {
		t.Errorf("with no available pod of the canary, the tasks are %q", got)
	}

	edited := midRelease(t, routed+"renamed").Rollout
	edited.Status, w.Rollout = w.Rollout.Status, edited
	w.Former = model.FormerOf(&w)
	if got := writes(w); !strings.Contains(got, "point Service renamed at a") {
		t.Errorf("after the stable Service was renamed, the writes are %q", got)
	}
}

// Otherwise the canary would get pods, and lose them again under the old wiring, over and over.
func TestNewWiringIsRecordedEvenAfterARouteWasRejected(t *testing.T) {
	const routed = "canaryService: c, trafficRouting: {smi: {}}, steps: [{setWeight: 50}], stableService: "
	w := midRelease(t, routed+"new")
	w.ReplicaSets[1] = running("cb5d95cc5", 0)
	w.ReplicaSets[1].Revision, w.ReplicaSets[1].Record = 2, &model.Record{Replaces: "a", Strategy: midRelease(t, routed+"old").Rollout.Strategy}
	w.Services = []*model.Service{{Name: "c"}, {Name: "new"}}
	w.Former = model.FormerOf(&w)
	got := Next(w, task.Outcomes{Failed: task.Failures{{Action: task.Route{}, Cause: task.Invalid, Message: "no such route"}}})
	if record, is := got.Tasks[0].Action.(task.Record); !is || record.Record.Strategy != w.Rollout.Strategy {
		t.Errorf("the tasks are %q", tasks(got))
	}
}

func TestAPreviewGoesWhileTheActiveServiceCannotBePinned(t *testing.T) {
	for cause, want := range map[task.Cause]string{task.Transient: "", task.Refused: "scale web-cb5d95cc5 from 1 to 0"} {
		w := midRelease(t, "")
		w.Rollout.Spec.Strategy = v1alpha1.Strategy{BlueGreen: &v1alpha1.BlueGreenStrategy{ActiveService: "web", AutoPromotionEnabled: new(false)}}
		w.Services = []*model.Service{{Name: "web", ManagedBy: "web"}}
		failed := task.Failures{{Action: task.Record{ReplicaSet: w.ReplicaSets[1]}}, {Action: task.Pin{Service: "web", Hash: "a"}, Cause: cause}}
		if got := tasks(Next(w, task.Outcomes{Failed: failed})); got != want {
			t.Errorf("after a failure of cause %d: got %q, want %q", cause, got, want)
		}
	}
}
