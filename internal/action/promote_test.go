package action

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/freeze"
)

func TestPromotionsUnderAFreezeAndInAGroup(t *testing.T) {
	const (
		atStep  = "stableRS: a, currentPodHash: b, currentStepIndex: 0"
		paused  = atStep + ", pauseConditions: [{reason: CanaryPauseStep}]"
		held    = `, conditions: [{type: Frozen, status: "True", reason: Freeze, message: It is held}]`
		lifted  = `, conditions: [{type: Frozen, status: "False", reason: Overridden}]`
		invalid = `, conditions: [{type: Frozen, status: "True", reason: Freeze}, {type: InvalidSpec, reason: InvalidSpec}]`
	)
	override, full, both := Promotion{OverrideFreeze: true}, Promotion{Full: true}, Promotion{Full: true, OverrideFreeze: true}
	// want has the fields of status that are written, or how the command is refused.
	for _, c := range []struct {
		name, status, group string
		how                 Promotion
		want                string
	}{
		{"held at a pause", paused + held, "", Promotion{}, "refused"},
		{"held, in full", paused + held, "", full, "refused"},
		{"held in a group, which is no reason to pass over it", atStep + held, "shop", Promotion{}, "refused"},
		{"overridden at a pause", paused + held, "", override, "conditions pauseConditions"},
		{"overridden in mid-step", atStep + held, "", override, "conditions"},
		{"overridden past the last step", "stableRS: a, currentPodHash: b, currentStepIndex: 2" + held, "", override, "conditions"},
		{"overridden in full", atStep + held, "", both, "conditions promoteFull"},
		{"overridden while invalid", paused + invalid, "", override, "refused"},
		{"overridden twice", atStep + lifted, "", override, "idle"},
		{"promoted after an override", paused + lifted, "", Promotion{}, "pauseConditions"},
		{"aborted, which a full promotion would start again", atStep + ", abort: true", "", both, "refused"},
		{"a member at a pause", paused, "shop", Promotion{}, "pauseConditions"},
		{"a member in mid-step", atStep, "shop", Promotion{}, "idle"},
		{"an aborted member", atStep + ", abort: true", "shop", Promotion{}, "refused"},
	} {
		r := releaseOf(t, "{spec: {strategy: {canary: {steps: [{setWeight: 5}, {pause: {}}]}}}, status: {"+c.status+"}}")
		p := promoter{Promotion: c.how, target: Target{Group: c.group}, rules: freezeRules{Verdict: freeze.Verdict{Cause: freeze.Frozen}}}
		change, err := p.decide(r)
		got := strings.Join(slices.Sorted(maps.Keys(change.status)), " ")
		switch {
		case isIdle(err):
			got = "idle"
		case err != nil:
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.name, got, err, c.want)
		}
	}
}
