package autoscale_test

import (
	"fmt"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

const allDay = "00:00-24:00 UTC"

func schedule(name, field string) string { return "schedule." + name + ".evenkeel.dev/" + field }

func TestWindowOpensByTheClock(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("Asia/Kathmandu")
	must(t, err)
	// That leaves at least half a minute in which to see it asleep.
	opens := time.Now().Add(90 * time.Second).Truncate(time.Minute).In(zone)
	web := cluster.Deploy(t, harness.Keys{
		keyMin: "0", keyMax: "9", schedule("soon", "minReplicas"): "3",
		schedule("soon", "when"): fmt.Sprintf("%s-%s %s", opens.Format("15:04"), opens.Add(time.Hour).Format("15:04"), zone),
	})
	harness.Eventually(t, web.Wants(0))
	harness.Eventually(t, web.Wants(3))
	if early := time.Until(opens); early > 0 {
		t.Errorf("the window opened %s early", early)
	}
	web.AwaitBounds(3, 3)
}

func TestNamespaceSchedules(t *testing.T) {
	t.Parallel()
	web := cluster.Deploy(t, onCPU(6))
	web.AwaitBounds(1, 6)
	namespace := cluster.Workload(t, "v1", "Namespace", "", web.Namespace)
	namespace.Annotate(harness.Keys{schedule("all", "when"): allDay, schedule("all", "minReplicas"): "2"})
	web.AwaitBounds(2, 6)

	namespace.Annotate(harness.Keys{schedule("all", "when"): "whenever"})
	web.AwaitEvent("InvalidAnnotation", "on the namespace")
	web.Annotate(harness.Keys{keyMax: "7"})
	web.AwaitBounds(2, 7)

	namespace.Annotate(harness.Keys{schedule("all", "when"): "", schedule("all", "minReplicas"): ""})
	web.AwaitBounds(1, 7)
}

func TestRemovingTheAnnotationsWakes(t *testing.T) {
	t.Parallel()
	keys := harness.Keys{keyMin: "2", keyMax: "5", keyCPU: "50", schedule("off", "when"): allDay, schedule("off", "maxReplicas"): "0"}
	web := cluster.Deploy(t, keys)
	harness.Eventually(t, web.Wants(0))
	for key := range keys {
		keys[key] = ""
	}
	web.Annotate(keys)
	harness.Eventually(t, web.HasNoHPA)
	must(t, web.Wants(2)())
}

func TestZeroThatNothingCanWakeIsRefused(t *testing.T) {
	t.Parallel()
	web := cluster.Deploy(t, harness.Keys{keyMin: "0", keyMax: "5", keyCPU: "50"})
	web.AwaitEvent("InvalidAnnotation", "nothing to wake")
	must(t, web.HasNoHPA())
}

func TestPauseHoldsTheSize(t *testing.T) {
	t.Parallel()
	web := cluster.Deploy(t, onCPU(10))
	cluster.SetLoad(t, web.Namespace, "web", 14)
	harness.Eventually(t, web.Wants(3))
	web.Annotate(harness.Keys{"evenkeel.dev/paused": "true"})
	web.AwaitBounds(3, 3)
	cluster.SetLoad(t, web.Namespace, "web", 100)
	harness.Consistently(t, 6*time.Second, web.Wants(3))

	web.Annotate(harness.Keys{"evenkeel.dev/paused": time.Now().Add(3 * time.Second).Format(time.RFC3339)})
	harness.Eventually(t, web.Wants(10))
}
