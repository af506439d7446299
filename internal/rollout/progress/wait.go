package progress

import (
	"fmt"
	"time"

	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// Wait is what a Rollout waits for. Its zero value stands for nothing. Which fields are set depends on For.
type Wait struct {
	For  WaitKind
	Hold Hold
	// Revision needs Want available pods, and has Have.
	Revision   int64
	Want, Have int32
	// Run is the kind of the run that is awaited.
	Run model.RunKind
	// Name is that of the run, the plugin, the pod or the other object that is awaited.
	Name  string
	Until time.Time
	// Detail is a message from elsewhere. It is only passed on.
	Detail string
}

// WaitKind is a kind of Wait.
type WaitKind int

// The kinds of Wait.
const (
	Nothing WaitKind = iota
	ForHold
	ForPromotion
	ForPauseEnd
	ForRetry
	ForStableTemplate
	ForRunStart
	ForRunEnd
	ForRateLimit
	ForPlugin
	ForPluginRecovery
	ForCostReading
	ForCostCheck
	ForLoadReading
	ForRiseReading
	ForPods
	ForRoom
	ForOtherSizes
	ForSizes
	ForRouters
	ForRouterPlugin
	ForRouterConfirmation
	ForLoadBalancer
	ForProxies
	ForEarlierCanary
	ForCanaryDestination
	ForRestartedPods
	ForDisruptionBudget
	ForRewiring
	ForEarlierOwner
	ForRestore
	ForDeployment
	ForStatefulSet
	ForPod
	ForPodToEnd
	ForController
	ForSettling
	ForGroup
	ForTraffic
	ForCostTraffic
	ForMeasurement
)

// plainWaits has the words for the kinds that use no field but Detail.
var plainWaits = map[WaitKind]string{
	ForPromotion:          "a user to promote",
	ForRetry:              "a retry or a new pod template",
	ForStableTemplate:     "the stable revision's pod template, a retry or a new pod template",
	ForCostReading:        "the new revision's CPU to be measured against maxCostRatio",
	ForCostTraffic:        "traffic, without which maxCostRatio cannot be checked",
	ForCostCheck:          "the cost check",
	ForLoadReading:        "the canary's CPU to be measured before it gets more traffic",
	ForRiseReading:        "the load to be measured, because the HPA has raised replicas",
	ForOtherSizes:         "the other revisions to reach their sizes",
	ForSizes:              "the revisions to reach their sizes",
	ForRouters:            "the routers",
	ForRouterConfirmation: "the routers to confirm the weights",
	ForLoadBalancer:       "the load balancer",
	ForProxies:            "the proxies to follow the new weights",
	ForEarlierCanary:      "the stable revision to take traffic back from an earlier canary, or a user to promote",
	ForRewiring:           "the stable revision to serve alone, so that the edit of its Services or routers can take effect",
	ForDeployment:         "the Deployment's own rolling update",
	ForSettling:           "a few seconds, in case more of the configuration or the pod template changes",
	ForGroup:              "the other members of its group",
	ForStatefulSet:        "the StatefulSet to be ready for releases, and to finish any rolling update of its own",
	ForCanaryDestination:  "the canary's destination to follow its pods",
}

// ForData reports whether it is for a gate of a workload that may sleep to have something to go by.
func (w Wait) ForData() bool {
	return w.For == ForTraffic || w.For == ForCostTraffic || w.For == ForMeasurement
}

// String is Describe with times in UTC.
func (w Wait) String() string { return w.Describe(UTC) }

// UTC writes a time for a status or an Event.
func UTC(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// WaitForPods returns the Wait for a revision's pods to become available.
func WaitForPods(revision int64, want, have int32) Wait {
	return Wait{For: ForPods, Revision: revision, Want: want, Have: have}
}

// Describe completes "waiting for", with times as clock writes them. It is for people: code reads the fields.
func (w Wait) Describe(clock func(time.Time) string) string {
	text := plainWaits[w.For]
	switch w.For {
	case ForHold:
		text = holds[w.Hold].waitsFor
	case ForPauseEnd:
		text = "the pause to end at " + clock(w.Until)
	case ForRunStart:
		text = fmt.Sprintf("the %s to start", w.Run.Noun())
	case ForRunEnd:
		text = fmt.Sprintf("%s %s to finish", w.Run.Noun(), w.Name)
	case ForRateLimit:
		text = fmt.Sprintf("%s %s to measure again, once its provider's rate limit has passed", w.Run.Noun(), w.Name)
	case ForTraffic:
		text = fmt.Sprintf("traffic, without which %s %s has no data", w.Run.Noun(), w.Name)
	case ForMeasurement:
		text = fmt.Sprintf("%s %s to measure each of its metrics", w.Run.Noun(), w.Name)
	case ForPlugin:
		text = fmt.Sprintf("step plugin %s to finish", w.Name)
	case ForPluginRecovery:
		text = "its step's plugin to recover" // Detail names it.
	case ForRouterPlugin:
		return fmt.Sprintf("router plugin %s to %s", w.Name, w.Detail)
	case ForPods:
		noun := "pods"
		if w.Want == 1 {
			noun = "pod"
		}
		text = fmt.Sprintf("revision %d to have %d available %s; it has %d", w.Revision, w.Want, noun, w.Have)
	case ForRoom:
		text = fmt.Sprintf("ReplicaSet %s to have room to grow", w.Name)
	case ForRestartedPods:
		text = fmt.Sprintf("restarted pods to become available; %d more are due", w.Want)
	case ForDisruptionBudget:
		text = "a disruption budget to allow the eviction of " + w.Name
	case ForPod:
		text = fmt.Sprintf("pod %s to be available, before another is replaced", w.Name)
	case ForPodToEnd:
		text = fmt.Sprintf("pod %s to be gone, before another is replaced", w.Name)
	case ForEarlierOwner:
		text = fmt.Sprintf("ReplicaSet %s of an earlier Rollout of this name to be deleted or orphaned", w.Name)
	case ForRestore:
		text = "its ReplicaSets to be restored too, until " + clock(w.Until)
	case ForController:
		return "the controller to " + w.Detail
	}
	if w.Detail != "" {
		text += ": " + w.Detail
	}
	return text
}

// Pending is what a stage waits for, and when to plan again if nothing changes before.
type Pending struct {
	Wait Wait
	// Wake is zero for never.
	Wake time.Time
}

// And joins what two stages wait for: the first Wait stands, and the earlier Wake.
func (p Pending) And(later Pending) Pending {
	if p.Wait.For == Nothing {
		p.Wait = later.Wait
	}
	if p.Wake.IsZero() || !later.Wake.IsZero() && later.Wake.Before(p.Wake) {
		p.Wake = later.Wake
	}
	return p
}

// AndWait is And for only a Wait.
func (p Pending) AndWait(wait Wait) Pending { return p.And(Pending{Wait: wait}) }

// AndWake is And for only a time.
func (p Pending) AndWake(at time.Time) Pending { return p.And(Pending{Wake: at}) }
