package annotation

import (
	"maps"
	"slices"

	"evenkeel.dev/evenkeel/internal/autoscale/schedule"
)

func (r *scalingReader) schedules() []schedule.Schedule {
	subjects := r.subjects(kindSchedule)
	if len(subjects) > maxSchedules {
		r.fail(r.group(subjects[maxSchedules]).first(), "belongs to one of %d schedules; use at most %d", len(subjects), maxSchedules)
		return nil
	}
	var schedules []schedule.Schedule
	for _, sub := range subjects {
		g := r.group(sub)
		s := schedule.Schedule{Name: sub.name, Min: optional(r, g[fieldMin], parseCount), Max: optional(r, g[fieldMax], parseCount)}
		s.Window, _ = read(r, g[fieldWhen], schedule.ParseWindow)
		for _, warning := range schedule.Warnings(g[fieldWhen].value) {
			r.warn(g[fieldWhen], "%s", warning)
		}
		if dates, ok := read(r, g[fieldExcept], schedule.ParseDates); ok {
			s.Window = s.Window.Except(dates)
		}
		switch {
		case !g[fieldWhen].given():
			r.missing(sub, fieldWhen, `say when the schedule applies, like "Mon-Fri 08:00-18:00 Europe/Berlin"`)
		case !g[fieldMin].given() && !g[fieldMax].given():
			r.missing(sub, fieldMin, "a schedule must set minReplicas, maxReplicas or both")
		case s.Min != nil && s.Max != nil && *s.Min > *s.Max:
			r.minOverMax(g[fieldMin], g[fieldMax])
		}
		schedules = append(schedules, s)
	}
	return schedules
}

func (r *scalingReader) minOverMax(least, most setting) {
	r.fail(least, "is above %s: %q; lower the one or raise the other", most.key, most.value)
}

// checkInherited checks the keys that go with a Namespace's schedules.
func (r *scalingReader) checkInherited(schedules []schedule.Schedule) {
	top := r.group(subject{})
	read(r, top[fieldAwakeUntil], parseTime)
	include, _ := read(r, top[fieldInclude], oneOf(includeAll, includeNone))
	if include == includeAll && !r.faults.Fatal() && !slices.ContainsFunc(schedules, schedule.Schedule.Sleeps) {
		r.warn(top[fieldInclude], `has no effect without a schedule whose maxReplicas is "0"; add one, or remove this key`)
	}
}

// CheckNamespace returns the faults in a Namespace's annotations.
func CheckNamespace(annotations Keys) Faults {
	var r scalingReader
	r.add(annotations.Inherited(), "")
	if !r.faults.Fatal() {
		r.checkInherited(r.schedules())
	}
	others := Ours(annotations).filter(func(k key) bool { return k.kind != kindSchedule && !k.isExemption() && !k.isNotify() && !k.isFreeze() })
	for _, text := range slices.Sorted(maps.Keys(others)) {
		r.warn(setting{key: text, value: others[text]}, "has no effect on a Namespace, where only schedules, include, awakeUntil, notify, freeze and window count; move it to the workload or a profile")
	}
	_, ofNotify := ParseNotify(NotifyInput{Own: annotations})
	_, ofFreeze := ParseFreeze("", annotations)
	return slices.Concat(r.faults, ofNotify, ofFreeze)
}
