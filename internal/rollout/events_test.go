package rollout

import (
	"slices"
	"testing"

	"evenkeel.dev/evenkeel/internal/rollout/plan"
)

func TestScalingsJoinInPairs(t *testing.T) {
	scaled := func(message string) plan.Event { return plan.Event{Reason: plan.ReasonScaling, Message: message} }
	other := plan.Event{Reason: "SwitchService"}
	got := joinScalings([]plan.Event{scaled("a"), scaled("b"), scaled("c"), other, other, scaled("d")})
	if want := []plan.Event{scaled("a. b"), scaled("c"), other, other, scaled("d")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
