package model

import (
	"testing"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/revision"
)

// FuzzRecords checks that a record which was read can be written, and is then not rewritten by each pass.
func FuzzRecords(f *testing.F) {
	f.Add(`{"replaces":"a","unproven":true,"stableAs":2,"strategy":{"canary": {"steps":[{"setWeight":10}]}}}`)
	f.Add(`{"group":"shop","revision":"b","since":"2027-01-04T09:00:00Z","with":{"api":"c"},"missedAt":"2027-01-04T10:01:00+01:00"}`)
	f.Add(`{"labels":{"role":"canary"},"next":{"annotations":{"a":"b"}},"own":{"labels":{"role":"web"}}}`)
	rewriters := map[string]func(map[string]string) string{
		inplace.KeyGroup: func(annotations map[string]string) string { return parseCohort(annotations).String() },
		revision.AnnotationProgress: func(annotations map[string]string) string {
			if record := ParseRecord(annotations); record != nil {
				return record.String()
			}
			return ""
		},
		v1alpha1.AnnotationEphemeralMetadata: func(annotations map[string]string) string {
			if role := revision.ParseRole(annotations); role != nil {
				return role.String()
			}
			return ""
		},
	}
	f.Fuzz(func(t *testing.T, text string) {
		for key, rewrite := range rewriters {
			first := rewrite(map[string]string{key: text})
			if again := rewrite(map[string]string{key: first}); again != first {
				t.Errorf("%s is written as %s, and then as %s", key, first, again)
			}
		}
	})
}

func FuzzMarks(f *testing.F) {
	f.Add("3_2_10_10")
	f.Add("+1_2__4")
	f.Fuzz(func(t *testing.T, reason string) {
		marks := Conditions{{Type: ConditionBestPodCounts, Reason: reason}}.Marks()
		if again := (Conditions{}).WithMarks(marks).Marks(); again != marks {
			t.Errorf("%+v read back as %+v", marks, again)
		}
	})
}

func FuzzDecodeRollout(f *testing.F) {
	f.Add(`{"replicas":3,"selector":{"matchLabels":{"a":"b"}},"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"c","image":"i",` +
		`"resources":{"limits":{"cpu":"1e3"}}}]}},"strategy":{"canary":{"maxSurge":"25%","steps":[{"setWeight":10},{"pause":{"duration":"5m"}}]}}}`)
	f.Add(`{"workloadRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"web"},"strategy":{"blueGreen":{"activeService":"web"}}}`)
	f.Add(`{"replicas":"3","template":{"spec":{"volumes":[7]}}}`)
	f.Fuzz(func(t *testing.T, spec string) {
		ro, err := DecodeRollout([]byte(`{"spec":` + spec + `,"metadata":{"name":"web"}}`))
		if err == nil && (ro.Name != "web" || ro.Undecodable && ro.Fault.Message == "") {
			t.Errorf("got %q, with the fault %q", ro.Name, ro.Fault.Message)
		}
	})
}
