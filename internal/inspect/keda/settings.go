package keda

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// This file has what a ScaledObject says of the workload as a whole. It runs after the triggers.

const (
	behaviorField = "spec.advanced.horizontalPodAutoscalerConfig.behavior"
	scaleUp       = "scaleUp"
	scaleDown     = "scaleDown"
	disabled      = string(autoscalingv2.DisabledPolicySelect)
)

var keyMin = key("", "minReplicas")

func (t *translator) sleeps() bool { return t.keys[keyMin] == "0" }

func (t *translator) bounds() {
	t.set("spec.maxReplicaCount", key("", "maxReplicas"), t.spec.MaxReplicaCount)
	t.set("spec.minReplicaCount", keyMin, t.minimum())
	switch cooldown := t.spec.CooldownPeriod; {
	case cooldown == nil: // Both default to five minutes.
	case !t.sleeps():
		t.note("spec.cooldownPeriod", "is left out, as the workload does not go to zero")
	case t.measured():
		t.set("spec.cooldownPeriod", key("", "idleAfter"), fmt.Sprintf("%ds", *cooldown))
	}
	if t.sleeps() && t.scheduled && (t.queried || !t.onResources) {
		t.note("spec.cooldownPeriod", "does not apply to the end of a window, when the pods may go at once. End it later if they need the time")
	}
	if t.sleeps() && t.onResources {
		t.note("spec.minReplicaCount", "is 0, but Evenkeel goes to zero only from one pod, so CPU or memory that calls for more keeps the workload awake")
	}
	if t.spec.InitialCooldownPeriod != nil {
		t.note("spec.initialCooldownPeriod", "is left out: a new workload stays awake for idleAfter, like any other")
	}
	if t.spec.PollingInterval != nil {
		t.note("spec.pollingInterval", "is left out: the administrator sets one interval for all workloads")
	}
}

func (t *translator) minimum() int32 {
	least := t.spec.MinReplicaCount
	switch idle := t.spec.IdleReplicaCount; {
	case idle != nil && *idle == 0 && least <= 1:
		least = 0
		t.note("spec.idleReplicaCount", `becomes minReplicas "0", which also wakes to at least one pod`)
	case idle != nil:
		t.lose("spec.idleReplicaCount", "has no equivalent: the workload would keep its minimum while it is idle")
	}
	if t.switchedOn(forceActivation) {
		return max(t.spec.MinReplicaCount, 1)
	}
	if least == 0 && t.onResources && !t.queried && !t.scheduled {
		t.note("spec.minReplicaCount", "becomes 1, as CPU and memory cannot wake a workload from zero")
		return 1
	}
	return least
}

func (t *translator) fallback() {
	f := t.spec.Fallback
	if f == nil {
		return
	}
	if !t.queried {
		t.note("spec.fallback", "is left out, as no metric that can fail was carried over")
		return
	}
	t.note("spec.fallback.failureThreshold", "is left out: Evenkeel falls back once a value has been unknown for a minute")
	switch f.Behavior {
	case "currentReplicasIfHigher":
	case "", "static":
		t.note("spec.fallback.replicas", "is only a floor: while a value is unknown, a larger workload keeps its size")
	case "currentReplicas":
		t.note("spec.fallback.replicas", "is not needed: while a value is unknown, the workload does not shrink, and has at least one pod")
		return
	default:
		t.lose("spec.fallback.behavior", "has no equivalent but for static, currentReplicas and currentReplicasIfHigher")
		return
	}
	if f.Replicas > 0 {
		t.set("spec.fallback.replicas", key("", "fallbackReplicas"), min(f.Replicas, t.spec.MaxReplicaCount))
	}
}

func (t *translator) advanced() {
	advanced := t.spec.Advanced
	if len(advanced.ScalingModifiers) > 0 {
		t.lose("spec.advanced.scalingModifiers", "has no equivalent: each metric would count by itself. Write the formula as one PromQL or SQL query")
	}
	if advanced.RestoreToOriginalReplicaCount {
		t.note("spec.advanced.restoreToOriginalReplicaCount", "resizes the workload when you delete the ScaledObject, so set it to false first")
	}
	if advanced.HPA.Name != "" {
		t.note("spec.advanced.horizontalPodAutoscalerConfig.name", "is left out: Evenkeel's HPA has the workload's name")
	}
	t.rules(scaleUp, advanced.HPA.Behavior.ScaleUp)
	t.rules(scaleDown, advanced.HPA.Behavior.ScaleDown)
	if t.sleeps() && advanced.HPA.Behavior.ScaleDown.SelectPolicy == disabled {
		t.lose(behaviorField+".scaleDown.selectPolicy", "is Disabled, which in Evenkeel also keeps the workload from going to zero")
	}
}

func (t *translator) rules(direction string, rules scalingRules) {
	origin, before := behaviorField+"."+direction, len(t.keys)
	if window := rules.StabilizationWindowSeconds; window != nil {
		t.set(origin+".stabilizationWindowSeconds", key(direction, "stabilizationWindow"), fmt.Sprintf("%ds", *window))
	}
	if rules.SelectPolicy != "" {
		t.set(origin+".selectPolicy", key(direction, "selectPolicy"), rules.SelectPolicy)
	}
	if rules.Tolerance != nil {
		t.set(origin+".tolerance", key(direction, "tolerance"), rules.Tolerance)
	}
	var policies []string
	for _, policy := range rules.Policies {
		unit := " " + strings.ToLower(string(policy.Type))
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			unit = "%"
		}
		policies = append(policies, fmt.Sprintf("%d%s per %ds", policy.Value, unit, policy.PeriodSeconds))
	}
	if policies != nil {
		t.set(origin+".policies", key(direction, "policies"), strings.Join(policies, ", "))
	}
	if len(t.keys) > before && t.scheduled && !t.measured() {
		t.lose(origin, "would not slow a schedule, which sets the size at once")
	}
}

// KEDA's annotations on a ScaledObject.
const (
	paused          = "autoscaling.keda.sh/paused"
	pausedReplicas  = "autoscaling.keda.sh/paused-replicas"
	pausedScaleIn   = "autoscaling.keda.sh/paused-scale-in"
	pausedScaleOut  = "autoscaling.keda.sh/paused-scale-out"
	forceActivation = "autoscaling.keda.sh/force-activation"
)

// switchedOn takes any value but a false one for true, since KEDA's manual says that a pause holds by its presence.
func (t *translator) switchedOn(name string) bool {
	value, found := t.in.Object.GetAnnotations()[name]
	on, err := strconv.ParseBool(value)
	return found && (on || err != nil)
}

func (t *translator) annotations() {
	for _, name := range slices.Sorted(maps.Keys(t.in.Object.GetAnnotations())) {
		prefix, _, _ := strings.Cut(name, "/")
		if prefix == "keda.sh" || strings.HasSuffix(prefix, ".keda.sh") {
			t.annotation(name)
		}
	}
}

func (t *translator) annotation(name string) {
	field, on := "metadata.annotations["+name+"]", t.switchedOn(name)
	switch name {
	case paused:
		if on {
			t.set(field, key("", "paused"), true)
		}
	case pausedReplicas:
		t.set(field, key("", "paused"), true)
		t.note(field, "becomes a pause at the size that the workload has. To change that size, use kubectl scale")
	case pausedScaleIn:
		if on {
			t.pauseDirection(field, scaleDown, t.scheduled && !t.measured())
		}
	case pausedScaleOut:
		if on {
			t.pauseDirection(field, scaleUp, t.scheduled || t.sleeps())
		}
	case forceActivation:
		if on {
			t.note(field, "becomes a minReplicas of at least 1")
		}
	case "scaledobject.keda.sh/transfer-hpa-ownership", "scaledobject.keda.sh/hpa-excluded-labels", "validations.keda.sh/hpa-ownership":
		t.note(field, "is left out, as it concerns only KEDA's HPA")
	default:
		t.lose(field, "is not an annotation that Evenkeel knows")
	}
}

// pauseDirection stops the HPA from scaling one way. leaks says that Evenkeel itself would still scale that way.
func (t *translator) pauseDirection(field, direction string, leaks bool) {
	t.set(field, key(direction, "selectPolicy"), disabled)
	if leaks {
		t.lose(field, "would stop only the HPA, and not a schedule or a waking from zero")
	}
}
