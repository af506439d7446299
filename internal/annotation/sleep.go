package annotation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
)

// The keys that say whether a workload may be put to sleep, on it or on its Namespace.
const (
	KeyAwakeUntil = Domain + "/" + fieldAwakeUntil
	KeyInclude    = Domain + "/" + fieldInclude
)

const (
	includeAll  = "all"
	includeNone = "none"

	defaultIdleAfter = 5 * time.Minute
	// defaultIdleCPU is in cores. It is above what most servers and their sidecars use with no requests.
	defaultIdleCPU = 0.01
	// maxWakeServices bounds the EndpointSlices and the wakers' ports that one workload takes.
	maxWakeServices = 8
)

// Sleep says when a workload is scaled to zero, and what wakes it beside its queries and schedules.
type Sleep struct {
	IdleAfter time.Duration
	// WakeOnRequest names the Services whose connections wake it.
	WakeOnRequest []string
	// IdleCPU is the most cores that an idle pod uses. It counts with WakeOnRequest, where there is no query.
	IdleCPU float64
	// AwakeUntil is the later of the workload's and its Namespace's, or zero.
	AwakeUntil time.Time
	// KeepsSize is set for a workload with no bounds, which Evenkeel only puts to sleep and wakes at the size that it had.
	// Min and Max then count only as zero or not zero.
	KeepsSize bool
}

// WakesOnRequest reports whether connections wake the workload.
func (s Sleep) WakesOnRequest() bool { return len(s.WakeOnRequest) > 0 }

// KeptAwake reports whether awakeUntil is in force.
func (s Sleep) KeptAwake(now time.Time) bool { return now.Before(s.AwakeUntil) }

// isExemption reports whether a key only says whether other keys apply. Alone, it asks for no autoscaling.
func (k key) isExemption() bool { return k.is(fieldInclude) || k.is(fieldAwakeUntil) }

// Exemptions returns the keys include and awakeUntil of a workload: its own, or else its pod template's.
func Exemptions(own, template Keys) Keys {
	var keys Keys
	for _, field := range []string{fieldInclude, fieldAwakeUntil} {
		match := func(k key) bool { return k.is(field) }
		found := own.filter(match)
		if len(found) == 0 {
			found = template.filter(match)
		}
		keys = keys.With(found)
	}
	return keys
}

// Inherited returns the keys among a Namespace's that count for autoscaling in it, or nil.
func (ks Keys) Inherited() Keys {
	return ks.filter(func(k key) bool { return k.kind == kindSchedule || k.isExemption() })
}

// IncludesAll reports whether a Namespace's keys have its schedules cover workloads with no keys.
func (ks Keys) IncludesAll() bool { return strings.EqualFold(ks.value(fieldInclude), includeAll) }

// OptsOut reports whether a workload's Exemptions keep its Namespace's schedules away from it.
func (ks Keys) OptsOut() bool { return strings.EqualFold(ks.value(fieldInclude), includeNone) }

// MayBound reports whether a workload's autoscaling keys can give it bounds. Any others leave its size to its owner.
func (ks Keys) MayBound() bool {
	return len(ks.filter(func(k key) bool { return k.is(fieldMax) || k.is(fieldProfile) })) > 0
}

// WakeOnRequest reports whether ks have that key. With no other, a workload has no HPA to show that it may sleep.
func (ks Keys) WakeOnRequest() bool {
	return len(ks.filter(func(k key) bool { return k.is(fieldWakeOn) })) > 0
}

// AwakeUntil returns the time in that key among ks. It is zero if there is none, or if it cannot be read.
func AwakeUntil(ks Keys) time.Time {
	until, _ := parseTime(ks.value(fieldAwakeUntil))
	return until
}

// CheckExemptions returns the faults in a workload's Exemptions.
func CheckExemptions(keys Keys) Faults {
	var r scalingReader
	r.add(keys, "")
	r.sleep(nil)
	return r.faults
}

// optedOut reports whether the workload or its profile says include: none.
func (r *scalingReader) optedOut() bool {
	s := r.group(subject{})[fieldInclude]
	return s.origin != OnNamespace && strings.EqualFold(s.value, includeNone)
}

// sleep reads all but KeepsSize.
func (r *scalingReader) sleep(namespace Keys) Sleep {
	top, s := r.group(subject{}), Sleep{IdleAfter: defaultIdleAfter, IdleCPU: defaultIdleCPU}
	if idle, ok := read(r, top[fieldIdleAfter], parseDuration); ok {
		s.IdleAfter = idle
	}
	s.WakeOnRequest, _ = read(r, top[fieldWakeOn], parseServiceNames)
	if cores, ok := read(r, top[fieldIdleCPU], parseTarget); ok {
		s.IdleCPU = cores.AsApproximateFloat64()
		r.checkUnit(kindCPU, top[fieldIdleCPU], cores)
	}
	if include, _ := read(r, top[fieldInclude], oneOf(includeAll, includeNone)); include == includeAll && top[fieldInclude].origin != OnNamespace {
		r.warn(top[fieldInclude], `has no effect on a workload, which can only opt out with "none"; move it to the Namespace`)
	}
	// A time on the workload that has passed must not hide its Namespace's.
	s.AwakeUntil = AwakeUntil(namespace)
	if own, _ := read(r, top[fieldAwakeUntil], parseTime); own.After(s.AwakeUntil) {
		s.AwakeUntil = own
	}
	return s
}

// keepsSize reports whether nothing that was read needs a maxReplicas, and something asks for sleep.
func (r *scalingReader) keepsSize(a *Autoscaling, included bool) bool {
	top := r.group(subject{})
	sizes := slices.ContainsFunc(a.Schedules, func(s schedule.Schedule) bool {
		g := r.group(subject{kindSchedule, s.Name})
		return s.Min != nil && *s.Min > 0 && g[fieldMin].origin != OnNamespace || s.Max != nil && *s.Max > 0 && g[fieldMax].origin != OnNamespace
	})
	asksForSleep := a.WakesOnRequest() && a.Min == 0 || included && !top[fieldMin].given()
	return asksForSleep && !top[fieldMax].given() && !sizes && !a.HasMetric() && a.Behavior == nil
}

// checkSleep warns of keys that the others leave with nothing to do.
func (r *scalingReader) checkSleep(a *Autoscaling) {
	top := r.group(subject{})
	if s := top[fieldIdleAfter]; s.given() && a.KeepsSize && !a.WakesOnRequest() {
		r.warn(s, "has no effect without %s; add that, or remove this key", subject{}.key(fieldWakeOn))
	} else if s.given() && !a.MaySleep() {
		r.warn(s, `has no effect unless minReplicas is "0"; set that, or remove this key`)
	}
	if s := top[fieldIdleCPU]; s.given() && (!a.WakesOnRequest() || len(a.Queries) > 0) {
		r.warn(s, "counts only with %s and no query; remove it", subject{}.key(fieldWakeOn))
	}
	if least := top[fieldMin]; a.WakesOnRequest() && !a.MaySleep() {
		r.warn(top[fieldWakeOn], "only holds connections while no pod is ready, as %s: %q keeps the workload awake; remove that key to let it sleep",
			least.key, least.value)
	}
}

// parseServiceNames reads names of Services, with commas or spaces between them.
func parseServiceNames(text string) ([]string, error) {
	const form = `write the names of Services in this namespace, like "web" or "web, web-internal"`
	names := strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) })
	if len(names) == 0 {
		return nil, errors.New("is empty; " + form)
	}
	for i, written := range names {
		name := strings.TrimPrefix(strings.TrimPrefix(written, "service/"), "svc/")
		switch {
		case len(names) == 1 && slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, written):
			return nil, errors.New("is not a switch; " + form + ", or remove the key")
		case strings.Contains(name, ":"):
			return nil, errors.New("has a port or a scheme, but all of a Service's TCP ports are held; " + form)
		case len(validation.IsDNS1123Label(name)) > 0:
			return nil, errors.New("is not the name of a Service; " + form)
		}
		names[i] = name
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxWakeServices {
		return nil, fmt.Errorf("names %d Services; use at most %d", len(names), maxWakeServices)
	}
	return names, nil
}
