package plan

import (
	"testing"

	"evenkeel.dev/evenkeel/internal/freeze"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// frozenAtFirstStep is a release whose status says that it is frozen. Its record could not be written, and does not.
func frozenAtFirstStep(t *testing.T) model.World {
	t.Helper()
	w := midRelease(t, "steps: [{setWeight: 50}, {pause: {}}]")
	w.Namespace = freeze.Rules{Freeze: freeze.Freeze{Endless: true}}
	if w.Rollout.Status = settled(w).Status; w.Rollout.Condition(model.ConditionFrozen).Type == "" {
		t.Fatal("the release is not frozen")
	}
	return w
}

func TestAFreezeTakesBackAFullPromotionWithoutItsRecord(t *testing.T) {
	w := frozenAtFirstStep(t)
	w.Rollout.Status.PromoteFull = true
	if got := settled(w).Status; got.PromoteFull || *got.CurrentStepIndex != 0 {
		t.Errorf("promoteFull is %t, at step %d", got.PromoteFull, *got.CurrentStepIndex)
	}
}

// A cache may still have a promotion that was taken back. Only a write to status shows whether it does.
func TestTheEndOfAFreezeIsRecordedBeforeAnythingMoves(t *testing.T) {
	w := frozenAtFirstStep(t)
	w.Rollout.Status.PromoteFull, w.Namespace = true, freeze.Rules{}
	got := first(w)
	if len(got.Tasks) > 0 || model.Conditions(got.Status.Conditions).Get(model.ConditionFrozen).Type != "" {
		t.Errorf("the tasks are %q, and the conditions %v", tasks(got), got.Status.Conditions)
	}
}
