package action

import (
	"encoding/json"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// The writes are those that Argo Rollouts' controller expects too.
func TestPromoteWrites(t *testing.T) {
	const (
		canary   = "strategy: {canary: {steps: [{setWeight: 5}, {pause: {}}]}}"
		updating = "stableRS: a, currentPodHash: b, currentStepIndex: 0"
		paused   = updating + ", pauseConditions: [{reason: any}]"
		invalid  = ", conditions: [{type: InvalidSpec, reason: InvalidSpec}]"
	)
	for _, c := range []struct{ name, spec, status, want string }{
		{"paused", canary, paused, `[{"pauseConditions":null},null]`},
		{"inconclusive step", canary, paused + ", canary: {currentStepAnalysisRunStatus: {status: Inconclusive}}",
			`[{"controllerPause":false,"currentStepIndex":1,"pauseConditions":null},null]`},
		{"at a step", canary, updating, `[{"currentStepIndex":1,"pauseConditions":null},null]`},
		{"at a step, paused by hand", "paused: true, " + canary, updating, `[{"currentStepIndex":1,"pauseConditions":null},null]`},
		{"at rest, paused by hand", "paused: true, " + canary, "currentStepIndex: 2", `[null,{"paused":false}]`},
		{"past the last step", canary, "stableRS: a, currentPodHash: b, currentStepIndex: 2", "refused"},
		{"aborted", canary, updating + ", abort: true", "refused"},
		{"invalid, paused", canary, paused + invalid, "refused"},
		{"invalid, at a step", canary, updating + invalid, "refused"},
		{"blue-green, not paused", "strategy: {blueGreen: {}}", updating, "refused"},
	} {
		var ro v1alpha1.Rollout
		if err := yaml.UnmarshalStrict([]byte("spec: {"+c.spec+"}\nstatus: {"+c.status+"}"), &ro); err != nil {
			t.Fatal(err)
		}
		got := []byte("refused")
		if change, err := promote(&release{Rollout: model.NewRollout(&ro)}); err == nil {
			got, _ = json.Marshal([]fields{change.status, change.spec})
		}
		if string(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestUndoKeepsPresentSettings(t *testing.T) {
	var rs appsv1.ReplicaSet
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {annotations: {rollout.argoproj.io/ephemeral-metadata: '{"labels":{"role":"stable","tier":"live"}}'}}
spec:
  template:
    metadata:
      labels: {app: web, role: stable, tier: live, rollouts-pod-template-hash: a}
      annotations: {commit: old, evenkeel.dev/maxReplicas: "3", evenkeel.dev/paused: "true"}`), &rs); err != nil {
		t.Fatal(err)
	}
	template := original(&rs, v1alpha1.Metadata{
		Labels:      map[string]string{"app": "web", "tier": "base"},
		Annotations: map[string]string{"commit": "new", "evenkeel.dev/maxReplicas": "9", "release.evenkeel.dev/steps": "pause"},
	})
	got, _ := json.Marshal(template.ObjectMeta)
	const want = `{"labels":{"app":"web","tier":"base"},"annotations":{"commit":"old","evenkeel.dev/maxReplicas":"9","release.evenkeel.dev/steps":"pause"}}`
	if string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUndoRestoresWhatARoleOverrode(t *testing.T) {
	var rs appsv1.ReplicaSet
	if err := yaml.UnmarshalStrict([]byte(`
metadata:
  annotations:
    rollout.argoproj.io/ephemeral-metadata: >-
      {"labels": {"lane": "trial", "role": "preview"}, "annotations": {"note": "preview"},
       "own": {"labels": {"lane": "old"}, "annotations": {"note": "mine"}}}
spec: {template: {metadata: {labels: {lane: trial, role: preview}, annotations: {note: preview}}}}`), &rs); err != nil {
		t.Fatal(err)
	}
	got, _ := json.Marshal(original(&rs, v1alpha1.Metadata{Labels: map[string]string{"lane": "new", "role": "new"}}).ObjectMeta)
	if want := `{"labels":{"lane":"old"},"annotations":{"note":"mine"}}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func releaseOf(t *testing.T, manifest string) *release {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	ro, err := model.DecodeRollout(data)
	if err != nil {
		t.Fatal(err)
	}
	return &release{Rollout: ro, number: 2, source: templateSource{digest: &ro.Template}}
}

func TestAbortIsWrittenInEveryState(t *testing.T) {
	const (
		plain    = `{"abort":true,"promoteFull":null}`
		afresh   = `{"abort":true,"abortedAt":null,"promoteFull":null}`
		updating = "stableRS: a, currentPodHash: b"
		aborted  = updating + ", abort: true, abortedAt: '2027-03-01T09:00:00Z'"
	)
	for _, c := range []struct {
		name, strategy, status string
		newTemplate            bool
		want                   string
	}{
		{"under way", "{canary: {}}", updating, false, plain},
		{"two strategies", "{canary: {}, blueGreen: {}}", updating, false, plain},
		{"unreadable strategy", "{canary: {steps: 7}}", updating, false, plain},
		{"no status yet", "{canary: {}}", "", true, afresh},
		{"a new template at rest", "{}", "stableRS: a, currentPodHash: a", true, afresh},
		{"a new template after an abort", "{canary: {}}", aborted, true, afresh},
		{"a full promotion after an abort", "{canary: {}}", aborted + ", promoteFull: true", false, plain},
		{"aborted already", "{canary: {}}", aborted, false, "null"},
		{"at rest", "{canary: {}}", "stableRS: a, currentPodHash: a", false, "refused"},
	} {
		r := releaseOf(t, "{spec: {strategy: "+c.strategy+"}, status: {"+c.status+"}}")
		r.newTemplate = c.newTemplate
		got := []byte("refused")
		if change, err := abort(r); err == nil {
			got, _ = json.Marshal(change.status)
		}
		if string(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestUndoGoesByRevisionNumber(t *testing.T) {
	// Released as a, b, c, a, d. So the oldest ReplicaSet is the previous revision.
	var sets []appsv1.ReplicaSet
	if err := yaml.UnmarshalStrict([]byte(strings.NewReplacer(
		"HASH", "labels: {rollouts-pod-template-hash", "NUMBER", "annotations: {rollout.argoproj.io/revision",
		"IMAGE", "spec: {template: {spec: {containers: [{name: app, image",
	).Replace(`
- {metadata: {HASH: a}, NUMBER: "4"}}, IMAGE: a}]}}}}
- {metadata: {HASH: c}, NUMBER: "3"}}, IMAGE: c}]}}}}
- {metadata: {HASH: d}, NUMBER: "5"}}, IMAGE: d}]}}}}`)), &sets); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		image  string
		number int64
		want   string
	}{
		{"d", 0, "going back to revision 4 (a)"},
		{"d", 3, "going back to revision 3 (c)"},
		{"d", 5, "is at revision 5 already"},
		{"d", 1, "it has no revision 1; use one of: 3, 4, 5"},
		// This template got no ReplicaSet, so revision 5 is the one before it.
		{"e", 0, "going back to revision 5 (d)"},
		{"e", 5, "going back to revision 5 (d)"},
	} {
		r := releaseOf(t, "{spec: {template: {spec: {containers: [{name: app, image: "+c.image+"}]}}}, status: {currentPodHash: d}}")
		r.newTemplate, r.source.object = c.image != "d", &unstructured.Unstructured{}
		change, err := undo(r, revisionsIn(sets, v1alpha1.Metadata{}), numbered(c.number), freezeRules{})
		if err != nil {
			change.message = err.Error()
		}
		if change.message != c.want {
			t.Errorf("from %s to %d: got %q, want %q", c.image, c.number, change.message, c.want)
		}
	}
}
