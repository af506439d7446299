package plan

import (
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/status"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// The simulation has no router plugin, so this is where its settle time is seen to outlast a leader.
func TestTheWaitForAPluginsProxies(t *testing.T) {
	const settle = 5 * time.Second
	accepted := traffic.Result{Settling: true, SettleTime: settle, Version: "accepted"}
	// pass plays a new leader, whose plugin gives this result. It returns what the plugin is told, and whether the stable revision shrinks.
	pass := func(w *model.World, result traffic.Result) (told []int32, shrinks bool, last Plan) {
		done := task.Outcomes{Listed: true}
		for last = Next(*w, done); len(last.Tasks) > 0; last = Next(*w, done) {
			switch action := last.Tasks[0].Action.(type) {
			case task.Route:
				told = append(told, action.Routing.Canary.Weight)
				done.Routed = append(done.Routed, task.Routed{Routing: action.Routing, Result: result})
				continue
			case task.Scale:
				shrinks = shrinks || action.ReplicaSet.Hash == "a" && action.To < action.ReplicaSet.Desired
			}
			done.Failed = append(done.Failed, task.Failure{Action: last.Tasks[0].Action})
		}
		w.Rollout.Status = last.Status
		return told, shrinks, last
	}
	waiting := func() *model.World {
		w := withWeight(midRelease(t, bothServices+meshPlugin+", dynamicStableScale: true, steps: [{setWeight: 50}, {pause: {}}]"), 50)
		w.Rollout.Spec.Replicas, w.Carried = new(int32(4)), &traffic.Carried{Canary: 50, Stable: 50}
		for i, pods := range []int32{4, 2} {
			rs := w.ReplicaSets[i]
			rs.Desired, rs.Pods, rs.Ready, rs.Available, rs.SizedFor = pods, pods, pods, pods, 4
		}
		if _, shrinks, _ := pass(&w, accepted); shrinks || !model.Conditions(w.Rollout.Status.Conditions).Has(model.ConditionProxiesFollowing) {
			t.Fatalf("the stable revision does not wait: %+v", w.Rollout.Status)
		}
		w.Now = model.RoundUp(w.Now)
		return &w
	}

	for name, c := range map[string]struct {
		after time.Duration
		// results are those of one leader after another.
		results []traffic.Result
		shrinks bool
	}{
		"too early":                  {settle - time.Millisecond, []traffic.Result{accepted}, false},
		"in time":                    {settle, []traffic.Result{accepted}, true},
		"before the plugin answers":  {settle, []traffic.Result{{Held: true, PluginAwaited: true, Settling: true}}, false},
		"once it has answered again": {settle, []traffic.Result{{Held: true, PluginAwaited: true, Settling: true}, accepted}, true},
		"after it had other weights": {settle, []traffic.Result{{Verified: new(false), Settling: true}, accepted}, false},
	} {
		w, shrinks := waiting(), false
		w.Now = w.Now.Add(c.after)
		for _, result := range c.results {
			_, shrinks, _ = pass(w, result)
		}
		if shrinks != c.shrinks {
			t.Errorf("%s: the stable revision shrinks: %t", name, shrinks)
		}
	}

	w := waiting()
	w.ReplicaSets[1].Available = 0
	told, _, first := pass(w, accepted)
	if len(told) > 0 || first.Change != status.Decision || model.Conditions(first.Status.Conditions).Has(model.ConditionProxiesFollowing) {
		t.Errorf("the plugin is told %v before the wait has left status", told)
	}
	if told, _, _ = pass(w, accepted); len(told) != 1 || told[0] != 0 {
		t.Errorf("the plugin is then told %v, want 0", told)
	}

	w = waiting()
	w.Rollout.Status.Abort, w.Rollout.Status.AbortedAt = true, new(model.Stamp(w.Now))
	if told, _, _ = pass(w, accepted); len(told) == 0 {
		t.Error("an abort waits for a status write")
	}
}
