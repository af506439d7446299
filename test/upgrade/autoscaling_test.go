package upgrade

import (
	"fmt"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

const (
	keyWhen   = "schedule.night.evenkeel.dev/when"
	keyQuery  = "prometheus.queue.evenkeel.dev/query"
	keyTarget = "prometheus.queue.evenkeel.dev/targetAverageValue"
)

// A schedule keeps a workload at zero. It wakes once the window is not open any more.
func asleepBySchedule(a *app) {
	window := func(from, to time.Duration) string {
		now := time.Now().UTC()
		return now.Add(from).Format("15:04") + "-" + now.Add(to).Format("15:04") + " UTC"
	}
	a.deploy(2)
	a.Annotate(harness.Keys{keyMin: "2", keyMax: "4", keyCPU: "70", keyWhen: window(-time.Hour, 2*time.Hour), "schedule.night.evenkeel.dev/maxReplicas": "0"})
	a.holdsThroughUpgrade(all(a.Wants(0), a.runs(pods{})), a.autoscales)

	a.Annotate(harness.Keys{keyWhen: window(3*time.Hour, 4*time.Hour)})
	a.await(a.runs(pods{"app:1": 2}))
}

// A workload sleeps because its queue is empty. Work wakes it, to the size that the work calls for.
func asleepByQuery(a *app) {
	a.setQueue(0)
	a.deploy(1)
	a.Annotate(harness.Keys{keyMin: "0", keyMax: "5", "evenkeel.dev/idleAfter": "5s", keyQuery: a.queueQuery(), keyTarget: "10"})
	a.holdsThroughUpgrade(all(a.Wants(0), a.runs(pods{})), a.autoscales)

	a.setQueue(30)
	a.await(a.runs(pods{"app:1": 3}), a.Scaling(true))
}

// After a typo, a workload's settings exist only in the old version's record. The new one serves the query from that.
func lastGoodKeys(a *app) {
	a.setQueue(20)
	a.deploy(1)
	a.Annotate(harness.Keys{keyMax: "4", keyQuery: a.queueQuery(), keyTarget: "10"})
	a.await(a.runs(pods{"app:1": 2}), a.Scaling(true))
	a.Annotate(harness.Keys{keyMax: "forty", keyQuery: ""})
	a.AwaitEvent("InvalidAnnotation", "forty")
	a.holdsThroughUpgrade(a.runs(pods{"app:1": 2}), a.autoscales)

	a.setQueue(100)
	a.await(a.runs(pods{"app:1": 4}))
	a.AwaitBounds(1, 4)
}

// autoscales checks that the new replica has begun to count autoscaled workloads, which only a leader does.
func (a *app) autoscales() error {
	const metric = "evenkeel_autoscaled_workloads{"
	page, err := a.stage.newReplica.Metrics()
	if err == nil && !strings.Contains(page, metric) {
		return fmt.Errorf("the new replica has no series %s}", metric)
	}
	return err
}
