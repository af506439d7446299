package strategy

import (
	"slices"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/pods"
	"evenkeel.dev/evenkeel/internal/rollout/task"
	"evenkeel.dev/evenkeel/internal/traffic"
)

// This file makes the routers' settle time outlast a leader.
//
// The routers count it in memory, so for a new leader every routing has just changed. While that holds something up, status
// says since when, and for which routing and which version of the routers' objects. If both are still the same, the wait ends
// by that time. While it holds nothing up, status says nothing, so a new leader has nothing to write for a Rollout at rest.

// Plan returns what the Rollout's strategy asks for now.
func Plan(in Input) Output {
	out, last, recorded := plan(&builder{Input: in}), in.LastRouted(), in.Release.Conditions().ProxyWait()
	switch {
	case in.outdatesUnseen(recorded, out.Tasks):
		if out = plan(&builder{Input: in, routingPutOff: true}); len(out.Tasks) == 0 {
			out.Release = out.Release.DropProxyWaitFirst()
		}
		return out
	case len(out.Tasks) > 0:
		return out
	case last.PluginAwaited && recorded.Routing == in.digest(last.Routing): // A new leader is telling the plugin again.
		return out
	case last.Settling:
		return in.awaitProxies(out, recorded)
	}
	return out.with(model.ProxyWait{})
}

// awaitProxies is given the plan for proxies that have yet to follow.
func (in *Input) awaitProxies(waiting Output, recorded model.ProxyWait) Output {
	settled, last := *in, in.LastRouted()
	settled.Routed = slices.Clone(in.Routed)
	settled.Routed[len(in.Routed)-1].Settling = false
	afterwards := plan(&builder{Input: settled})
	if !holdsUp(waiting, afterwards) {
		return waiting.with(model.ProxyWait{})
	}

	wait := model.ProxyWait{Routing: in.digest(last.Routing), Version: last.Version, Since: in.World.Now}
	if wait.Routing != recorded.Routing || wait.Version != recorded.Version {
		return waiting.with(wait)
	}
	if end := recorded.Since.Add(last.SettleTime); in.World.Now.Before(end) {
		waiting.Pending = waiting.AndWake(end)
		return waiting
	}
	return afterwards
}

// holdsUp reports whether anything is to be done once the proxies have followed.
func holdsUp(waiting, afterwards Output) bool {
	if len(afterwards.Tasks) > 0 {
		return true
	}
	sameSize := func(a, b pods.Size) bool { return a.Replicas == b.Replicas && a.Deadline.Equal(b.Deadline) }
	return !slices.EqualFunc(waiting.Sizes.Each, afterwards.Sizes.Each, sameSize) || experimentsIn(waiting) != experimentsIn(afterwards)
}

// experimentsIn counts the shares that keep an Experiment's pods.
func experimentsIn(out Output) int {
	if weights := out.Release.Status.Canary.Weights; weights != nil {
		return len(weights.Additional)
	}
	return 0
}

// outdatesUnseen reports whether tasks would tell a plugin another routing than the recorded wait is for. A plugin has no
// version that would show that to the next leader, so the wait must leave status first. Only an abort does not wait for that.
func (in *Input) outdatesUnseen(recorded model.ProxyWait, tasks []task.Task) bool {
	return recorded.Routing != "" && !in.Release.Status.Abort && slices.ContainsFunc(tasks, func(t task.Task) bool {
		route, is := t.Action.(task.Route)
		return is && len(traffic.PluginsOf(route.Target.Spec)) > 0 && in.digest(route.Routing) != recorded.Routing
	})
}

func (in *Input) digest(routing traffic.Routing) string {
	return model.RoutingDigest(in.Spec.Rollout.TrafficRouting(), routing)
}

func (out Output) with(wait model.ProxyWait) Output {
	out.Release = out.Release.WithProxyWait(wait)
	return out
}
