package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/workload"
)

func TestJudge(t *testing.T) {
	keyed := func(key, value string) *workload.Object {
		return &workload.Object{Name: "web", Own: annotation.Keys{key: value}}
	}
	good, typo, named := keyed(annotation.KeySteps, "50%"), keyed(annotation.KeySteps, "puase"), keyed("evenkeel.dev/profile", "slow")
	recreates := keyed(annotation.KeySteps, "50%")
	recreates.Strategy = "Recreate"
	missing := &annotation.Fault{Key: annotation.KeyRoute, Problem: "does not exist"}
	for name, c := range map[string]struct {
		in    Circumstances
		gate  Gate
		cause string
	}{
		"in order":                  {in: Circumstances{Workload: good}},
		"no keys":                   {in: Circumstances{Workload: &workload.Object{}, Idle: "off", Namesake: true}},
		"idle":                      {Circumstances{Workload: good, Idle: "it is off"}, NotGated, "because it is off"},
		"idle, taken up":            {Circumstances{Workload: good, Idle: "it is off", TakenUp: true}, Held, "hand-back"},
		"no policy":                 {Circumstances{Workload: typo, NoPolicy: "too old", Namesake: true}, NotGated, "too old"},
		"no policy, taken up":       {Circumstances{Workload: good, NoPolicy: "too old", TakenUp: true, Invalid: "bad"}, NotGated, "too old"},
		"Recreate":                  {Circumstances{Workload: recreates}, NotGated, "Recreate"},
		"Recreate, taken up":        {in: Circumstances{Workload: recreates, TakenUp: true}},
		"faulty value":              {Circumstances{Workload: typo}, Held, `did you mean "pause"?`},
		"faulty value, taken up":    {in: Circumstances{Workload: typo, TakenUp: true}},
		"misspelt key":              {Circumstances{Workload: keyed("release.evenkeel.dev/step", "50%")}, NotGated, `did you mean "steps"?`},
		"key in capitals":           {Circumstances{Workload: keyed("Release.Evenkeel.dev/STEPS", "puase")}, Held, "puase"},
		"faulty profile":            {Circumstances{Workload: named, Profiles: annotation.Profiles{"slow": annotation.KeySteps + ": puase"}}, Held, "in profile slow"},
		"missing route":             {Circumstances{Workload: good, Unresolved: missing}, Held, "does not exist"},
		"namesake":                  {Circumstances{Workload: good, Namesake: true, TakenUp: true}, Held, "Rollout web exists"},
		"borrower":                  {Circumstances{Workload: good, Borrower: "mine"}, Held, "Rollout mine already"},
		"another install":           {Circumstances{Workload: good, WantedInstance: "blue"}, Held, `instance id "blue"`},
		"invalid Rollout":           {Circumstances{Workload: good, TakenUp: true, Invalid: "no Service"}, Held, "is invalid: no Service"},
		"missing profile, taken up": {in: Circumstances{Workload: named, TakenUp: true}},
	} {
		got := Judge(c.in)
		if got.Gate != c.gate || !strings.Contains(got.Event.Message, c.cause) {
			t.Errorf("%s: got %q with %q, want %q with %q", name, got.Gate, got.Event.Message, c.gate, c.cause)
		}
		if read := VerdictIn(got.Event, c.in.TakenUp); read != got {
			t.Errorf("%s: its Event is read back as %q", name, read.Gate)
		}
	}
}

func fromYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestRisks(t *testing.T) {
	w := World{
		Deployment: fromYAML[*appsv1.Deployment](t, `{metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}}}}}`),
		Services: fromYAML[[]corev1.Service](t, `
- {metadata: {name: active}, spec: {selector: {app: web}}}
- {metadata: {name: preview}, spec: {selector: {app: web}}}
- {metadata: {name: second}, spec: {selector: {app: web}}}
- {metadata: {name: pinned}, spec: {selector: {app: web, rollouts-pod-template-hash: abc}}}
- {metadata: {name: other}, spec: {selector: {app: api}}}
- {metadata: {name: external}}`),
		Claims: fromYAML[[]corev1.PersistentVolumeClaim](t, `
- {metadata: {name: node}, spec: {accessModes: [ReadWriteOnce]}}
- {metadata: {name: pod}, spec: {accessModes: [ReadWriteOncePod]}}
- {metadata: {name: many}, spec: {accessModes: [ReadWriteOnce, ReadWriteMany]}}`),
	}
	claims := []string{"PersistentVolumeClaim node", "PersistentVolumeClaim pod"}
	for _, c := range []struct {
		keys map[string]string
		want []string
	}{
		{nil, nil},
		{map[string]string{annotation.KeySteps: "50%"}, claims},
		{map[string]string{annotation.KeyBlueGreen: "active, preview"}, append(claims, "Service second")},
	} {
		w.Deployment.Annotations = c.keys
		var got []string
		for _, risk := range w.Risks() {
			got = append(got, strings.Join(strings.Fields(risk.Message)[:2], " "))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", c.keys, diff)
		}
	}
}
