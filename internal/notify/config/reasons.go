package config

import (
	"regexp"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/event"
)

// ReasonDeleted has a trigger, although no Event is recorded on a Rollout that is gone.
const ReasonDeleted event.Reason = "RolloutDeleted"

// RolloutReasons are those of the Events on a Rollout. A test compares them with the reference.
var RolloutReasons = []event.Reason{
	ReasonDeleted,
	"AmbassadorMappingNotFound", "AnalysisRunError", "AnalysisRunFailed", "AnalysisRunInconclusive", "AnalysisRunRunning",
	"AnalysisRunSuccessful", "AwaitingTraffic",
	"CanaryMappingWeightUpdate", "ConfigAwaited", "ConfigCopied", "ConfigUnavailable", "ConfigUndone", "CostMeasured",
	"CostOverLimit", "CreatedRoute", "CreatingCanaryIngress", "DeletedRoute", "DestinationRuleNotFound", "EvictionBlocked", "ExperimentCreated",
	"FieldsIgnored", "FreezeOverridden", "GroupSplit", "InvalidSpec", "NewReplicaSetCreated", "NoMetrics", "NoTraffic",
	"PatchingALBIngress",
	"PatchingCanaryIngress", "PromotionRefused", "ReconciliationError", "ReleaseFrozen", "ReplacingPod", "ReplicaSetCreateError",
	"ReplicasCorrected", "RestartBlocked", "RolloutAborted", "RolloutAddedToInformer", "RolloutCompleted", "RolloutNotCompleted",
	"RolloutPaused", "RolloutResumed", "RolloutStepCompleted", "RolloutUpdated", "ScalingReplicaSet", "ServiceMismatch", "SkipSteps",
	"StatusRecovered", "StepPluginTransition", "StrategyEdited", "SwitchService", "TargetGroupVerified", "TargetGroupVerifyError",
	"TooLittleLoad", "TrafficRoutingError", "TrafficSplitCreated", "TrafficWeightUpdated", "Updated VirtualService",
	"UpdatedDestinationRule", "UpdatedRoute", "VirtualNodeNotFound", "VirtualRouterNotFound", "VirtualServiceNotFound",
	"WeightVerifyError", "WriteAltered",
}

var (
	beforeWord   = regexp.MustCompile(`(.)([A-Z][a-z]+)`)
	afterSmaller = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// TriggerOf returns the name of the trigger that an Event fires: PatchingALBIngress gives on-patching-alb-ingress.
func TriggerOf(reason event.Reason) string {
	words := beforeWord.ReplaceAllString(strings.ReplaceAll(string(reason), " ", ""), "$1-$2")
	return "on-" + strings.ToLower(afterSmaller.ReplaceAllString(words, "$1-$2"))
}

func namedAfterEvent(trigger string) bool {
	return slices.ContainsFunc(RolloutReasons, func(reason event.Reason) bool { return TriggerOf(reason) == trigger })
}
