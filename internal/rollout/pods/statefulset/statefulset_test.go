package statefulset_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/plan"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// Whole releases are tested in package simulation/statefulset.

var now = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)

// Where the release of b stands, under the steps 25%, pause, 50%, pause.
const (
	atRest    = "stableRS: a, currentPodHash: a"
	releasing = "stableRS: a, currentPodHash: b, "
	quarter   = releasing + "currentStepIndex: 0"
	half      = releasing + "currentStepIndex: 2"
	last      = releasing + "currentStepIndex: 4"
	full      = last + ", promoteFull: true"
	aborted   = quarter + ", abort: true, abortedAt: '2026-01-05T08:00:00Z'"
)

// scene is a StatefulSet of four replicas with the revisions o, a and b. a is stable, and b is the pod template.
type scene struct {
	// pods has their revisions, from the lowest ordinal up. After one, ? is for not ready, + for
	// only just ready, ! for terminating and !! for stuck at that. A dash is a missing pod.
	pods string
	// set is laid over the StatefulSet, and spec added to the Rollout's.
	set, spec, status string
	asleep            bool
	// record is b's.
	record *model.Record
	failed task.Failures
}

func (s scene) world(t *testing.T) model.World {
	t.Helper()
	var set appsv1.StatefulSet
	var ro v1alpha1.Rollout
	for _, decode := range []struct {
		text string
		into any
	}{
		{fmt.Sprintf(`
metadata: {name: db, uid: set, annotations: {%s: "0", %s: db-a}}
spec:
  replicas: 4
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: %d}}
status: {currentRevision: db-a, updateRevision: db-b}`, inplace.KeyPartition, inplace.KeyStableRevision, inplace.ClosedPartition), &set},
		{s.set, &set},
		{fmt.Sprintf(`
metadata: {name: db, uid: rollout, labels: {%s: evenkeel}}
spec:
  workloadRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  strategy: {canary: {steps: [{setWeight: 25}, {pause: {}}, {setWeight: 50}, {pause: {}}]}}
status: {%s}`, inplace.LabelManagedBy, s.status), &ro},
		{"spec: {" + s.spec + "}", &ro},
	} {
		if err := yaml.UnmarshalStrict([]byte(decode.text), decode.into); err != nil {
			t.Fatal(err)
		}
	}
	w := model.World{Now: now, Rollout: model.NewRollout(&ro), Ordinals: model.Ordinals{Autoscaler: &hpa.Autoscaler{Asleep: s.asleep}}}
	w.Rollout.Status.CurrentStepHash = w.Rollout.Steps.Current
	var revisions []model.ReplicaSet
	for i, hash := range []string{"o", "a", "b"} {
		revisions = append(revisions, model.ReplicaSet{Name: "db-" + hash, Hash: hash, Revision: int64(i + 1), Stateful: true, Observed: true})
	}
	revisions[2].Record = s.record
	digest := model.NewStatefulSet(&set)
	var pods []model.StatefulPod
	for i, text := range strings.Fields(s.pods) {
		name := fmt.Sprint("db-", int(digest.StatefulSet.FirstOrdinal)+i)
		pod := model.StatefulPod{Name: name, UID: types.UID(name), Revision: "db-" + text[:1], Label: text[:1], ReadySince: now.Add(-time.Hour)}
		switch text[1:] {
		case "?":
			pod.ReadySince = time.Time{}
		case "+":
			pod.ReadySince = now
		case "!":
			pod.Leaving, pod.GoneBy = true, now
		case "!!":
			pod.Leaving, pod.GoneBy = true, now.Add(-time.Hour)
		}
		if text != "-" {
			pods = append(pods, pod)
		}
	}
	w.SetStatefulSet(digest, revisions, pods)
	return w
}

// plan returns the first plan that does more than keep records.
func (s scene) plan(t *testing.T, listed bool) plan.Plan {
	t.Helper()
	w, done := s.world(t), task.Outcomes{Listed: listed, Failed: slices.Clone(s.failed)}
	for {
		next := plan.Next(w, done)
		if len(next.Tasks) == 0 {
			return next
		}
		switch action := next.Tasks[0].Action; action.(type) {
		case task.Annotate, task.Record, task.SetReplicas:
			done.Failed = append(done.Failed, task.Failure{Action: action})
		default:
			return next
		}
	}
}

func describe(p plan.Plan) string {
	if len(p.Tasks) == 0 {
		return "wait for " + cmp.Or(p.Wait.String(), "nothing")
	}
	if a, is := p.Tasks[0].Action.(task.SetPartition); is && a.Replaces.Pod != "" {
		return a.String() + " if budgets allow for " + a.Replaces.Pod
	}
	return p.Tasks[0].Action.String()
}

func failure(cause task.Cause, action task.Action) task.Failures {
	return task.Failures{{Action: action, Cause: cause}}
}

func TestMoves(t *testing.T) {
	const (
		open3    = "spec: {updateStrategy: {rollingUpdate: {partition: 3}}}"
		parallel = "spec: {podManagementPolicy: Parallel}"
		restart  = "restartAt: '2026-01-05T08:30:00Z'"
		unmarked = "metadata: {annotations: null}\nspec: {updateStrategy: {rollingUpdate: {partition: 0}}}\n"
	)
	evict3 := task.Evict{Pod: "db-3"}
	for name, test := range map[string]struct {
		scene
		want string
	}{
		"a step opens to the top pod": {scene{pods: "a a a a", status: quarter}, "lower the partition to 3 if budgets allow for db-3"},
		"one pod at a time":           {scene{pods: "a a a b?", status: half}, "wait for pod db-3 to be available"},
		"minReadySeconds":             {scene{pods: "a a a b+", status: half, set: "spec: {minReadySeconds: 5}"}, "wait for pod db-3 to be available"},
		"the partition counts from the first ordinal": {
			scene{pods: "a a a b", status: half, set: "spec: {ordinals: {start: 10}}"}, "lower the partition to 2 if budgets allow for db-12"},
		"it stays open while the pod ends":     {scene{pods: "a a a a!", status: quarter, set: open3}, "wait for revision 3 to have 1 available pod"},
		"it closes once the new pod exists":    {scene{pods: "a a a b?", status: quarter, set: open3}, "close the partition"},
		"it closes if another pod fails":       {scene{pods: "a? a a a", status: quarter, set: open3}, "close the partition"},
		"it closes for another pod template":   {scene{pods: "a a a a!", status: quarter, set: open3 + "\nstatus: {updateRevision: db-c}"}, "close the partition"},
		"a drained canary comes back as one":   {scene{pods: "a a a b!", status: quarter}, "lower the partition to 3"},
		"it stays closed through a scale-up":   {scene{pods: "a a? - -", status: quarter}, "wait for pod db-1 to be available"},
		"canaries need not be at the top":      {scene{pods: "a b a a", status: half}, "lower the partition to 3 if budgets allow for db-3"},
		"a scale-down goes first":              {scene{pods: "a a a a b", status: quarter}, "wait for pod db-4 to be gone"},
		"a broken pod does not block that":     {scene{pods: "a a a a b? b?", status: quarter}, "evict db-5"},
		"a surplus goes back":                  {scene{pods: "a a b b", status: quarter}, "evict db-3"},
		"a small step of one replica has none": {scene{pods: "a", status: quarter, set: "spec: {replicas: 1}"}, "wait for nothing"},
		"a budget holds a step": {
			scene{pods: "a a a a", status: quarter, failed: failure(task.Disallowed, task.SetPartition{Replaces: evict3})}, "wait for a disruption budget"},

		"an abort closes first":                  {scene{pods: "a a b b", status: aborted, set: open3}, "close the partition"},
		"an abort evicts from the top":           {scene{pods: "a a b b", status: aborted}, "evict db-3"},
		"an abort waits for each replacement":    {scene{pods: "a a b a?", status: aborted}, "wait for pod db-3 to be available"},
		"an abort takes a broken canary first":   {scene{pods: "a a b? b", status: aborted}, "evict db-2"},
		"and the next, though the first is away": {scene{pods: "a a b? -", status: aborted}, "evict db-2"},
		"but not while that still ends":          {scene{pods: "a a b? b!", status: aborted}, "wait for pod db-3 to be gone"},
		"unless it is stuck":                     {scene{pods: "a a b? b!!", status: aborted}, "evict db-2"},
		"a budget holds a healthy canary":        {scene{pods: "a a a b", status: aborted, failed: failure(task.Disallowed, evict3)}, "wait for a disruption budget"},
		"a budget does not hold a broken one":    {scene{pods: "a a a b?", status: aborted, failed: failure(task.Disallowed, evict3)}, "delete db-3"},
		"a policy does":                          {scene{pods: "a a a b?", status: aborted, failed: failure(task.Refused, evict3)}, "wait for revision 2"},
		"no pod goes that would come back the same": {
			scene{pods: "a a b b", status: aborted, set: "status: {currentRevision: db-b}"}, "make db-a the current revision"},
		"no pod goes without a stable revision": {
			scene{pods: "x x b b", status: strings.Replace(aborted, "stableRS: a", "stableRS: x", 1)}, "make db-b the current revision"},

		"a broken earlier canary makes way":      {scene{pods: "a a a o?", status: quarter}, "lower the partition to 3"},
		"and is then evicted":                    {scene{pods: "a a a o?", status: quarter, set: open3}, "evict db-3"},
		"a broken stable pod holds a step":       {scene{pods: "a? a a a", status: quarter}, "wait for pod db-0 to be available"},
		"two of them hold the last":              {scene{pods: "a? a? b b", status: last, set: parallel}, "wait for pod db-0 to be available"},
		"one of them keeps to its budget":        {scene{pods: "a? a b b", status: last}, "lower the partition to 0 if budgets allow for db-0"},
		"a full promotion repairs them":          {scene{pods: "a? a? b b", status: full, set: parallel}, "lower the partition to 1"},
		"and a scale-down that they block":       {scene{pods: "a a a a a? a?", status: full}, "evict db-5"},
		"status is written for Kubernetes":       {scene{pods: "b b b b", status: last}, "write the StatefulSet's status"},
		"a promotion moves the current revision": {scene{pods: "b b b b", status: "stableRS: b, currentPodHash: b"}, "make db-b the current revision"},

		"a freeze holds a step": {
			scene{pods: "a a a a", status: quarter, set: "metadata: {annotations: {release.evenkeel.dev/freeze: 'true'}}"}, "wait for a freeze to end"},
		"a freeze does not hold an abort": {
			scene{pods: "a a a b", status: aborted, set: "metadata: {annotations: {release.evenkeel.dev/freeze: 'true'}}"}, "evict db-3"},
		"a pause holds a step": {scene{pods: "a a a b", status: half, spec: "paused: true"}, "wait for a user to unset spec.paused"},

		"a restart goes from the top": {scene{pods: "a a a a", status: aborted, spec: restart}, "evict db-3"},
		"a restart keeps a canary":    {scene{pods: "a a a b", status: quarter, spec: restart}, "lower the partition to 3 if budgets allow for db-3"},
		"a restart that a budget holds leaves nothing open": {
			scene{pods: "a a a b", status: quarter, spec: restart, set: open3, failed: failure(task.Disallowed, evict3)}, "close the partition"},

		"taking up closes the partition":     {scene{pods: "a a a a", set: unmarked + "status: {updateRevision: db-a}"}, "close the partition"},
		"a rolling update is left to finish": {scene{pods: "a a b? b", set: unmarked}, "wait for the StatefulSet"},
		"OnDelete is refused":                {scene{pods: "a a a a", set: "spec: {updateStrategy: {type: OnDelete}}"}, "wait for the spec to be mended: the StatefulSet's spec.updateStrategy.type"},
		"a Service is refused": {
			scene{pods: "a a a a", status: quarter, spec: "strategy: {canary: {canaryService: c}}"}, "wait for the spec to be mended: spec.strategy.canary.canaryService: Forbidden"},
	} {
		got := describe(test.plan(t, true))
		if !strings.HasPrefix(got, test.want) || !strings.HasPrefix(got, "wait") && got != test.want {
			t.Errorf("%s: the plan is to %s, want to %s", name, got, test.want)
		}
		// Whatever ends a pod, or opens the partition, is decided on what the server says.
		if verb := strings.Fields(test.want)[0]; verb == "evict" || verb == "delete" || verb == "lower" {
			if got := describe(test.plan(t, false)); got != "read the StatefulSet" {
				t.Errorf("%s: from the caches alone, the plan is to %s", name, got)
			}
		}
	}
}

func TestStatusIsRecovered(t *testing.T) {
	for name, test := range map[string]struct {
		scene
		stable, current string
		abort           bool
	}{
		"a template that was never taken up": {scene{}, "a", "a", false},
		"a release":                          {scene{record: &model.Record{Replaces: "a"}}, "a", "b", false},
		"an abort":                           {scene{record: &model.Record{Replaces: "a", Aborted: true}}, "a", "b", true},
		"an abort in an earlier release":     {scene{record: &model.Record{Replaces: "o", Aborted: true}}, "a", "a", false},
		"a backup has no current revision": {
			scene{set: "status: {currentRevision: db-b}", record: &model.Record{Replaces: "a", Aborted: true}}, "a", "b", true},
	} {
		if s := test.plan(t, true).Status; s.StableRS != test.stable || s.CurrentPodHash != test.current || s.Abort != test.abort {
			t.Errorf("%s: %s is stable and %s the newest, with abort %t; want %s, %s, %t", name, s.StableRS, s.CurrentPodHash, s.Abort, test.stable, test.current, test.abort)
		}
	}
}

func TestAReleaseAtZeroReplicasWaitsIfEvenkeelChoseThat(t *testing.T) {
	for _, asleep := range []bool{false, true} {
		s := scene{status: atRest, set: "spec: {replicas: 0}", asleep: asleep}.plan(t, true).Status
		if s.CurrentPodHash != "b" || s.PromoteFull == asleep {
			t.Errorf("asleep: %t gives the release of %s with promoteFull: %t", asleep, s.CurrentPodHash, s.PromoteFull)
		}
	}
}
