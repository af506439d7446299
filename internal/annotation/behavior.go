package annotation

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// The API server's own limits.
const (
	maxStabilization = time.Hour
	maxPolicyPeriod  = 30 * time.Minute
)

func (r *scalingReader) behavior() *autoscalingv2.HorizontalPodAutoscalerBehavior {
	up, down := r.rules(kindScaleUp), r.rules(kindScaleDown)
	if up == nil && down == nil {
		return nil
	}
	return &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: up, ScaleDown: down}
}

func (r *scalingReader) rules(kind string) *autoscalingv2.HPAScalingRules {
	g := r.group(subject{kind: kind})
	if g == nil {
		return nil
	}
	policies, _ := read(r, g[fieldPolicies], parsePolicies)
	return &autoscalingv2.HPAScalingRules{
		Policies:                   policies,
		StabilizationWindowSeconds: optional(r, g[fieldWindow], parseStabilization),
		Tolerance:                  optional(r, g[fieldTolerance], parseTolerance),
		SelectPolicy: optional(r, g[fieldSelectPolicy],
			oneOf(autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect, autoscalingv2.DisabledPolicySelect)),
	}
}

func parseStabilization(text string) (int32, error) {
	d, err := parseDuration(text)
	if err == nil && d > maxStabilization {
		err = errors.New(`is longer than Kubernetes allows; use at most "1h"`)
	}
	return int32(d / time.Second), err
}

var policyForm = regexp.MustCompile(`(?i)^(\d{1,9})\s*(pods?|%|percent)\s*(?:per|every|/)\s*(.+)$`)

func parsePolicies(text string) ([]autoscalingv2.HPAScalingPolicy, error) {
	const form = `write them like "4 pods per 60s, 100% per 15s"`
	var policies []autoscalingv2.HPAScalingPolicy
	for _, entry := range split(text, ",;\n") {
		match := policyForm.FindStringSubmatch(entry)
		if match == nil {
			return nil, fmt.Errorf("has %q, which is no policy; %s", shorten(entry, 80), form)
		}
		period, err := parseDuration(match[3])
		if err != nil || period == 0 || period > maxPolicyPeriod {
			return nil, fmt.Errorf(`has the period %q; use one from "1s" to "30m"`, shorten(match[3], 80))
		}
		amount, _ := strconv.Atoi(match[1]) // The pattern admits nine digits at most.
		if amount == 0 {
			return nil, errors.New(`allows a change of zero; to stop scaling this way, set selectPolicy to "Disabled"`)
		}
		policy := autoscalingv2.HPAScalingPolicy{
			Type: autoscalingv2.PercentScalingPolicy, Value: int32(amount), PeriodSeconds: int32(period / time.Second),
		}
		if strings.HasPrefix(strings.ToLower(match[2]), "pod") {
			policy.Type = autoscalingv2.PodsScalingPolicy
		}
		policies = append(policies, policy)
	}
	if len(policies) == 0 || len(policies) > maxPolicies {
		return nil, fmt.Errorf("needs from 1 to %d policies; %s", maxPolicies, form)
	}
	return policies, nil
}
