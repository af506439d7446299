package model

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// The conditions that Evenkeel has beside those of Argo Rollouts.
const (
	// ConditionCost reports the CPU that the newest revision uses for each unit of traffic, against the stable one's.
	ConditionCost v1alpha1.ConditionType = "CostAcceptable"
	// ConditionSizeHeld is true while the HPA is shown only the stable pods, and false for a short while afterwards.
	ConditionSizeHeld v1alpha1.ConditionType = "SizeHeld"
	// ConditionIgnored is present while the spec sets fields that have no effect. Argo Rollouts runs
	// such a Rollout, so refusing it would stop its releases at a takeover, and protect nothing.
	ConditionIgnored v1alpha1.ConditionType = "FieldsIgnored"
	// ConditionEdited is present while an edit of the strategy waits for a user to confirm it.
	ConditionEdited v1alpha1.ConditionType = "StrategyEdited"
	// ConditionServiceMismatch is present while the stable or active Service selects no pod of the revision that it is pinned to.
	ConditionServiceMismatch v1alpha1.ConditionType = "ServiceMismatch"
	// ConditionRestartBlocked is present while a disruption budget stops a restart.
	ConditionRestartBlocked v1alpha1.ConditionType = "RestartBlocked"
	// ConditionEvictionBlocked is present while disruption budgets keep a StatefulSet's pod from changing its revision.
	ConditionEvictionBlocked v1alpha1.ConditionType = "EvictionBlocked"
	// ConditionWriteFailing is present while a write is refused, or does not stick.
	ConditionWriteFailing v1alpha1.ConditionType = "WriteFailing"
	// ConditionWithdrawal is present while an edit of the wiring waits for a router plugin that has failed to take its traffic back.
	ConditionWithdrawal v1alpha1.ConditionType = "WithdrawalPending"
	// ConditionFrozen is true while a freeze or a window holds the release, and false for the rest of a release in which a user has overridden that.
	ConditionFrozen v1alpha1.ConditionType = "Frozen"
	// ConditionGroup is present while a member of a group has something to release. Its reason is a Stage.
	ConditionGroup v1alpha1.ConditionType = "Group"
	// ConditionConfigSettling is true for the few seconds in which a change waits for others that may have been applied with it.
	// It is false if the change then cannot get its revision.
	ConditionConfigSettling v1alpha1.ConditionType = "ConfigSettling"
	// ConditionConfigAwaited is present while no pod of the stable revision can start, for want of a ConfigMap or a Secret that is tracked.
	ConditionConfigAwaited v1alpha1.ConditionType = "ConfigAwaited"
	// ConditionConfigUndone is present while the pods read an earlier revision's values in place of the user's objects.
	ConditionConfigUndone v1alpha1.ConditionType = "ConfigUndone"
	// ConditionConfigUnavailable is present while a ConfigMap or a Secret cannot be read, or a copy that is in use is lost.
	ConditionConfigUnavailable v1alpha1.ConditionType = "ConfigUnavailable"
	// ConditionAwaitingData is present while a gate of a workload that may sleep has nothing to go by. No progress deadline runs then.
	// Its message completes "waiting for".
	ConditionAwaitingData v1alpha1.ConditionType = "AwaitingData"
	// ConditionAborted is present while the release is aborted. Its reason is one of the two below, and its message is the cause alone.
	ConditionAborted v1alpha1.ConditionType = "Aborted"
)

// ReasonRouterPlugin is the reason of ConditionWriteFailing when it is a router plugin that fails.
const ReasonRouterPlugin = "RouterPluginFailing"

// The reasons of ConditionAborted.
const (
	ReasonAbortedByUser       = "ByUser"
	ReasonAbortedByController = "ByController"
)

// The reasons of ConditionCost.
const (
	ReasonCostMeasured  = "CostMeasured"
	ReasonCostOverLimit = "CostOverLimit"
	ReasonTooLittleLoad = "TooLittleLoad"
	ReasonNoMetrics     = "NoMetrics"
)

// The reasons of ConditionAwaitingData. ConditionCost can have the first too.
const (
	ReasonNoTraffic   = "NoTraffic"
	ReasonNotMeasured = "NotMeasured"
)

// Stamp returns a time as the API server would store it.
func Stamp(now time.Time) metav1.Time { return metav1.NewTime(now.Truncate(time.Second)) }

// Conditions are those of a status. No method changes them.
type Conditions []v1alpha1.Condition

func (c Conditions) index(kind v1alpha1.ConditionType) int {
	for i := range c {
		if c[i].Type == kind {
			return i
		}
	}
	return -1
}

// Has reports whether there is a condition of this type.
func (c Conditions) Has(kind v1alpha1.ConditionType) bool { return c.index(kind) >= 0 }

// Get returns the condition of a type, or an empty one.
func (c Conditions) Get(kind v1alpha1.ConditionType) v1alpha1.Condition {
	if at := c.index(kind); at >= 0 {
		return c[at]
	}
	return v1alpha1.Condition{}
}

// Is reports whether the condition of a type has this status and reason.
func (c Conditions) Is(kind v1alpha1.ConditionType, status corev1.ConditionStatus, reason string) bool {
	have := c.Get(kind)
	return have.Status == status && have.Reason == reason
}

// With is Rewritten, except that it keeps a condition that already has this status and reason.
func (c Conditions) With(now time.Time, kind v1alpha1.ConditionType, status corev1.ConditionStatus, reason, message string) Conditions {
	if c.Is(kind, status, reason) {
		return c
	}
	return c.Rewritten(now, kind, status, reason, message)
}

// Rewritten returns the conditions with that of one type written afresh.
func (c Conditions) Rewritten(now time.Time, kind v1alpha1.ConditionType, status corev1.ConditionStatus, reason, message string) Conditions {
	written := c.Get(kind)
	if written.Status != status {
		written.LastTransitionTime = Stamp(now)
	}
	written.Type, written.Status, written.Reason, written.Message, written.LastUpdateTime = kind, status, reason, message, Stamp(now)
	if at := c.index(kind); at >= 0 {
		return slices.Concat(c[:at], Conditions{written}, c[at+1:])
	}
	return append(slices.Clip(c), written)
}

// Without returns the conditions less that of one type.
func (c Conditions) Without(kind v1alpha1.ConditionType) Conditions {
	if at := c.index(kind); at >= 0 {
		return slices.Concat(c[:at], c[at+1:])
	}
	return c
}

// The reasons of ConditionSizeHeld. Under the first two the size may be above spec.replicas, and under the last it is below.
const (
	ReasonStablePodsMeasured = "StablePodsMeasured"
	ReasonReadingsCatchingUp = "ReadingsCatchingUp"
	ReasonExtraPodsMeasured  = "ExtraPodsMeasured"
)

// KeepsSize reports whether a release follows spec.replicas down only as far as the load has really fallen.
func (c Conditions) KeepsSize() bool {
	reason := c.Get(ConditionSizeHeld).Reason
	return reason == ReasonStablePodsMeasured || reason == ReasonReadingsCatchingUp
}
