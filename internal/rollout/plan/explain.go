package plan

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/progress"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// Explain is Next for a client, which cannot ask the routers. It takes them to say what the Rollout's status says.
// Tasks are what the controller has yet to do, apart from those that are given as failed.
func Explain(w model.World, failed task.Failures) Plan {
	done := task.Outcomes{Listed: true, Failed: slices.Clip(failed)}
	w.Former = model.FormerOf(&w)
	recorded := ptr.Deref(w.Rollout.Status.Canary.Weights, v1alpha1.TrafficWeights{})
	for {
		next := Next(w, done)
		if len(next.Tasks) == 0 {
			return next
		}
		switch action := next.Tasks[0].Action.(type) {
		case task.CheckTargets:
			done.Targets = &traffic.Result{}
			continue
		case task.Measure, task.CallPlugin, task.Record, task.RecordCohort, task.ReportDeployment, task.LabelPods:
			done.Failed = append(done.Failed, task.Failure{Action: action})
			continue
		case task.Route:
			if failing := w.Rollout.Condition(model.ConditionWriteFailing); failing.Reason == model.ReasonRouterPlugin && len(done.Routed) == 0 {
				done.Routed = []task.Routed{{Routing: action.Routing, Result: traffic.Result{PluginFailed: true}}}
				done.Failed = append(done.Failed, task.Failure{Action: action, Cause: task.Refused, Message: failing.Message})
				continue
			}
			if len(done.Routed) == 0 && action.Routing.Canary.Weight == recorded.Canary.Weight {
				done.Routed = []task.Routed{{Routing: action.Routing, Result: traffic.Result{Verified: recorded.Verified}}}
				continue
			}
		}
		next.Status, next.Wait = w.Rollout.Status, waitFor(next.Tasks[0].Action)
		return next
	}
}

// waitFor returns the Wait for an action that has yet to be carried out.
func waitFor(action task.Action) progress.Wait {
	wait := progress.Wait{For: progress.ForController, Detail: action.String()}
	if route, is := action.(task.Route); is {
		if plugins := traffic.PluginsOf(route.Target.Spec); len(plugins) > 0 {
			wait.For, wait.Name = progress.ForRouterPlugin, strings.Join(plugins, " and ")
		}
	}
	return wait
}

// InForce returns the Rollout under the strategy that the controller carries out, as far as a client can tell.
func InForce(w model.World) *model.Rollout {
	if w.Former = model.FormerOf(&w); w.Former == nil {
		return w.Rollout
	}
	// A client cannot see every fault, and what it may not read would look like one. So status says whether there is any.
	if spec, _ := model.Resolve(&w, nil); spec.Rewiring || w.Rollout.Condition(v1alpha1.ConditionInvalidSpec).Reason != "" {
		return w.Former.Rollout
	}
	return w.Rollout
}
