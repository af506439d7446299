package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// status reads like "a b paused": the stable hash, the newest, and what else holds. A dash is no hash.
func status(text string) *v1alpha1.RolloutStatus {
	words := strings.Fields(text)
	s := &v1alpha1.RolloutStatus{StableRS: strings.Trim(words[0], "-"), CurrentPodHash: strings.Trim(words[1], "-")}
	for _, word := range words[2:] {
		switch word {
		case "paused", "pausedAgain":
			start := metav1.NewTime(noon.Add(time.Duration(len(word)) * time.Second))
			s.PauseConditions = []v1alpha1.PauseCondition{{Reason: v1alpha1.PauseReasonCanaryPauseStep, StartTime: start}}
		case "abortAsked":
			s.Abort = true
		case "aborted":
			s.Conditions = []v1alpha1.Condition{{Type: v1alpha1.ConditionProgressing, Reason: v1alpha1.ReasonRolloutAborted}}
		case "pods":
			s.UpdatedReplicas = 1
		case "frozen", "overrideAsked", "overridden":
			s.Conditions = append(s.Conditions, map[string]v1alpha1.Condition{
				"frozen":        {Type: model.ConditionFrozen, Status: corev1.ConditionTrue, Reason: "Freeze"},
				"overrideAsked": {Type: model.ConditionFrozen, Status: corev1.ConditionTrue, Reason: model.ReasonOverrideRequested},
				"overridden":    {Type: model.ConditionFrozen, Status: corev1.ConditionFalse, Reason: model.ReasonOverridden},
			}[word])
		case "stalled":
			s.Conditions = []v1alpha1.Condition{{Type: v1alpha1.ConditionProgressing, Reason: v1alpha1.ReasonProgressDeadlineExceeded}}
		}
	}
	return s
}

func TestMilestones(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"at rest", "a a", "a a", "[]"},
		{"the first revision appears", "- -", "- a", "[]"},
		{"the first revision is up", "- a", "a a", "[]"},
		{"the first revision stalls", "- a", "- a stalled", "[stalled]"},
		{"lost status is recovered", "- -", "a b aborted", "[]"},
		{"a new template", "a a", "a b", "[started]"},
		{"a first step that is a pause", "a a", "a b paused", "[started waiting]"},
		{"a template in mid-release", "a b paused", "a c", "[started]"},
		{"a pause goes on", "a b paused", "a b paused", "[]"},
		{"a pause follows a pause", "a b paused", "a b pausedAgain", "[waiting]"},
		{"a promotion", "a b", "b b", "[promoted]"},
		{"a release with nothing to wait for", "a a", "b b", "[promoted]"},
		{"a user's abort", "a b abortAsked", "a b abortAsked aborted", "[aborted]"},
		{"an abort goes on", "a b aborted", "a b aborted", "[]"},
		{"an abort of a template that was yet to start", "a a", "a a aborted", "[aborted]"},
		{"the deadline aborts", "a b stalled", "a b aborted", "[aborted]"},
		{"a retry", "a b aborted", "a b", "[started]"},
		{"an undo after an abort", "a b aborted", "a a", "[recovered]"},
		{"an undo after a retry, with the page still open", "a b", "a a", "[recovered]"},
		{"a new template in a freeze", "a a", "a b frozen paused", "[held]"},
		{"a freeze goes on", "a b frozen", "a b frozen", "[]"},
		{"another template in the same freeze", "a b frozen", "a c frozen", "[held]"},
		{"a freeze in mid-release", "a b pods paused", "a b pods paused frozen", "[held]"},
		{"a freeze ends before the first pod", "a b frozen", "a b", "[started]"},
		{"a freeze ends in mid-step", "a b pods frozen", "a b pods", "[]"},
		{"a freeze ends at a pause", "a b pods paused frozen", "a b pods paused", "[waiting]"},
		{"an override", "a b overrideAsked", "a b overridden", "[overridden started]"},
		{"an override at the last pause", "a b pods overrideAsked", "b b pods", "[overridden promoted]"},
		{"an override goes on", "a b pods overridden", "a b pods overridden", "[]"},
		{"an abort in a freeze", "a b frozen", "a b aborted", "[aborted]"},
		{"a stall", "a b", "a b stalled", "[stalled]"},
		{"a stall goes on", "a b stalled", "a b stalled", "[]"},
		{"a stalled release moves again", "a b stalled", "a b", "[]"},
		{"the stable pods come back", "a a stalled", "a a", "[recovered]"},
	} {
		if got := fmt.Sprint(Milestones(status(c.before), status(c.after))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTroubleOf(t *testing.T) {
	type conditions = []autoscalingv2.HorizontalPodAutoscalerCondition
	limited := func(reason string) conditions {
		return conditions{{Type: autoscalingv2.ScalingLimited, Status: corev1.ConditionTrue, Reason: reason}}
	}
	inactive := func(reason string) conditions {
		return append(limited("TooManyReplicas"), conditions{{Type: autoscalingv2.ScalingActive, Status: corev1.ConditionFalse, Reason: reason}}...)
	}
	for _, c := range []struct {
		name       string
		least      int32
		mark       string
		conditions conditions
		want       Kind
	}{
		{"new", 1, "", nil, ""},
		{"at its maximum", 1, "", limited("TooManyReplicas"), AtMaximum},
		{"at its minimum", 1, "", limited("TooFewReplicas"), ""},
		{"growing in steps", 1, "", limited("ScaleUpLimit"), ""},
		{"paused", 5, "", limited("TooManyReplicas"), ""},
		{"no metric", 1, "", inactive("FailedGetResourceMetric"), Blind},
		{"at zero", 1, "", inactive("ScalingDisabled"), ""},
		{"asleep", 1, "asleep", inactive("FailedGetExternalMetric"), ""},
		{"a fallback that equals the maximum", 5, "fallback", nil, Blind},
	} {
		hpa := &autoscalingv2.HorizontalPodAutoscaler{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{MinReplicas: &c.least, MaxReplicas: 5}}
		hpa.Status.Conditions, hpa.Annotations = c.conditions, map[string]string{"status.evenkeel.dev/" + c.mark: noon.Format(time.RFC3339)}
		if got := TroubleOf(hpa); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTroubleAndItsEndMustBothLast(t *testing.T) {
	for _, c := range []struct {
		trouble, told Kind
		lasted        time.Duration
		want          Kind
		wait          time.Duration
	}{
		{Blind, "", time.Minute, "", 4 * time.Minute},
		{Blind, "", 5 * time.Minute, Blind, 0},
		{Blind, Blind, time.Hour, "", 0},
		{AtMaximum, Blind, time.Hour, AtMaximum, 0},
		{"", Blind, time.Minute, "", 4 * time.Minute},
		{"", Blind, time.Hour, Recovered, 0},
		{"", "", time.Hour, "", 0},
	} {
		if got, wait := (Spell{c.trouble, noon}).Due(c.told, noon.Add(c.lasted), 5*time.Minute); got != c.want || wait != c.wait {
			t.Errorf("%+v: got %q and a wait of %s", c, got, wait)
		}
	}
}

func TestTheRecordHasArgosForm(t *testing.T) {
	to := annotation.Destination{Service: "slack", Recipient: "deploys"}
	plain := Finding{Trigger: "on-x", Condition: "[0].h", To: to, Holds: true}
	once := Finding{Tenant: "shop", Trigger: "on-y", Condition: "[1].h", To: to, Holds: true, Period: "v2"}
	record, due := ParseNotified("{not JSON").Next([]Finding{plain, once, plain}, noon)
	if want := `{"on-x:[0].h:slack:deploys":1803902400,"v2:shop:on-y:[1].h:slack:deploys":1803902400}`; record.String() != want || !cmp.Equal(due, []int{0, 1}) {
		t.Fatalf("got %s with %v due, want %s", record, due, want)
	}
	if _, due := ParseNotified(record.String()).Next([]Finding{plain, once}, noon); due != nil {
		t.Errorf("%v are due again", due)
	}
	plain.Holds, once.Holds, once.Period = false, false, ""
	if record, _ = record.Next([]Finding{plain, once}, noon); record.String() != `{"v2:shop:on-y:[1].h:slack:deploys":1803902400}` {
		t.Errorf("once both are false, the record is %s; only the key with oncePer must stay", record)
	}
}

func TestTheRecordDropsTheOldestKeysButNoneThatHolds(t *testing.T) {
	var record Notified
	for i := range 150 {
		record, _ = record.Next([]Finding{{Trigger: "always", Holds: true}, {Holds: true, Period: fmt.Sprint(i)}}, noon.Add(time.Duration(i)*time.Second))
	}
	if len(record) != maxNotified || record["always:::"] != noon.Unix() || record["50::::"] != 0 || record["51::::"] == 0 {
		t.Errorf("the record has %d keys: %s", len(record), record)
	}
}
