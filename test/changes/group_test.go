package changes

import (
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/test/harness"
)

// shop returns the members of a group: a Rollout that pauses, a Deployment that does not, and one that is left alone.
func shop(t *testing.T) (api, worker, idle *app) {
	namespace := cluster.Namespace(t)
	api = declare(t, "Rollout", namespace, "api", shape{keys: harness.Keys{annotation.KeyGroup: "shop"}})
	worker = declare(t, "Deployment", namespace, "worker", shape{keys: harness.Keys{annotation.KeyGroup: "Shop", annotation.KeySteps: "50%"}})
	idle = declare(t, "Deployment", namespace, "idle", shape{keys: harness.Keys{annotation.KeyGroup: "shop"}})
	for _, a := range []*app{api, worker, idle} {
		a.await(a.settled(map[string]int{"app:1": 4}))
	}
	return api, worker, idle
}

func (a *app) at(stage model.Stage, parts ...string) func() error {
	return a.has(model.ConditionGroup, string(stage), parts...)
}

func TestMembersAreAbortedAndRetriedTogether(t *testing.T) {
	t.Parallel()
	api, worker, idle := shop(t)

	t.Log("The API's change arrives when the worker could have finished by itself.")
	worker.setImage("app:2")
	time.Sleep(3 * time.Second)
	api.setImage("app:2")
	worker.await(api.is(paused), worker.at(model.StageVerified, "waits for api"), worker.runs(map[string]int{"app:1": 2, "app:2": 2}))

	api.command(abort)
	worker.await(worker.has(model.ConditionAborted, model.ReasonAbortedByController, "api, of group shop, was aborted"),
		worker.runs(map[string]int{"app:1": 4}), api.runs(map[string]int{"app:1": 4}), idle.is(healthy))

	t.Log("One that is retried alone waits for the other.")
	worker.command(retry)
	worker.await(worker.at(model.StageVerified, "api (aborted"), api.is(degraded))
	api.command(retry)
	api.await(api.is(paused))
	api.command(promote)
	api.await(api.settled(map[string]int{"app:2": 4}), worker.settled(map[string]int{"app:2": 4}), api.at(""), worker.at(""))
}

func TestALeaderKilledBetweenTwoPromotionsLeavesNoneBehind(t *testing.T) {
	api, worker, _ := shop(t)
	// The worker's status can take any write but its promotion.
	refusal := harness.Policy{Namespace: api.Namespace, Resource: "rollouts/status",
		When: "object.metadata.name == 'worker' && object.status.stableRS != oldObject.status.stableRS"}
	must(t, cluster.Enforce(t.Context(), refusal))
	worker.setImage("app:2")
	api.setImage("app:2")
	api.await(api.is(paused))
	// The API's pods take an hour to become available, until the worker has recorded that it is ready.
	api.Patch(`{"spec":{"minReadySeconds":3600,"progressDeadlineSeconds":7200}}`)
	api.command(promote)
	worker.await(worker.at(model.StageReady, "waits for api"))
	api.Patch(`{"spec":{"minReadySeconds":0}}`)
	api.await(api.settled(map[string]int{"app:2": 4}))
	harness.Consistently(t, time.Second, worker.at(model.StageReady))

	operator.Kill()
	must(t, cluster.Lift(t.Context(), refusal))
	operator.Restart(t)
	worker.await(worker.settled(map[string]int{"app:2": 4}), worker.at(""))
}
