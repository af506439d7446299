package annotation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/source"
)

// Limits on what one workload, profile or namespace may ask for.
const (
	maxKeys       = 200
	maxValueBytes = 8192
	maxMetrics    = 20
	maxSchedules  = 32
	maxPolicies   = 10
)

// The first label of a subject, in lower case.
const (
	kindCPU        = "cpu"
	kindMemory     = "memory"
	kindPod        = "pod"
	kindObject     = "object"
	kindExternal   = "external"
	kindPrometheus = string(source.Prometheus)
	kindQueue      = string(source.Queue)
	kindSQL        = string(source.SQL)
	kindScaleUp    = "scaleup"
	kindScaleDown  = "scaledown"
	kindSchedule   = "schedule"
)

const (
	fieldMin          = "minReplicas"
	fieldMax          = "maxReplicas"
	fieldIdleAfter    = "idleAfter"
	fieldFallback     = "fallbackReplicas"
	fieldPaused       = "paused"
	fieldProfile      = "profile"
	fieldWakeOn       = "wakeOnRequest"
	fieldIdleCPU      = "idleCPU"
	fieldWarmUp       = "warmUp"
	fieldInclude      = "include"
	fieldAwakeUntil   = "awakeUntil"
	fieldUtilization  = "targetAverageUtilization"
	fieldAverageValue = "targetAverageValue"
	fieldValue        = "targetValue"
	fieldTarget       = "target"
	fieldMetric       = "metric"
	fieldSelector     = "selector"
	fieldQuery        = "query"
	fieldQueue        = "queue"
	fieldConsumer     = "consumer"
	fieldSource       = "source"
	fieldOnEmpty      = "onEmpty"
	fieldWakeAbove    = "wakeAbove"
	fieldWindow       = "stabilizationWindow"
	fieldPolicies     = "policies"
	fieldSelectPolicy = "selectPolicy"
	fieldTolerance    = "tolerance"
	fieldWhen         = "when"
	fieldExcept       = "except"
)

// naming says whether a name follows a subject's kind, as in "prometheus.NAME".
type naming int

const (
	unnamed naming = iota
	named
	optionallyNamed
)

// form is what may follow one kind of subject.
type form struct {
	spelling string
	naming   naming
	fields   []string // Nil when the field is a metric's name.
}

var (
	workloadFields = []string{
		fieldMin, fieldMax, fieldIdleAfter, fieldFallback, fieldPaused, fieldProfile,
		fieldWakeOn, fieldIdleCPU, fieldWarmUp, fieldInclude, fieldAwakeUntil,
	}
	resourceFields = []string{fieldUtilization, fieldAverageValue}
	queryFields    = []string{fieldQuery, fieldValue, fieldAverageValue, fieldSource, fieldOnEmpty, fieldWakeAbove}
	behaviorFields = []string{fieldWindow, fieldPolicies, fieldSelectPolicy, fieldTolerance}

	grammar = map[string]form{
		"":             {"", unnamed, workloadFields},
		kindCPU:        {"cpu", optionallyNamed, resourceFields},
		kindMemory:     {"memory", optionallyNamed, resourceFields},
		kindPod:        {"pod", unnamed, nil},
		kindObject:     {"object", named, []string{fieldTarget, fieldMetric, fieldSelector, fieldValue, fieldAverageValue}},
		kindExternal:   {"external", named, []string{fieldMetric, fieldSelector, fieldValue, fieldAverageValue}},
		kindPrometheus: {"prometheus", named, queryFields},
		kindQueue:      {"queue", named, []string{fieldSource, fieldQueue, fieldConsumer, fieldAverageValue, fieldWakeAbove}},
		kindSQL:        {"sql", named, queryFields},
		kindScaleUp:    {"scaleUp", unnamed, behaviorFields},
		kindScaleDown:  {"scaleDown", unnamed, behaviorFields},
		kindSchedule:   {"schedule", named, []string{fieldWhen, fieldExcept, fieldMin, fieldMax}},
	}
)

// subject is the part of a key before the domain.
type subject struct{ kind, name string }

// key spells the subject's key for a field, in our own domain.
func (s subject) key(field string) string {
	labels := slices.DeleteFunc([]string{grammar[s.kind].spelling, s.name, Domain}, func(label string) bool { return label == "" })
	return strings.Join(labels, ".") + "/" + field
}

// check returns the field's proper spelling, or what is wrong with the key.
func (k key) check() (field, problem string) {
	f, known := grammar[k.kind]
	switch {
	case !known:
		kinds := []string{kindRelease}
		for _, kind := range slices.Sorted(maps.Keys(grammar))[1:] {
			kinds = append(kinds, grammar[kind].spelling)
		}
		return "", fmt.Sprintf("has the unknown subject %q; %s", k.kind, suggest(k.kind, kinds))
	case f.naming == named && k.name == "":
		return "", fmt.Sprintf("lacks a name; write %s", subject{k.kind, "NAME"}.key(k.field))
	case f.naming == unnamed && k.name != "":
		return "", fmt.Sprintf("takes no name; write %s", subject{kind: k.kind}.key(k.field))
	case f.fields == nil:
		return k.field, ""
	}
	if at := slices.IndexFunc(f.fields, func(field string) bool { return strings.EqualFold(field, k.field) }); at >= 0 {
		return f.fields[at], ""
	}
	if k.kind == "" && slices.Contains(resourceFields, k.field) {
		return "", fmt.Sprintf("lacks a subject; did you mean %s?", subject{kind: kindCPU}.key(k.field))
	}
	if k.kind == "" && (slices.Contains(releaseFields, k.field) || k.field == fieldNotify) {
		return "", fmt.Sprintf("lacks a subject; did you mean %s?", releasePrefix+k.field)
	}
	return "", fmt.Sprintf("has the unknown field %q; %s", k.field, suggest(k.field, f.fields))
}
