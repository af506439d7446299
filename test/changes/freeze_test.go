package changes

import (
	"fmt"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/test/harness"
)

func (a *app) annotateNamespace(keys harness.Keys) {
	a.t.Helper()
	cluster.Workload(a.t, "v1", "Namespace", "", a.Namespace).Annotate(keys)
}

func TestANamespacesFreezeHoldsOnlyForwardMovement(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, kind, namespace string) {
		a := declare(t, kind, namespace, "web", shape{keys: harness.Keys{annotation.KeyFreeze: "false"}})
		a.annotateNamespace(harness.Keys{annotation.KeyFreeze: "true", annotation.KeyFreezeReason: "Stocktaking"})
		a.await(a.settled(map[string]int{"app:1": 4}))
		frozen := a.all(a.is(paused), a.has(model.ConditionFrozen, "Freeze", "Namespace "+namespace, "Stocktaking"))

		t.Log("The release does not start, whatever is promoted, and the workload scales.")
		a.setImage("app:2")
		a.await(frozen)
		a.command(`{"currentStepIndex":1}`)
		a.rollout.AwaitEvent(string(progress.ReasonPromotionRefused), "--override-freeze")
		a.command(`{"promoteFull":true}`)
		a.Scale(8)
		a.await(frozen, a.runs(map[string]int{"app:1": 8}))

		t.Log("It goes on when the freeze ends, and stops at its own pause.")
		a.annotateNamespace(harness.Keys{annotation.KeyFreeze: time.Now().Add(3 * time.Second).Format(time.RFC3339)})
		a.await(a.has(model.ConditionFrozen, ""), a.is(paused), a.runs(map[string]int{"app:1": 6, "app:2": 2}))

		t.Log("In mid-release it keeps its share, and can be aborted and undone.")
		a.annotateNamespace(harness.Keys{annotation.KeyFreeze: "true"})
		a.await(frozen)
		a.command(promote)
		a.Scale(4)
		a.await(frozen, a.runs(map[string]int{"app:1": 3, "app:2": 1}))
		a.command(abort)
		a.await(a.is(degraded), a.runs(map[string]int{"app:1": 4}))
		a.setImage("app:1")
		a.await(a.settled(map[string]int{"app:1": 4}))

		t.Log("An override is recorded, and lasts for one release.")
		a.setImage("app:3")
		a.await(frozen)
		a.run("evenkeel", "promote", "web", "--override-freeze")
		a.await(a.is(paused), a.has(model.ConditionFrozen, model.ReasonOverridden), a.runs(map[string]int{"app:1": 3, "app:3": 1}))
		a.rollout.AwaitEvent(string(progress.ReasonFreezeOverridden))
		a.setImage("app:4")
		a.await(frozen, a.runs(map[string]int{"app:1": 4}))
	})
}

func TestAWindowOrATypoThatComesWithAnImageHoldsIt(t *testing.T) {
	t.Parallel()
	a := declare(t, "Deployment", cluster.Namespace(t), "web", shape{})
	a.await(a.settled(map[string]int{"app:1": 4}))
	day := time.Now().UTC().AddDate(0, 0, 2).Format(time.DateOnly)
	a.Patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:"%s UTC"}},"spec":{"progressDeadlineSeconds":2,`+
		`"template":{"spec":{"containers":[{"name":"app","image":"app:2"}]}}}}`, annotation.KeyWindow, day))
	held := a.all(a.is(paused), a.has(model.ConditionFrozen, "OutsideWindow", day+"T00:00:00Z"), a.runs(map[string]int{"app:1": 4}))
	a.await(held)
	harness.Consistently(t, 4*time.Second, held)
	a.Patch(`{"spec":{"progressDeadlineSeconds":600}}`)

	a.Annotate(harness.Keys{annotation.KeyWindow: "Mon-Sun UTC", annotation.KeyFreeze: "ture"})
	a.await(a.has(model.ConditionFrozen, "UnreadableKey", `"ture" is not a freeze`), a.runs(map[string]int{"app:1": 4}))
	a.Annotate(harness.Keys{annotation.KeyFreeze: ""})
	a.await(a.has(model.ConditionFrozen, ""), a.runs(map[string]int{"app:1": 3, "app:2": 1}))
}
