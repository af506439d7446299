package plan

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func hpaWith(key, value string) *HPA {
	return &HPA{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
}

func FuzzWaits(f *testing.F) {
	f.Add(`{"waker":"2027-01-04T09:00:00Z","value-1a2b":"2027-01-04T10:00:00.5+01:00"}`)
	f.Add(`{"warmPod":null}`)
	f.Add(`{"waker":"0000-01-01T00:00:00+01:00"}`)
	f.Fuzz(func(t *testing.T, text string) {
		previous := earlier{waits: waitsOf(hpaWith(keyWaits, text))}
		var p Plan
		for name, since := range previous.waits {
			if since.IsZero() {
				t.Errorf("the wait %q has no start, and so would be over at once", name)
			}
			p.keepWait(previous, name)
		}
		if again := waitsOf(hpaWith(keyWaits, p.waits.String())); !maps.EqualFunc(previous.waits, again, time.Time.Equal) {
			t.Errorf("kept %v, and the next leader reads %v", map[string]time.Time(previous.waits), map[string]time.Time(again))
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add(`{"keys":{"evenkeel.dev/maxReplicas":"10","cpu.evenkeel.dev/targetAverageUtilization":"70"},"size":3}`)
	f.Add(`{"keys":{"evenkeel.dev/maxReplicas":"5","prometheus.q.evenkeel.dev/query":"up < 1","prometheus.q.evenkeel.dev/targetAverageValue":"2"},` +
		`"namespace":{"schedule.night.evenkeel.dev/when":"22:00-06:00 UTC","schedule.night.evenkeel.dev/maxReplicas":"0"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		first := recordOf(hpaWith(keyRecord, text))
		again := recordOf(hpaWith(keyRecord, first.String()))
		if diff := cmp.Diff(first, again, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("once written (-first +again):\n%s", diff)
		}
		if (first.settings() == nil) != (again.settings() == nil) {
			t.Error("only one of the two has settings")
		}
	})
}
